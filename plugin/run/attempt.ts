import type { ShardStep } from '../../runner/job/index.js';
import type { ChunkFigures, Log, LogFields } from '../../runner/log/index.js';
import type { ContainerRunner, Executor } from '../executors/executor.js';
import type { Data } from '../flow/checker.js';
import type { Flow } from '../flow/model.js';
import type { Scope } from '../flow/render.js';
import type { TaskRun } from './task-run.js';

/* What one attempt at a task is given, and what it gives back. */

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
  /** A job notes its tables and its warnings here, as they come. */
  run: TaskRun;
  step?: ShardedStep;
  onlyTables?: string[];
  log: Log;
  stop: AbortSignal;
}

export interface Outcome {
  exitCode?: number;
  vars: Data;
  /** What later tasks read as `outputs.ID`, if that is not `vars` and `exitCode`. */
  outputs?: Data;
  chunks: ChunkFigures[];
  error?: string;
  /** The code and the subject of the error, if the runner reported one. */
  failure?: LogFields;
}
