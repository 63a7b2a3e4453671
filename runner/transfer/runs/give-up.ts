import { CommitInDoubt, type Failure, messageOf, quoted } from '../../errors.js';
import { briefly, dropOwnWork } from './housekeeping.js';
import { type Load, UnfitRows, inUsersTerms } from '../model.js';

/** Drops the work tables of loads that failed, once their sessions are closed. Gives the error in the user's terms. */
export async function giveUp(loads: Load[], error: unknown, what?: string): Promise<unknown> {
  // Resuming with unfit rows would fail again, even once the source is put right.
  const stays = ({ kept, job }: Load): boolean => kept !== undefined && (!!job.step || !(error instanceof UnfitRows));
  for (const { log } of loads.filter((load) => stays(load) && load.job.step !== 'load')) {
    log.info(
      `The loaded chunks are kept, and will not be read again. To start afresh, use another id, or run rowferry clean with --runid ${quoted(log.runId)}`,
    );
  }
  const staged = loads.filter((load) => load.routing.work && !stays(load));
  // Without a transaction, the server may still be taking rows from the work table.
  const inUse = error instanceof CommitInDoubt && staged.some(({ target }) => target.handover !== undefined);
  if (staged.length > 0 && !inUse) {
    await briefly(staged[0].endpoint, async (session) => {
      for (const load of staged) await dropOwnWork(session, load);
    }).catch((cause: unknown) => staged[0].log.debug(`The next run will drop the work table: ${messageOf(cause)}`));
  }
  return loads.length > 0 ? inUsersTerms(error, loads, what) : error;
}

/** Whether loads that failed so have left their targets as they were. */
export function mayRepeat(loads: Load[], error: Failure): boolean {
  return !(error instanceof CommitInDoubt) && !loads.some(({ irrevocable }) => irrevocable);
}
