import { setTimeout as sleep } from 'node:timers/promises';
import type { Dialect } from '../engines/api/index.js';
import { CommitInDoubt, Failure, messageOf, ServerRefusal } from '../errors.js';
import { failureFields, type Log } from '../log/index.js';

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;

export interface RetryPolicy {
  retries: number;
  /** The dialects of the servers that may have refused, which know the refusals that can pass. */
  dialects: () => Dialect[];
  stop: AbortSignal;
  log: Log;
  /** Names the work in the log. */
  what: string;
  /**
   * For work that never ends: a figure that grows while the work goes well. Once it has grown, the tries are counted
   * anew.
   */
  progress?(): number;
  /** Whether repeating the work after this failure can neither lose nor double a row. */
  isSafe(error: Failure): boolean | Promise<boolean>;
}

/** A server that could not be reached from the start is more likely a wrong address than a restart. */
function isPassing(error: Failure, dialects: Dialect[], again: boolean): boolean {
  if (error instanceof ServerRefusal)
    return dialects.some(({ passingCodes }) => passingCodes.includes(error.serverCode));
  return error.kind === 'lost' || error instanceof CommitInDoubt || (again && error.kind === 'connection');
}

/** Repeats an attempt after a failure that may pass. Each pause is three times as long as the last. */
export async function retrying<T>(patience: RetryPolicy, attempt: (again: boolean) => Promise<T>): Promise<T> {
  const { retries, dialects, stop, log, what } = patience;
  for (let tries = 0; ; tries++) {
    const before = patience.progress?.();
    try {
      return await attempt(tries > 0);
    } catch (error) {
      if (patience.progress?.() !== before) tries = 0;
      const mayPass =
        tries < retries && !stop.aborted && error instanceof Failure && isPassing(error, dialects(), tries > 0);
      if (!mayPass || !(await patience.isSafe(error))) throw error;
      const pause = Math.min(FIRST_PAUSE_MS * 3 ** tries, LONGEST_PAUSE_MS);
      log.warn(`Trying ${what} again in ${pause / 1000} s (${tries + 1} of ${retries}). ${messageOf(error)}`, {
        ...failureFields(error),
        retry: tries + 1,
        delayMs: pause,
      });
      await sleep(pause, undefined, { signal: stop }).catch(() => stop.throwIfAborted());
    }
  }
}
