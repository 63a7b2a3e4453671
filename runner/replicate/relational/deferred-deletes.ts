import { NEW, OLD } from '../../sql/index.js';
import type { KeyedReplica } from './keyed-replica.js';
import { type InnerLink, named } from './links.js';
import type { Replica, ReplicaContext } from './replica.js';
import type { WorkTable } from './work-table.js';

interface DeferredTable {
  replica: KeyedReplica;
  work: WorkTable;
}

/**
 * Keeps the keys of deleted parents in work tables. The log gives a parent's delete before the changes that it caused
 * in the children. The delete is deferred until those have been applied, so that the target's own foreign keys find
 * nothing left to do.
 */
export class DeferredDeletes {
  /** Children come before their parents. */
  readonly #deferred: Map<Replica, DeferredTable>;

  constructor(
    private readonly context: ReplicaContext,
    childrenFirst: KeyedReplica[],
  ) {
    this.#deferred = new Map(
      childrenFirst.map((replica) => [
        replica,
        { replica, work: context.workTable({ table: replica.plan.table, columns: replica.key, isSearched: true }) },
      ]),
    );
  }

  workTableOf(replica: Replica): WorkTable | undefined {
    return this.#deferred.get(replica)?.work;
  }

  has(replica: Replica): boolean {
    return this.#withRows(replica) !== undefined;
  }

  #withRows(replica: Replica): DeferredTable | undefined {
    const table = this.#deferred.get(replica);
    return table && table.work.rows > 0 ? table : undefined;
  }

  /** Defers the table's pending deletes if it is one of the parents, and returns whether there were any. */
  async defer(parent: Replica): Promise<boolean> {
    const table = this.#deferred.get(parent);
    if (!table) return false;
    const { replica, work } = table;
    const gone = replica.gone();
    return gone.length > 0 && (await work.add(() => replica.writer.write(replica.plan.key, gone, work.name))) > 0;
  }

  /**
   * Applies all the deferred deletes. If a remaining row refers to one of the rows through one of the links, it deletes
   * nothing and returns that link.
   */
  async release(links: InnerLink[]): Promise<InnerLink | undefined> {
    for (const link of links) if (await this.#isInUse(link)) return link;
    for (const { replica, work } of this.#deferred.values()) {
      if (work.rows === 0) continue;
      await replica.removeStaged(work.as(NEW), work.rows);
      await work.clear();
    }
  }

  async #isInUse({ key, ...link }: InnerLink): Promise<boolean> {
    const { sql } = this.context;
    const [parent, child] = [this.#withRows(link.parent), this.#withRows(link.child)];
    if (!parent) return false;
    const stays = child
      ? `WHERE NOT EXISTS (SELECT 1 FROM ${child.work.sql} h WHERE ${sql.sameKey('c', child.replica.key, 'h')})`
      : '';
    const found = await sql.first(`SELECT 1 FROM ${parent.work.as(NEW)}
      JOIN ${sql.table(key.parent)} ${OLD} ON ${sql.sameKey(OLD, parent.replica.key, NEW)}
      JOIN ${sql.table(key.table)} c ON ${sql.equal('c', named(key.columns), OLD, named(key.parentColumns))} ${stays}`);
    return found !== undefined;
  }
}
