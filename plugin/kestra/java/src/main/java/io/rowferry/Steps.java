package io.rowferry;

import io.kestra.core.runners.RunContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Runs a job as one run of the runner, or a sharded one as a plan, its shards side by side, and a publishing. */
final class Steps {
  private static final int MOST_AT_ONCE = 16;

  private final RunnerTask task;
  private final RunContext context;
  private final Settings settings;
  private final TaskFiles files;
  private final Semaphore workingDirectory = new Semaphore(1);

  Steps(RunnerTask task, RunContext context, Settings settings, TaskFiles files) {
    this.task = task;
    this.context = context;
    this.settings = settings;
    this.files = files;
  }

  /** If the thread is interrupted, the runners are stopped. */
  Ending run(String command) throws Exception {
    if (settings.values.containsKey("step")) return one(stepCommand());
    if (!settings.values.containsKey("shards")) return one(command);

    Ending plan = one("plan");
    if (plan.hasFailed()) return plan;
    List<Step> shards = new ArrayList<>();
    for (int shard = 0; shard < Integer.parseInt(settings.text("shards").trim()); shard++) {
      shards.add(step("load", Map.of("shard", String.valueOf(shard))));
    }
    Ending loads = sideBySide(shards);
    return loads.hasFailed() ? loads : one("publish");
  }

  private String stepCommand() throws Refusal {
    for (String step : List.of("plan", "load", "publish")) if (settings.is("step", step)) return step;
    throw new Refusal("\"step\" takes one of plan, load, publish.");
  }

  private Step step(String command, Map<String, String> changes) throws Exception {
    return new Step(task, context, settings, files, workingDirectory, command, changes);
  }

  private Ending one(String command) throws Exception {
    return sideBySide(List.of(step(command, Map.of())));
  }

  /** Waits for all the steps, and gives the ending of the first that failed, if any did. */
  private Ending sideBySide(List<Step> steps) throws Exception {
    ExecutorService threads = Executors.newFixedThreadPool(MOST_AT_ONCE);
    List<Future<Ending>> endings = steps.stream().map(threads::submit).toList();
    threads.shutdown();
    try {
      threads.awaitTermination(Long.MAX_VALUE, TimeUnit.DAYS);
    } catch (InterruptedException stop) {
      stopAll(steps, threads);
      return steps.getFirst().ending().stopped();
    }
    try {
      for (Future<Ending> ending : endings) if (ending.get().hasFailed()) return ending.get();
      return endings.getFirst().get();
    } catch (ExecutionException error) {
      throw error.getCause() instanceof Exception cause ? cause : error;
    }
  }

  /** A runner that is asked to stop ends its statements and reports its outputs. Nothing runs any more after this. */
  private static void stopAll(List<Step> steps, ExecutorService threads) {
    try (threads) {
      try (ExecutorService stoppers = Executors.newVirtualThreadPerTaskExecutor()) {
        for (Step step : steps) stoppers.execute(step::stop);
      }
      if (!threads.awaitTermination(Conventions.GRACE.toMillis(), TimeUnit.MILLISECONDS)) threads.shutdownNow();
    } catch (InterruptedException again) {
      threads.shutdownNow();
    }
  }
}
