import type { Change } from '../../engines/api/changes.js';
import { Failure } from '../../errors.js';
import { acts } from '../cascades.js';
import { type Update, differIn } from '../net-changes.js';
import { type Path, countReached, identityOf, keepCascaded, pathsOf } from './echoes.js';
import { Group, type GroupPlan, refersToKey } from './group.js';
import { HeldDeletes } from './held-deletes.js';
import { KeyedReplica } from './keyed-replica.js';
import { type InnerLink, describeKey, isInner, isMirrored } from './links.js';
import { PartitionMoves } from './partition-moves.js';
import type { Replica, StagedRows } from './replica.js';
import type { Staging } from './staging.js';

/** A table that the target's ON UPDATE actions change. The log repeats each of those changes later, as an echo. */
interface Echoing {
  paths: Path[];
  /** The places of the columns that the actions change, and by which the log finds a row. */
  places: number[];
  /** The echoes still to come that look for a row under an identity which it has lost. */
  owed: number;
  /** The updates and deletes that the log has given in this transaction. */
  logged: number;
}

const passesOn = (link: InnerLink, actions: InnerLink[]): boolean =>
  acts(link.key.onUpdate) && isMirrored(link, actions, 'onUpdate') && link.child !== link.parent;

/**
 * For a source whose log holds the rows that its keys' actions change. The target's keys must neither repeat one of
 * those changes nor add any. Deleting a parent waits for its children's changes. Updating one cannot wait, so the
 * rows that it reaches are counted, and so many of the children's changes are then known to be applied already.
 */
export class LoggedActions extends Group {
  readonly #inner = this.plan.links.filter(isInner);
  readonly #paths = pathsOf(this.#inner.filter(({ key }) => acts(key.onUpdate)));
  /** The tables in which an update that keeps the key may set off an action. */
  readonly #referredByValue = new Set(
    this.#inner.filter((link) => acts(link.key.onUpdate) && !refersToKey(link)).map(({ parent }) => parent),
  );
  readonly #echoing = new Map<Replica, Echoing>();
  readonly #reached = new Map<Path, number>();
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

  /** An echo takes that form when the action has moved the child to another partition. */
  isOneUpdate(replica: Replica, { before, after }: Update): boolean | undefined {
    const echoing = this.#echoing.get(replica);
    if (!echoing || !differIn(before!, after, echoing.places)) return false;
    if (echoing.owed > 0) return true;
    return echoing.paths.some(({ links: [first] }) => this.#mayUpdate(first)) ? undefined : false;
  }

  #add(replica: Replica, change: Change, inPlace: boolean): boolean {
    // The delete before it was kept waiting only to be noted.
    if (inPlace && change.kind === 'insert' && !this.isEmpty) return false;
    const echoing = this.#echoing.get(replica);
    if (echoing && change.kind === 'update' && change.before && differIn(change.before, change.after, echoing.places)) {
      if (echoing.owed > 0) return this.#addEcho(replica, echoing, change);
      if (echoing.paths.some(({ links: [first] }) => this.#mayUpdate(first))) return false;
    }
    if (change.kind === 'insert' && this.#hasNewlyHeld && this.#held.has(replica)) {
      // The row may take the place of a held one, whose children's changes are among those that are waiting.
      if (!this.isEmpty) return false;
      this.#hasNewlyHeld = false;
    }
    if (!super.add(replica, change, inPlace)) return false;
    if (echoing && change.kind !== 'insert') echoing.logged += change.kind === 'truncate' ? Infinity : 1;
    return true;
  }

  /** Whether a waiting change may set off the link's ON UPDATE action. */
  #mayUpdate(link: InnerLink): boolean {
    return this.moves?.replica === link.parent || (this.waiting.has(link.parent) && !refersToKey(link));
  }

  /** The source's triggers may have changed other columns along with the key, so those are still set. */
  #addEcho(replica: Replica, echoing: Echoing, change: Update): true {
    echoing.owed--;
    echoing.logged++;
    if (replica instanceof KeyedReplica) {
      replica.net.addMoved(change);
    } else {
      const before = change.before!.map((cell, place) => (echoing.places.includes(place) ? change.after[place] : cell));
      replica.net.add({ ...change, before });
    }
    this.waiting.add(replica);
    return true;
  }

  async #countEchoes(replica: Replica, rows: StagedRows): Promise<void> {
    for (const path of this.#paths.filter(({ links: [first] }) => first.parent === replica)) {
      const { changed, moved } = await countReached(path, rows);
      if (changed === 0) continue;
      if (!isMirrored(path.last, this.plan.actions, 'onUpdate')) throw this.#surplus(path.last);
      this.#reached.set(path, (this.#reached.get(path) ?? 0) + changed);
      this.#echoing.get(path.last.child)!.owed += moved;
    }
  }

  #surplus({ key }: InnerLink): Failure {
    return new Failure(
      'AFFECTS_OTHER_TABLES',
      `${describeKey(key)} would change rows that the source has left alone. ${this.plan.adviseDropping(key)}`,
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
    // A new row may need a held row's unique values, and an action must not change a held row's key.
    const needsRoom = parentsFirst.some(
      (replica) =>
        (this.#held.has(replica) || this.#referredByValue.has(replica)) &&
        replica instanceof KeyedReplica &&
        replica.net.hasRows(),
    );
    const parents = parentsFirst.filter((replica) => this.referred.has(replica));
    const holding = parents.filter((replica): replica is KeyedReplica => !!this.#held.workTableOf(replica));
    for (const replica of holding) if (await this.#held.hold(replica)) this.#hasNewlyHeld = true;
    if (needsRoom) await this.#held.release(this.#inner);
    for (const replica of parentsFirst) {
      // Two keys that change one row give two echoes, and the row never has the key that the first one shows.
      await replica.put((this.#echoing.get(replica)?.owed ?? 0) > 0);
    }
    for (const replica of parents.toReversed()) if (!this.#held.workTableOf(replica)) await replica.remove();
  }

  async finish(): Promise<void> {
    const inUse = await this.#held.release(this.#inner.filter(({ key }) => acts(key.onDelete)));
    if (inUse) throw this.#surplus(inUse);
    for (const [{ last }, reached] of this.#reached) {
      const { owed, logged } = this.#echoing.get(last.child)!;
      if (owed > 0 || logged < reached) throw this.#surplus(last);
    }
    this.#reached.clear();
    for (const echoing of this.#echoing.values()) echoing.logged = 0;
  }
}
