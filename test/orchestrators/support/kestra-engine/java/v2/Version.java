package harness;

import static harness.Main.TENANT;
import static harness.Main.bean;

import io.grpc.ServerBuilder;
import io.grpc.ServerCredentials;
import io.grpc.ServerProvider;
import io.grpc.ServerRegistry;
import io.grpc.netty.NettyServerBuilder;
import io.kestra.core.executor.command.Create;
import io.kestra.core.executor.command.ExecutionCommand;
import io.kestra.core.models.QueryFilter;
import io.kestra.core.models.executions.Execution;
import io.kestra.core.models.executions.ExecutionKilled;
import io.kestra.core.models.executions.ExecutionTrigger;
import io.kestra.core.models.executions.LogEntry;
import io.kestra.core.models.executions.TaskRun;
import io.kestra.core.models.flows.FlowWithSource;
import io.kestra.core.models.flows.GenericFlow;
import io.kestra.core.queues.BroadcastQueueInterface;
import io.kestra.core.queues.DispatchQueueInterface;
import io.kestra.core.repositories.ExecutionRepositoryInterface;
import io.kestra.core.repositories.LogDataStoreInterface;
import io.kestra.core.runners.FlowInputOutput;
import io.kestra.core.services.FlowService;
import io.kestra.core.services.TaskOutputService;
import io.micronaut.core.type.Argument;
import io.micronaut.data.model.Pageable;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;

/** The calls that differ between Kestra's major versions, for 2. */
final class Version {
  /** Kestra's worker controller has no setting for its address, and would listen on every interface. */
  static void prepare() {
    ServerRegistry.getDefaultRegistry().register(new ServerProvider() {
      @Override
      protected boolean isAvailable() {
        return true;
      }

      @Override
      protected int priority() {
        return 10;
      }

      @Override
      protected ServerBuilder<?> builderForPort(int port) {
        return NettyServerBuilder.forAddress(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
      }

      @Override
      protected NewServerBuilderResult newServerBuilderForPort(int port, ServerCredentials insecure) {
        return NewServerBuilderResult.serverBuilder(builderForPort(port));
      }
    });
  }

  static FlowWithSource create(GenericFlow flow) throws Exception {
    return bean(FlowService.class).create(flow);
  }

  static FlowWithSource update(GenericFlow flow, FlowWithSource previous) throws Exception {
    return bean(FlowService.class).update(flow, previous);
  }

  @SuppressWarnings("unchecked")
  static String execute(FlowWithSource flow, Map<String, Object> inputs, ExecutionTrigger trigger) throws Exception {
    Create command = Create.of(flow)
        .withTrigger(trigger)
        .withInputsFromReader(id -> bean(FlowInputOutput.class).readExecutionInputs(flow, id, inputs));
    Main.context().getBean(Argument.of(DispatchQueueInterface.class, ExecutionCommand.class)).emit(command);
    return command.executionId();
  }

  @SuppressWarnings("unchecked")
  static void kill(ExecutionKilled request) throws Exception {
    Main.context().getBean(Argument.of(BroadcastQueueInterface.class, ExecutionKilled.class)).emit(request);
  }

  static Map<String, Object> outputs(TaskRun run) throws Exception {
    return bean(TaskOutputService.class).getOutputs(run);
  }

  static List<Execution> iterations(String execution) {
    return bean(ExecutionRepositoryInterface.class).findLoopSubExecutions(TENANT, execution, null);
  }

  static List<LogEntry> logs(String execution) {
    return bean(LogDataStoreInterface.class).findByExecutionId(TENANT, execution, null);
  }

  static List<LogEntry> searchLogs(Pageable page, List<QueryFilter> filters) {
    return bean(LogDataStoreInterface.class).find(page, TENANT, filters).getContent();
  }
}
