import type { Rows } from '../../codec/index.js';
import type { Matching, TableName, TransactionalTarget } from '../../engines/api/index.js';
import type { Connected } from '../../runtime/index.js';
import type { Column } from '../../types/index.js';

const LONGEST_COMPARED = 4000;

/** Builds the conditions and runs the statements that apply changes, in the target's dialect. */
export class Statements {
  constructor(private readonly target: Connected<TransactionalTarget>) {}

  table(name: TableName): string {
    return this.target.dialect.table(name);
  }

  column(alias: string, { name }: { name: string }): string {
    return `${alias}.${this.target.dialect.quote(name)}`;
  }

  /** A condition that both values are NULL or both are the same. The condition is never NULL itself. */
  identical(one: string, other: string, column: Column): string {
    return this.target.dialect.comparisons.identical(one, other, column);
  }

  /** The standard's `=` is not defined for documents and long values. */
  canCompare({ type }: Column): boolean {
    if (this.target.dialect.comparisons.identicalIsExact) return true;
    if (type.kind === 'text') return (type.maxChars ?? type.maxBytes ?? Infinity) <= LONGEST_COMPARED;
    return !['binary', 'json', 'array', 'geometry'].includes(type.kind);
  }

  /** Compares the columns as a foreign key does, which is by the target's collation. */
  equal(one: string, ones: { name: string }[], other: string, others = ones): string {
    return ones.map((column, i) => `${this.column(one, column)} = ${this.column(other, others[i])}`).join(' AND ');
  }

  /** The target's collation may take two of the source's keys for one, so text has to be spelled alike too. */
  sameKey(one: string, ones: Column[], other: string, others = ones): string {
    const spellings = ones.flatMap((column, i) =>
      column.type.kind === 'text' && this.target.dialect.comparisons.identicalIsExact
        ? this.identical(this.column(one, column), this.column(other, others[i]), column)
        : [],
    );
    return [this.equal(one, ones, other, others), ...spellings].join(' AND ');
  }

  present(alias: string, columns: { name: string }[]): string {
    return columns.map((column) => `${this.column(alias, column)} IS NOT NULL`).join(' AND ');
  }

  /** The first row of a SELECT, if it has any. */
  async first(select: string): Promise<Rows[number] | undefined> {
    return (await this.target.session.query(this.target.dialect.limit(select, 1)))[0];
  }

  /**
   * MySQL sets a column with ON UPDATE in every UPDATE. `kept` lists the table's other columns if that must not happen.
   */
  update(matching: Matching, kept: Column[] = []): Promise<number> {
    const { session, dialect } = this.target;
    const statement = dialect.merging.update(matching);
    return statement ? session.change(statement + dialect.merging.keepStamps(kept)) : Promise.resolve(0);
  }

  /** `on` is given the name by which the statement knows the table. */
  delete(table: TableName, staged: string, on: (own: string) => string): Promise<number> {
    const { session, dialect } = this.target;
    return session.change(dialect.merging.remove({ table, staged, on: on(dialect.quote(table.name)) }));
  }
}
