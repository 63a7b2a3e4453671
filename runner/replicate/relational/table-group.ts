import type { Change, ForeignKey } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { changesReferrers, displayName } from '../../sql/index.js';
import { isCascade } from '../cascades.js';
import { differIn, identityIn, type Update, type UpdateWithBefore } from '../net-changes.js';
import { KeyedReplica } from './keyed-replica.js';
import { describeKey, isInner, type Link, named } from './links.js';
import type { Replica, ReplicaContext } from './replica.js';
import { TargetOnlyValues } from './target-only-values.js';
import type { WorkTable } from './work-table.js';

export interface GroupPlan {
  context: ReplicaContext;
  /** Parents come before children. */
  replicas: Replica[];
  /** The target's foreign keys that refer to these tables. */
  links: Link[];
  /** The source's foreign keys among these tables whose actions change rows. */
  actions: Required<Link>[];
  /** Tables that the account cannot see may refer to these too. */
  mayHideKeys: boolean;
  /** Completes a message with the statement that drops one of the target's keys. */
  adviseDropping(key: ForeignKey): string;
}

/** Updates of one table that change a key or a referenced column, and that can run as one statement. */
class Moves {
  readonly changes: Update[] = [];
  readonly #taken = new Set<string>();

  /** Each list of `places` is the table's key, or columns that a foreign key refers to. */
  constructor(
    readonly replica: Replica,
    private readonly places: number[][],
  ) {}

