package io.rowferry;

import io.kestra.core.models.tasks.runners.DefaultLogConsumer;
import io.kestra.core.runners.RunContext;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Semaphore;

/**
 * Hands the runner's lines to Kestra, which takes log levels, metrics and outputs from them.
 *
 * <p>Kestra copies the working directory into a container before the first line, and back after the last. Shards share
 * that directory, so each holds a permit for it until its first line, and again from its last.
 */
final class RunnerLog extends DefaultLogConsumer {
  private final RunContext context;
  private final Semaphore workingDirectory;

  private boolean holdsPermit;
  private boolean isClosed;
  private volatile boolean isInDoubt;

  RunnerLog(RunContext context, Semaphore workingDirectory) {
    super(context);
    this.context = context;
    this.workingDirectory = workingDirectory;
  }

  @Override
  public void accept(String line, Boolean isStdErr, Instant instant) {
    // A run context's list of metrics is not safe for several threads.
    synchronized (context) {
      super.accept(line, isStdErr, instant);
    }
    // Within a message these quotes would be escaped, so no value of a user's can pass for this.
    if (line.contains("\"code\":\"COMMIT_IN_DOUBT\"")) isInDoubt = true;
    release();
    if (!line.startsWith("::{\"outputs\":")) return;
    workingDirectory.acquireUninterruptibly();
    hold();
  }

  void open() throws InterruptedException {
    workingDirectory.acquire();
    hold();
  }

  synchronized void close() {
    isClosed = true;
    release();
  }

  private synchronized void hold() {
    holdsPermit = true;
    if (isClosed) release();
  }

  private synchronized void release() {
    if (holdsPermit) workingDirectory.release();
    holdsPermit = false;
  }

  /** A copy of the runner's outputs. It is empty until the runner's last line. */
  Map<String, Object> reported() {
    synchronized (context) {
      return new HashMap<>(outputs);
    }
  }

  boolean isInDoubt() {
    return isInDoubt;
  }
}
