package io.rowferry;

import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How a run of the runner ended.
 *
 * @param isInDoubt whether it may have committed rows without reporting them
 * @param isStopped whether Kestra interrupted the task
 */
record Ending(int exitCode, Map<String, Object> vars, Map<String, URI> files, boolean isInDoubt, boolean isStopped) {
  /** The exit code of a run whose own is not known. */
  static final int UNKNOWN = -1;

  /** The ending of a task that failed outside the runner. */
  static Ending unreported(int exitCode, String error) {
    return new Ending(exitCode, Map.of("warnings", List.of(), "error", error), Map.of(), false, false);
  }

  boolean hasFailed() {
    return exitCode != 0 || isStopped;
  }

  /** A runner that is asked to stop may end well, as a pipeline does. Its task has failed all the same. */
  Ending stopped() {
    var explained = new HashMap<>(vars);
    explained.put("error", "The task was stopped, by its timeout or by a kill.");
    return new Ending(exitCode, explained, files, isInDoubt, true);
  }
}
