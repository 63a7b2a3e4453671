package io.rowferry;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.kestra.core.models.annotations.PluginProperty;
import io.kestra.core.runners.RunContext;
import io.kestra.core.serializers.JacksonMapper;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.event.Level;

/** A task's settings, rendered once. They go into the runner's environment, so no list of processes shows them. */
final class Settings {
  /** The text of each setting that has a value, by its property. */
  final Map<String, String> values = new HashMap<>();
  final Secrets secrets;
  final Templates templates;

  private final Map<String, Field> fields = new LinkedHashMap<>();
  private final Map<String, String> otherVariables = new HashMap<>();

  Settings(RunnerTask task, RunContext context) throws Exception {
    secrets = new Secrets(context);
    templates = new Templates(context);
    Map<String, Object> written = new HashMap<>();
    for (Field field : task.getClass().getDeclaredFields()) {
      if (!field.isAnnotationPresent(Setting.class)) continue;
      field.setAccessible(true);
      fields.put(field.getName(), field);
      if (field.get(task) != null) written.put(field.getName(), field.get(task));
    }
    takePasswordsApart(written);
    for (var setting : written.entrySet()) {
      // The runner finds the password in an address by itself. The rest of the address is no secret in a table's cell.
      boolean isKnown = fields.get(setting.getKey()).getAnnotation(PluginProperty.class).secret();
      Map<String, Object> variables = isKnown ? Map.of() : secrets.watching();
      Object value = templates.render(setting.getValue(), variables);
      if (!isKnown) secrets.findInputsIn(value);
      put(setting.getKey(), value instanceof String text ? text : JacksonMapper.ofJson().writeValueAsString(value));
    }

    if (templates.render(task.getEnv(), secrets.watching()) instanceof Map<?, ?> env) {
      env.forEach((name, value) -> otherVariables.put(name.toString(), Objects.toString(value, "")));
    }
    secrets.findInputsIn(otherVariables);
    otherVariables.put("ROWFERRY_LOGFORMAT", "kestra");
    // Kestra's level only decides which lines it stores, so the runner's changes only if that one asks for more lines.
    if (task.getLogLevel() == Level.DEBUG || task.getLogLevel() == Level.TRACE) {
      otherVariables.put("ROWFERRY_LOGLEVEL", "debug");
    }
    if (values.containsKey("awsAccessKeyId")) otherVariables.putAll(Conventions.WITH_OWN_KEY);
  }

  /** A secret spliced into an address would have to be encoded for it, so it is passed apart instead. */
  private static void takePasswordsApart(Map<String, Object> written) {
    for (String side : List.of("source", "target")) {
      for (String name : List.of(side, side + "ConnectString")) {
        for (Pattern pattern : Conventions.PASSWORD_IN_ADDRESS) {
          Matcher parts = pattern.matcher((String) written.getOrDefault(name, ""));
          if (!parts.find()) continue;
          written.put(name, parts.group("before") + parts.group("after"));
          written.put(side + "Password", parts.group("password"));
          break;
        }
      }
    }
  }

  private void put(String name, String text) throws Refusal {
    if (text.contains("\0")) throw new Refusal("\"%s\" holds a NUL character, which no setting can.", name);
    if (text.getBytes(UTF_8).length > Conventions.LONGEST_SETTING_BYTES) {
      throw new Refusal("\"%s\" is longer than %d bytes. Put long SQL in a file, as fileInput.",
          name, Conventions.LONGEST_SETTING_BYTES);
    }
    values.put(name, text);
  }

  String text(String name) {
    return values.getOrDefault(name, "");
  }

  /** Whether the setting is one of the words, which are given with bars between them, in any letter case. */
  boolean is(String name, String words) {
    return text(name).trim().matches("(?i)" + words);
  }

  /** The settings with a value that name such a file. */
  List<String> naming(Setting.File file) {
    return fields.keySet().stream().filter(name -> values.containsKey(name) && markOf(name).file() == file).toList();
  }

  private Setting markOf(String name) {
    return fields.get(name).getAnnotation(Setting.class);
  }

  /** The variables for one run of the runner, in which {@code changes} replace the settings that they name. */
  Map<String, String> environment(Map<String, String> changes) {
    Map<String, String> variables = new HashMap<>(otherVariables);
    for (var settings : List.of(values, changes)) {
      settings.forEach((name, text) -> variables.put(markOf(name).variable(), text));
    }
    List<String> used = secrets.used();
    for (int i = 0; i < used.size(); i++) variables.put(Conventions.SECRET_PREFIX + (i + 1), used.get(i));
    // The task runner renders each value again.
    variables.replaceAll((name, text) -> Templates.escaped(text));
    return variables;
  }
}
