package io.rowferry;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.kestra.core.runners.RunContext;
import io.kestra.core.utils.IdUtils;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Kestra 2.0 may start a second task run beside one that waits for its retry. Such copies take turns, and once one has
 * succeeded or used up its attempts, the others stand down. They meet in a file of Kestra's storage, which all
 * workers share.
 */
final class Copies {
  private static final String PLACE = "{{ task.id }}/{{ taskrun.parentId ?? '' }}/{{ taskrun.iteration ?? '' }}"
      + "/{{ taskrun.value ?? '' }}/{{ item.index ?? '' }}"
      + "{% for outer in item.parents ?? [] %}/{{ outer.index }}{% endfor %}";
  private static final long POLL_MS = 500;
  /** Kestra's own mapper would drop the NULLs of a row. */
  private static final ObjectMapper MAPPER = new ObjectMapper();

  /** A task run's turn, which has outputs once they are final. {@code at} is the time of writing, in milliseconds. */
  record Turn(String taskRun, long at, int exitCode, Map<String, Object> vars, Map<String, URI> files) {}

  /** Where in its execution the task runs, which is the same for its copies. */
  final String place;

  private final RunContext context;
  private final URI address;
  private final String taskRun;
  private final long createdAt;
  private final boolean isLastAttempt;

  Copies(RunnerTask task, RunContext context) throws Exception {
    this.context = context;
    place = IdUtils.from(context.render(PLACE));
    address = URI.create("kestra://" + context.storage().getContextBaseURI().resolve("turn-" + place).getRawPath());
    var own = (Map<?, ?>) context.getVariables().get("taskrun");
    taskRun = own.get("id").toString();
    createdAt = Instant.parse(own.get("startDate").toString()).toEpochMilli();
    Integer most = task.getRetry() == null ? null : task.getRetry().getMaxAttempts();
    isLastAttempt = most != null && ((Number) own.get("attemptsCount")).intValue() + 1 >= most;
  }

  Ending once(Callable<Ending> work) throws Exception {
    Turn other = takeTurn();
    if (other != null) context.logger().warn("Kestra has started this task twice. Only one copy runs at a time.");
    for (; other != null; other = takeTurn()) {
      if (other.vars() != null) {
        context.logger().info("The other copy has ended and counts for the task, so this one runs nothing.");
        return new Ending(other.exitCode(), other.vars(), other.files(), false, Ending.Cause.COPY);
      }
      Thread.sleep(POLL_MS);
    }
    Ending ending = null;
    try {
      ending = work.call();
      return ending;
    } finally {
      synchronized (Copies.class) {
        boolean isFinal = ending != null && (isLastAttempt || !ending.hasFailed());
        if (isFinal) write(ending.exitCode(), ending.vars(), ending.files());
        else context.storage().deleteFile(address);
      }
    }
  }

  /** Gives null if the turn was free. One that is older than this task run belongs to an earlier round of the task. */
  private Turn takeTurn() throws IOException {
    synchronized (Copies.class) {
      if (context.storage().isFileExist(address)) {
        try (InputStream content = context.storage().getFile(address)) {
          Turn turn = MAPPER.readValue(content, Turn.class);
          if (!turn.taskRun().equals(taskRun) && turn.at() > createdAt) return turn;
        }
      }
      write(Ending.UNKNOWN, null, null);
      return null;
    }
  }

  private void write(int exitCode, Map<String, Object> vars, Map<String, URI> files) throws IOException {
    byte[] json = MAPPER.writeValueAsBytes(new Turn(taskRun, System.currentTimeMillis(), exitCode, vars, files));
    context.storage().putFile(new ByteArrayInputStream(json), address);
  }
}
