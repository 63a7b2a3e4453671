package io.kestra.plugin.docker.cli;

import io.kestra.core.models.annotations.Plugin;
import io.kestra.core.models.property.Property;
import io.kestra.core.models.tasks.RunnableTask;
import io.kestra.core.models.tasks.Task;
import io.kestra.core.runners.RunContext;
import io.kestra.plugin.scripts.exec.scripts.models.ScriptOutput;
import io.kestra.plugin.scripts.exec.scripts.runners.CommandsWrapper;
import io.kestra.plugin.scripts.runner.docker.Cpu;
import io.kestra.plugin.scripts.runner.docker.Docker;
import io.kestra.plugin.scripts.runner.docker.Memory;
import io.kestra.plugin.scripts.runner.docker.PullPolicy;
import jakarta.validation.constraints.NotNull;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import lombok.Getter;

/**
 * A stand-in for the task of Kestra's Docker plugin, which is not in Maven Central. Like that one, it renders its
 * properties and leaves the rest to Kestra's Docker task runner, and it does nothing when it is killed.
 */
@Getter
@Plugin(aliases = "io.kestra.plugin.docker.Run")
public class Run extends Task implements RunnableTask<ScriptOutput> {
  @NotNull private Property<String> containerImage;
  private Property<String> host;
  private Property<String> user;
  private Property<String> networkMode;
  private Property<List<String>> entryPoint;
  private Property<List<String>> extraHosts;
  private Property<List<String>> volumes;
  private Property<List<String>> outputFiles;
  private Property<List<String>> commands = Property.ofValue(List.of());
  private Property<Map<String, String>> env;
  private Property<PullPolicy> pullPolicy = Property.ofValue(PullPolicy.IF_NOT_PRESENT);
  private Cpu cpu;
  private Memory memory;
  private Object inputFiles;

  @Override
  public ScriptOutput run(RunContext context) throws Exception {
    Docker docker = Docker.builder()
        .type(Docker.class.getName())
        .host(text(context, host))
        .user(text(context, user))
        .networkMode(text(context, networkMode))
        .entryPoint(list(context, entryPoint))
        .extraHosts(list(context, extraHosts))
        .volumes(list(context, volumes))
        .pullPolicy(pullPolicy)
        .cpu(cpu)
        .memory(memory)
        .build();
    return new CommandsWrapper(context)
        .withEnv(new HashMap<>(context.render(env).asMap(String.class, String.class)))
        .withContainerImage(text(context, containerImage))
        .withTaskRunner(docker)
        .withInputFiles(inputFiles)
        .withOutputFiles(list(context, outputFiles))
        .withCommands(commands)
        .run();
  }

  private static String text(RunContext context, Property<String> property) throws Exception {
    return context.render(property).as(String.class).orElse(null);
  }

  private static List<String> list(RunContext context, Property<List<String>> property) throws Exception {
    List<String> items = context.render(property).asList(String.class);
    return items.isEmpty() ? null : items;
  }
}
