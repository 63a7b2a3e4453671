import type { Change } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { changesReferrers, displayName } from '../../sql/index.js';
import { differIn, type Update, type UpdateWithBefore } from '../net-changes.js';
import { type CascadePath, countReached, identityOf, keepCascaded, pathsOf } from './cascade-paths.js';
import { DeferredDeletes } from './deferred-deletes.js';
import { KeyedReplica } from './keyed-replica.js';
import { describeKey, type InnerLink, isInner, isMirrored } from './links.js';
import { PartitionMoves } from './partition-moves.js';
import type { Replica, StagedRows } from './replica.js';
import { type GroupPlan, refersToKey, TableGroup } from './table-group.js';
import type { WorkTable } from './work-table.js';

/**
 * A table that the target's ON UPDATE actions change. The log later repeats each of those changes, as a cascaded
 * update.
 */
interface CascadeTarget {
  paths: CascadePath[];
  /** The places of the columns that the actions change, and by which the log finds a row. */
  places: number[];
  /** The number of cascaded updates still to come that look for a row by an identity which the row has already lost. */
  expected: number;
  /** The number of updates and deletes that the log has given for the table in this transaction. */
  logged: number;
}

const passesOn = (link: InnerLink, actions: InnerLink[]): boolean =>
  changesReferrers(link.key.onUpdate) && isMirrored(link, actions, 'onUpdate') && link.child !== link.parent;

/**
 * A group whose source logs the rows that its foreign keys' actions change, as PostgreSQL does. The target's keys must
 * neither repeat one of those changes nor add any. The delete of a parent is deferred until its children's changes have
 * been applied. The update of a parent cannot be deferred, so the rows that it cascades to are counted, and that many
 * of the children's changes are then known to be applied already.
 */
