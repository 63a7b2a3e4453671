import type { JobKind } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import type { FlowDocument, Problem } from './document.js';
import type { Path } from './expression.js';
import type { GroupKind } from './shapes.js';

export interface Retry {
  type: 'constant' | 'exponential' | 'random';
  interval?: string;
  minInterval?: string;
  maxInterval?: string;
  delayFactor?: number;
  maxAttempts?: number;
  maxDuration?: string;
  warningOnRetry?: boolean;
  behavior?: string;
}

interface Common {
  id: string;
  type: string;
  path: Path;
  /** The fields that every task has, as written. */
  common: { timeout?: string; runIf?: string; allowFailure?: boolean; disabled?: boolean; retry?: Retry } & Data;
  /** The fields of its type, with plugin defaults applied and without its subtasks. */
  properties: Data;
  /** The task's own retry policy, or else that of the nearest group around it. */
  retry?: Retry;
}

export interface Container {
  containerImage: string;
  commands?: string[];
  entryPoint?: string[];
  env?: Data;
  host?: string;
  networkMode?: string;
  user?: string;
  extraHosts?: string[];
  volumes?: string[];
  pullPolicy?: string;
  cpu?: { cpus?: number };
  memory?: { memory?: string };
}

/** request.ts has the templates for `uri` and `body`. A status of 400 or more fails the task, unless it is allowed. */
export interface HttpRequest {
  uri: string;
  method?: string;
  body?: string;
  contentType?: string;
  headers?: Data;
  params?: Data;
  formData?: Data;
  options?: {
    allowFailed?: boolean;
    auth?: { type: 'BASIC' | 'BEARER'; username?: string; password?: string; token?: string };
  };
}

/** shell-script.ts says how these are run. */
export interface ShellCommands {
  commands: string[];
  beforeCommands?: string[];
  env?: Data;
  interpreter?: string[];
  failFast?: boolean;
  containerImage?: string;
  taskRunner?: { type: string };
}

/** A list of tasks, with the handlers that run if one fails and those that run in any case. */
export interface Block {
  tasks: Task[];
  errors: Task[];
  finally: Task[];
}

export type JobTask = Common & { kind: 'job'; job: JobKind };
export type DockerTask = Common & { kind: 'docker'; properties: Container };
export type LogTask = Common & { kind: 'log'; properties: { message: unknown; level?: string } };
/** Its outputs are `code`, `body`, `headers` and `uri`. It has none if it fails. */
export type HttpTask = Common & { kind: 'http'; properties: HttpRequest };
/** Its outputs are `exitCode`, and in `vars` what it prints as `::{"outputs":{…}}::`. */
export type ShellTask = Common & { kind: 'shell'; properties: ShellCommands };
/** It fails with `errorMessage`, unless it has a `condition` that is false. */
export type FailTask = Common & { kind: 'fail'; properties: { condition?: string; errorMessage?: string } };
/**
 * Runs another flow as an execution of its own and ends in that one's state, or in SUCCESS if `transmitFailed` is false.
 * Its outputs are `executionId` and `state`. It inherits no retry, which would repeat the tasks that succeeded.
 */
export type SubflowTask = Common & {
  kind: 'subflow';
  properties: { namespace: string; flowId: string; inputs?: Data; transmitFailed?: boolean };
  /** `readFlowFile` sets this if the folder holds that flow. */
  flow?: Flow;
};
export type GroupTask = Common &
  Block & {
    kind: GroupKind;
    properties: { concurrent?: number; concurrencyLimit?: number; values?: unknown; condition?: string };
    /**
     * An If has this, and its `tasks` are those of both branches. It evaluates its condition once, runs one branch in
     * order, and outputs `evaluationResult`.
     */
    branches?: { then: Task[]; else: Task[] };
    /** In a Dag, this lists the ids that each subtask waits for. */
    dependsOn: Record<string, string[]>;
  };
/** A task of a type that only Kestra knows. Its subtasks are parsed, and stay in their places in its properties. */
export type ForeignTask = Common & { kind: 'foreign'; nested: Task[] };

export type LeafTask = JobTask | DockerTask | LogTask | HttpTask | ShellTask | FailTask;
export type Task = LeafTask | SubflowTask | GroupTask | ForeignTask;

export interface Input {
  id: string;
  type: string;
  defaults?: unknown;
  required?: boolean;
  values?: string[];
  min?: number;
  max?: number;
  validator?: string;
}

export interface Schedule {
  id: string;
  path: Path;
  cron: string;
  timezone?: string;
  withSeconds?: boolean;
  inputs?: Data;
  disabled?: boolean;
  recoverMissedSchedules?: string;
}

export interface Flow extends Block {
  document: FlowDocument;
  id: string;
  namespace: string;
  inputs: Input[];
  variables: Data;
  schedules: Schedule[];
  concurrency?: { limit: number; behavior?: string };
  /** The flow's top-level fields, with their values normalised. */
  fields: Data;
  /** The features that only Kestra has. They are compiled for Kestra, and refused everywhere else. */
  kestraOnly: Problem[];
  /** A flow in its folder calls it. This is looked up only for compiling. */
  isCalled?: boolean;
}

export function isGroup(task: Task): task is GroupTask {
  return 'tasks' in task;
}

/** Tasks and all their subtasks, in the order written. */
export function allTasks(tasks: Task[]): Task[] {
  return tasks.flatMap((task) => [
    task,
    ...(isGroup(task) ? tasksIn(task) : task.kind === 'foreign' ? allTasks(task.nested) : []),
  ]);
}

/** The tasks of a block at any depth, its handlers included. */
export function tasksIn(block: Block): Task[] {
  return allTasks([...block.tasks, ...block.errors, ...block.finally]);
}
