package harness;

import static harness.Main.TENANT;
import static harness.Main.bean;

import io.kestra.core.docs.JsonSchemaGenerator;
import io.kestra.core.exceptions.IllegalVariableEvaluationException;
import io.kestra.core.models.executions.Execution;
import io.kestra.core.models.executions.ExecutionKilled;
import io.kestra.core.models.executions.ExecutionKilledExecution;
import io.kestra.core.models.executions.ExecutionTrigger;
import io.kestra.core.models.executions.TaskRun;
import io.kestra.core.models.flows.Flow;
import io.kestra.core.models.tasks.Task;
import io.kestra.core.plugins.PluginRegistry;
import io.kestra.core.repositories.MetricRepositoryInterface;
import io.kestra.core.runners.VariableRenderer;
import io.kestra.core.storages.StorageInterface;
import io.kestra.plugin.core.trigger.Schedule;
import io.micronaut.data.model.Pageable;
import java.io.InputStream;
import java.net.URI;
import java.nio.file.Path;
import java.time.ZonedDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** What tests need beyond the routes that `flow deploy` calls. */
final class TestRoutes {
  record Start(Map<String, Object> inputs, String triggerDate) {}

  record Rendering(List<String> templates, Map<String, Object> variables) {}

  record SecretValues(Map<String, String> secrets) {}

  static void addTo(Router router, Secrets secrets) {
    router.on("POST /test/secrets/*", request -> {
      request.json(SecretValues.class).secrets().forEach((name, value) -> secrets.set(request.part(1), name, value));
      return Map.of();
    });
    router.on("POST /test/plugins", request -> loadPlugins(Path.of(request.body())));
    router.on("POST /test/executions/*/*", request -> {
      Start start = request.json(Start.class);
      return RestRoutes.execute(RestRoutes.flow(request), start.inputs(), scheduledAt(start.triggerDate()));
    });
    router.on("GET /test/executions/*", request -> describe(RestRoutes.execution(request.part(1)).orElseThrow()));
    router.on("DELETE /test/executions/*", request -> {
      Version.kill(ExecutionKilledExecution.builder()
          .tenantId(TENANT).executionId(request.part(1)).state(ExecutionKilled.State.REQUESTED).isOnKillCascade(true).build());
      return Map.of();
    });
    router.on("POST /test/render", request -> render(request.json(Rendering.class)));
    router.on("GET /test/file", request -> {
      try (InputStream file = bean(StorageInterface.class).get(TENANT, null, URI.create(request.query().get("uri")))) {
        return Map.of("base64", file.readAllBytes());
      }
    });
    router.on("GET /test/schemas/flow", request -> bean(JsonSchemaGenerator.class).schemas(Flow.class));
    router.on("GET /test/schemas/*", request -> {
      Class<? extends Task> type = bean(PluginRegistry.class).findClassByIdentifier(request.part(1)).asSubclass(Task.class);
      JsonSchemaGenerator generator = bean(JsonSchemaGenerator.class);
      return Map.of("properties", generator.properties(Task.class, type), "outputs", generator.outputs(Task.class, type));
    });
  }

  private static Path pluginFolder;

  /** The plugins of this folder replace those of the last one, so that a kept engine can take a new build. */
  private static synchronized Object loadPlugins(Path folder) {
    if (folder.equals(pluginFolder)) return Map.of();
    PluginRegistry registry = bean(PluginRegistry.class);
    registry.unregister(registry.externalPlugins());
    registry.register(folder);
    pluginFolder = folder;
    return Map.of();
  }

  private static ExecutionTrigger scheduledAt(String date) {
    if (date == null) return null;
    return ExecutionTrigger.builder().id("schedule").type(Schedule.class.getName()).variables(Map.of("date", ZonedDateTime.parse(date))).build();
  }

  private static Map<String, Object> describe(Execution execution) throws Exception {
    List<Object> tasks = new ArrayList<>();
    for (TaskRun run : Objects.requireNonNullElse(execution.getTaskRunList(), List.<TaskRun>of()))
      tasks.add(Map.of("run", run, "outputs", Objects.requireNonNullElse(Version.outputs(run), Map.of())));
    List<Object> iterations = new ArrayList<>();
    for (Execution iteration : Version.iterations(execution.getId())) iterations.add(describe(iteration));
    return Map.of(
        "execution", execution,
        "tasks", tasks,
        "iterations", iterations,
        "logs", Version.logs(execution.getId()),
        "metrics", bean(MetricRepositoryInterface.class).findByExecutionId(TENANT, execution.getId(), Pageable.from(1, 10_000)));
  }

  private static List<Object> render(Rendering rendering) {
    List<Object> results = new ArrayList<>();
    for (String template : rendering.templates()) {
      try {
        results.add(bean(VariableRenderer.class).render(template, rendering.variables()));
      } catch (IllegalVariableEvaluationException | RuntimeException error) {
        results.add(Map.of("error", String.valueOf(error.getMessage())));
      }
    }
    return results;
  }
}
