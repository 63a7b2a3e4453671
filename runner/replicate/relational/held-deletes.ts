import { NEW, OLD } from '../../sql/merging.js';
import type { KeyedReplica } from './keyed-replica.js';
import { type InnerLink, named } from './links.js';
import type { Replica, ReplicaContext } from './replica.js';
import type { Staging } from './staging.js';

/**
 * The keys of deleted parents, kept in work tables. The log gives a parent's deletion before the changes that it caused
 * in its children. Once those are applied, the target's own keys find nothing left to do.
 */
export class HeldDeletes {
  readonly #held: Map<Replica, Staging>;

  constructor(
    private readonly context: ReplicaContext,
    private readonly childrenFirst: KeyedReplica[],
  ) {
    this.#held = new Map(
      childrenFirst.map((replica) => [
        replica,
        context.staging({ table: replica.plan.table, columns: replica.key, isSearched: true }),
      ]),
    );
  }

  workTableOf(replica: Replica): Staging | undefined {
    return this.#held.get(replica);
  }

  has(replica: Replica): boolean {
    return (this.#held.get(replica)?.rows ?? 0) > 0;
  }

  /** Takes over the deletions that are waiting in the replica. False if there are none. */
  async hold(replica: KeyedReplica): Promise<boolean> {
    const [held, gone] = [this.#held.get(replica)!, replica.gone()];
    return gone.length > 0 && (await held.add(() => replica.writer.write(replica.plan.key, gone, held.name))) > 0;
  }

  /** Deletes all the rows, unless a row that is to stay refers to one of them by one of the links. Then it gives that link. */
  async release(links: InnerLink[]): Promise<InnerLink | undefined> {
    for (const link of links) if (this.has(link.parent) && (await this.#isInUse(link))) return link;
    for (const replica of this.childrenFirst.filter((replica) => this.has(replica))) {
      const held = this.#held.get(replica)!;
      await replica.removeStaged(held.as(NEW), held.rows);
      await held.clear();
    }
  }

  async #isInUse({ key, parent, child }: InnerLink): Promise<boolean> {
    const { sql } = this.context;
    const keyOf = (replica: Replica): KeyedReplica['key'] => (replica as KeyedReplica).key;
    const stays = this.has(child)
      ? `WHERE NOT EXISTS (SELECT 1 FROM ${this.#held.get(child)!.sql} h WHERE ${sql.sameKey('c', keyOf(child), 'h')})`
      : '';
    const found = await sql.first(`SELECT 1 FROM ${this.#held.get(parent)!.as(NEW)}
      JOIN ${sql.table(key.parent)} ${OLD} ON ${sql.sameKey(OLD, keyOf(parent), NEW)}
      JOIN ${sql.table(key.table)} c ON ${sql.equal('c', named(key.columns), OLD, named(key.parentColumns))} ${stays}`);
    return found !== undefined;
  }
}
