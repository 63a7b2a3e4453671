import { Failure } from '../../errors.js';
import { type Facts, type Reload, rowIsolationIn, type Situation } from '../facts.js';
import { cannotSwap } from '../failures.js';
import type { Publisher, Strategy } from '../model.js';
import { unsafeEmptying, unsafeTruncate } from '../publish/emptying.js';
import { appendRoute } from '../publish/routes/append.js';
import { createRoute } from '../publish/routes/create.js';
import { barredDelete, deleteRoute, emptyTableRoute, finalDelete } from '../publish/routes/delete.js';
import { deltaIfPossible, noDelta, referredWithoutDelta, whyNoDelta } from '../publish/routes/delta.js';
import { mergeRoute } from '../publish/routes/merge.js';
import {
  byStatement,
  journaledAppend,
  noAtomicStatement,
  noDelete,
  swapByStatement,
} from '../publish/routes/non-transactional.js';
import { swapIfPossible, whyNoSwap } from '../publish/routes/swap.js';
import { finalTruncate, truncateRoute } from '../publish/routes/truncate.js';
import { outlivesProcess, replacesRows, type TransferSpec, type WriteSpec } from '../spec.js';
import { chooseLoader, writersFor } from './choose-loader.js';

/*
 * The choice of a publisher and a loader. It depends only on its arguments, and asks no server. Each table of rules is
 * read from the top, and the first rule that gives a publisher or a failure decides.
 */

type Rule = (situation: Reload) => Publisher | Failure | false | undefined;

const asked = ({ write }: Reload, route: WriteSpec['publish']): boolean => write.publish === route;

/** Loading the table itself is as fast as loading a copy, since it has no rows to remove and no index to keep up. */
function isPlainAndEmpty(situation: Reload): boolean {
  const { write, existing, readers } = situation;
  const { isEmpty, indexed, transactional } = existing;
  return !write.publish && isEmpty && !indexed && transactional && readers === 1 && writersFor(situation) === 1;
}

/**
 * A server may skip work for a table that the same transaction has truncated. Nobody waits for the lock of a new one.
 */
function gainsFromTruncate({ write, server, existing, isLarge, sharesServer, linkage }: Reload): boolean {
  const isAlone = !sharesServer && !linkage && existing.referrers.length === 0;
  return write.isNewTable === true && server.transactionalDdl && isLarge && isAlone;
}

/** Only where DDL rolls back can the table be seen to be still empty at the moment of the swap. */
function appendGainsFromSwap(situation: Reload): boolean {
  const { read, server, existing, linkage, isLarge, readers } = situation;
  if (read.watermark || read.where || linkage === 'in the target' || !server.transactionalDdl) return false;
  return existing.isEmpty && isLarge && (existing.indexed || readers > 1 || writersFor(situation) > 1);
}

const isReferredTo = ({ existing }: Reload): boolean => !existing.isEmpty && existing.referrers.length > 0;

function refuseEmptying(situation: Reload): Failure | undefined {
  const refusal = unsafeEmptying(situation.table, situation.existing);
  return refusal && situation.existing.children.length === 0 ? referredWithoutDelta(situation, refusal) : refusal;
}

function whyNothingCheaper(situation: Reload): string {
  return `no swap, as ${whyNoSwap(situation)}${situation.isLarge ? `, and no delta, as ${whyNoDelta(situation)}` : ''}`;
}

/** For Append and Merge, which keep the table's rows. */
const KEEPING: Rule[] = [
  (s) => s.increment && s.write.mode === 'Merge' && mergeRoute(s, s.increment, 'the load mode is Merge'),
  (s) =>
    s.increment &&
    (!s.existing.isEmpty || outlivesProcess(s.run)) &&
    mergeRoute(s, s.increment, 'only rows that the table lacks are added'),
  (s) => appendGainsFromSwap(s) && swapIfPossible(s, 'the table is empty, and a copy loads faster'),
  () => appendRoute('the load mode is Append'),
];

