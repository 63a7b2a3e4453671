package io.rowferry;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.kestra.core.models.annotations.PluginProperty;
import io.kestra.core.models.flows.State;
import io.kestra.core.models.tasks.Output;
import io.swagger.v3.oas.annotations.media.Schema;
import java.net.URI;
import java.util.Map;
import java.util.Optional;

/** The outputs of a task, under the names that Kestra's own Docker task gives them. */
public abstract class RunnerOutput<Vars> implements Output {
  /** Kestra's own mapper would drop the NULLs of a row. A newer runner may report outputs that this plugin lacks. */
  private static final ObjectMapper MAPPER =
      new ObjectMapper().disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES);

  @Schema(title = "What the run reported. A value that does not apply to the run is absent.")
  private final Vars vars;

  @Schema(title = "The runner's exit code.")
  private final int exitCode;

  @Schema(title = "The exported files and rejected rows in Kestra's storage, by their paths as the task names them.")
  @PluginProperty(additionalProperties = URI.class)
  private final Map<String, URI> outputFiles;

  private final transient State.Type state;

  RunnerOutput(Ending ending, Class<Vars> type) {
    vars = MAPPER.convertValue(ending.vars(), type);
    exitCode = ending.exitCode();
    outputFiles = ending.files();
    // Kestra ends a list of tasks by counting the task runs that have ended. With one too many, it would leave out the
    // last task or never end. So a copy that stands down takes a state that has not ended, and that holds nothing up.
    if (ending.cause() == Ending.Cause.COPY) state = State.Type.QUEUED;
    else state = ending.hasFailed() ? State.Type.FAILED : null;
  }

  public Vars getVars() {
    return vars;
  }

  public int getExitCode() {
    return exitCode;
  }

  public Map<String, URI> getOutputFiles() {
    return outputFiles;
  }

  @Override
  public Optional<State.Type> finalState() {
    return Optional.ofNullable(state);
  }
}
