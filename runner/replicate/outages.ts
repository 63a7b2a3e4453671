import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectFailure } from '../connection/connect-failure.js';
import { Unavailable } from '../connection/unavailable.js';
import type { Dialect } from '../engines/api/dialect.js';
import { Failure, isRefusal, messageOf } from '../errors.js';
import type { Log } from '../log/log.js';
import { PipelineBusy } from './session.js';

/* A pipeline that has no end outlasts the restarts and failovers of its servers, however long they take. */

/** The pause is this share of the outage so far, which keeps a short outage short and the log of a long one small. */
const PAUSE = { share: 0.2, shortestMs: 1000, longestMs: 30_000 };

/** Tells the refusal of a server that has become a replica from those that no waiting would mend. */
export function asUnavailable(error: unknown, dialects: Dialect[]): unknown {
  const codes = dialects.flatMap(({ readOnlyCodes }) => readOnlyCodes);
  return isRefusal(error, ...codes) ? new Unavailable(`${messageOf(error)} Check that it is the primary.`) : error;
}

/**
 * A connection that is lost in the middle of the work is not yet an outage, since the work itself may be the cause, as
 * with a row that is too large for the server. If the server is down, the next try shows it.
 */
export function isOutage(error: unknown, wasConnected: boolean): boolean {
  if (error instanceof ConnectFailure) return error.problem !== 'login' && error.problem !== 'database';
  // After a break in the network, the source holds the lock of our own last connection until it notices.
  if (error instanceof Unavailable || error instanceof PipelineBusy) return true;
  return !wasConnected && error instanceof Failure && error.kind === 'lost';
}

interface Waiting {
  stop: AbortSignal;
  log: Log;
  waitsOut(error: unknown): boolean;
  /** A figure that grows while all goes well, whereupon the next outage is a new one. */
  progress(): number;
}

export async function outlasting<T>(waiting: Waiting, attempt: () => Promise<T>): Promise<T> {
  const { stop, log } = waiting;
  for (let since: number | undefined; ;) {
    const before = waiting.progress();
    try {
      return await attempt();
    } catch (error) {
      if (stop.aborted || !waiting.waitsOut(error)) throw error;
      if (since === undefined || waiting.progress() !== before) since = performance.now();
      const lastedMs = performance.now() - since;
      const pauseMs = Math.min(Math.max(lastedMs * PAUSE.share, PAUSE.shortestMs), PAUSE.longestMs);
      log.warn(`The pipeline has waited ${Math.round(lastedMs / 1000)} s, and goes on trying. ${messageOf(error)}`);
      await sleep(pauseMs, undefined, { signal: stop }).catch(() => stop.throwIfAborted());
    }
  }
}
