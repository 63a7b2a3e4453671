import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import type { ChunkFigures, Log, LogFields } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import { fansOut } from '../flow/job-settings.js';
import type { Task } from '../flow/model.js';
import type { RecordState, TableRecord } from './run-record.js';

/* The tree of a run that the scheduler changes in place. snapshot.ts makes the record that is shown and stored. */

/** The states in which a task can end. */
export type State = Exclude<RecordState, 'QUEUED' | 'RUNNING' | 'CANCELLED'>;

/** A task that was due to run, and that a failure kept from starting. */
export interface UnstartedTask {
  task: Task;
  /** The task's id, which in a subflow follows the label of its caller. */
  name: string;
  /** The tables that `--only` chose of it, if it chose any. */
  tables?: string[];
}

/** One task's run, or one iteration's. Times are milliseconds since 1970. */
export interface TaskRun {
  id: string;
  /** The task's id, with the values of the loops around it. */
  label: string;
  type: string;
  hasTables: boolean;
  /** This is set while the task runs, when `state` and `endedAt` mean nothing yet. */
  isOpen?: boolean;
  /** The job is a dry run or a check. */
  isTrial?: boolean;
  state: State;
  startedAt: number;
  endedAt: number;
  attempts: number;
  /** Why the first few attempts failed, if others followed them. */
  earlierErrors: string[];
  /** The tables and the first few warnings are kept up to date while the task runs. They are not masked yet. */
  tables: TableRecord[];
  warnings: string[];
  vars: Data;
  chunks: ChunkFigures[];
  error?: string;
  /** The code and the subject of that error, for the log. They are not masked yet. */
  failure?: LogFields;
  /** The runs of a group's subtasks, in the order that they started. */
  children: TaskRun[];
  /** The steps of a sharded task. They are not tasks, so their rows and failures count only as the task's. */
  steps: TaskRun[];
  /** If a failure kept this run from starting: its task, or the tasks inside its group. */
  unstarted?: UnstartedTask[];
}

/** One run of a flow. It is kept up to date while the flow runs. */
export interface Execution {
  id: string;
  /** As `namespace.id`. */
  flow: string;
  file: string;
  triggerDate?: string;
  state: RecordState;
  error?: string;
  startedAt: number;
  endedAt?: number;
  tasks: TaskRun[];
}

export function openExecution(flow: string, file: string, triggerDate: string | undefined): Execution {
  return {
    id: randomUUID(),
    flow,
    file: resolve(file),
    triggerDate,
    state: 'QUEUED',
    startedAt: Date.now(),
    tasks: [],
  };
}

/** Where in the flow a task runs. */
export interface Place {
  /** The values of the loops around it, outermost first. */
  values: string[];
  /** The start of each label in this flow. */
  prefix: string;
  /** The runs of the group around it. */
  siblings: TaskRun[];
  stop: AbortSignal;
}

/** Records the start of a task's run, which counts as skipped until it is given another state. */
export function openRun(task: Task, { values, prefix, siblings }: Place, log: Log): TaskRun {
  const { id, type } = task;
  const label = prefix + log.redactor.mask(id + values.map((value) => `[${value}]`).join(''));
  const now = Date.now();
  const run: TaskRun = {
    hasTables: fansOut(task),
    id,
    label,
    type,
    state: 'SKIPPED',
    startedAt: now,
    endedAt: now,
    attempts: 0,
    earlierErrors: [],
    tables: [],
    warnings: [],
    vars: {},
    chunks: [],
    children: [],
    steps: [],
  };
  siblings.push(run);
  return run;
}

export function closeRun(run: TaskRun, log: Log): void {
  run.isOpen = false;
  run.endedAt = Date.now();
  const level = hasFailed(run.state) ? 'error' : run.state === 'WARNING' ? 'warn' : 'info';
  const cause = run.error ? `. ${run.error}` : '';
  const totalMs = run.endedAt - run.startedAt;
  const failure = run.failure ?? (hasFailed(run.state) ? { code: 'TASK_FAILED' } : {});
  log.about(run.label)[level](`Task ${run.label} : ${run.state} in ${totalMs} ms${cause}`, {
    ...failure,
    task: run.label,
    state: run.state,
    totalMs,
  });
}

export function hasFailed(state: RecordState): boolean {
  return state === 'FAILED' || state === 'KILLED';
}

export function worstOf(states: State[]): State {
  return (['KILLED', 'FAILED', 'WARNING'] as const).find((state) => states.includes(state)) ?? 'SUCCESS';
}

/** The runs that made the flow fail, innermost first. What failed inside a group that was allowed to is not among them. */
export function failuresIn(runs: TaskRun[]): TaskRun[] {
  return runs.filter(({ state }) => hasFailed(state)).flatMap((run) => [...failuresIn(run.children), run]);
}

/** The tasks that the flow's failures kept from starting. Those in a group that was allowed to fail are left out. */
export function unstartedIn(runs: TaskRun[]): UnstartedTask[] {
  return runs.flatMap(({ state, children, unstarted = [] }) => (hasFailed(state) ? unstartedIn(children) : unstarted));
}
