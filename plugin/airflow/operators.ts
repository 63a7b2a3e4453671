import { resolve } from 'node:path';
import { asTyped, variableOf } from '../../runner/job/index.js';
import { liesWithin } from '../executors/container-options.js';
import { carriedFiles, guardAgainstLostFiles, localPaths, refuseProperty, sideFiles } from '../flow/carried-files.js';
import type { Data } from '../flow/checker.js';
import { isOurImage, withSecretsInEnvironment } from '../flow/container-secrets.js';
import { folderOf, mountFor, moveTo } from '../flow/data-paths.js';
import { isTemplated, Unsupported } from '../flow/expression.js';
import { asVariables, keyedSettings, settingsOf } from '../flow/job-settings.js';
import type { DockerTask, Flow, HttpRequest, JobTask, LeafTask, ShellTask, Task } from '../flow/model.js';
import { DEFAULT_CONTENT_TYPE, requestBody, requestUri } from '../flow/request.js';
import { millisecondsOf } from '../flow/shapes.js';
import { commandLineOf, imageOf, withValuesInEnvironment } from '../flow/shell-script.js';
import { deepCode, templateCode } from './expressions.js';
import { type AirflowOptions, dockerArgs, runnerCode, runsAsProcess } from './options.js';
import { Code } from './python.js';

/** A class of the provider's module `flow`, with its arguments. */
export interface Operator {
  name: string;
  args: Data;
}

function timedelta(duration: string | undefined): Code | undefined {
  return duration === undefined ? undefined : new Code(`timedelta(seconds=${millisecondsOf(duration) / 1000})`);
}

/** The arguments for a task's timeout and retries. */
export function schedulingOf({ common: { timeout }, retry }: Task): Data {
  const limit = { timeout, execution_timeout: timedelta(timeout) };
  if (!retry) return limit;
  const { type, maxAttempts, maxDuration, delayFactor = 2, warningOnRetry } = retry;
  if (type === 'random') throw new Unsupported('a random retry');
  if (maxDuration !== undefined || maxAttempts === undefined) throw new Unsupported('a retry with maxDuration');
  if (warningOnRetry) throw new Unsupported('warningOnRetry');
  return {
    ...limit,
    retries: Math.max(maxAttempts - 1, 0),
    retry_delay: timedelta(retry.interval),
    ...(type === 'exponential' && {
      retry_exponential_backoff: delayFactor,
      max_retry_delay: timedelta(retry.maxInterval),
    }),
  };
}

/** A value that is not text becomes JSON: at once, or if it holds expressions, when they have been rendered. */
function envCode(variables: Data = {}): Data {
  const code = (value: unknown): unknown => (isTemplated(value) ? deepCode(value) : asTyped(value ?? ''));
  return Object.fromEntries(Object.entries(variables).map(([name, value]) => [name, code(value)]));
}

const unlessEmpty = <T extends object>(value: T): T | undefined => (Object.keys(value).length > 0 ? value : undefined);

export function jobOperator(
  flow: Flow,
  task: JobTask,
  options: AirflowOptions,
  command: string = task.job.command,
): Operator {
  const settings = settingsOf(task);
  const files: Data = {};
  for (const { name, content } of carriedFiles(flow, task)) {
    delete settings[name];
    files[variableOf(name)] = content;
  }
  const [reads, writes] = [new Set<string>(), new Set<string>()];
  for (const path of [...localPaths(flow, task), ...sideFiles(flow, task)]) {
    if (options.operator === 'kubernetes') {
      const message = `"${path.name}" is a local path, which a pod does not have. Use s3://, or another --operator.`;
      refuseProperty(flow, task, path.name, message);
    }
    moveTo(resolve(folderOf(flow), path.folder), path, settings);
    (path.writesFolder ? writes : reads).add(mountFor(flow, path));
  }
  const guard = guardAgainstLostFiles(task, runsAsProcess(options) ? 'relative' : 'all');
  const args = {
    runner: runnerCode(options),
    command: [command],
    env: envCode({ ...asVariables(settings), ...guard }),
    keyed: unlessEmpty(Object.keys(keyedSettings(task, true)).map(variableOf)),
    files: unlessEmpty(files),
    reads: unlessEmpty([...reads].filter((path) => !liesWithin(path, [...writes]))),
    writes: unlessEmpty([...writes]),
  };
  return { name: 'Job', args };
}

function containerArgs({ properties }: DockerTask, options: AirflowOptions): Data {
  const ours = isOurImage(properties.containerImage, options.image);
  const container = ours ? withSecretsInEnvironment(properties) : properties;
  return {
    docker: deepCode(dockerArgs(options, container)),
    is_rowferry: ours || undefined,
    command: deepCode(container.commands ?? []),
    env: envCode(container.env),
  };
}

function commandsArgs(flow: Flow, { properties }: ShellTask, options: AirflowOptions): Data {
  const shell = withValuesInEnvironment(properties);
  const containerImage = imageOf(shell);
  const place = containerImage
    ? { docker: deepCode(dockerArgs(options, { containerImage, entryPoint: [''] })) }
    : { folder: folderOf(flow) };
  return { ...place, command: deepCode(commandLineOf(shell)), env: envCode(shell.env) };
}

function requestCode(request: HttpRequest): Data {
  return {
    contentType: DEFAULT_CONTENT_TYPE,
    ...(deepCode(request) as Data),
    uri: templateCode(requestUri(request)),
    body: request.body === undefined ? undefined : templateCode(requestBody(request)),
  };
}

export function operatorFor(flow: Flow, task: LeafTask, options: AirflowOptions): Operator {
  switch (task.kind) {
    case 'job':
      return jobOperator(flow, task, options);
    case 'docker':
      return { name: 'Container', args: containerArgs(task, options) };
    case 'shell':
      return { name: 'Commands', args: commandsArgs(flow, task, options) };
    case 'http':
      return { name: 'Request', args: { request: requestCode(task.properties) } };
    case 'log': {
      const { message, level } = task.properties;
      return { name: 'Log', args: { messages: deepCode([message].flat()), level } };
    }
    case 'fail': {
      const { condition, errorMessage } = task.properties;
      return { name: 'Fail', args: { condition: deepCode(condition), message: deepCode(errorMessage) } };
    }
  }
}
