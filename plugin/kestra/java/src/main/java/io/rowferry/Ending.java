package io.rowferry;

import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How a run of the runner ended.
 *
 * @param isInDoubt whether it may have committed rows without reporting them
 */
record Ending(int exitCode, Map<String, Object> vars, Map<String, URI> files, boolean isInDoubt, Cause cause) {
  /** The runner ended by itself, Kestra interrupted the task, or another copy of the task did the work. */
  enum Cause { RUNNER, STOP, COPY }

  /** The exit code of a run whose own is not known. */
  static final int UNKNOWN = -1;

  /** The ending of a task that failed outside the runner. */
  static Ending unreported(int exitCode, String error) {
    return new Ending(exitCode, Map.of("warnings", List.of(), "error", error), Map.of(), false, Cause.RUNNER);
  }

  boolean isStopped() {
    return cause == Cause.STOP;
  }

  boolean hasFailed() {
    return isStopped() || (exitCode != 0 && cause == Cause.RUNNER);
  }

  /** A runner that is asked to stop may end well, as a pipeline does. Its task has failed all the same. */
  Ending stopped() {
    var explained = new HashMap<>(vars);
    explained.put("error", "The task was stopped, by its timeout or by a kill.");
    return new Ending(exitCode, explained, files, isInDoubt, Cause.STOP);
  }
}