export class LoggedCascades extends TableGroup {
  readonly #inner = this.plan.links.filter(isInner);
  readonly #paths = pathsOf(this.#inner.filter(({ key }) => changesReferrers(key.onUpdate)));
  /** The tables in which an update that keeps the key may set off an action. */
  readonly #referredByValue = new Set(
    this.#inner.filter((link) => changesReferrers(link.key.onUpdate) && !refersToKey(link)).map(({ parent }) => parent),
  );
  readonly #cascadeTargets = new Map<Replica, CascadeTarget>();
  /** For each path, how many rows it has changed in this transaction. */
  readonly #reached = new Map<CascadePath, { cascadeTarget: CascadeTarget; rows: number }>();
  readonly #deferred: DeferredDeletes;
  readonly #partitionMoves = new PartitionMoves(this.plan);
  #hasNewlyDeferred = false;

  constructor(plan: GroupPlan) {
    super(
      plan,
      plan.links.filter(isInner).filter((link) => refersToKey(link) && !passesOn(link, plan.actions)),
    );
    const parents = plan.replicas.filter((replica) => this.#inner.some(({ parent }) => parent === replica));
    this.#deferred = new DeferredDeletes(
      plan.context,
      parents.filter((replica) => replica instanceof KeyedReplica).reverse(),
    );
    for (const replica of plan.replicas) {
      const paths = this.#paths.filter(({ last }) => last.child === replica);
      const changed = identityOf(replica).filter((name) => paths.some(({ causes }) => causes.has(name)));
      if (paths.length > 0)
        this.#cascadeTargets.set(replica, { paths, places: replica.placesOf(changed), expected: 0, logged: 0 });
      const toItself = plan.actions.filter(
        (link) =>
          link.child === replica &&
          link.parent === replica &&
          changesReferrers(link.key.onUpdate) &&
          isMirrored(link, this.#inner, 'onUpdate'),
      );
      replica.beforeUpdate = async (rows) => {
        for (const link of toItself) await keepCascaded(link, rows);
        await this.#countCascadedUpdates(replica, rows);
      };
    }
  }

  override add(replica: Replica, change: Change, inPlace: boolean): boolean {
    this.#partitionMoves.note(replica, change);
    const mayBeMove = change.kind === 'insert' && change.mayBeMove === true;
    if (mayBeMove) this.targetOnlyValues.get(replica)?.arrive(change.after, change.table, false);
    const isAdded = this.#add(replica, change, inPlace);
    this.isMidMove = mayBeMove && !isAdded;
    return isAdded;
  }

  /**
   * The log gives a cascaded update as a delete and an insert when the action has moved the child to another partition.
   */
  override isOneUpdate(replica: Replica, { before, after }: UpdateWithBefore): boolean | undefined {
    const cascadeTarget = this.#cascadeTargets.get(replica);
    if (!cascadeTarget || !differIn(before, after, cascadeTarget.places)) return false;
    if (cascadeTarget.expected > 0) return true;
    return cascadeTarget.paths.some(({ links: [first] }) => this.#mayUpdate(first)) ? undefined : false;
  }

  #add(replica: Replica, change: Change, inPlace: boolean): boolean {
    // The delete before this insert was left pending only so that the two could be noted as a possible move.
    if (inPlace && change.kind === 'insert' && !this.isEmpty) return false;
    const cascadeTarget = this.#cascadeTargets.get(replica);
    if (
      cascadeTarget &&
      change.kind === 'update' &&
      change.before &&
      differIn(change.before, change.after, cascadeTarget.places)
    ) {
      if (cascadeTarget.expected > 0)
        return this.#addCascadedUpdate(replica, cascadeTarget, { ...change, before: change.before });
      if (cascadeTarget.paths.some(({ links: [first] }) => this.#mayUpdate(first))) return false;
    }
    if (change.kind === 'insert' && this.#hasNewlyDeferred && this.#deferred.has(replica)) {
      // The row may replace one whose delete is deferred, so the pending changes to that row's children are applied
      // first.
      if (!this.isEmpty) return false;
      this.#hasNewlyDeferred = false;
    }
    if (!super.add(replica, change, inPlace)) return false;
    if (cascadeTarget && change.kind !== 'insert') cascadeTarget.logged += change.kind === 'truncate' ? Infinity : 1;
    return true;
  }

  /** Whether a pending change may set off the link's ON UPDATE action. */
  #mayUpdate(link: InnerLink): boolean {
    return this.moves?.replica === link.parent || (this.pending.has(link.parent) && !refersToKey(link));
  }

  /**
   * The target has already changed the key. The source's triggers may have changed other columns too, so those are
   * still set.
   */
  #addCascadedUpdate(replica: Replica, cascadeTarget: CascadeTarget, change: UpdateWithBefore): true {
    cascadeTarget.expected--;
    cascadeTarget.logged++;
    if (replica instanceof KeyedReplica) {
      replica.net.addMoved(change);
    } else {
      const before = change.before.map((cell, place) =>
        cascadeTarget.places.includes(place) ? change.after[place] : cell,
      );
      replica.net.add({ ...change, before });
    }
    this.pending.add(replica);
    return true;
  }

  async #countCascadedUpdates(replica: Replica, rows: StagedRows): Promise<void> {
    for (const path of this.#paths.filter(({ links: [first] }) => first.parent === replica)) {
      const cascadeTarget = this.#cascadeTargets.get(path.last.child);
      const { changed, moved } = await countReached(path, rows);
      if (changed === 0 || !cascadeTarget) continue;
      if (!isMirrored(path.last, this.plan.actions, 'onUpdate')) throw this.#surplus(path.last);
      this.#reached.set(path, { cascadeTarget, rows: (this.#reached.get(path)?.rows ?? 0) + changed });
      cascadeTarget.expected += moved;
    }
  }

  #surplus({ key }: InnerLink): Failure {
    return new Failure(
      'AFFECTS_OTHER_TABLES',
      `${describeKey(key)} would change rows that the source has left alone. ${this.plan.adviseDropping(key)}`,
      { side: 'target', table: displayName(key.table) },
    );
  }

  override workTables(): WorkTable[] {
    return [
      ...super.workTables(),
      ...this.plan.replicas.flatMap((replica) => this.#deferred.workTableOf(replica) ?? []),
    ];
  }

  override needs(): WorkTable[] {
    if (!this.#partitionMoves.isEmpty) return this.workTables();
    const deleting = [...this.pending].filter((replica) => replica.needs().length > 0);
    return [...super.needs(), ...deleting.flatMap((replica) => this.#deferred.workTableOf(replica) ?? [])];
  }

  override async flush(): Promise<void> {
    await this.flushMoves();
    await this.#partitionMoves.refuseReferred();
    await super.flush();
  }

  protected override async truncate(replica: Replica): Promise<void> {
    await super.truncate(replica);
    await this.#deferred.workTableOf(replica)?.clear();
  }

  protected async move(replica: Replica, changes: Update[]): Promise<void> {
    await this.#deferred.release(this.#inner);
    await replica.move(changes);
  }

  protected async putAndRemoveParents(parentsFirst: Replica[]): Promise<void> {
    // A new row may need the unique values of a row whose delete is deferred, and an action must not change such a
    // row's key. In both cases the deferred deletes are applied first.
    const needsRoom = parentsFirst.some(
      (replica) =>
        (this.#deferred.has(replica) || this.#referredByValue.has(replica)) &&
        replica instanceof KeyedReplica &&
        replica.net.hasRows(),
    );
    const parents = parentsFirst.filter((replica) => this.referred.has(replica));
    for (const replica of parents) if (await this.#deferred.defer(replica)) this.#hasNewlyDeferred = true;
    if (needsRoom) await this.#deferred.release(this.#inner);
    for (const replica of parentsFirst) {
      // Two foreign keys that change one row give two cascaded updates. The target's row never has the key that the
      // first shows.
      await replica.put((this.#cascadeTargets.get(replica)?.expected ?? 0) > 0);
    }
    for (const replica of parents.toReversed()) if (!this.#deferred.workTableOf(replica)) await replica.remove();
  }

  override async finish(): Promise<void> {
    const inUse = await this.#deferred.release(this.#inner.filter(({ key }) => changesReferrers(key.onDelete)));
    if (inUse) throw this.#surplus(inUse);
    for (const [{ last }, { cascadeTarget, rows }] of this.#reached)
      if (cascadeTarget.expected > 0 || cascadeTarget.logged < rows) throw this.#surplus(last);
    this.#reached.clear();
    for (const cascadeTarget of this.#cascadeTargets.values()) cascadeTarget.logged = 0;
  }
}
