import type { Change, LogEvent } from '../engines/api/index.js';
import { displayName } from '../sql/index.js';
import { cascadesFrom } from './cascades.js';
import type { PipelineContext } from './connect.js';
import type { CopiedPipeline } from './copy.js';
import type { Checkpoint, PipelineDefinition } from './pipeline.js';
import type { Applier } from './sink.js';
import { type Counts, noCounts, type RunTotals } from './totals.js';
import { Transaction } from './transaction.js';

/** Reading goes on while a batch is applied, until the next batch is this large. */
const BATCH_BYTES = 8 * 2 ** 20;
/** Storing a position can itself add to the log, so a position without changes is stored only at this interval. */
const IDLE_STORE_MS = 3000;

type Altered = Extract<LogEvent, { kind: 'altered' }>;

/** Whole transactions that the target commits as one. */
interface Batch {
  changes: Change[];
  bytes: number;
  transactions: number;
  marks: Map<number, string>;
  checkpoint?: Checkpoint;
}

/** The state of following the log, which outlives a lost connection. */
export interface FollowState {
  totals: RunTotals;
  /** How many transactions are still to be applied change by change, because the target refused them as a batch. */
  oneByOne: number;
  /** How often the pipeline was found idle. Like a commit, that shows that it is healthy. */
  idleCount: number;
}

/** A table that has to be copied again. `why` follows its name in a message. */
export interface Alteration {
  table: string;
  why: string;
}

const emptyBatch = (): Batch => ({ changes: [], bytes: 0, transactions: 0, marks: new Map() });

/** One statement may alter several tables, so this returns all the `altered` events at the start of the list. */
function alteredAt(events: LogEvent[]): Altered[] {
  const end = events.findIndex(({ kind }) => kind !== 'altered');
  return events.slice(0, end < 0 ? undefined : end).filter((event) => event.kind === 'altered');
}

/** Applies one batch of the log while it reads the next. */
class Follower {
  readonly #open: Transaction;
  #batch = emptyBatch();
  #applying: Promise<void> | undefined;

  constructor(
    private readonly context: PipelineContext,
    private readonly definition: PipelineDefinition,
    private readonly applier: Applier,
    private readonly followState: FollowState,
    private stored: Checkpoint,
  ) {
    this.#open = new Transaction(context.job);
  }

