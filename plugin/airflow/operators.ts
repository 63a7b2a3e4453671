import { resolve } from 'node:path';
import { asTyped, variableOf } from '../../runner/job/index.js';
import { bytesIn, containerFor, type ContainerOptions, liesWithin } from '../executors/container-options.js';
import { carriedFiles, guardAgainstLostFiles, localPaths, sideFiles } from '../flow/carried-files.js';
import type { Data } from '../flow/checker.js';
import { folderOf, mountFor, moveTo } from '../flow/data-paths.js';
import { mapStrings, Unsupported } from '../flow/expression.js';
import { asVariables, isOurImage, keyedSettings, settingsOf, withSecretsInEnvironment } from '../flow/job-settings.js';
import type { Container, Flow, JobTask, LeafTask, Retry } from '../flow/model.js';
import { millisecondsOf } from '../flow/shapes.js';
import { call, Code, python, type Surroundings, templateCode } from './python.js';

export interface AirflowOptions extends ContainerOptions {
  operator: 'docker' | 'bash';
}

/** An operator class of runtime.py, with its arguments. */
export interface Operator {
  name: 'Log' | 'Rowferry' | 'Container';
  args: Data;
}

const INDENT = ' '.repeat(8);
const LOG_LEVELS: Record<string, string> = { TRACE: 'DEBUG', WARN: 'WARNING' };

const whenRun = (value: unknown): Code => new Code(`lambda c: ${python(value, INDENT)}`);

export function timedelta(duration: string | undefined): Code | undefined {
  return duration === undefined ? undefined : new Code(`timedelta(seconds=${millisecondsOf(duration) / 1000})`);
}

export function retryArgs(retry: Retry | undefined): Data {
  if (!retry) return {};
  const { type, maxAttempts, maxDuration, delayFactor = 2, warningOnRetry } = retry;
  if (type === 'random') throw new Unsupported('a random retry');
  if (maxDuration !== undefined || maxAttempts === undefined) throw new Unsupported('a retry with maxDuration');
  if (warningOnRetry) throw new Unsupported('warningOnRetry');
  return {
    retries: Math.max(maxAttempts - 1, 0),
    retry_delay: timedelta(retry.interval),
    ...(type === 'exponential' && {
      retry_exponential_backoff: delayFactor,
      max_retry_delay: timedelta(retry.maxInterval),
    }),
  };
}

/** Values that are not text become JSON once their parts are rendered. */
function variablesCode(variables: Data, around: Surroundings): Code {
  const entries = Object.entries(variables).map(([name, value]) => {
    if (value instanceof Code) return [name, value];
    const rendered = mapStrings(typeof value === 'object' ? value : asTyped(value), (text) =>
      templateCode(text, around),
    );
    return [name, typeof value === 'object' ? call('text', rendered) : rendered];
  });
  return whenRun(Object.fromEntries(entries));
}

function containerArgs(container: Container, around: Surroundings): Data {
  const { cpu, memory, extraHosts, host, pullPolicy } = container;
  if (pullPolicy === 'NEVER') throw new Unsupported('the pull policy NEVER');
  if (cpu?.cpus !== undefined) throw new Unsupported('a limit on CPUs, which DockerOperator takes only as a share');
  if (host?.includes('{{') || extraHosts?.join().includes('{{'))
    throw new Unsupported('an expression in host or extraHosts');
  const {
    containerImage: image,
    commands: command,
    entryPoint: entrypoint,
    networkMode: network_mode,
    user,
    volumes,
  } = container;
  const settings = JSON.parse(JSON.stringify({ image, command, entrypoint, network_mode, user, volumes })) as Data;
  return {
    settings: whenRun(mapStrings(settings, (text) => templateCode(text, around))),
    docker_url: host,
    force_pull: pullPolicy === 'ALWAYS' || undefined,
    mem_limit: memory?.memory && bytesIn(memory.memory),
    extra_hosts: extraHosts && Object.fromEntries(extraHosts.map((entry) => entry.split(/:(.*)/, 2))),
  };
}

export function jobOperator(
  flow: Flow,
  task: JobTask,
  around: Surroundings,
  options: AirflowOptions,
  command = task.job.command,
): Operator {
  const key = call('run_key', new Code('c'), around.operatorId(task.id, around.values));
  const settings: Data = { ...settingsOf(task), logFormat: 'airflow', ...keyedSettings(task, key) };
  const files: Data = {};
  const folders = new Set<string>();
  for (const { name, content } of carriedFiles(flow, task)) {
    delete settings[name];
    files[variableOf(name)] = content;
  }
  const sources: string[] = [];
  for (const path of [...localPaths(flow, task), ...sideFiles(flow, task)]) {
    moveTo(resolve(folderOf(flow), path.folder), path, settings);
    if (path.writesFolder) folders.add(mountFor(flow, path));
    else sources.push(mountFor(flow, path));
  }
  const apart = sources.filter((source) => !liesWithin(source, [...folders]));
  const args = {
    variables: variablesCode(
      { ...asVariables(settings), ...guardAgainstLostFiles(task, options.operator === 'bash' ? 'relative' : 'all') },
      around,
    ),
    files: Object.keys(files).length > 0 ? files : undefined,
    folders: folders.size > 0 ? [...folders] : undefined,
    sources: apart.length > 0 ? apart : undefined,
  };
  if (options.operator === 'bash') return { name: 'Rowferry', args: { bash_command: `rowferry ${command}`, ...args } };
  const container = { ...containerFor(options), commands: [command] };
  return { name: 'Container', args: { ...containerArgs(container, around), ...args } };
}

export function operatorFor(flow: Flow, task: LeafTask, around: Surroundings, options: AirflowOptions): Operator {
  if (task.kind === 'job') return jobOperator(flow, task, around, options);
  if (task.kind === 'log') {
    const { message, level = 'INFO' } = task.properties;
    const messages = [message].flat().map((item) => templateCode(asTyped(item), around));
    return {
      name: 'Log',
      args: { messages: whenRun(messages), level: new Code(`logging.${LOG_LEVELS[level] ?? level}`) },
    };
  }
  if (task.kind !== 'docker') throw new Unsupported(task.type);
  const ours = isOurImage(task.properties.containerImage, options.image);
  const container = ours ? withSecretsInEnvironment(task.properties) : task.properties;
  const variables = { ...(ours && asVariables({ logFormat: 'airflow' })), ...container.env };
  return {
    name: 'Container',
    args: {
      ...containerArgs({ ...containerFor(options), ...container }, around),
      variables: variablesCode(variables, around),
    },
  };
}
