import type { ChunkFigures } from '../../runner/log/outputs.js';
import type { Data } from '../flow/checker.js';

/** Kestra's states. `WARNING` is a failure that was allowed. */
export type State = 'SUCCESS' | 'WARNING' | 'FAILED' | 'KILLED' | 'SKIPPED';

/** One task's run, or one iteration's. Times are milliseconds since 1970. */
export interface TaskRun {
  /** With the values of the loops around it. */
  label: string;
  type: string;
  depth: number;
  state: State;
  startedAt: number;
  endedAt: number;
  attempts: number;
  vars: Data;
  chunks: ChunkFigures[];
  error?: string;
}

export interface Execution {
  id: string;
  flow: string;
  state: State;
  startedAt: number;
  endedAt: number;
  tasks: TaskRun[];
}

export function hasFailed(state: State): boolean {
  return state === 'FAILED' || state === 'KILLED';
}

export function worstOf(states: State[]): State {
  return (['KILLED', 'FAILED', 'WARNING'] as const).find((state) => states.includes(state)) ?? 'SUCCESS';
}
