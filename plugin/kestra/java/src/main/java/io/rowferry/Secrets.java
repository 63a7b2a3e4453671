package io.rowferry;

import io.kestra.core.runners.DefaultRunContext;
import io.kestra.core.runners.RunContext;
import io.kestra.core.runners.RunContextLogger;
import io.kestra.core.runners.RunVariables;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Gathers the secrets that a task's settings hold. Kestra masks only their exact text, only in its log, and stores
 * outputs unmasked. So the runner is told of them, and masks them in every spelling.
 */
final class Secrets {
  private final RunContext context;
  private final List<String> secretInputs;
  private final Set<String> used = new LinkedHashSet<>();

  Secrets(RunContext context) {
    this.context = context;
    secretInputs = secretInputsOf(context);
  }

  /** Variables under which rendering notes every result of {@code secret()}, which Kestra still learns of too. */
  Map<String, Object> watching() {
    @SuppressWarnings("unchecked")
    var kestras = (Consumer<String>) context.getVariables().get(RunVariables.SECRET_CONSUMER_VARIABLE_NAME);
    return Map.of(RunVariables.SECRET_CONSUMER_VARIABLE_NAME, kestras.andThen(used::add));
  }

  /** Notes the inputs of the type SECRET that are somewhere in a rendered value. */
  void findInputsIn(Object value) {
    switch (value) {
      case Map<?, ?> mapping -> mapping.values().forEach(this::findInputsIn);
      case List<?> items -> items.forEach(this::findInputsIn);
      case String text -> secretInputs.stream().filter(text::contains).forEach(used::add);
      case null, default -> {}
    }
  }

  List<String> used() {
    return List.copyOf(used);
  }

  /**
   * These are the values that Kestra's log masks before the task has rendered anything. Kestra 2 has no public way to
   * them, so they are read from two private fields, which 1.3 has too.
   */
  private static List<String> secretInputsOf(RunContext context) {
    // Kestra 2 learns of an input's value only when the variables are first read.
    context.getVariables();
    try {
      Object logger = PrivateField.of(DefaultRunContext.class, "logger", context);
      var masked = (List<?>) PrivateField.of(RunContextLogger.class, "useSecrets", logger);
      return masked.stream().map(Object::toString).toList();
    } catch (ReflectiveOperationException | RuntimeException error) {
      context.logger().warn("This Kestra does not say which inputs are SECRET, so outputs may show one. "
          + "Use secret(), or a newer plugin.");
      return List.of();
    }
  }
}
