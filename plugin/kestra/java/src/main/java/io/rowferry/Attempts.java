package io.rowferry;

import io.kestra.core.runners.RunContext;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;

/** Lets the attempts of a task find each other's work, and keeps a later one from appending the same rows again. */
final class Attempts {
  private final RunnerTask task;
  private final RunContext context;
  private final String command;
  private final Settings settings;

  /** The file in Kestra's storage that says that an attempt without an idempotency key has begun. */
  private URI mark;

  Attempts(RunnerTask task, RunContext context, String command, Settings settings) {
    this.task = task;
    this.context = context;
    this.command = command;
    this.settings = settings;
  }

  void begin(String place) throws Exception {
    // Steps that are tasks of their own need a key that they share, which only the flow can give them.
    if (settings.values.containsKey("step")) return;
    String key = context.render("{{ execution.id }}/") + place;
    if (settings.values.containsKey("shards") || settings.is("resumable", "true|yes|1")) {
      settings.values.putIfAbsent("runId", key);
    }
    if (!repeats() || settings.values.containsKey("idempotencyKey")) return;
    if (task.getRetry() != null) settings.values.put("idempotencyKey", key);
    else if (!settings.values.containsKey("watermark")) markOrRefuse(place);
  }

  /** A key needs a table in the target, so a plain load has none. A task cannot see the retry of its group or flow. */
  private void markOrRefuse(String place) throws IOException, Refusal {
    // The address lies beside the folder of this task run, so that a second task run finds it too.
    URI address = context.storage().getContextBaseURI().resolve("may-have-appended-" + place);
    synchronized (Attempts.class) {
      if (context.storage().isFileExist(address)) {
        throw new Refusal("An earlier attempt may have appended rows, and had no idempotency key, "
            + "so another could double them. Check the target and start a new execution. "
            + "To make attempts safe, put \"retry\" on this task itself, or give it an \"idempotencyKey\".");
      }
      mark = context.storage().putFile(InputStream.nullInputStream(), address);
    }
  }

  void end(Ending ending) throws IOException {
    boolean hasLoadedSome = ending.vars().get("loadedTables") instanceof Number tables && tables.intValue() > 0;
    if (mark != null && ending.exitCode() != 0 && !ending.isInDoubt() && !hasLoadedSome) {
      context.storage().deleteFile(mark);
    }
  }

  /** Whether running these settings twice could do their work twice. */
  private boolean repeats() {
    var repeatable = Conventions.REPEATABLE_WITH.get(command);
    return repeatable != null && repeatable.stream().noneMatch(patterns -> patterns.entrySet().stream()
        .allMatch(one -> one.getValue().matcher(settings.text(one.getKey()).trim()).find()));
  }
}
