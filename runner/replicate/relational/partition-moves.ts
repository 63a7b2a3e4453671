import type { Change, Image } from '../../engines/api/changes.js';
import { NEW, OLD } from '../../sql/merging.js';
import { displayName } from '../../sql/names.js';
import { Failure } from '../../errors.js';
import { acts } from '../cascades.js';
import type { GroupPlan } from './group.js';
import { type Link, describeKey, isInner, named } from './links.js';
import { type Replica, columnsOf } from './replica.js';

/**
 * Deletes that may be the first half of an update which moved a row to another partition. The log does not say which
 * they are, so nobody can tell whether a table outside the pipeline should lose its rows or follow their parent.
 */
export class PartitionMoves {
  readonly #links: Link[];
  readonly #doubtful = new Map<Replica, Image[]>();
  #lastDeleted: Image | undefined;

  constructor(private readonly plan: GroupPlan) {
    this.#links = plan.links.filter((link) => !isInner(link) && acts(link.key.onDelete));
  }

  get isEmpty(): boolean {
    return this.#doubtful.size === 0;
  }

  note(replica: Replica, change: Change): void {
    if (change.kind === 'delete') this.#lastDeleted = change.before;
    if (change.kind !== 'insert' || !change.mayBeMove || !this.#lastDeleted) return;
    if (this.#links.some(({ parent }) => parent === replica))
      (this.#doubtful.get(replica) ?? this.#doubtful.set(replica, []).get(replica)!).push(this.#lastDeleted);
    this.#lastDeleted = undefined;
  }

  /** Call it before the deletes are applied. */
  async refuseReferred(): Promise<void> {
    const { sql } = this.plan.context;
    for (const [replica, rows] of this.#doubtful) {
      const { key: pairs, source } = replica.plan;
      await replica.stage(pairs, rows, async (staged) => {
        for (const { key } of this.#links.filter(({ parent }) => parent === replica)) {
          const referring = `SELECT 1 FROM ${staged} JOIN ${sql.table(key.parent)} ${OLD} ON ${sql.sameKey(OLD, columnsOf(pairs), NEW)}
            JOIN ${sql.table(key.table)} c ON ${sql.equal('c', named(key.columns), OLD, named(key.parentColumns))}`;
          if (!(await sql.first(referring))) continue;
          throw new Failure(
            'CANNOT_REPLICATE',
            `A row of ${displayName(source.name)} was deleted or moved to another partition, and the source's log does not say which. ${describeKey(key)} refers to it, so its rows have to be mended by hand. ${this.plan.adviseDropping(key)}`,
          );
        }
      });
    }
    this.#doubtful.clear();
  }
}
