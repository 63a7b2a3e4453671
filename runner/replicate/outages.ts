import { setTimeout as sleep } from 'node:timers/promises';
import { ConnectFailure, Unavailable } from '../connection/index.js';
import type { Dialect } from '../engines/api/index.js';
import { Failure, isRefusal, messageOf } from '../errors.js';
import { failureFields, type Log } from '../log/index.js';
import { PipelineBusy } from './connect.js';

/*
 * A pipeline that runs without an end waits through the restarts and failovers of its servers, however long they take.
 */

/**
 * Each pause is a share of the outage so far. A short outage thus ends quickly, and a long one writes few log lines.
 */
const PAUSE = { share: 0.2, shortestMs: 1000, longestMs: 30_000 };

/** A server that has become a replica refuses writes. Waiting may mend that refusal, so it counts as an outage. */
export function asUnavailable(error: unknown, dialects: Dialect[]): unknown {
  const codes = dialects.flatMap(({ readOnlyCodes }) => readOnlyCodes);
  return isRefusal(error, ...codes) ? new Unavailable(`${messageOf(error)} Check that it is the primary.`) : error;
}

/**
 * A connection that is lost during the work is not yet an outage, because the work itself may be the cause, as with a
 * row that is too large for the server. If the server is down, the next attempt to connect will show that.
 */
export function isOutage(error: unknown, wasConnected: boolean): boolean {
  if (error instanceof ConnectFailure) return error.problem !== 'login' && error.problem !== 'database';
  // After a break in the network, the source keeps the lock of our own last connection until it notices the break.
  if (error instanceof Unavailable || error instanceof PipelineBusy) return true;
  return !wasConnected && error instanceof Failure && error.kind === 'lost';
}

interface OutagePolicy {
  stop: AbortSignal;
  log: Log;
  waitsOut(error: unknown): boolean;
  /**
   * Returns a count that grows while the pipeline is healthy. Once it has grown, the next outage counts as a new one.
   */
  progress(): number;
}

export async function retryThroughOutages<T>(policy: OutagePolicy, attempt: () => Promise<T>): Promise<T> {
  const { stop, log } = policy;
  for (let since: number | undefined; ;) {
    const before = policy.progress();
    try {
      return await attempt();
    } catch (error) {
      if (stop.aborted || !policy.waitsOut(error)) throw error;
      if (since === undefined || policy.progress() !== before) since = performance.now();
      const lastedMs = performance.now() - since;
      const pauseMs = Math.min(Math.max(lastedMs * PAUSE.share, PAUSE.shortestMs), PAUSE.longestMs);
      log.warn(`The pipeline has waited ${Math.round(lastedMs / 1000)} s, and goes on trying. ${messageOf(error)}`, {
        ...failureFields(error),
        delayMs: Math.round(pauseMs),
      });
      await sleep(pauseMs, undefined, { signal: stop }).catch(() => stop.throwIfAborted());
    }
  }
}
