import { dirname, resolve } from 'node:path';
import { Failure } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import { levelFromKestra, parseLine, PROGRESS_VARIABLE } from '../../runner/log/index.js';
import { isOurImage, withSecretsInEnvironment } from '../flow/container-secrets.js';
import { dataPathsIn, folderOf, mountFor } from '../flow/data-paths.js';
import { asVariables, keyedSettings, pathsIn, settingsOf } from '../flow/job-settings.js';
import type { DockerTask, FailTask, JobTask, LeafTask, LogTask } from '../flow/model.js';
import { isTrue, render, renderDeep } from '../flow/render.js';
import type { Attempt, Outcome } from './attempt.js';
import { runCommands } from './commands.js';
import { JobWatcher } from './job-watcher.js';
import { observe, parseEvent } from './observe.js';
import { maskerFor } from './printed-secrets.js';
import { sendRequest } from './request.js';
import { checkVariable, variablesOf } from './variables.js';

function runJob(
  task: JobTask,
  { flow, runners, scope, key, run, step, onlyTables, log, stop }: Attempt,
): Promise<Outcome> {
  const rendered = Object.entries(renderDeep(settingsOf(task), scope));
  const settings = Object.fromEntries(rendered.map(([name, value]) => [name, asTyped(value)]));
  // Tasks that wait for one database file recognise each other by the id of their execution.
  settings.execution = log.runId;
  Object.assign(settings, keyedSettings(task, key));
  if (step?.shard !== undefined) settings.shard = String(step.shard);
  if (onlyTables) settings.onlyTables = asTyped(onlyTables);
  for (const [name, text] of Object.entries(settings))
    checkVariable(name, text, 'Put long SQL in a file, as fileInput.');
  const folder = folderOf(flow);
  const files = pathsIn(task.job, settings).map(({ name, value, direction }) => {
    settings[name] = resolve(folder, value);
    return { path: direction === 'input' ? settings[name] : dirname(settings[name]), direction };
  });
  for (const path of dataPathsIn(settings))
    files.push({ path: mountFor(flow, path), direction: path.writesFolder ? 'output' : 'input' });
  const args = [step?.command ?? task.job.command];
  const env = { ...asVariables({ ...settings, noBanner: 'true', logFormat: 'json' }), [PROGRESS_VARIABLE]: 'true' };
  const invocation = { args, env, folder, files };
  return observe(log, new JobWatcher(run, task.job.command, settings), parseEvent, (onLine) =>
    runners.executor.run(invocation, onLine, stop),
  );
}

async function runContainer({ properties }: DockerTask, { runners, scope, run, log, stop }: Attempt): Promise<Outcome> {
  const ours = isOurImage(renderDeep(properties.containerImage, scope), runners.image);
  const container = renderDeep(ours ? withSecretsInEnvironment(properties) : properties, scope);
  const containers = await runners.containers();
  const mask = maskerFor(log, variablesOf(container.env), container.commands);
  return observe(
    log,
    new JobWatcher(run),
    parseLine,
    (onLine) => containers.runContainer(container, onLine, stop),
    mask,
  );
}

/** The messages bypass the log's threshold, since a DEBUG message could otherwise never be seen. */
function logMessages({ properties: { message, level } }: LogTask, { scope, log }: Attempt): Outcome {
  const { runId, target } = log;
  const line = {
    time: new Date().toISOString(),
    application: 'rowferry',
    runId,
    target,
    level: levelFromKestra(level).toUpperCase(),
  };
  for (const text of [renderDeep(message, scope)].flat()) log.relay({ ...line, message: asTyped(text) });
  return { vars: {}, chunks: [] };
}

function fail({ properties: { condition, errorMessage = '' } }: FailTask, { scope }: Attempt): Outcome {
  if (condition !== undefined && !isTrue(render(condition, scope))) return { vars: {}, outputs: {}, chunks: [] };
  throw new Failure('TASK_FAILED', render(errorMessage, scope) || 'Task failure');
}

export async function runLeaf(task: LeafTask, attempt: Attempt): Promise<Outcome> {
  switch (task.kind) {
    case 'job':
      return runJob(task, attempt);
    case 'docker':
      return runContainer(task, attempt);
    case 'log':
      return logMessages(task, attempt);
    case 'fail':
      return fail(task, attempt);
    case 'http':
      return sendRequest(task.properties, attempt);
    case 'shell':
      return runCommands(task.properties, attempt);
  }
}
