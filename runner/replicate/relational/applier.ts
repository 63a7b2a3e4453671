import type { Change, Position } from '../../engines/api/index.js';
import type { Summary } from '../../log/index.js';
import { displayName } from '../../sql/index.js';
import type { Update, UpdateWithBefore } from '../net-changes.js';
import type { Checkpoint } from '../pipeline.js';
import type { Applier } from '../sink.js';
import type { KeysAndTriggers } from './keys-and-triggers.js';
import type { Replica } from './replica.js';
import type { StateRows } from './state.js';
import type { TableGroup } from './table-group.js';
import type { WorkTable } from './work-table.js';

export interface ApplierPlan {
  replicas: Replica[];
  /** The group of each replica, in the same order. */
  groups: TableGroup[];
  keysAndTriggers: KeysAndTriggers;
  state: StateRows;
  from: Position;
  oneByOne(): boolean;
  close(): Promise<void>;
}

/** Applies the net effect of each run of changes with a few statements for each table, all in one transaction. */
export class RelationalApplier implements Applier {
  /** The groups that have pending changes, and those that have had changes applied in the open transaction. */
  readonly #pending = new Set<TableGroup>();
  readonly #changed = new Set<TableGroup>();
  #position: Position;
  #begun = false;
  #lastKind: Change['kind'] | undefined;
  /**
   * A delete at the end of the changes so far. It is held back, since the next change may be the other half of an
   * update.
   */
  #lastDelete: Change | undefined;

  constructor(private readonly plan: ApplierPlan) {
    this.#position = plan.from;
  }

  async apply(changes: Change[]): Promise<void> {
    const all = this.#lastDelete ? [this.#lastDelete, ...changes] : changes;
    this.#lastDelete = all.at(-1)?.kind === 'delete' ? all.at(-1) : undefined;
    const count = all.length - (this.#lastDelete ? 1 : 0);
    const oneByOne = this.plan.oneByOne();
    for (let i = 0; i < count; i++) {
      const [change, next] = [all[i], all.at(i + 1)];
      // The log gives several changes for a TRUNCATE of linked tables, and for a row that moves to another partition.
      const isSameStatement =
        change.kind === 'truncate' ? this.#lastKind === 'truncate' : change.kind === 'insert' && change.mayBeMove;
      if ((oneByOne || i === 0) && !isSameStatement) await this.#flush([...this.#pending]);
      const update =
        change.kind === 'delete' && next?.kind === 'insert' && next.mayBeMove
          ? await this.#ifOneUpdate({ ...change, kind: 'update', after: next.after })
          : undefined;
      if (update) i++;
      await this.#add(update ?? change, oneByOne);
    }
  }

  async #ifOneUpdate(update: UpdateWithBefore): Promise<Update | undefined> {
    const replica = this.plan.replicas[update.table];
    const group = this.plan.groups[update.table];
    if (!group.isOneUpdate) return undefined;
    if (group.isOneUpdate(replica, update) === undefined) await this.#flush([group]);
    return group.isOneUpdate(replica, update) ? update : undefined;
  }

  async #add(change: Change, oneByOne: boolean): Promise<void> {
    const replica = this.plan.replicas[change.table];
    const group = this.plan.groups[change.table];
    if (!group.add(replica, change, oneByOne)) {
      await this.#flush([group]);
      if (!group.add(replica, change, oneByOne)) throw new Error('A change was refused with none waiting');
    }
    this.#pending.add(group);
    this.#lastKind = change.kind;
  }

  /**
   * On some servers DDL commits, so the work tables are created before the transaction. `needed` lists them if all the
   * transaction's changes are known. Otherwise any of them may be needed.
   */
  async #begin(needed?: () => WorkTable[]): Promise<void> {
    if (this.#begun) return;
    const { session } = this.plan.state.tables;
    const all = (): WorkTable[] => [...new Set(this.plan.groups)].flatMap((group) => group.workTables());
    if (!session.transactionalDdl) for (const workTable of (needed ?? all)()) await workTable.create();
    await session.begin();
    this.#begun = true;
  }

  async #flush(groups: TableGroup[]): Promise<void> {
    for (const group of groups) {
      await this.#begin();
      await group.flush();
      this.#pending.delete(group);
      this.#changed.add(group);
    }
  }

  async commit(checkpoint: Checkpoint): Promise<void> {
    const { state } = this.plan;
    if (this.#lastDelete) {
      const oneByOne = this.plan.oneByOne();
      if (oneByOne) await this.#flush([...this.#pending]);
      await this.#add(this.#lastDelete, oneByOne);
      this.#lastDelete = undefined;
    }
    const pending = [...this.#pending];
    await this.#begin(() => pending.flatMap((group) => group.needs()));
    await this.#flush(pending);
    for (const group of this.#changed) await group.finish?.();
    const doubts = [...this.#changed].map((group) => group.takeSubstituteDeletes());
    if (doubts.length > 0) await this.plan.keysAndTriggers.requireSame(doubts.includes(true));
    this.#changed.clear();
    await state.advance(this.#position, checkpoint);
    await state.tables.session.commit();
    this.#position = checkpoint.position;
    this.#begun = false;
  }

  allowed(): Summary['allowed'] {
    return this.plan.replicas.flatMap(({ writer, plan }) =>
      writer.findings.flatMap(({ kind, column, count }) =>
        kind ? { kind, column: `${displayName(plan.source.name)}.${column}`, count } : [],
      ),
    );
  }

  close(): Promise<void> {
    return this.plan.close();
  }
}
