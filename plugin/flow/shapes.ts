import { Duration } from 'luxon';
import { JOB_KINDS, type JobKind } from '../../runner/job/index.js';

/* The fields of a flow: what validation checks, and what the JSON Schema for editors is made from. */

export type FieldType =
  | 'text'
  | 'count'
  | 'number'
  | 'switch'
  | 'duration'
  | 'texts'
  | 'map'
  | 'tasks'
  | 'any'
  | { oneOf: string[] }
  | { pattern: RegExp; expected: string }
  | { shape: Shape }
  | { listOf: Shape };

export interface Field {
  type: FieldType;
  required?: boolean;
  /** The field has a meaning in Kestra that rowferry cannot give it elsewhere. */
  kestraOnly?: boolean;
}

export type Shape = Record<string, Field>;

const optional = (type: FieldType): Field => ({ type });
const required = (type: FieldType): Field => ({ type, required: true });
const kestraOnly = (...names: string[]): Shape =>
  Object.fromEntries(names.map((name) => [name, { type: 'any', kestraOnly: true }]));
/** Fields that change how Kestra shows or stores a run, and not what it does. */
const cosmetic = (...names: string[]): Shape => Object.fromEntries(names.map((name) => [name, optional('any')]));

const ID = required({ pattern: /^[a-zA-Z0-9][\w-]{0,255}$/, expected: 'letters, digits, _ and -' });

export function millisecondsOf(duration: string): number {
  return Duration.fromISO(duration.toUpperCase()).toMillis();
}

const RETRY: Shape = {
  type: required({ oneOf: ['constant', 'exponential', 'random'] }),
  interval: optional('duration'),
  minInterval: optional('duration'),
  maxInterval: optional('duration'),
  delayFactor: optional('number'),
  maxAttempts: optional('count'),
  maxDuration: optional('duration'),
  warningOnRetry: optional('switch'),
  behavior: optional({ oneOf: ['RETRY_FAILED_TASK', 'CREATE_NEW_EXECUTION'] }),
};

export const TASK: Shape = {
  id: ID,
  type: required('text'),
  retry: optional({ shape: RETRY }),
  timeout: optional('duration'),
  runIf: optional('text'),
  allowFailure: optional('switch'),
  allowWarning: optional('switch'),
  disabled: optional('switch'),
  ...cosmetic('description', 'logLevel', 'logToFile', 'workerGroup'),
  ...kestraOnly('taskCache', 'assets'),
};

const HANDLERS: Shape = { errors: optional('tasks'), finally: optional('tasks') };
const SIDE_BY_SIDE: Shape = {
  concurrent: optional('count'),
  onChildFailure: optional({ oneOf: ['CONTINUE', 'CANCEL', 'FAIL'] }),
};
const DAG_NODE: Shape = { task: required('any'), dependsOn: optional('texts') };

export const PULL_POLICIES = ['IF_NOT_PRESENT', 'ALWAYS', 'NEVER'];
export const DOCKER_RUN = 'io.kestra.plugin.docker.Run';
export const PROCESS_RUNNER = 'io.kestra.plugin.core.runner.Process';
export const DOCKER_RUNNER = 'io.kestra.plugin.scripts.runner.docker.Docker';

const DOCKER: Shape = {
  containerImage: required('text'),
  commands: optional('texts'),
  entryPoint: optional('texts'),
  env: optional('map'),
  host: optional('text'),
  networkMode: optional('text'),
  user: optional('text'),
  extraHosts: optional('texts'),
  volumes: optional('texts'),
  pullPolicy: optional({ oneOf: PULL_POLICIES }),
  cpu: optional({ shape: { cpus: optional('number') } }),
  memory: optional({
    shape: { memory: optional('text'), ...kestraOnly('memorySwap', 'memoryReservation', 'oomKillDisable') },
  }),
  ...cosmetic('warningOnStdErr'),
  ...kestraOnly('inputFiles', 'outputFiles', 'namespaceFiles', 'credentials', 'config', 'shmSize', 'portBindings'),
  ...kestraOnly('privileged', 'deviceRequests', 'wait'),
};

const HTTP_AUTH: Shape = {
  type: required({ oneOf: ['BASIC', 'BEARER'] }),
  username: optional('text'),
  password: optional('text'),
  token: optional('text'),
};