  /** Returns the `altered` events that stopped it, if any did. Every transaction before them has been committed. */
  async run(untilCaughtUp: boolean, isUncheckedCascade: (change: Change) => boolean): Promise<Altered[] | undefined> {
    const { changes, scope } = this.context;
    const timer = setInterval(() => {
      if (!untilCaughtUp && !this.#applying && this.#open.isEmpty) this.followState.idleCount++;
      this.#start();
      this.followState.totals.report();
    }, IDLE_STORE_MS);
    try {
      const { tables } = this.definition;
      const { position: from, committedMs: lastCommitMs } = this.stored;
      let altered: Altered[] | undefined;
      for await (const events of changes.follow({ tables, from, lastCommitMs, untilCaughtUp })) {
        if ((altered = await this.#take(events, isUncheckedCascade))) break;
        if (this.#batch.transactions > 0) this.#start();
        if (this.#batch.bytes >= BATCH_BYTES) await this.#waitForRoom();
      }
      await this.#settle();
      return altered;
    } catch (error) {
      // A commit that is under way has to finish first, so that the reported counts are right.
      scope.run.abort(error);
      await this.#applying;
      throw error;
    } finally {
      clearInterval(timer);
      this.#open.clear();
    }
  }

  async #take(events: LogEvent[], isUncheckedCascade: (change: Change) => boolean): Promise<Altered[] | undefined> {
    const open = this.#open;
    for (const event of events) {
      if (event.kind === 'altered') return alteredAt(events.slice(events.indexOf(event)));
      if (event.kind === 'marked') {
        this.#batch.marks.set(event.table, event.mark);
      } else if (event.kind === 'rollback') {
        open.rollBack(event.keep);
      } else if (event.kind !== 'commit') {
        if (isUncheckedCascade(event))
          return [{ kind: 'altered', table: event.table, why: 'was changed with its foreign keys turned off' }];
        open.add(event);
      } else if (open.hasSpilled || open.bytes > BATCH_BYTES) {
        await this.#settle();
        const alone = { ...emptyBatch(), transactions: 1, checkpoint: event };
        await (this.#applying = this.#guarded(this.#commit(alone, open.groups())));
        this.context.scope.run.signal.throwIfAborted();
        open.clear();
      } else {
        this.#join(event);
      }
    }
  }

  #join({ position, committedMs }: Checkpoint): void {
    const [batch, open] = [this.#batch, this.#open];
    const hasChanges = open.recent.length > 0;
    batch.checkpoint = { position, committedMs: hasChanges ? committedMs : batch.checkpoint?.committedMs };
    if (!hasChanges) return;
    for (const change of open.recent) batch.changes.push(change);
    batch.bytes += open.bytes;
    batch.transactions++;
    open.clear();
  }

  /** If the work fails, the scope is aborted, which also ends the wait for the log. */
  #guarded(work: Promise<void>): Promise<void> {
    const { run } = this.context.scope;
    return work
      .catch((error: unknown) => run.abort(error))
      .then(() => {
        this.#applying = undefined;
        if (this.#batch.transactions > 0) this.#start();
      });
  }

  /** Starts to apply the batch, unless the target is still busy with the one before. */
  #start(): void {
    const batch = this.#batch;
    if (this.#applying || this.context.scope.run.signal.aborted || (!batch.checkpoint && batch.marks.size === 0))
      return;
    this.#batch = emptyBatch();
    this.#applying = this.#guarded(this.#commit(batch, [batch.changes]));
  }

  async #waitForRoom(): Promise<void> {
    await this.#applying;
    this.context.scope.run.signal.throwIfAborted();
  }

  async #settle(): Promise<void> {
    do {
      this.#start();
      await this.#waitForRoom();
    } while (this.#applying || this.#batch.checkpoint || this.#batch.marks.size > 0);
  }

  async #commit({ transactions, marks, checkpoint }: Batch, groups: Iterable<Change[]>): Promise<void> {
    const { applier, followState, definition } = this;
    const { sink, changes } = this.context;
    // The marks are saved first, because a later run may need a mark to know that the target holds these rows.
    for (const [table, mark] of marks) definition.tables[table].mark = mark;
    if (marks.size > 0) await sink.save(definition);
    const counts: Counts = { ...noCounts(), transaction: transactions };
    if (checkpoint && checkpoint.position !== this.stored.position) {
      const next = { position: checkpoint.position, committedMs: checkpoint.committedMs ?? this.stored.committedMs };
      try {
        for (const group of groups) {
          for (const { kind } of group) counts[kind]++;
          if (group.length > 0) await applier.apply(group);
        }
        await applier.commit(next);
      } catch (error) {
        if (!sink.mayPassOneByOne?.(error)) throw error;
        throw new OutOfOrder(transactions, { cause: error });
      }
      this.stored = next;
      changes.acknowledge(next.position);
      followState.oneByOne = Math.max(followState.oneByOne - transactions, 0);
      followState.totals.committed(counts, next);
    }
  }
}

/** The target's constraints have refused the net effect of some transactions. */
export class OutOfOrder extends Error {
  constructor(
    readonly transactions: number,
    options: ErrorOptions,
  ) {
    super('The changes have to be applied one by one', options);
  }
}

/** Applies changes until the log ends or a table has to be copied again. In the second case it returns the reason. */
export async function follow(
  context: PipelineContext,
  { definition, checkpoint, cascades, tables: described }: CopiedPipeline,
  followState: FollowState,
  untilCaughtUp: boolean,
): Promise<Alteration | undefined> {
  const { sink, source, log } = context;
  const { tables } = definition;
  const oneByOne = (): boolean => followState.oneByOne > 0;
  const applier = await sink.follow({ tables, described, from: checkpoint.position, oneByOne, cascades });
  // The session that read the catalog holds locks, which would block DDL in the source.
  await source.session.close();
  // With its foreign keys turned off, the source does not cascade a change. The target would, so the table is copied
  // again.
  const setsOff = cascadesFrom(tables, cascades);
  const isUncheckedCascade = (change: Change): boolean =>
    (change.kind === 'truncate' || (change.kind !== 'insert' && change.unchecked === true)) && setsOff(change);
  followState.totals.checkpoint = checkpoint;
  log.info(`Following : ${tables.length} tables from ${checkpoint.position}`);
  const altered = await new Follower(context, definition, applier, followState, checkpoint)
    .run(untilCaughtUp, isUncheckedCascade)
    .finally(() => followState.totals.allowed.push(...(applier.allowed?.() ?? [])));
  await applier.close?.();
  if (!altered) return undefined;
  for (const { table, why } of altered) tables[table].stale = why;
  await sink.save(definition);
  return { table: displayName(tables[altered[0].table].name), why: altered[0].why };
}
