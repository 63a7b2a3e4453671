import type { Change } from '../../engines/api/changes.js';
import { Failure } from '../../errors.js';
import { displayName } from '../../sql/names.js';
import { acts } from '../cascades.js';
import { differIn, type Update, type UpdateWithBefore } from '../net-changes.js';
import { countReached, identityOf, keepCascaded, type Path, pathsOf } from './echoes.js';
import { Group, type GroupPlan, refersToKey } from './group.js';
import { HeldDeletes } from './held-deletes.js';
import { KeyedReplica } from './keyed-replica.js';
import { describeKey, type InnerLink, isInner, isMirrored } from './links.js';
import { PartitionMoves } from './partition-moves.js';
import type { Replica, StagedRows } from './replica.js';
import type { Staging } from './staging.js';

/**
 * A table that the target's ON UPDATE actions change. The log later repeats each of those changes, as a cascaded
 * update.
 */
interface Echoing {
  paths: Path[];
  /** The places of the columns that the actions change, and by which the log finds a row. */
  places: number[];
  /** The number of cascaded updates still to come that look for a row by an identity which the row has already lost. */
  owed: number;
  /** The number of updates and deletes that the log has given for the table in this transaction. */
  logged: number;
}

const passesOn = (link: InnerLink, actions: InnerLink[]): boolean =>
  acts(link.key.onUpdate) && isMirrored(link, actions, 'onUpdate') && link.child !== link.parent;

/**
 * A group whose source logs the rows that its foreign keys' actions change, as PostgreSQL does. The target's keys must
 * neither repeat one of those changes nor add any. The delete of a parent is deferred until its children's changes have
 * been applied. The update of a parent cannot be deferred, so the rows that it cascades to are counted, and that many
 * of the children's changes are then known to be applied already.
 */
