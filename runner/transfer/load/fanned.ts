import pLimit from 'p-limit';
import { ByteSink } from '../../batch/index.js';
import { beginIfTransactional, commitIfTransactional, type ShadowTable, type Target } from '../../engines/api/index.js';
import { CommitInDoubt, Failure, isRefusal, messageOf } from '../../errors.js';
import { failureFields } from '../../log/index.js';
import { addTo, type EncodedBatch } from '../../read/index.js';
import { holdSpare, openTarget } from '../../runtime/index.js';
import { displayName } from '../../sql/index.js';
import { aboutTarget } from '../failures.js';
import type { ActiveLoad, BulkPublisher, Loader } from '../model.js';
import { directLoader } from './direct.js';
import { intoRejectsFile, writePlanOf, writeRows } from './write.js';

/*
 * A server takes rows on one connection far more slowly than one reader gives them, so several writers share its rows.
 */

/**
 * Where keys are checked on arrival, a writer that repeats another's key waits for that writer's commit. So each
 * commits often.
 */
const BYTES_PER_COMMIT = 16 * 2 ** 20;

async function openWriter({ endpoint, scope, log }: ActiveLoad): Promise<Target | undefined> {
  try {
    return (await holdSpare(scope, (run) => openTarget(endpoint, run))).session;
  } catch (error) {
    scope.run.signal.throwIfAborted();
    log.info(`Doing without a writer. ${messageOf(error)}`, failureFields(error));
  }
}

/** As many of the planned writers as the target admits, or none if that is fewer than two. */
async function openWriters(load: ActiveLoad, count: number): Promise<Target[]> {
  const opened = await Promise.all(Array.from({ length: count }, () => openWriter(load)));
  const writers = opened.filter((writer) => writer !== undefined);
  if (writers.length > 1) return writers;
  await writers[0]?.close();
  return [];
}

/** Hands each batch to one writer, whichever asks. */
class Dealer {
  isDone = false;
  hasFailed = false;
  readonly #inTurn = pLimit(1);

  constructor(private readonly batches: AsyncIterator<EncodedBatch>) {}

  /** The reader reuses its buffer as soon as another writer asks, so the bytes are moved to the writer's own. */
  async #next(own: ByteSink): Promise<EncodedBatch | undefined> {
    const next = await this.batches.next().catch((error: unknown) => {
      this.hasFailed = true;
      throw error;
    });
    if (next.done) return void (this.isDone = true);
    own.length = 0;
    own.append(next.value.bytes);
    return { ...next.value, bytes: own.written() };
  }

  async *deal(own: ByteSink, mostBytes: number): AsyncIterable<EncodedBatch> {
    for (let bytes = 0; bytes < mostBytes; bytes += own.length) {
      const batch = await this.#inTurn(() => this.#next(own));
      if (!batch) return;
      yield batch;
    }
  }
}

/** Whatever becomes of a commit to the shadow table, the target is as it was, and the load may be repeated. */
function commitCopy(session: Target): Promise<void> {
  return commitIfTransactional(session).catch((error: unknown) => {
    if (!(error instanceof CommitInDoubt)) throw error;
    throw new Failure(
      'CONNECTION_LOST',
      'Lost a connection to the target before publishing. Check the server and the network.',
      { side: 'target' },
    );
  });
}

/**
 * Gives the number of rows that the server acknowledged. Where DDL is transactional, the writer's one transaction is
 * left open.
 */
async function writeShare(load: ActiveLoad, session: Target, dealer: Dealer): Promise<number> {
  const plan = writePlanOf(load);
  const writing = { session, isFresh: false, setAside: intoRejectsFile(load) };
  const own = new ByteSink();
  let rows = 0;
  do {
    await beginIfTransactional(session);
    rows += await writeRows(plan, writing, dealer.deal(own, session.transactionalDdl ? Infinity : BYTES_PER_COMMIT));
    if (!session.transactionalDdl) await commitCopy(session);
  } while (!dealer.isDone);
  return rows;
}

/** Fills the shadow table. It needs no row in the ledger, since its name says which target it belongs to. */
async function loadFannedOut(load: ActiveLoad, shadow: ShadowTable, writers: Target[]): Promise<void> {
  const { target, dialect, plan, progress, feed } = load;
  await writers[0].execute(shadow.create);
  await commitCopy(writers[0]);
  const dealer = new Dealer(feed.merged()[Symbol.asyncIterator]());
  const counts = await Promise.all(writers.map((writer) => writeShare(load, writer, dealer))).catch(
    (error: unknown) => {
      // Nobody else knows of the shadow table, so writers can deadlock only over a key.
      if (dealer.hasFailed || !isRefusal(error, ...dialect.passingCodes)) throw error;
      throw new Failure(
        'KEY_CONFLICT',
        `The source repeats a value that must be unique in ${displayName(plan.table)}. Run it with --degree 1 to see which.`,
        aboutTarget(plan.table),
      );
    },
  );
  addTo(
    progress.tally,
    await feed.tallyOf(
      feed.lanes,
      counts.reduce((sum, count) => sum + count),
    ),
  );
  // Until the first commit, a snapshot sees an empty shadow table, and the table that it replaces is empty too.
  if (target.transactionalDdl) progress.harmlessSnapshots = await target.olderSnapshots?.list();
  await Promise.all(writers.map((writer) => commitCopy(writer).then(() => writer.close())));
}

/**
 * Shares one reader's rows among several writers. If the target admits too few of them, the rows are loaded directly.
 */
export function fannedLoader(publisher: BulkPublisher, shadow: ShadowTable, count: number): Loader {
  return {
    way: 'fanned',
    reason: `${count} writers share one reader's rows`,
    async run(load) {
      const writers = await openWriters(load, count);
      if (writers.length > 0) return loadFannedOut(load, shadow, writers);
      const instead = directLoader(publisher, 'the target admits no more writers');
      load.log.info(`Load Way : ${instead.way} (${instead.reason})`);
      await instead.run(load);
    },
  };
}