/** For Truncate and Create, which replace the table's rows. */
const REPLACING: Rule[] = [
  (s) => asked(s, 'delta') && (deltaIfPossible(s, 'as asked') ?? noDelta(s)),
  (s) => s.linkage === 'in the target' && asked(s, 'truncate') && truncateRoute(s, 'with the linked tables'),
  (s) => s.linkage === 'in the target' && deleteRoute(s, 'with the linked tables'),
  (s) => isReferredTo(s) && !s.write.publish && deltaIfPossible(s, 'other tables refer to its rows'),
  (s) => refuseEmptying(s),
  (s) => asked(s, 'truncate') && (finalTruncate(s) ?? truncateRoute(s, 'as asked')),
  (s) => asked(s, 'delete') && (finalDelete(s, '--publish delete rules that out') ?? deleteRoute(s, 'as asked')),
  (s) => isPlainAndEmpty(s) && gainsFromTruncate(s) && truncateRoute(s, 'the table is new, and loads faster so'),
  (s) => isPlainAndEmpty(s) && emptyTableRoute(),
  (s) => swapIfPossible(s, asked(s, 'swap') ? 'as asked' : 'everything on the table survives it'),
  (s) => finalDelete(s, `there can be none, as ${whyNoSwap(s)}`),
  (s) => asked(s, 'swap') && cannotSwap(s.table, whyNoSwap(s), 'Use --publish delete.'),
  (s) => s.existing.isEmpty && emptyTableRoute(),
  (s) => barredDelete(s),
  (s) => s.isLarge && deltaIfPossible(s, `no swap, as ${whyNoSwap(s)}`),
  (s) => s.existing.onDelete.length === 0 && deleteRoute(s, whyNothingCheaper(s)),
  (s) => unsafeTruncate(s.table, s.existing, s.server),
  (s) => truncateRoute(s, `DELETE would fire ${s.existing.onDelete.join(', ')}`),
];

/** For every load mode, on a server without transactions. */
const WITHOUT_TRANSACTIONS: Rule[] = [
  (s) => s.write.mode === 'Append' && journaledAppend(s, 'the load mode is Append'),
  (s) => asked(s, 'delete') && noDelete(s),
  (s) => asked(s, 'delta') && noDelta(s),
  (s) => (asked(s, 'truncate') || s.write.commitsChunks) && byStatement(s, 'truncate', truncateRoute(s, 'as asked')),
  (s) => swapByStatement(s),
  (s) => s.existing.isEmpty && !s.write.publish && byStatement(s, 'append', emptyTableRoute()),
  (s) => noAtomicStatement(s),
];

function choosePublisher(situation: Situation): Publisher {
  const { existing, server, write } = situation;
  if (!existing) return createRoute(situation);
  const rules = !server.hasTransactions ? WITHOUT_TRANSACTIONS : replacesRows(write) ? REPLACING : KEEPING;
  for (const rule of rules) {
    const outcome = rule({ ...situation, existing });
    if (outcome instanceof Failure) throw outcome;
    if (outcome) return outcome;
  }
  throw new Error('No rule chose a publish route.');
}

/** Fails, with the way out, if no strategy can keep the promises. */
export function decide(facts: Facts, spec: TransferSpec): Strategy {
  const situation = { ...facts, ...spec };
  const { earlier, workNames } = facts;
  const chosen = choosePublisher(situation);
  const publisher = (earlier && chosen.kind === 'bulk' && chosen.resume?.(earlier)) || chosen;
  const { loader, isStaged } = chooseLoader(situation, publisher);
  if (publisher.shadow) return { publisher, loader, work: workNames.shadow, isNumbered: earlier?.isNumbered ?? false };
  const isNumbered = earlier?.isNumbered ?? (isStaged && rowIsolationIn(situation) !== undefined);
  return { publisher, loader, work: isStaged ? workNames.staging : undefined, isNumbered };
}
