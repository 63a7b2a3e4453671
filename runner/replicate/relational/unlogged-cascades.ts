import type { Change, Image } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { changesReferrers, displayName } from '../../sql/index.js';
import { listAt } from '../list-at.js';
import { differIn, type Update } from '../net-changes.js';
import { EmulatedCascades } from './emulated-cascades.js';
import { describeKey, isInner, isMirrored, leadsTo } from './links.js';
import type { Replica } from './replica.js';
import { type GroupPlan, TableGroup } from './table-group.js';
import type { WorkTable } from './work-table.js';

/** How a table takes part in the source's actions. The numbers are places in a row. */
interface CascadeRole {
  deleteActs: boolean;
  /** For each foreign key with an ON UPDATE action, the columns that it refers to. */
  watched: number[][];
  /** The columns that any foreign key with an action refers to. */
  referred: number[];
  /** The columns that ON DELETE SET NULL may change, directly or through an ON UPDATE action. */
  nulled: number[];
  /**
   * The columns that refer to values which several parents may share, so that a parent may remain after another is
   * deleted.
   */
  shared: number[];
}

/**
 * A group whose source does not log the rows that its foreign keys' actions change, as with MySQL. A change that sets
 * off an action keeps its order in the log, and the action is repeated in the target. Such deletes are applied after
 * the net effect of the other changes, so that later changes which cannot depend on them need not wait for another
 * round of statements.
 */
export class UnloggedCascades extends TableGroup {
  readonly #roles = new Map(this.plan.replicas.map((replica) => [replica, this.#roleOf(replica)]));
  readonly #emulated: EmulatedCascades;
  /** The target's own foreign keys do all that a delete does in the source. */
  readonly #deletesNatively: boolean;
  readonly #deleted = new Map<Replica, Image[]>();

  constructor(plan: GroupPlan) {
    super(plan, []);
    const { context, links, actions } = plan;
    const updating = actions.filter(({ key }) => changesReferrers(key.onUpdate));
    for (const link of links.filter(isInner).filter(({ key }) => changesReferrers(key.onUpdate))) {
      const next = updating.find((action) => leadsTo(link, action) && !isMirrored(action, links, 'onUpdate'));
      if (!next) continue;
      throw new Failure(
        'CANNOT_REPLICATE',
        `${describeKey(link.key)} passes updates on, but the target lacks the source's key ${next.key.name}, which takes them further. ${plan.adviseDropping(link.key)}`,
        { side: 'target', table: displayName(link.key.table) },
      );
    }
    this.#deletesNatively = actions.every(
      (action) => !changesReferrers(action.key.onDelete) || isMirrored(action, links, 'onDelete'),
    );
    this.#emulated = new EmulatedCascades(context, actions, (action) => isMirrored(action, links, 'onUpdate'));
  }

  #roleOf(replica: Replica): CascadeRole {
    const { actions } = this.plan;
    const keys = actions.filter(({ parent }) => parent === replica).map(({ key }) => key);
    const nulling = actions.filter(
      (link) =>
        link.child === replica &&
        (link.key.onDelete === 'SET NULL' ||
          (changesReferrers(link.key.onUpdate) && actions.some((first) => leadsTo(first, link)))),
    );
    const sharing = actions.filter(
      ({ key, parent, child }) => child === replica && !parent.isUnique(key.parentColumns),
    );
    return {
      deleteActs: keys.some(({ onDelete }) => changesReferrers(onDelete)),
      watched: keys
        .filter(({ onUpdate }) => changesReferrers(onUpdate))
        .map(({ parentColumns }) => replica.placesOf(parentColumns)),
      referred: replica.placesOf(keys.flatMap(({ parentColumns }) => parentColumns)),
      nulled: replica.placesOf(nulling.flatMap(({ key }) => key.columns)),
      shared: replica.placesOf(sharing.flatMap(({ key }) => key.columns)),
    };
  }

  override add(replica: Replica, change: Change, inPlace: boolean): boolean {
    const role = this.#roles.get(replica)!;
    if (this.#deleted.size > 0 && !this.#isIndependent(replica, role, change)) return false;
    if (change.kind === 'update' && role.watched.some((places) => differIn(change.before!, change.after, places)))
      return this.addMove(replica, change);
    if (change.kind !== 'delete' || !role.deleteActs) return super.add(replica, change, inPlace);
    listAt(this.#deleted, replica).push(change.before);
    this.targetOnlyValues.get(replica)?.leave(change.before);
    this.pending.add(replica);
    return true;
  }

  /** Whether the change has the same effect before the pending deletes as after them. */
  #isIndependent(replica: Replica, { referred, nulled, shared }: CascadeRole, change: Change): boolean {
    if (change.kind === 'truncate' || change.unchecked) return false;
    const isKeyless = replica.plan.key.length === 0;
    // A new row may take the key of one that the pending deletes remove.
    if (change.kind === 'insert') return isKeyless && referred.length === 0 && shared.length === 0;
    const before = change.before!;
    // The pending deletes may have caused a NULL in the old row, which the target's row then does not have yet.
    if ((isKeyless || referred.length > 0) && nulled.some((place) => before[place] === null)) return false;
    if (change.kind === 'delete') return true;
    return !replica.changesKey(change) && ![referred, shared].some((places) => differIn(before, change.after, places));
  }

  protected override identifying(replica: Replica): number[][] {
    return [...super.identifying(replica), ...this.#roleOf(replica).watched];
  }

  override workTables(): WorkTable[] {
    return [...super.workTables(), ...this.#emulated.workTables()];
  }

  override needs(): WorkTable[] {
    return this.#deleted.size > 0 ? this.workTables() : super.needs();
  }

  protected move(replica: Replica, changes: Update[]): Promise<void> {
    return this.#emulated.aroundUpdate(replica, changes, () => replica.move(changes));
  }

  protected async putAndRemoveParents(parentsFirst: Replica[]): Promise<void> {
    for (const replica of parentsFirst) await replica.put();
    for (const replica of parentsFirst.toReversed()) {
      if (this.referred.has(replica)) await replica.remove();
      const rows = this.#deleted.get(replica);
      if (!rows) continue;
      if (!this.#deletesNatively) await this.#emulated.beforeDelete(replica, rows);
      await replica.remove(rows);
    }
    this.#deleted.clear();
  }
}
