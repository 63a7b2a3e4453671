import type { Image } from '../../engines/api/index.js';
import { NEW, OLD } from '../../sql/index.js';
import { NetCopies, type Update } from '../net-changes.js';
import { columnsOf, Replica } from './replica.js';
import type { PlacedPair } from './row-writer.js';
import type { WorkTable } from './work-table.js';

const PRINT = 'rowferry_print';
/** Every engine can compare values of these kinds with `=`, and so find them by an index. */
const COMPARABLE = ['integer', 'uuid', 'date', 'timestamp'];

/**
 * A table without a key, whose rows are matched by a hash of all their values. They are also matched by the columns
 * that can be compared with `=`, so that the server can use an index on those and need not hash every row of the table.
 */
export class KeylessReplica extends Replica {
  readonly #spare = this.context.workTable({ table: this.plan.table, columns: columnsOf(this.plan.pairs) });
  net = new NetCopies(this.plan.pairs.map(({ place }) => place));
  /** The columns of the table's foreign keys, which can be compared whatever their type. */
  readonly referring = new Set<string>();

  #copies(sign: number): Image[] {
    return [...this.net.byRow.values()].flatMap(({ row, count }) => Array<Image>(Math.max(count * sign, 0)).fill(row));
  }

  changesKey(): boolean {
    return false;
  }

  workTables(): WorkTable[] {
    return [this.staged, this.#spare];
  }

  needs(): WorkTable[] {
    return this.#copies(-1).length > 0 || this.stagesInserts ? this.workTables() : [];
  }

  forget(): void {
    this.net = new NetCopies(this.plan.pairs.map(({ place }) => place));
  }

  /**
   * Returns a FROM item of the distinct staged rows with their counts, and the condition that finds them in the table.
   */
  #matching(pairs: PlacedPair[], rows: Image[]): { counted: string; on: (own: string) => string } {
    const { sql, target } = this.context;
    const print = target.dialect.comparisons.fingerprint!(columnsOf(pairs));
    const isPlain = ({ to, place }: PlacedPair): boolean =>
      (COMPARABLE.includes(to.type.kind) || this.referring.has(to.name)) && rows.every((row) => row[place] !== null);
    const plain = columnsOf(pairs.filter(isPlain));
    const aliases = plain.map((_, i) => ({ name: `rowferry_plain_${i}` }));
    const quote = (name: string): string => target.dialect.quote(name);
    const selected = [
      `${print} AS ${PRINT}`,
      ...plain.map(({ name }, i) => `${quote(name)} AS ${quote(aliases[i].name)}`),
    ];
    const groups = selected.map((_, i) => i + 1).join(', ');
    return {
      counted: `(SELECT ${selected.join(', ')}, COUNT(*) AS rowferry_count FROM ${this.staged.as('s')} GROUP BY ${groups}) ${NEW}`,
      on: (own) => [sql.equal(own, plain, NEW, aliases), `${print} = ${PRINT}`].filter(Boolean).join(' AND '),
    };
  }

  /** Equal rows cannot be told apart, so all of them are deleted, and those that should stay are inserted again. */
  async remove(gone = this.#copies(-1)): Promise<void> {
    if (gone.length === 0) return;
    const { sql, target } = this.context;
    const { session, dialect } = target;
    const { table, pairs, triggers } = this.plan;
    const columns = columnsOf(pairs);
    await this.stage(pairs, gone, async () => {
      const { counted, on } = this.#matching(pairs, gone);
      const numbered = `(SELECT ${columns.map(({ name }) => dialect.quote(name)).join(', ')}, rowferry_count,
        ROW_NUMBER() OVER (PARTITION BY ${PRINT}) AS rowferry_nth
        FROM ${sql.table(table)} ${OLD} JOIN ${counted} ON ${on(OLD)}) numbered WHERE rowferry_nth > rowferry_count`;
      const staying = await this.#spare.add(() => session.copyRows(table, this.#spare.name, columns, numbered));
      if ((await sql.delete(table, counted, on)) - staying !== gone.length)
        throw triggers.length > 0 ? this.differs('did not delete a row', []) : this.lacksRows('changed rows');
      if (staying > 0) await session.copyRows(this.#spare.name, table, columns);
      await this.#spare.clear();
    });
  }

  put(): Promise<void> {
    return this.insert(this.#copies(1));
  }

  async move(changes: Update[]): Promise<void> {
    await this.remove(changes.map(({ before }) => before!));
    await this.insert(changes.map(({ after }) => after));
  }

  protected async verify(_: string, pairs: PlacedPair[], rows: Image[]): Promise<void> {
    const { sql } = this.context;
    const { counted, on } = this.#matching(pairs, rows);
    const missing = await sql.first(`SELECT 1 FROM ${counted} LEFT JOIN (SELECT ${PRINT} AS rowferry_found
        FROM ${sql.table(this.plan.table)} ${OLD} JOIN ${counted} ON ${on(OLD)} GROUP BY 1) rowferry_stored
      ON rowferry_found = ${PRINT} WHERE rowferry_found IS NULL`);
    if (missing) throw this.differs("stores a row with other values than the source's", pairs);
  }
}
