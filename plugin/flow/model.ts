import type { JobKind } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import type { FlowDocument, Problem } from './document.js';
import type { Path } from './expression.js';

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

/** A list of tasks, with the handlers that run if one fails and those that run in any case. */
export interface Block {
  tasks: Task[];
  errors: Task[];
  finally: Task[];
}

export type JobTask = Common & { kind: 'job'; job: JobKind };
export type DockerTask = Common & { kind: 'docker'; properties: Container };
export type LogTask = Common & { kind: 'log'; properties: { message: unknown; level?: string } };
export type GroupTask = Common &
  Block & {
    kind: 'sequential' | 'parallel' | 'dag' | 'foreach';
    properties: { concurrent?: number; concurrencyLimit?: number; values?: unknown };
    /** In a Dag, this lists the ids that each subtask waits for. */
    dependsOn: Record<string, string[]>;
  };
/** A task of a type that only Kestra knows. Its subtasks are parsed, and stay in their places in its properties. */
export type ForeignTask = Common & { kind: 'foreign'; nested: Task[] };

export type LeafTask = JobTask | DockerTask | LogTask;
export type Task = LeafTask | GroupTask | ForeignTask;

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
