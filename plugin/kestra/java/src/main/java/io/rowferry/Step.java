package io.rowferry;

import io.kestra.core.models.property.Property;
import io.kestra.core.models.tasks.RunnableTaskException;
import io.kestra.core.models.tasks.runners.TaskRunner;
import io.kestra.core.runners.RunContext;
import io.kestra.core.serializers.JacksonMapper;
import io.kestra.core.utils.IdUtils;
import io.kestra.plugin.core.runner.Process;
import io.kestra.plugin.scripts.exec.scripts.models.ScriptOutput;
import io.kestra.plugin.scripts.exec.scripts.runners.CommandsWrapper;
import io.kestra.plugin.scripts.runner.docker.Docker;
import java.io.IOException;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;

/** One run of the runner, through Kestra's task runner. */
final class Step implements Callable<Ending> {
  private final String folder = IdUtils.create();
  private final TaskRunner<?> runner;
  private final RunnerLog log;
  private final CommandsWrapper commands;

  private volatile Thread thread;
  private volatile boolean isStopped;
  private volatile ScriptOutput result;

  Step(RunnerTask task, RunContext context, Settings settings, TaskFiles files, Semaphore workingDirectory,
      String command, Map<String, String> own) throws Exception {
    boolean isOneOfSeveral = settings.values.containsKey("shards") && !settings.values.containsKey("step");
    runner = copyOf(task.getTaskRunner(), isOneOfSeveral);
    log = new RunnerLog(context, runner instanceof Docker ? workingDirectory : new Semaphore(1));
    Map<String, String> changes = new HashMap<>(files.writingInto(folder));
    List<String> outputFiles = changes.isEmpty() ? null : List.of(folder + "/**");
    changes.putAll(own);
    commands = new CommandsWrapper(context)
        .withTaskRunner(runner)
        .withContainerImage(context.render(task.getContainerImage()))
        .withCommands(Property.ofValue(List.of(context.render(task.getExecutable()), command)))
        .withLogConsumer(log)
        .withOutputFiles(outputFiles)
        .addEnv(settings.environment(changes))
        .addEnv(Map.of(Conventions.FILES_LOST, files.lost()));
  }

  /** A task runner remembers its first environment and its container, so each run needs its own. */
  private static TaskRunner<?> copyOf(TaskRunner<?> runner, boolean isOneOfSeveral) {
    Map<String, Object> properties = JacksonMapper.toMap(runner);
    // To resume, a task runner takes over any container with the labels of this task, which a sibling has too.
    if (isOneOfSeveral) properties.put("resume", false);
    if (runner instanceof Docker docker && docker.getKillGracePeriod().isZero()) {
      properties.put("killGracePeriod", Conventions.GRACE.toString());
    }
    return JacksonMapper.ofJson(false).convertValue(properties, runner.getClass());
  }

  @Override
  public Ending call() throws Exception {
    thread = Thread.currentThread();
    try {
      log.open();
      if (!isStopped) result = commands.run();
    } catch (RunnableTaskException failure) {
      result = (ScriptOutput) failure.getOutput();
    } catch (IOException error) {
      if (!String.valueOf(error.getMessage()).startsWith("Cannot run program")) throw error;
      throw new Refusal("%s. Install rowferry on the worker, or give its path as \"executable\".", error.getMessage());
    } finally {
      log.close();
    }
    return ending();
  }

  /** The Process task runner knows no kill, and ends its process only when it is interrupted. */
  void stop() {
    isStopped = true;
    runner.kill();
    if (runner instanceof Process && thread != null) thread.interrupt();
  }

  Ending ending() {
    Map<String, Object> vars = log.reported();
    boolean hasReported = !vars.isEmpty();
    boolean isKnown = result != null && (hasReported || result.getExitCode() != 0);
    int exitCode = isKnown ? result.getExitCode() : Ending.UNKNOWN;
    vars.putIfAbsent("warnings", List.of());
    if (exitCode == 0) vars.remove("error");
    else if (isKnown) vars.putIfAbsent("error", "It ended with exit code " + exitCode + ".");
    else vars.putIfAbsent("error", "The runner gave no report. Check that the image or the executable is rowferry.");

    if (vars.get("files") instanceof List<?> paths) {
      vars.put("files", paths.stream().map(path -> asWritten(path.toString())).toList());
    }
    Map<String, URI> stored = new TreeMap<>();
    if (result != null) result.getOutputFiles().forEach((path, address) -> stored.put(asWritten(path), address));
    return new Ending(exitCode, vars, stored, !hasReported || log.isInDoubt(), Ending.Cause.RUNNER);
  }

  private String asWritten(String path) {
    int at = path.indexOf(folder + "/");
    return at < 0 ? path : path.substring(at + folder.length() + 1);
  }
}