  /** Returns false if the update changes a value that an earlier update has changed or assigned. */
  add(change: Update): boolean {
    const { before, after } = change;
    const ids = this.places.map((places, i) =>
      [before ?? after, after].map((row) => `${i} ${identityIn(row, places)}`),
    );
    if (ids.some(([earlier]) => this.#taken.has(earlier))) return false;
    for (const id of ids.flat()) this.#taken.add(id);
    this.changes.push(change);
    return true;
  }
}

/**
 * Tables that foreign keys link, with their pending changes. The updates that have to keep their order in the log are
 * applied first, and then the net effect of the changes after them. A subclass handles the foreign keys' actions,
 * because that depends on whether the source logs the rows that they change.
 */
export abstract class TableGroup {
  protected readonly pending = new Set<Replica>();
  protected moves: Moves | undefined;
  /** The tables that others of the group refer to. */
  protected readonly referred: Set<Replica>;
  /** The tables whose rows get a new key by an UPDATE, and not by a DELETE and an INSERT. */
  readonly #movesInPlace: Set<Replica>;
  /** The tables in which deleting a row and inserting it again is not the same as updating it. */
  readonly #deletesInFull: Set<Replica>;
  /** For each table, the places of the non-key columns from which actions cascade to a table outside the pipeline. */
  readonly #followedBy = new Map<Replica, number[]>();
  protected readonly targetOnlyValues = new Map<Replica, TargetOnlyValues>();
  /** An insert has been noted as the possible second half of a move, and is still to be added. */
  protected isMidMove = false;
  #hasSubstituteDeletes = false;

  /** `blocking` are the target's keys that would refuse an UPDATE of a key, as they do not pass it on to the children. */
  constructor(
    protected readonly plan: GroupPlan,
    blocking: Link[],
  ) {
    const { replicas, links } = plan;
    this.referred = new Set([...links.filter(isInner), ...plan.actions].map(({ parent }) => parent));
    const outside = links.filter((link) => !isInner(link));
    const movesInPlace = (replica: Replica): boolean => {
      const { key, fixed, triggers } = replica.plan;
      const isReferred = (by: Link[]): boolean => by.some(({ parent }) => parent === replica);
      if (isReferred(outside)) return true;
      if (isReferred(blocking) || key.some((pair) => fixed.includes(pair))) return false;
      return replica.targetOnlyColumns.length > 0 || isReferred(links) || plan.mayHideKeys || triggers.length > 0;
    };
    this.#movesInPlace = new Set(replicas.filter(movesInPlace));
    const tellApart = links.filter(
      (link) =>
        (!isInner(link) && changesReferrers(link.key.onDelete)) ||
        (changesReferrers(link.key.onUpdate) && !refersToKey(link)),
    );
    this.#deletesInFull = new Set(tellApart.map(({ parent }) => parent));
    for (const { key, parent } of outside.filter((link) => isCascade(link.key) && !refersToKey(link)))
      this.#followedBy.set(parent, [...(this.#followedBy.get(parent) ?? []), ...parent.placesOf(key.parentColumns)]);
    for (const replica of replicas)
      if (replica instanceof KeyedReplica && replica.targetOnlyColumns.length > 0)
        this.targetOnlyValues.set(replica, new TargetOnlyValues(replica));
  }

  get isEmpty(): boolean {
    return this.pending.size === 0 && !this.moves;
  }

  /**
   * Returns false if the pending changes have to be applied first. With `inPlace`, a change of key is always an UPDATE.
   */
  add(replica: Replica, change: Change, inPlace: boolean): boolean {
    const changesKey = change.kind === 'update' && replica.changesKey(change);
    if (changesKey && (inPlace || this.#movesInPlace.has(replica))) return this.addMove(replica, change);
    this.#hasSubstituteDeletes ||= changesKey || change.kind === 'truncate';
    const isPutBack =
      change.kind === 'insert' &&
      this.#deletesInFull.has(replica) &&
      replica instanceof KeyedReplica &&
      replica.net.deletes(change.after);
    const own = this.targetOnlyValues.get(replica);
    if (change.kind === 'insert' && own?.isVacated(change.after)) return false;
    if (isPutBack || this.#hidesUpdate(replica, change)) return false;
    if (!replica.net.add(change)) return this.addMove(replica, change as Update);
    if (changesKey || change.kind === 'delete') own?.leave(change.before!);
    if (changesKey) own?.arrive(change.after, change.table, true);
    this.pending.add(replica);
    return true;
  }

  /** Whether the change would replace a pending update that first has to cascade to a table outside the pipeline. */
  #hidesUpdate(replica: Replica, change: Change): boolean {
    const places = this.#followedBy.get(replica);
    if (!places || !(replica instanceof KeyedReplica)) return false;
    if (change.kind === 'delete') return replica.net.updateOf(change.before) !== undefined;
    if (change.kind !== 'update') return false;
    const pending = replica.net.updateOf(change.after);
    return pending !== undefined && differIn(pending, change.after, places);
  }

  /**
   * The log gives an update across partitions as a delete and an insert. This tells whether such a pair is known to be
   * one update, or returns undefined if the pending changes have to be applied to tell. A log
   * that gives such an update as an update does not need it.
   */
  isOneUpdate?(replica: Replica, update: UpdateWithBefore): boolean | undefined;

  /**
   * Whether a DELETE has stood in for a key change or a truncation since the last call. A foreign key that the pipeline
   * does not know of would act on such a DELETE.
   */
  takeSubstituteDeletes(): boolean {
    const had = this.#hasSubstituteDeletes;
    this.#hasSubstituteDeletes = false;
    return had;
  }

  protected addMove(replica: Replica, change: Update): boolean {
    // Where no foreign key links the rows, a move need not wait for the changes to other rows.
    const mayOvertake =
      this.referred.size === 0 &&
      replica instanceof KeyedReplica &&
      !replica.net.touches(change.before!) &&
      !replica.net.touches(change.after);
    if ((this.pending.size > 0 && !mayOvertake) || (this.moves && this.moves.replica !== replica)) return false;
    this.moves ??= new Moves(replica, this.identifying(replica));
    return this.moves.add(change);
  }

  /** The lists of places by which two moves of a table may depend on each other. */
  protected identifying({ plan }: Replica): number[][] {
    return [(plan.key.length > 0 ? plan.key : plan.pairs).map(({ place }) => place)];
  }

  workTables(): WorkTable[] {
    return [...this.plan.replicas, ...this.targetOnlyValues.values()].flatMap((holder) => holder.workTables());
  }

  /** Returns the work tables that the pending changes need. */
  needs(): WorkTable[] {
    const needsAll = this.moves || [...this.targetOnlyValues.values()].some(({ isEmpty }) => !isEmpty);
    return needsAll ? this.workTables() : [...this.pending].flatMap((replica) => replica.needs());
  }

  protected async flushMoves(): Promise<void> {
    if (this.moves) await this.move(this.moves.replica, this.moves.changes);
    this.moves = undefined;
  }

  async flush(): Promise<void> {
    await this.flushMoves();
    for (const own of this.targetOnlyValues.values()) await own.save();
    const parentsFirst = this.plan.replicas.filter((replica) => this.pending.has(replica));
    const childrenFirst = parentsFirst.toReversed();
    for (const replica of childrenFirst) if (replica.net.truncated) await this.truncate(replica);
    // Deletes come first, as they free unique values for other rows. A parent's delete has to wait until its children
    // have moved.
    for (const replica of childrenFirst) if (!this.referred.has(replica)) await replica.remove();
    await this.putAndRemoveParents(parentsFirst);
    for (const own of this.targetOnlyValues.values()) {
      await own.restore();
      if (!this.isMidMove) await own.refuseLost();
    }
    for (const replica of parentsFirst) replica.forget();
    this.pending.clear();
  }

  protected abstract move(replica: Replica, changes: Update[]): Promise<void>;
  protected abstract putAndRemoveParents(parentsFirst: Replica[]): Promise<void>;
  /** Completes a transaction after its last `flush`, in a group that defers some work until then. */
  finish?(): Promise<void>;

  /**
   * A TRUNCATE sets off no foreign key's action, but the DELETE that stands in for it would, so referring rows are
   * refused.
   */
  protected async truncate(replica: Replica): Promise<void> {
    const { sql, target } = this.plan.context;
    for (const { key, parent, child } of this.plan.links) {
      if (parent !== replica || child?.net.truncated || (child && !changesReferrers(key.onDelete))) continue;
      const referring = `SELECT 1 FROM ${sql.table(key.table)} c WHERE ${sql.present('c', named(key.columns))}`;
      if (!(await sql.first(referring))) continue;
      throw new Failure(
        'AFFECTS_OTHER_TABLES',
        `The source has truncated ${displayName(replica.plan.source.name)}. ${describeKey(key)} refers to its rows, so emptying it would change that table or leave orphans. ${this.plan.adviseDropping(key)}`,
        { side: 'target', table: displayName(key.table) },
      );
    }
    const { session } = target;
    const tables = this.plan.replicas.map(({ plan }) => plan.table);
    await session.empty(
      replica.plan.table,
      'delete',
      this.plan.mayHideKeys ? { tables, firesTriggers: true } : undefined,
    );
  }
}

/** Whether the foreign key refers only to columns of the key by which its parent's rows are found. */
export const refersToKey = ({ key, parent }: Link): boolean =>
  key.parentColumns.every((name) => parent.plan.key.some(({ to }) => to.name === name));
