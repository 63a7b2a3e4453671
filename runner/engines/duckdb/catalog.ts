import duckdb from '@duckdb/node-bindings';
import { notNull } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import { BaseCatalog } from '../../sql/index.js';
import { type Column, isWholeNumber } from '../../types/index.js';
import type { Catalog, Makeup, TableName } from '../api/index.js';
import { refuseRaggedCsv } from './csv-calls.js';
import { readShape, statementColumns } from './logical-types.js';
import type { DuckdbSession } from './session.js';
import { dialect, literal, qualified } from './sql.js';
import { columnOf } from './types.js';

export const HERE = 'database_name = current_database()';

/** Returns the condition that selects a table's rows from a `duckdb_` catalog function. */
export function about({ schema, name }: TableName, column = 'table_name'): string {
  return `${HERE} AND schema_name = ${literal(schema)} AND lower(${column}) = lower(${literal(name)})`;
}

/** Returns the name of the sequence that a column's default uses, spelled as it is in the default. */
export function sequenceIn(expression: string | null): string | undefined {
  return /^nextval\(('(?:[^']|'')*')\)$/.exec(expression ?? '')?.[1];
}

/** The next value is read from the sequence's DDL, the only place that gives it for both used and unused sequences. */
export const NEXT_VALUE = `regexp_extract(sql, 'START (-?\\d+)( NO)? CYCLE;$', 1)`;

/**
 * Returns a condition on `duckdb_sequences()` that matches each sequence that a table in `schema` may mean by the name
 * `spelled`. Both arguments are SQL expressions.
 */
export function isSequenceNamed(spelled: string, schema: string): string {
  const wanted = `replace(lower(${spelled}), '"', '')`;
  return `(lower(sequence_name) = ${wanted} AND schema_name IN (${schema}, 'main')
    OR ends_with('.' || ${wanted}, lower('.' || schema_name || '.' || sequence_name)))`;
}

export class DuckdbCatalog extends BaseCatalog<DuckdbSession> implements Catalog {
  readonly defaultSchema: string | undefined = 'main';

  findSchemas(name: string): Promise<string[]> {
    return this.session.values(
      `SELECT schema_name FROM duckdb_schemas() WHERE ${HERE} AND lower(schema_name) = lower(${literal(name)})`,
    );
  }

  async findTables(name: string, schema = 'main'): Promise<TableName[]> {
    const among = (kind: string): Promise<string[]> =>
      this.session.values(`SELECT ${kind}_name FROM duckdb_${kind}s()
        WHERE ${HERE} AND schema_name = ${literal(schema)} AND lower(${kind}_name) = lower(${literal(name)})`);
    const tables = await among('table');
    return (tables.length > 0 ? tables : await among('view')).map((found) => ({ schema, name: found }));
  }

  listTables(schema: string, prefix: string): Promise<string[]> {
    return this.session.values(`SELECT table_name FROM duckdb_tables()
      WHERE ${HERE} AND schema_name = ${literal(schema)} AND starts_with(table_name, ${literal(prefix)})`);
  }

  /** The instance may be open for writing, so any statement other than a SELECT is refused before it runs. */
  protected async prepareSelect(select: string): Promise<[duckdb.PreparedStatement, () => void]> {
    const prepared = await this.session.prepare(select);
    if (duckdb.prepared_statement_type(prepared[0]) === duckdb.StatementType.SELECT) return prepared;
    throw new Failure('INVALID_QUERY', 'The query is not a SELECT. Run other statements with rowferry query.');
  }

  async describeQuery(select: string): Promise<Column[]> {
    await refuseRaggedCsv(dialect, select, (other) => this.describeAsWritten(other));
    return this.describeAsWritten(select);
  }

  protected async describeAsWritten(select: string): Promise<Column[]> {
    const [statement, release] = await this.prepareSelect(select);
    const columns = statementColumns(statement).map(({ name, type }) => columnOf(name, readShape(type)));
    release();
    return columns;
  }

  /** Returns each column of the table together with its default. */
  protected async tableColumns(table: TableName): Promise<[Column, string | null][]> {
    const columns = await this.describeQuery(`SELECT * FROM ${qualified(table)}`);
    const facts = await this.query(`SELECT "null", "default" FROM (DESCRIBE ${qualified(table)})`);
    const expressions = await this.query(
      `SELECT column_name, column_default FROM duckdb_columns() WHERE ${about(table)} AND is_generated`,
    );
    const described: [Column, string | null][] = [];
    for (const [i, [nullable, fallback]] of facts.entries()) {
      const sequence = isWholeNumber(columns[i].type) && sequenceIn(fallback);
      const counter = sequence ? (await this.sequence(sequence, table))?.next : undefined;
      const expression = expressions.find(([name]) => name === columns[i].name)?.[1] ?? undefined;
      const filling = { counter, expression, generated: expression !== undefined, hasDefault: fallback !== null };
      described.push([{ ...columns[i], nullable: nullable === 'YES', ...filling }, fallback]);
    }
    return described;
  }

  /** Finds the sequence that a default names. Only ascending sequences are considered. */
  protected async sequence(
    spelled: string,
    { schema }: TableName,
  ): Promise<{ name: TableName; next: string; max: string } | undefined> {
    const [found] = notNull(
      await this.query(`
      SELECT schema_name, sequence_name, ${NEXT_VALUE}, max_value FROM duckdb_sequences()
      WHERE ${HERE} AND increment_by > 0 AND ${isSequenceNamed(spelled, literal(schema))}
      ORDER BY schema_name = ${literal(schema)} DESC`),
    );
    return found && { name: { schema: found[0], name: found[1] }, next: found[2], max: found[3] };
  }

  async madeOf(table: TableName): Promise<Makeup | undefined> {
    const [select] = await this.session.values(`SELECT sql FROM duckdb_views() WHERE ${about(table, 'view_name')}`);
    return select ? { select, defaultSchema: table.schema } : undefined;
  }
}
