import { Failure } from '../errors.js';
import { failureFields, type Log } from '../log/index.js';
import { holdSpare, type Scope } from '../runtime/index.js';
import type { Lane, SqlLane } from './lane.js';

export type OpenLane<L extends Lane> = (run: AbortController) => Promise<L>;

/** Opens a lane that the run can do without. Once it is open, losing it ends the run. */
export async function openSpareLane<L extends Lane>(scope: Scope, open: OpenLane<L>): Promise<L> {
  const { session, life } = await holdSpare(scope, open);
  life.run.signal.addEventListener('abort', () => scope.run.abort(life.run.signal.reason));
  return session;
}

/**
 * Waits for connections that are all opening at once, and gives those to keep. A server that refuses some of them is
 * at its limit, so half of the others are closed again. That leaves room for its other clients, and for the sessions
 * that the run itself still needs.
 */
export async function keepAdmitted<T>(
  { scope, log }: { scope: Scope; log: Log },
  opening: Promise<T>[],
  close: (surplus: T) => Promise<void>,
): Promise<T[]> {
  const outcomes = await Promise.allSettled(opening);
  scope.run.signal.throwIfAborted();
  const opened = outcomes.flatMap((outcome) => (outcome.status === 'fulfilled' ? [outcome.value] : []));
  const refused = outcomes.find((outcome) => outcome.status === 'rejected');
  if (!refused) return opened;
  const error: unknown = refused.reason;
  if (!(error instanceof Failure)) throw error;
  log.info(`Doing with fewer streams. ${error.message}`, failureFields(error));
  await Promise.all(opened.splice(Math.ceil(opened.length / 2)).map(close));
  return opened;
}

/** Opens up to `count` lanes. If that is more than one, the source may admit none of them. */
export async function openLanes<L extends Lane>(
  context: { scope: Scope; log: Log },
  count: number,
  open: OpenLane<L>,
): Promise<L[]> {
  const { scope } = context;
  if (count === 1) return [await scope.own(open(scope.run))];
  const opening = Array.from({ length: count }, () => openSpareLane(scope, open));
  return keepAdmitted(context, opening, (lane) => lane.close());
}

/** Opens a spare lane in a snapshot, the shared one if a token is given. */
export function openSpareInSnapshot(
  scope: Scope,
  open: OpenLane<SqlLane>,
  token: string | undefined,
  selects: string[],
): Promise<SqlLane> {
  return openSpareLane(scope, async (run) => {
    const lane = await open(run);
    await lane.openSnapshot(token, selects).catch(async (error: unknown) => {
      await lane.close();
      throw error;
    });
    return lane;
  });
}
