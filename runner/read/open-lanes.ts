import { Failure } from '../errors.js';
import { failureFields, type Log } from '../log/index.js';
import { holdSpare, type Scope } from '../runtime/index.js';
import type { Lane } from './lane.js';

export type OpenLane<L extends Lane> = (run: AbortController) => Promise<L>;

/** Opens a lane that the run can do without. Once it is open, losing it ends the run. */
export async function openSpareLane<L extends Lane>(scope: Scope, open: OpenLane<L>): Promise<L> {
  const { session, life } = await holdSpare(scope, open);
  const onLoss = (): void => scope.run.abort(life.run.signal.reason);
  if (life.run.signal.aborted) onLoss();
  life.run.signal.addEventListener('abort', onLoss);
  return session;
}

/**
 * Opens `count` lanes at once. A server that refuses some of them is at its limit, so half of the others are closed
 * again. That leaves room for its other clients, and for the sessions that the run itself still needs.
 */
export async function openLanes<L extends Lane>(
  { scope, log }: { scope: Scope; log: Log },
  count: number,
  open: OpenLane<L>,
): Promise<L[]> {
  if (count === 1) return [await scope.own(open(scope.run))];
  const outcomes = await Promise.allSettled(Array.from({ length: count }, () => openSpareLane(scope, open)));
  scope.run.signal.throwIfAborted();
  const lanes = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  const refused = outcomes.find((outcome) => outcome.status === 'rejected');
  if (!refused) return lanes;
  const error: unknown = refused.reason;
  if (!(error instanceof Failure)) throw error;
  log.info(`Doing with fewer streams. ${error.message}`, failureFields(error));
  await Promise.all(lanes.splice(Math.ceil(lanes.length / 2)).map((lane) => lane.close()));
  return lanes;
}
