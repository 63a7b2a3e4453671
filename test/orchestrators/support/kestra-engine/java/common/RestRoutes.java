package harness;

import static harness.Main.TENANT;
import static harness.Main.bean;

import harness.Router.Request;
import io.kestra.core.contexts.KestraContext;
import io.kestra.core.models.QueryFilter;
import io.kestra.core.models.executions.Execution;
import io.kestra.core.models.executions.ExecutionTrigger;
import io.kestra.core.models.flows.FlowSource;
import io.kestra.core.models.flows.FlowWithSource;
import io.kestra.core.models.flows.GenericFlow;
import io.kestra.core.repositories.ExecutionRepositoryInterface;
import io.kestra.core.repositories.FlowRepositoryInterface;
import io.kestra.core.services.FlowService;
import io.micronaut.data.model.Pageable;
import io.micronaut.data.model.Sort;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A stand-in for the routes of Kestra's REST layer that `flow deploy` calls, since Maven Central has no jar of Kestra's
 * web server. Each route hands its work to Kestra's own services.
 */
final class RestRoutes {
  private static final String API = " /api/v1/" + TENANT;
  private static final Pattern FORM_FIELD = Pattern.compile("name=\"([^\"]+)\"\r\n\r\n(.*?)\r\n--", Pattern.DOTALL);
  private static final Pattern FILTER = Pattern.compile("filters\\[(\\w+)]\\[(\\w+)]");

  static void addTo(Router router) {
    router.on("GET /api/v1/configs", request -> Map.of("version", KestraContext.getContext().getVersion()));
    router.on("POST" + API + "/flows/validate",
        request -> bean(FlowService.class).validate(TENANT, List.of(new FlowSource(null, request.body()))));
    router.on("POST" + API + "/flows", request -> summary(Version.create(GenericFlow.fromYaml(TENANT, request.body()))));
    router.on("GET" + API + "/flows/*/*", request -> summary(flow(request)));
    router.on("PUT" + API + "/flows/*/*",
        request -> summary(Version.update(GenericFlow.fromYaml(TENANT, request.body()), flow(request))));
    router.on("POST" + API + "/executions/*/*", request -> {
      Map<String, Object> inputs = new HashMap<>();
      for (Matcher field = FORM_FIELD.matcher(request.body()); field.find(); ) inputs.put(field.group(1), field.group(2));
      return execute(flow(request), inputs, null);
    });
    router.on("GET" + API + "/executions/search", request -> {
      ExecutionRepositoryInterface executions = bean(ExecutionRepositoryInterface.class);
      return Map.of("results", executions.find(page(request, executions.sortMapping()), TENANT, filters(request)));
    });
    router.on("GET" + API + "/executions/*", request -> execution(request.part(1)).orElseThrow());
    router.on("GET" + API + "/logs/search",
        request -> Map.of("results", Version.searchLogs(page(request, Function.identity()), filters(request))));
  }

  static FlowWithSource flow(Request request) {
    return bean(FlowRepositoryInterface.class).findByIdWithSource(TENANT, request.part(1), request.part(2)).orElseThrow();
  }

  static Optional<Execution> execution(String id) {
    return bean(ExecutionRepositoryInterface.class).findById(TENANT, id);
  }

  /** The executor stores an execution only when it takes it from the queue, so this waits until it can be read. */
  static Execution execute(FlowWithSource flow, Map<String, Object> inputs, ExecutionTrigger trigger) throws Exception {
    String id = Version.execute(flow, inputs, trigger);
    for (int tries = 0; tries < 2400 && execution(id).isEmpty(); tries++) Thread.sleep(50);
    return execution(id).orElseThrow();
  }

  private static Map<String, Object> summary(FlowWithSource flow) {
    return Map.of("namespace", flow.getNamespace(), "id", flow.getId(), "revision", flow.getRevision());
  }

  private static Pageable page(Request request, Function<String, String> columnOf) {
    Map<String, String> query = request.query();
    Sort sort = Sort.of(Sort.Order.asc(columnOf.apply(query.get("sort").replace(":asc", ""))));
    return Pageable.from(Integer.parseInt(query.get("page")), Integer.parseInt(query.get("size")), sort);
  }

  private static List<QueryFilter> filters(Request request) {
    List<QueryFilter> filters = new ArrayList<>();
    request.query().forEach((name, value) -> {
      Matcher filter = FILTER.matcher(name);
      if (!filter.matches()) return;
      QueryFilter.Field field = QueryFilter.Field.fromString(filter.group(1));
      filters.add(QueryFilter.builder().field(field).operation(QueryFilter.Op.valueOf(filter.group(2))).value(value).build());
    });
    return filters;
  }
}
