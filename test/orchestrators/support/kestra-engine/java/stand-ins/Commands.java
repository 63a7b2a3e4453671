package io.kestra.plugin.scripts.shell;

import io.kestra.core.models.annotations.Plugin;
import io.kestra.core.models.property.Property;
import io.kestra.core.models.tasks.RunnableTask;
import io.kestra.core.runners.RunContext;
import io.kestra.plugin.scripts.exec.AbstractExecScript;
import io.kestra.plugin.scripts.exec.scripts.models.ScriptOutput;
import jakarta.validation.constraints.NotNull;
import java.util.List;
import lombok.Getter;

/**
 * A stand-in for the task of Kestra's shell plugin, which is not in Maven Central. Like that one, it inherits all but
 * two of its properties, and the Docker task runner as its default.
 */
@Getter
@Plugin
public class Commands extends AbstractExecScript implements RunnableTask<ScriptOutput> {
  private Property<String> containerImage = Property.ofValue("ubuntu");
  @NotNull private Property<List<String>> commands;

  @Override
  public ScriptOutput run(RunContext context) throws Exception {
    return commands(context)
        .withInterpreter(interpreter)
        .withBeforeCommands(beforeCommands)
        .withBeforeCommandsWithOptions(true)
        .withCommands(commands)
        .run();
  }
}
