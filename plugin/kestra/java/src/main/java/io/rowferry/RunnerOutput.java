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

  private final transient boolean hasFailed;

  RunnerOutput(Ending ending, Class<Vars> type) {
    vars = MAPPER.convertValue(ending.vars(), type);
    exitCode = ending.exitCode();
    outputFiles = ending.files();
    hasFailed = ending.hasFailed();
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
    return hasFailed ? Optional.of(State.Type.FAILED) : Optional.empty();
  }
}
