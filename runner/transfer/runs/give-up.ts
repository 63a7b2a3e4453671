import { CommitInDoubt, type Failure, messageOf, quoted, ServerRefusal } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import { UnfitRows, withoutWorkNames } from '../failures.js';
import type { Load } from '../model.js';
import { adviceOnUnfilled } from '../plan/missing-columns.js';
import { briefly } from '../side-sessions.js';
import { dropOwnWork } from '../work-table.js';

/** What to add to a server's refusal, if a row or a column is to blame for it. */
function adviceOnRows({ serverCode, message }: ServerRefusal, { spec: { write }, target, plan }: Load): string {
  const unfilled = adviceOnUnfilled(plan, message);
  if (unfilled) return unfilled;
  if (!target.rowIsolation?.rowFaults.test(serverCode)) return '';
  if (!write.suggestedFlags?.includes('--maxerrors'))
    return " Correct such rows in the source, or change the target's table.";
  const setAside = write.rejects ? '' : ', or set them aside with --maxerrors and --rejects';
  const mayBeRepeat = write.mode === 'Append' && /duplicate|unique/i.test(message);
  const correct = mayBeRepeat
    ? 'If the target has these rows already, use --loadmode Merge or Truncate. Otherwise correct'
    : 'Correct';
  return ` ${correct} or filter such rows${setAside}.`;
}

/** Says of a server's refusal which load it stopped, and what the user can do. `what` names several loads. */
export function explainFailure(loads: Load[], error: unknown, what?: string): unknown {
  if (!(error instanceof ServerRefusal) || loads.length === 0) return error;
  const [first] = loads;
  const said = withoutWorkNames(error.message, loads) + adviceOnRows(error, first);
  const explained = error.reworded(`Loading ${what ?? displayName(first.plan.table)} failed. ${said}`);
  const staged = loads.find(({ plan: { work } }) => work && error.subject.table?.includes(work.name));
  if (staged) explained.subject.table = displayName(staged.plan.table);
  return explained;
}

/** Drops the work tables of loads that failed, once their sessions are closed, and explains the failure. */
export async function giveUp(loads: Load[], error: unknown, what?: string): Promise<unknown> {
  // A resumed run would fail on the same unfit rows again, even once the source is put right.
  const stays = ({ plan: { storedRun } }: Load): boolean =>
    storedRun !== undefined && (storedRun.state === 'sharded' || !(error instanceof UnfitRows));
  for (const { log } of loads.filter(stays)) {
    log.info(
      `The loaded chunks are kept, and will not be read again. To start afresh, use another id, or run rowferry clean with --runid ${quoted(log.runId)}`,
    );
  }
  const staged = loads.filter((load) => load.plan.work && !stays(load));
  // Without a transaction, the server may still be taking rows from the work table.
  const inUse = error instanceof CommitInDoubt && staged.some(({ ledger }) => ledger.kind === 'journal');
  if (staged.length > 0 && !inUse) {
    await briefly(staged[0].endpoint, async (session) => {
      for (const load of staged) await dropOwnWork(session, load);
    }).catch((cause: unknown) => staged[0].log.debug(`The next run will drop the work table: ${messageOf(cause)}`));
  }
  return explainFailure(loads, error, what);
}

/** Whether loads that failed with this error have left their targets as they were. */
export function mayRepeat(loads: Load[], error: Failure): boolean {
  return !(error instanceof CommitInDoubt) && !loads.some(({ progress }) => progress.isIrrevocable);
}
