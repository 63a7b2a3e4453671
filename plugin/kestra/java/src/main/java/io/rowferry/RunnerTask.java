package io.rowferry;

import io.kestra.core.models.annotations.PluginProperty;
import io.kestra.core.models.tasks.InputFilesInterface;
import io.kestra.core.models.tasks.NamespaceFiles;
import io.kestra.core.models.tasks.NamespaceFilesInterface;
import io.kestra.core.models.tasks.RunnableTaskException;
import io.kestra.core.models.tasks.Task;
import io.kestra.core.models.tasks.runners.TaskRunner;
import io.kestra.core.runners.RunContext;
import io.kestra.plugin.scripts.runner.docker.Docker;
import io.swagger.v3.oas.annotations.media.Schema;
import jakarta.validation.Valid;
import java.util.Map;
import java.util.function.Function;

/** What the task types share. Each is generated, and adds the settings and the outputs of its job. */
public abstract class RunnerTask extends Task implements InputFilesInterface, NamespaceFilesInterface {
  @Schema(
      title = "Where the runner runs.",
      description = "A Docker container by default. The Process task runner starts it on the worker.")
  @PluginProperty(group = "execution")
  @Valid
  private TaskRunner<?> taskRunner = Docker.instance();

  @Schema(title = "The image of rowferry, for a task runner that starts containers.")
  @PluginProperty(dynamic = true, group = "execution")
  private String containerImage = Conventions.DEFAULT_IMAGE;

  @Schema(title = "The runner's program: a name on the PATH, or a path.")
  @PluginProperty(dynamic = true, group = "execution")
  private String executable = "rowferry";

  @Schema(title = "More environment variables for the runner, such as PGSSLMODE.")
  @PluginProperty(dynamic = true, additionalProperties = String.class, group = "execution")
  private Map<String, String> env;

  private Object inputFiles;

  private NamespaceFiles namespaceFiles;

  private transient volatile boolean isKilled;

  public TaskRunner<?> getTaskRunner() {
    return taskRunner;
  }

  public String getContainerImage() {
    return containerImage;
  }

  public String getExecutable() {
    return executable;
  }

  public Map<String, String> getEnv() {
    return env;
  }

  @Override
  public Object getInputFiles() {
    return inputFiles;
  }

  @Override
  public NamespaceFiles getNamespaceFiles() {
    return namespaceFiles;
  }

  /** Kestra interrupts the task's thread next, and that is what stops the runner. */
  public void kill() {
    isKilled = true;
  }

  <Result extends RunnerOutput<?>> Result execute(RunContext context, String command, Function<Ending, Result> typed)
      throws Exception {
    Ending ending;
    try {
      Copies copies = new Copies(this, context);
      ending = copies.once(() -> perform(context, command, copies.place));
    } catch (Refusal refusal) {
      ending = Ending.unreported(Refusal.EXIT_CODE, refusal.getMessage());
    } catch (Exception error) {
      // Kestra masks secrets in its log and not in outputs, so the cause goes only to the log.
      Ending unexplained = Ending.unreported(Ending.UNKNOWN, "Kestra could not run the task. Its log has the cause.");
      throw new RunnableTaskException(error, typed.apply(unexplained));
    }
    Result result = typed.apply(ending);
    // After a timeout, Kestra keeps only outputs that are returned. A task ends as KILLED only if it throws.
    boolean hasTimedOut = ending.isStopped() && !isKilled;
    if (ending.hasFailed() && !hasTimedOut) {
      throw new RunnableTaskException(ending.vars().get("error").toString(), result);
    }
    return result;
  }

  private Ending perform(RunContext context, String command, String place) throws Exception {
    if (taskRunner == null) {
      throw new Refusal("\"taskRunner\" takes a mapping with a type. Kestra does not follow YAML aliases.");
    }
    Settings settings = new Settings(this, context);
    TaskFiles files = new TaskFiles(this, context, settings);
    files.bringIn();
    Attempts attempts = new Attempts(this, context, command, settings);
    attempts.begin(place);
    Ending ending = new Steps(this, context, settings, files).run(command);
    attempts.end(ending);
    return ending;
  }
}