export class LoggedActions extends Group {
  readonly #inner = this.plan.links.filter(isInner);
  readonly #paths = pathsOf(this.#inner.filter(({ key }) => acts(key.onUpdate)));
  /** The tables in which an update that keeps the key may set off an action. */
  readonly #referredByValue = new Set(
    this.#inner.filter((link) => acts(link.key.onUpdate) && !refersToKey(link)).map(({ parent }) => parent),
  );
  readonly #echoing = new Map<Replica, Echoing>();
  /** For each path, how many rows it has changed in this transaction. */
  readonly #reached = new Map<Path, { echoing: Echoing; rows: number }>();
  readonly #held: HeldDeletes;
  readonly #partitionMoves = new PartitionMoves(this.plan);
  #hasNewlyHeld = false;

  constructor(plan: GroupPlan) {
    super(
      plan,
      plan.links.filter(isInner).filter((link) => refersToKey(link) && !passesOn(link, plan.actions)),
    );
    const parents = plan.replicas.filter((replica) => this.#inner.some(({ parent }) => parent === replica));
    this.#held = new HeldDeletes(plan.context, parents.filter((replica) => replica instanceof KeyedReplica).reverse());
    for (const replica of plan.replicas) {
      const paths = this.#paths.filter(({ last }) => last.child === replica);
      const changed = identityOf(replica).filter((name) => paths.some(({ causes }) => causes.has(name)));
      if (paths.length > 0)
        this.#echoing.set(replica, { paths, places: replica.placesOf(changed), owed: 0, logged: 0 });
      const toItself = plan.actions.filter(
        (link) =>
          link.child === replica &&
          link.parent === replica &&
          acts(link.key.onUpdate) &&
          isMirrored(link, this.#inner, 'onUpdate'),
      );
      replica.beforeUpdate = async (rows) => {
        for (const link of toItself) await keepCascaded(link, rows);
        await this.#countEchoes(replica, rows);
      };
    }
  }

  override add(replica: Replica, change: Change, inPlace: boolean): boolean {
    this.#partitionMoves.note(replica, change);
    const mayBeMove = change.kind === 'insert' && change.mayBeMove === true;
    if (mayBeMove) this.ownValues.get(replica)?.arrive(change.after, change.table, false);
    const isAdded = this.#add(replica, change, inPlace);
    this.isMidMove = mayBeMove && !isAdded;
    return isAdded;
  }

  /**
   * The log gives a cascaded update as a delete and an insert when the action has moved the child to another partition.
   */
  override isOneUpdate(replica: Replica, { before, after }: UpdateWithBefore): boolean | undefined {
    const echoing = this.#echoing.get(replica);
    if (!echoing || !differIn(before, after, echoing.places)) return false;
    if (echoing.owed > 0) return true;
    return echoing.paths.some(({ links: [first] }) => this.#mayUpdate(first)) ? undefined : false;
  }

  #add(replica: Replica, change: Change, inPlace: boolean): boolean {
    // The delete before this insert was left pending only so that the two could be noted as a possible move.
    if (inPlace && change.kind === 'insert' && !this.isEmpty) return false;
    const echoing = this.#echoing.get(replica);
    if (echoing && change.kind === 'update' && change.before && differIn(change.before, change.after, echoing.places)) {
      if (echoing.owed > 0) return this.#addEcho(replica, echoing, { ...change, before: change.before });
      if (echoing.paths.some(({ links: [first] }) => this.#mayUpdate(first))) return false;
    }
    if (change.kind === 'insert' && this.#hasNewlyHeld && this.#held.has(replica)) {
      // The row may replace one whose delete is deferred, so the pending changes to that row's children are applied
      // first.
      if (!this.isEmpty) return false;
      this.#hasNewlyHeld = false;
    }
    if (!super.add(replica, change, inPlace)) return false;
    if (echoing && change.kind !== 'insert') echoing.logged += change.kind === 'truncate' ? Infinity : 1;
    return true;
  }

  /** Whether a pending change may set off the link's ON UPDATE action. */
  #mayUpdate(link: InnerLink): boolean {
    return this.moves?.replica === link.parent || (this.waiting.has(link.parent) && !refersToKey(link));
  }

  /**
   * The target has already changed the key. The source's triggers may have changed other columns too, so those are
   * still set.
   */
  #addEcho(replica: Replica, echoing: Echoing, change: UpdateWithBefore): true {
    echoing.owed--;
    echoing.logged++;
    if (replica instanceof KeyedReplica) {
      replica.net.addMoved(change);
    } else {
      const before = change.before.map((cell, place) => (echoing.places.includes(place) ? change.after[place] : cell));
      replica.net.add({ ...change, before });
    }
    this.waiting.add(replica);
    return true;
  }

  async #countEchoes(replica: Replica, rows: StagedRows): Promise<void> {
    for (const path of this.#paths.filter(({ links: [first] }) => first.parent === replica)) {
      const echoing = this.#echoing.get(path.last.child);
      const { changed, moved } = await countReached(path, rows);
      if (changed === 0 || !echoing) continue;
      if (!isMirrored(path.last, this.plan.actions, 'onUpdate')) throw this.#surplus(path.last);
      this.#reached.set(path, { echoing, rows: (this.#reached.get(path)?.rows ?? 0) + changed });
      echoing.owed += moved;
    }
  }

  #surplus({ key }: InnerLink): Failure {
    return new Failure(
      'AFFECTS_OTHER_TABLES',
      `${describeKey(key)} would change rows that the source has left alone. ${this.plan.adviseDropping(key)}`,
      { side: 'target', table: displayName(key.table) },
    );
  }

  override workTables(): Staging[] {
    return [...super.workTables(), ...this.plan.replicas.flatMap((replica) => this.#held.workTableOf(replica) ?? [])];
  }

  override needs(): Staging[] {
    if (!this.#partitionMoves.isEmpty) return this.workTables();
    const deleting = [...this.waiting].filter((replica) => replica.needs().length > 0);
    return [...super.needs(), ...deleting.flatMap((replica) => this.#held.workTableOf(replica) ?? [])];
  }

  override async flush(): Promise<void> {
    await this.flushMoves();
    await this.#partitionMoves.refuseReferred();
    await super.flush();
  }

  protected override async truncate(replica: Replica): Promise<void> {
    await super.truncate(replica);
    await this.#held.workTableOf(replica)?.clear();
  }

  protected async move(replica: Replica, changes: Update[]): Promise<void> {
    await this.#held.release(this.#inner);
    await replica.move(changes);
  }

  protected async putAndRemoveParents(parentsFirst: Replica[]): Promise<void> {
    // A new row may need the unique values of a row whose delete is deferred, and an action must not change such a
    // row's key. In both cases the deferred deletes are applied first.
    const needsRoom = parentsFirst.some(
      (replica) =>
        (this.#held.has(replica) || this.#referredByValue.has(replica)) &&
        replica instanceof KeyedReplica &&
        replica.net.hasRows(),
    );
    const parents = parentsFirst.filter((replica) => this.referred.has(replica));
    for (const replica of parents) if (await this.#held.hold(replica)) this.#hasNewlyHeld = true;
    if (needsRoom) await this.#held.release(this.#inner);
    for (const replica of parentsFirst) {
      // Two foreign keys that change one row give two cascaded updates. The target's row never has the key that the
      // first shows.
      await replica.put((this.#echoing.get(replica)?.owed ?? 0) > 0);
    }
    for (const replica of parents.toReversed()) if (!this.#held.workTableOf(replica)) await replica.remove();
  }

  override async finish(): Promise<void> {
    const inUse = await this.#held.release(this.#inner.filter(({ key }) => acts(key.onDelete)));
    if (inUse) throw this.#surplus(inUse);
    for (const [{ last }, { echoing, rows }] of this.#reached)
      if (echoing.owed > 0 || echoing.logged < rows) throw this.#surplus(last);
    this.#reached.clear();
    for (const echoing of this.#echoing.values()) echoing.logged = 0;
  }
}
