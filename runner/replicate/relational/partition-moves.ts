import type { Change, Image } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { changesReferrers, displayName, NEW, OLD } from '../../sql/index.js';
import { listAt } from '../list-at.js';
import { describeKey, isInner, type Link, named } from './links.js';
import { columnsOf, type Replica } from './replica.js';
import type { GroupPlan } from './table-group.js';

/**
 * Tracks the deletes that may be the first half of an update which moved a row to another partition. The log does not
 * say which they are, so the pipeline cannot tell whether a table outside it should lose its rows or follow their
 * parent.
 */
export class PartitionMoves {
  readonly #links: Link[];
  readonly #doubtful = new Map<Replica, Image[]>();
  #lastDeleted: Image | undefined;

  constructor(private readonly plan: GroupPlan) {
    this.#links = plan.links.filter((link) => !isInner(link) && changesReferrers(link.key.onDelete));
  }

  get isEmpty(): boolean {
    return this.#doubtful.size === 0;
  }

  note(replica: Replica, change: Change): void {
    if (change.kind === 'delete') this.#lastDeleted = change.before;
    if (change.kind !== 'insert' || !change.mayBeMove || !this.#lastDeleted) return;
    if (this.#links.some(({ parent }) => parent === replica)) listAt(this.#doubtful, replica).push(this.#lastDeleted);
    this.#lastDeleted = undefined;
  }

  /** Fails if a table outside the pipeline refers to one of those rows. Call it before the deletes are applied. */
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
            { side: 'target', table: displayName(key.table) },
          );
        }
      });
    }
    this.#doubtful.clear();
  }
}
