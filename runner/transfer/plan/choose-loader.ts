import { type Probe, rowIsolationIn, type Situation } from '../facts.js';
import { chunkByChunkLoader } from '../load/chunk-by-chunk.js';
import { directLoader } from '../load/direct.js';
import { fannedLoader } from '../load/fanned.js';
import { stagedAloneLoader } from '../load/staged-alone.js';
import { KEYS_ARE_REQUIRED, MISSING_GRANT_TO_STAGE, stagedLoader } from '../load/staged.js';
import type { Loader, Publisher } from '../model.js';
import { outlivesProcess } from '../spec.js';

/* The half of the decision that says how the rows reach the server, once the publisher is chosen. */

/**
 * The range of writers without `--degree`. A writer costs the runner little, so there are two even on one core. Past
 * four, one reader would not keep up.
 */
const WRITERS = { fewest: 2, most: 4 };

/** Whether the account is kept from seeing other sessions' snapshots, on a server where those matter. */
export const SNAPSHOTS_ARE_HIDDEN: Probe<boolean> = async ({ target }) =>
  target.olderSnapshots !== undefined && (await target.olderSnapshots.list()) === undefined;

/** How many writers would share the rows of a lone reader, if they had a shadow table to fill. */
export function writersFor(situation: Situation): number {
  const { read, write, run, server, existing, readers, cores } = situation;
  // When several tables load at once, the cores are already busy, so each table gets one writer.
  const isAlone = !situation.sharesSnapshot && run.tablesAtOnce === undefined && !write.isNewTable;
  if (!isAlone || readers > 1 || !server.gainsFromWriters || !situation.isLarge) return 1;
  if (read.split.method === 'None' || write.rejects) return 1;
  // One transaction can show its rows even to older snapshots. After several, those snapshots would have to be waited
  // for.
  if (server.transactionalDdl && existing?.isEmpty === false) return 1;
  // The ids that the target assigns should follow the source's order.
  if (situation.assignsIds) return 1;
  const { degree = 0 } = read.split;
  if (degree > 0) return degree;
  return situation.hasSlowTarget ? WRITERS.most : Math.min(Math.max(cores, WRITERS.fewest), WRITERS.most);
}

type StagingRule = (situation: Situation, publisher: Publisher) => string | false | undefined;

function isolatesWhilePublishing(situation: Situation): boolean {
  const when = rowIsolationIn(situation);
  return when === 'while publishing' || (when !== undefined && situation.refersToItself);
}

/** The reasons for which a load cannot do without a work table. The log shows the first that holds. */
const REQUIRES_STAGING: StagingRule[] = [
  ({ run }) => outlivesProcess(run) && 'chunks outlive their process',
  (_, { staging }) => staging?.isRequired && staging.reason,
  (situation, { shadow }) => !shadow && isolatesWhilePublishing(situation) && 'to find the rows that the table refuses',
  ({ write }) => write.useWorkTables && 'as asked',
  ({ write }) => write.verify && 'to be verified',
  ({ linkage }) => linkage && 'linked tables are published together',
  ({ server }) => !server.hasTransactions && 'the server has no transactions',
  ({ existing }) => existing?.transactional === false && 'the table has no transactions',
];

/** The reasons for which a load is better off with a work table, if the account can make one. */
const PREFERS_STAGING: StagingRule[] = [
  (_, { staging }) => staging?.reason,
  ({ existing }, { shadow }) => !shadow && existing?.stageBecause,
];

/** Whether each of several readers should have a writer of its own. */
function gainsFromWriters(situation: Situation, { shadow }: Publisher): boolean {
  const { server, readers, existing, hasSlowTarget, targetIsFull, answer } = situation;
  if (readers === 1 || server.writesAlone || targetIsFull) return false;
  // Without a shadow table, one session copies all the staged rows, which pays only if the link is slower than that.
  // The link's speed must not decide the outcome: a copy may set off rules that a bulk load does not, and a server may
  // refuse the work table.
  return shadow !== undefined || (hasSlowTarget && !existing?.onInsert.length && !answer(KEYS_ARE_REQUIRED));
}

export function chooseLoader(situation: Situation, publisher: Publisher): { loader: Loader; isStaged: boolean } {
  const { existing, write, answer } = situation;
  const reasonIn = (rules: StagingRule[]): string | false | undefined =>
    rules.map((rule) => rule(situation, publisher)).find(Boolean);
  const staged = (reason: string): ReturnType<typeof chooseLoader> => ({
    loader: stagedLoader(reason, answer(MISSING_GRANT_TO_STAGE)),
    isStaged: true,
  });
  const unstaged = (loader: Loader): ReturnType<typeof chooseLoader> => ({ loader, isStaged: false });

  const required = reasonIn(REQUIRES_STAGING);
  const hasOneWriter = situation.readers === 1 || situation.targetIsFull;
  if (publisher.kind === 'keyed' && !required && hasOneWriter)
    return { loader: stagedAloneLoader(publisher.staging.reason), isStaged: true };
  if (publisher.kind === 'keyed') return staged(required || publisher.staging.reason);
  if (write.commitsChunks && existing) return unstaged(chunkByChunkLoader(publisher));
  if (required) return staged(required);

  const isParallel = gainsFromWriters(situation, publisher);
  const preferred = reasonIn(PREFERS_STAGING) || (isParallel && `${situation.readers} writers in parallel`);
  const writers = writersFor(situation);
  const direct = unstaged(directLoader(publisher));
  // After several commits, an account that cannot see others' snapshots would have to copy a new table's rows twice.
  if (!existing && (preferred || writers > 1) && answer(SNAPSHOTS_ARE_HIDDEN)) return direct;
  if (preferred) return answer(MISSING_GRANT_TO_STAGE) ? direct : staged(preferred);
  return publisher.shadow && writers > 1 ? unstaged(fannedLoader(publisher, publisher.shadow, writers)) : direct;
}
