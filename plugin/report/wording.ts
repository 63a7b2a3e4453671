import { DateTime } from 'luxon';
import type { RecordState, TableRecord, TaskRecord } from '../run/run-record.js';

/* How the pages and the terminal put a run's figures and states into words. */

export type Tone = 'good' | 'warning' | 'bad' | 'busy' | 'quiet';

const TONES: Record<RecordState | TableRecord['state'], Tone> = {
  ...{ SUCCESS: 'good', loaded: 'good', exported: 'good', equal: 'good', checked: 'good', done: 'good' },
  ...{ WARNING: 'warning', unknown: 'warning' },
  ...{ FAILED: 'bad', KILLED: 'bad', failed: 'bad', different: 'bad', stopped: 'bad' },
  ...{ RUNNING: 'busy', running: 'busy' },
  ...{ QUEUED: 'quiet', CANCELLED: 'quiet', SKIPPED: 'quiet', waiting: 'quiet', skipped: 'quiet' },
  'not started': 'quiet',
};

export const toneOf = ({ state }: { state: keyof typeof TONES }): Tone => TONES[state];

const grouped = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

export const count = (value: number | undefined): string => (value === undefined ? '' : grouped.format(value));

export const plural = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export function duration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const two = (part: number): string => String(Math.floor(part)).padStart(2, '0');
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds % 60)}s`;
  return `${Math.floor(seconds / 3600)}h ${two((seconds % 3600) / 60)}m`;
}

export interface Timed {
  state: string;
  startedAt?: number;
  endedAt?: number;
}

/** What has not ended is timed until now. What never ran has no time. */
export function elapsed({ state, startedAt, endedAt = Date.now() }: Timed): number | undefined {
  return startedAt === undefined || state === 'SKIPPED' ? undefined : Math.max(endedAt - startedAt, 0);
}

export function timeTaken(timed: Timed): string {
  const ms = elapsed(timed);
  return ms === undefined ? '' : duration(ms);
}

/** In UTC, as in the log. */
export const moment = (ms: number, format = 'yyyy-MM-dd HH:mm:ss'): string =>
  DateTime.fromMillis(ms, { zone: 'UTC', locale: 'en' }).toFormat(format);

export const shortId = ({ id }: { id: string }): string => id.slice(0, 8);

/** Such as `3 loaded, 1 failed`. */
export function countByState(things: { state: string }[]): string {
  const counts = new Map<string, number>();
  for (const { state } of things) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, times]) => `${count(times)} ${state}`).join(', ');
}

/** By itself, the name of the route `none` would read as if nothing had been published. */
export const routeOf = ({ route }: TableRecord): string | undefined => (route === 'none' ? 'none (was empty)' : route);

/** Such as `Transfer, 2 attempts`. */
export function kindOf({ type, attempts }: TaskRecord): string {
  return `${type.split('.').at(-1)}${attempts > 1 ? `, ${attempts} attempts` : ''}`;
}

/** A task's cause, unless it only repeats or sums up those of its tables. */
export function ownCause({ cause, tables }: TaskRecord): string | undefined {
  const isSum = /^(\d+ of \d+ tables |In (plan|publish|shard \d+): )/.test(cause ?? '');
  const isRepeated = tables.some((table) => table.cause !== undefined && (isSum || table.cause === cause));
  return isRepeated ? undefined : cause;
}
