import { dirname, resolve } from 'node:path';
import { Failure } from '../../runner/errors.js';
import { asTyped, type ShardStep } from '../../runner/job/index.js';
import {
  type ChunkFigures,
  escapeField,
  levelFromKestra,
  type Log,
  type LogFields,
  OutputReader,
  parseLine,
  type RecordWithFields,
  subjectOf,
} from '../../runner/log/index.js';
import type { ContainerRunner, Executor, LineListener } from '../executors/executor.js';
import { type Data, isData } from '../flow/checker.js';
import { dataPathsIn, folderOf, mountFor } from '../flow/data-paths.js';
import {
  asVariables,
  isOurImage,
  keyedSettings,
  pathsIn,
  settingsOf,
  withSecretsInEnvironment,
} from '../flow/job-settings.js';
import type { DockerTask, Flow, JobTask, LeafTask, LogTask } from '../flow/model.js';
import { renderDeep, type Scope } from '../flow/render.js';

/** Linux limits the size of one environment variable, its name included. */
const LONGEST_SETTING_BYTES = 131_000;

export interface Runners {
  executor: Executor;
  containers(): Promise<ContainerRunner>;
  image: string;
}

export interface ShardedStep {
  command: ShardStep;
  shard?: number;
}

export interface Attempt {
  flow: Flow;
  runners: Runners;
  scope: Scope;
  /** This key is unique to the execution, the task and its iteration. It is the same for each attempt and step. */
  key: string;
  step?: ShardedStep;
  onlyTables?: string[];
  log: Log;
  stop: AbortSignal;
}

export interface Outcome {
  exitCode?: number;
  vars: Data;
  chunks: ChunkFigures[];
  error?: string;
  /** The code and the subject of the error, if the runner reported one. */
  failure?: LogFields;
}

/** The outputs in a line that another image wrote for Kestra. */
function outputsInFrame(line: string): Data | undefined {
  try {
    const { outputs } = JSON.parse(/^::(\{.*\})::$/.exec(line)?.[1] ?? '{}') as Data;
    return isData(outputs) ? outputs : undefined;
  } catch {
    return undefined;
  }
}

/** Reads a line of a runner's JSON log. Its text is escaped as in the `-|-` log, which is how outputs hold it. */
function parseEvent(line: string): RecordWithFields | undefined {
  try {
    const event = JSON.parse(line) as RecordWithFields;
    const [runId, target, message] = [event.runId, event.target, event.message].map(escapeField);
    return { ...event, runId, target, message };
  } catch {
    return undefined;
  }
}

/** Shows a runner's lines as they come, and gathers its outputs. */
async function observe(
  log: Log,
  parse: (line: string) => RecordWithFields | undefined,
  run: (onLine: LineListener) => Promise<number>,
): Promise<Outcome> {
  const reader = new OutputReader();
  const framed: Data = {};
  let failure: LogFields | undefined;
  const exitCode = await run((line, stream) => {
    const record = parse(line);
    const outputs = outputsInFrame(line);
    if (record) {
      reader.read(record);
      // The last error with a code is the one that ended the run.
      const { level, code, serverCode } = record;
      if (level === 'ERROR' && code) failure = { code, serverCode, ...subjectOf(record) };
      log.relay({ ...record, application: log.target });
    } else if (outputs) {
      Object.assign(framed, outputs);
    } else if (line.trim() !== '') {
      log[stream === 'stdout' ? 'info' : 'warn'](line);
    }
  });
  const { outputs, chunks } = reader;
  if (exitCode === 0) return { exitCode, vars: { ...outputs, error: undefined, ...framed }, chunks };
  const error = outputs.error ?? `It ended with exit code ${exitCode}.`;
  const explained = outputs.error === undefined ? undefined : (failure ?? { code: 'TASK_FAILED' });
  return { exitCode, vars: { ...outputs, error, ...framed }, chunks, error, failure: explained };
}

function runJob(task: JobTask, { flow, runners, scope, key, step, onlyTables, log, stop }: Attempt): Promise<Outcome> {
  const rendered = Object.entries(renderDeep(settingsOf(task), scope));
  const settings = Object.fromEntries(rendered.map(([name, value]) => [name, asTyped(value)]));
  // Tasks that wait for one database file recognise each other by the id of their execution.
  settings.execution = log.runId;
  Object.assign(settings, keyedSettings(task, key));
  if (step?.shard !== undefined) settings.shard = String(step.shard);
  if (onlyTables) settings.onlyTables = asTyped(onlyTables);
  for (const [name, text] of Object.entries(settings)) {
    if (text.includes('\0'))
      throw new Failure('INVALID_EXPRESSION', `"${name}" holds a NUL character, which no setting can.`);
    if (Buffer.byteLength(text) > LONGEST_SETTING_BYTES)
      throw new Failure(
        'LIMIT_EXCEEDED',
        `"${name}" is longer than ${LONGEST_SETTING_BYTES} bytes. Put long SQL in a file, as fileInput.`,
      );
  }
  const folder = folderOf(flow);
  const files = pathsIn(task.job, settings).map(({ name, value, direction }) => {
    settings[name] = resolve(folder, value);
    return { path: direction === 'input' ? settings[name] : dirname(settings[name]), direction };
  });
  for (const path of dataPathsIn(settings))
    files.push({ path: mountFor(flow, path), direction: path.writesFolder ? 'output' : 'input' });
  const args = [step?.command ?? task.job.command];
  const invocation = { args, env: asVariables({ ...settings, noBanner: 'true', logFormat: 'json' }), folder, files };
  return observe(log, parseEvent, (onLine) => runners.executor.run(invocation, onLine, stop));
}

async function runContainer({ properties }: DockerTask, { runners, scope, log, stop }: Attempt): Promise<Outcome> {
  const ours = isOurImage(renderDeep(properties.containerImage, scope), runners.image);
  const container = renderDeep(ours ? withSecretsInEnvironment(properties) : properties, scope);
  const containers = await runners.containers();
  return observe(log, parseLine, (onLine) => containers.runContainer(container, onLine, stop));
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

export async function runLeaf(task: LeafTask, attempt: Attempt): Promise<Outcome> {
  if (task.kind === 'job') return runJob(task, attempt);
  return task.kind === 'docker' ? runContainer(task, attempt) : logMessages(task, attempt);
}
