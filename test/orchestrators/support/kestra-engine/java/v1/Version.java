package harness;

import static harness.Main.TENANT;
import static harness.Main.bean;

import io.kestra.core.models.QueryFilter;
import io.kestra.core.models.executions.Execution;
import io.kestra.core.models.executions.ExecutionKilled;
import io.kestra.core.models.executions.ExecutionTrigger;
import io.kestra.core.models.executions.LogEntry;
import io.kestra.core.models.executions.TaskRun;
import io.kestra.core.models.flows.FlowWithSource;
import io.kestra.core.models.flows.GenericFlow;
import io.kestra.core.queues.QueueFactoryInterface;
import io.kestra.core.queues.QueueInterface;
import io.kestra.core.repositories.FlowRepositoryInterface;
import io.kestra.core.repositories.LogRepositoryInterface;
import io.kestra.core.runners.FlowInputOutput;
import io.micronaut.data.model.Pageable;
import io.micronaut.inject.qualifiers.Qualifiers;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The calls that differ between Kestra's major versions, for 1.3. */
final class Version {
  static void prepare() {}

  static FlowWithSource create(GenericFlow flow) {
    return bean(FlowRepositoryInterface.class).create(flow);
  }

  static FlowWithSource update(GenericFlow flow, FlowWithSource previous) {
    return bean(FlowRepositoryInterface.class).update(flow, previous);
  }

  static String execute(FlowWithSource flow, Map<String, Object> inputs, ExecutionTrigger trigger) throws Exception {
    Execution execution = Execution.newExecution(
        flow, (same, created) -> bean(FlowInputOutput.class).readExecutionInputs(same, created, inputs), null, Optional.empty());
    emit(QueueFactoryInterface.EXECUTION_NAMED, execution.withTrigger(trigger));
    return execution.getId();
  }

  static void kill(ExecutionKilled request) throws Exception {
    emit(QueueFactoryInterface.KILL_NAMED, request);
  }

  static Map<String, Object> outputs(TaskRun run) {
    return run.getOutputs();
  }

  /** A ForEach runs inside its own execution. */
  static List<Execution> iterations(String execution) {
    return List.of();
  }

  static List<LogEntry> logs(String execution) {
    return bean(LogRepositoryInterface.class).findByExecutionId(TENANT, execution, null);
  }

  static List<LogEntry> searchLogs(Pageable page, List<QueryFilter> filters) {
    return bean(LogRepositoryInterface.class).find(page, TENANT, filters);
  }

  @SuppressWarnings("unchecked")
  private static void emit(String queue, Object message) throws Exception {
    Main.context().getBean(QueueInterface.class, Qualifiers.byName(queue)).emit(message);
  }
}