const HTTP_REQUEST: Shape = {
  uri: required('text'),
  method: optional({ oneOf: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD'] }),
  body: optional('text'),
  contentType: optional('text'),
  headers: optional('map'),
  params: optional('map'),
  formData: optional('map'),
  options: optional({ shape: { allowFailed: optional('switch'), auth: optional({ shape: HTTP_AUTH }) } }),
};

const SHELL_COMMANDS: Shape = {
  commands: required('texts'),
  beforeCommands: optional('texts'),
  env: optional('map'),
  interpreter: optional('texts'),
  failFast: optional('switch'),
  containerImage: optional('text'),
  taskRunner: optional({ shape: { type: required({ oneOf: [PROCESS_RUNNER, DOCKER_RUNNER] }) } }),
  ...cosmetic('warningOnStdErr'),
};

const SUBFLOW: Shape = {
  namespace: required('text'),
  flowId: required('text'),
  inputs: optional('map'),
  wait: optional('switch'),
  transmitFailed: optional('switch'),
  ...cosmetic('labels', 'inheritLabels', 'restartBehavior'),
};

type LeafKind = 'docker' | 'log' | 'http' | 'shell' | 'fail' | 'subflow';
export type GroupKind = 'sequential' | 'parallel' | 'dag' | 'foreach' | 'if';
export type CoreKind = LeafKind | GroupKind;

interface CoreTask {
  kind: CoreKind;
  shape: Shape;
  /** The shape lists only what rowferry can run, and any other property needs Kestra. */
  partial?: boolean;
}

const CORE = 'io.kestra.plugin.core';

export const CORE_TASKS: Record<string, CoreTask> = {
  [DOCKER_RUN]: { kind: 'docker', shape: DOCKER },
  'io.kestra.plugin.docker.cli.Run': { kind: 'docker', shape: DOCKER },
  [`${CORE}.log.Log`]: {
    kind: 'log',
    shape: { message: required('any'), level: optional({ oneOf: ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR'] }) },
  },
  [`${CORE}.flow.Sequential`]: { kind: 'sequential', shape: { tasks: required('tasks'), ...HANDLERS } },
  [`${CORE}.flow.Parallel`]: {
    kind: 'parallel',
    shape: { tasks: required('tasks'), ...SIDE_BY_SIDE, ...HANDLERS },
  },
  [`${CORE}.flow.Dag`]: {
    kind: 'dag',
    shape: { tasks: required({ listOf: DAG_NODE }), ...SIDE_BY_SIDE, ...HANDLERS },
  },
  [`${CORE}.flow.ForEach`]: {
    kind: 'foreach',
    shape: {
      values: required('any'),
      tasks: required('tasks'),
      concurrencyLimit: optional('count'),
      ...HANDLERS,
    },
  },
  [`${CORE}.flow.If`]: {
    kind: 'if',
    shape: { condition: required('text'), then: required('tasks'), else: optional('tasks'), ...HANDLERS },
    partial: true,
  },
  [`${CORE}.flow.Subflow`]: { kind: 'subflow', shape: SUBFLOW, partial: true },
  [`${CORE}.execution.Fail`]: {
    kind: 'fail',
    shape: { condition: optional('text'), errorMessage: optional('text') },
    partial: true,
  },
  [`${CORE}.http.Request`]: { kind: 'http', shape: HTTP_REQUEST, partial: true },
  'io.kestra.plugin.scripts.shell.Commands': { kind: 'shell', shape: SHELL_COMMANDS, partial: true },
};

export const JOB_TASKS = new Map<string, JobKind>(JOB_KINDS.map((kind) => [`rowferry.${kind.name}`, kind]));

/** Properties that the executor or the compiler sets, or that do nothing. */
export const NOT_PROPERTIES = ['logFormat', 'noBanner'];

export const SCHEDULE_TYPE = `${CORE}.trigger.Schedule`;

export const SCHEDULE: Shape = {
  id: ID,
  type: required('text'),
  cron: required('text'),
  timezone: optional('text'),
  withSeconds: optional('switch'),
  inputs: optional('map'),
  disabled: optional('switch'),
  recoverMissedSchedules: optional({ oneOf: ['ALL', 'LAST', 'NONE'] }),
  ...cosmetic('description', 'labels', 'logLevel', 'workerGroup'),
  ...kestraOnly('conditions', 'when', 'lateMaximumDelay', 'stopAfter', 'allowConcurrent'),
};

const INPUT: Shape = {
  id: ID,
  type: required('text'),
  defaults: optional('any'),
  required: optional('switch'),
  values: optional('texts'),
  min: optional('number'),
  max: optional('number'),
  validator: optional('text'),
  ...cosmetic('description', 'displayName', 'prefill', 'itemType'),
  ...kestraOnly(
    'dependsOn',
    'expression',
    'after',
    'before',
    'allowCustomValue',
    'autoSelectFirst',
    'allowedFileExtensions',
  ),
};

export const FLOW: Shape = {
  id: required({ pattern: /^[a-zA-Z0-9][\w.-]{0,99}$/, expected: 'up to 100 letters, digits, ., _ and -' }),
  namespace: required({
    pattern: /^[a-z0-9][a-z0-9._-]{0,149}$/,
    expected: 'up to 150 lower-case letters, digits, ., _ and -',
  }),
  inputs: optional({ listOf: INPUT }),
  variables: optional('map'),
  tasks: required('tasks'),
  ...HANDLERS,
  triggers: optional('any'),
  concurrency: optional({
    shape: { limit: required('count'), behavior: optional({ oneOf: ['QUEUE', 'CANCEL', 'FAIL'] }) },
  }),
  pluginDefaults: optional({ listOf: { type: required('text'), values: required('map'), forced: optional('switch') } }),
  retry: optional({ shape: RETRY }),
  disabled: optional('switch'),
  ...cosmetic('description', 'labels', 'revision'),
  ...kestraOnly('afterExecution', 'outputs', 'sla', 'checks', 'workerGroup'),
};
