package io.rowferry;

import io.kestra.core.models.property.URIFetcher;
import io.kestra.core.runners.FilesService;
import io.kestra.core.runners.RunContext;
import io.kestra.core.utils.IdUtils;
import io.kestra.core.utils.NamespaceFilesUtils;
import io.kestra.plugin.core.runner.Process;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Brings a task's files into its working directory, and says where it writes those that Kestra is to store. */
final class TaskFiles {
  private final RunnerTask task;
  private final RunContext context;
  private final Settings settings;
  private final boolean isOnWorker;

  /** The settings that name a relative path to write to. */
  private final List<String> stored = new ArrayList<>();

  TaskFiles(RunnerTask task, RunContext context, Settings settings) throws Refusal {
    this.task = task;
    this.context = context;
    this.settings = settings;
    isOnWorker = task.getTaskRunner() instanceof Process;

    List<String> written = new ArrayList<>(settings.naming(Setting.File.OUTPUT));
    boolean hasDirectory = settings.values.containsKey("directory");
    written.add(hasDirectory ? "directory" : "fileOutput");
    for (String name : written) {
      String path = settings.text(name);
      if (path.isBlank() || path.matches("(?s)\\w+://.*") || (path.startsWith("/") && isOnWorker)) continue;
      String whole = name.equals("directory") ? path + "/" + settings.text("fileOutput") : path;
      if (path.startsWith("/") || List.of(whole.split("/")).contains("..")) {
        throw new Refusal("\"%s\" leads out of the task's folder, where a file would be lost. "
            + "Use a relative path without \"..\", which Kestra stores.", name);
      }
      stored.add(name);
    }
  }

  /** Which of the runner's local files end with the task. It refuses to write a database into one of them. */
  String lost() {
    return isOnWorker ? "relative" : "all";
  }

  void bringIn() throws Exception {
    var namespaceFiles = task.getNamespaceFiles();
    if (namespaceFiles != null && context.render(namespaceFiles.getEnabled()).as(Boolean.class).orElse(true)) {
      NamespaceFilesUtils.loadNamespaceFiles(context, namespaceFiles);
    }
    Object files = escaped(settings.templates.render(task.getInputFiles(), settings.secrets.watching()));
    settings.secrets.findInputsIn(FilesService.inputFiles(context, files));

    boolean isStored = settings.text("source").startsWith("kestra://");
    if (isStored && task instanceof Transfer && !settings.values.containsKey("targetTable")) {
      throw new Refusal("A file in Kestra's storage has a name that Kestra made up, so it cannot name the table. "
          + "Add \"targetTable\".");
    }
    fetch("source");
    for (String name : settings.naming(Setting.File.INPUT)) fetch(name);
  }

  /** Kestra renders the files, which are a mapping or its JSON, as it writes them. */
  private static Object escaped(Object files) {
    if (files instanceof String text) return Templates.escaped(text);
    if (!(files instanceof Map<?, ?> mapping)) return files;
    Map<Object, Object> result = new HashMap<>();
    mapping.forEach((name, content) -> result.put(name, escaped(content)));
    return result;
  }

  /** The copy keeps the file's extension, which tells the runner its format. */
  private void fetch(String name) throws IOException, Refusal {
    String address = settings.text(name);
    if (!address.matches("(?s)(kestra|nsfile)://.*")) return;
    String file = address.substring(address.lastIndexOf('/') + 1);
    String path = IdUtils.create() + "/" + file.replaceAll("[^\\p{L}\\p{N}._-]", "_");
    Path copy = context.workingDir().path(true).resolve(path);
    Files.createDirectories(copy.getParent());
    try (InputStream content = URIFetcher.of(address).fetch(context)) {
      Files.copy(content, copy);
    } catch (IOException | IllegalArgumentException error) {
      throw new Refusal("The file of \"%s\" cannot be read from Kestra's storage. Check its address: %s",
          name, error.getMessage());
    }
    settings.values.put(name, "./" + path);
  }

  /** Makes a folder in the working directory for the files of one run, and gives the settings that lead into it. */
  Map<String, String> writingInto(String folder) throws IOException {
    Map<String, String> moved = new HashMap<>();
    for (String name : stored) moved.put(name, folder + "/" + settings.text(name));
    if (moved.isEmpty()) return moved;
    Path made = Files.createDirectory(context.workingDir().path(true).resolve(folder));
    // In a container the working directory belongs to root, and the runner does not run as root.
    if (!isOnWorker) Files.setPosixFilePermissions(made, PosixFilePermissions.fromString("rwxrwxrwx"));
    return moved;
  }
}
