import { Failure, messageOf } from '../errors.js';
import { failureFields, type SnapshotGuarantee } from '../log/index.js';
import { type Closable, type Held, hold, type Scope } from '../runtime/index.js';
import { BorrowedLane } from './borrowed-lane.js';
import type { LaneInSnapshot, SqlLane } from './lane.js';
import { openSqlLane } from './local-lane.js';
import { keepAdmitted } from './open-lanes.js';
import type { SqlPlan } from './source-plan.js';
import { joinSnapshot, MAY_MISS, type ReaderContext, selectsOf } from './sql-readers.js';
import { ThreadLane } from './thread-lane.js';

/** Has `join` open the readers' snapshots at a moment of the caller's choice. */
export type Share = (join: (token: string) => Promise<void>) => Promise<void>;

export const rowsOf = (plans: SqlPlan[]): number =>
  plans.reduce((sum, { estimatedRows = 0 }) => sum + estimatedRows, 0);

/** Gives the number of readers that is enough for any `concurrency` of the tables at once. */
export function readersFor(plans: SqlPlan[], concurrency: number): number {
  const wanted = plans.map(({ split, readers }) => (typeof split === 'string' ? 1 : readers)).sort((a, b) => b - a);
  return wanted.slice(0, concurrency).reduce((sum, readers) => sum + readers, 0);
}

/**
 * A pool of lanes on one snapshot of many tables, which are lent to each table in turn. If one table fails, the others
 * keep their snapshot.
 */
export class SharedSnapshot implements Closable {
  guarantee: SnapshotGuarantee = 'single';
  readonly #lanes = new Set<Held<SqlLane>>();
  readonly #idle: Held<SqlLane>[] = [];
  readonly #waiting: (() => void)[] = [];
  /** This is present if a new lane can still join the snapshot. */
  #token: string | undefined;

  private constructor(
    private readonly context: ReaderContext,
    private readonly selects: string[],
    private readonly threads: boolean,
  ) {}

  /** The source that planned the tables has to stay open. */
  static async open(
    context: ReaderContext,
    plans: SqlPlan[],
    { count, threads, share }: { count: number; threads: boolean; share?: Share },
  ): Promise<SharedSnapshot> {
    const selects = plans.flatMap((plan) => selectsOf(context.dialect, plan));
    const snapshot = context.scope.adopt(new SharedSnapshot(context, selects, threads));
    await snapshot.#start(count, share);
    return snapshot;
  }

  async #openLane(): Promise<Held<SqlLane>> {
    const { endpoint, scope } = this.context;
    const held = await hold(scope.run.signal, (run) =>
      this.threads ? ThreadLane.open(endpoint, run) : openSqlLane(endpoint, run),
    );
    this.#lanes.add(held);
    return held;
  }

  async #start(count: number, share?: Share): Promise<void> {
    const { source, endpoint, log } = this.context;
    if (share || count > 1 || source.keepsSnapshot) {
      const opening = Array.from({ length: count }, () => this.#openLane());
      const opened = await keepAdmitted(this.context, opening, async (held) => {
        await held.life.close();
        this.#lanes.delete(held);
      });
      // One reader cannot be done without, so its refusal is the failure to report.
      if (opened.length === 0) await opening[0];
      const lanes = opened.map(({ session }) => session);
      const join = (token: string): Promise<void> => {
        this.#token = source.keepsSnapshot ? token : undefined;
        return joinSnapshot(lanes, token, this.selects);
      };
      const obstacle = share ? void (await share(join)) : await source.shareSnapshot(this.selects, join);
      if (!obstacle) {
        this.guarantee = opened.length > 1 ? 'shared' : 'single';
        return void this.#idle.push(...opened);
      }
      log.info(`Using one reader for all tables. Several could not share a snapshot, as ${obstacle}`);
      this.#token = undefined;
      await this.close();
    }
    this.#idle.push(await this.#join());
    const obstacle = await source.whyNoSnapshot?.(this.selects, this.selects.length);
    if (!obstacle) return;
    log.warn(`The ${endpoint.side} gives no snapshot, as ${obstacle}. ${MAY_MISS}`);
    this.guarantee = 'none';
  }

  async #join(): Promise<Held<SqlLane>> {
    const held = await this.#openLane();
    await held.session.openSnapshot?.(this.#token, this.selects).catch(async (error: unknown) => {
      await this.#discard(held);
      throw error;
    });
    return held;
  }

  async #discard(held: Held<SqlLane>): Promise<void> {
    // A connection in the middle of a result cannot be closed in an orderly way, so it is aborted.
    held.life.run.abort(new Failure('STOPPED', 'The reader is no longer needed.'));
    await held.life.close();
    this.#lanes.delete(held);
  }

  /**
   * Waits until a lane is free, and takes up to `most` of the free ones. Any that are still out when `scope` ends are
   * given back then.
   */
  async borrow(most: number, scope: Scope): Promise<LaneInSnapshot[]> {
    while (this.#idle.length === 0) {
      if (this.#lanes.size === 0) {
        this.#waiting.shift()?.();
        throw new Failure('SOURCE_CHANGED', 'The snapshot of the source was lost along with its last reader.', {
          side: this.context.endpoint.side,
        });
      }
      await new Promise<void>((resolve) => this.#waiting.push(resolve));
    }
    const taken = this.#idle.splice(0, most).map((held) => new BorrowedLane(held.session, () => this.#takeBack(held)));
    return taken.map((lane) => scope.adopt(lane));
  }

  async #takeBack(held: Held<SqlLane>): Promise<void> {
    const mayDrain = this.#token === undefined;
    if (!held.life.run.signal.aborted && (await held.session.recover(mayDrain).catch(() => false))) {
      this.#idle.push(held);
    } else {
      if (this.#token !== undefined && !this.context.scope.run.signal.aborted) {
        await this.#join().then(
          (joined) => this.#idle.push(joined),
          (error: unknown) =>
            this.context.log.warn(`Could not replace a reader. ${messageOf(error)}`, failureFields(error)),
        );
      }
      await this.#discard(held);
    }
    this.#waiting.shift()?.();
  }

  async close(): Promise<void> {
    this.#idle.length = 0;
    await Promise.all([...this.#lanes].map(({ life }) => life.close()));
    this.#lanes.clear();
  }
}
