package io.rowferry;

import io.kestra.core.exceptions.IllegalVariableEvaluationException;
import io.kestra.core.runners.DefaultRunContext;
import io.kestra.core.runners.RunContext;
import io.kestra.core.runners.VariableRenderer;
import io.kestra.core.utils.IdUtils;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;

/**
 * Renders templates and keeps their values whole. Kestra's own way takes each pair of raw tags out of the result, also
 * a pair that came from a cell or a password.
 */
final class Templates {
  private static final Pattern RAW_BLOCK = Pattern.compile("\\{%-*\\s*raw\\s*-*%}(.*?)\\{%-*\\s*endraw\\s*-*%}");

  private final RunContext context;
  private final VariableRenderer renderer;

  Templates(RunContext context) throws Refusal {
    this.context = context;
    try {
      renderer = (VariableRenderer) PrivateField.of(DefaultRunContext.class, "variableRenderer", context);
    } catch (ReflectiveOperationException | RuntimeException error) {
      throw new Refusal("This plugin cannot reach the renderer of this Kestra. Use a newer plugin.");
    }
  }

  /** Escapes text so that it comes out of one more rendering by Kestra as it is. */
  static String escaped(String text) {
    return text.replaceAll("\\{(?=[{%#])", Conventions.ESCAPED_BRACE);
  }

  /** Renders each text in the data, with some more variables. */
  Object render(Object data, Map<String, Object> more) throws IllegalVariableEvaluationException {
    if (data instanceof String template) return text(template, more);
    if (data instanceof List<?> items) {
      List<Object> rendered = new ArrayList<>();
      for (Object item : items) rendered.add(render(item, more));
      return rendered;
    }
    if (!(data instanceof Map<?, ?> mapping)) return data;
    Map<Object, Object> rendered = new LinkedHashMap<>();
    for (var entry : mapping.entrySet()) rendered.put(render(entry.getKey(), more), render(entry.getValue(), more));
    return rendered;
  }

  private String text(String template, Map<String, Object> more) throws IllegalVariableEvaluationException {
    if (!template.contains("{")) return template;
    // The template's own raw blocks are set aside, so that only they lose their tags.
    Map<String, String> blocks = new HashMap<>();
    String rest = RAW_BLOCK.matcher(template).replaceAll(block -> {
      String mark = "<" + IdUtils.create() + ">";
      blocks.put(mark, block.group(1));
      return mark;
    });
    Map<String, Object> variables = new HashMap<>(context.getVariables());
    variables.putAll(more);
    String result = Objects.toString(renderer.renderOnce(rest, variables, true), "");
    for (var block : blocks.entrySet()) result = result.replace(block.getKey(), block.getValue());
    return result;
  }
}
