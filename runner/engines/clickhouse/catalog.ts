import { notNull } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import { BaseCatalog, displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, Makeup, TableName } from '../api/index.js';
import { literal, quote, unescaped } from './escapes.js';
import { type ClickhouseSession, CODES } from './session.js';
import { isTable } from './sql.js';
import { clickhouseColumn, type Limits } from './types.js';

export interface TableFacts {
  engine: string;
  /** The ENGINE clause, with its keys and settings. */
  storage: string;
  definition: string;
  partitioned: boolean;
  sortingKey: string;
  rows?: number;
  /** The materialized views that an INSERT feeds. */
  views: string[];
  /** Whether a dictionary or a similar object depends on the table in order to load. */
  needed: boolean;
}

const namesIn = (array: string | null | undefined): string[] =>
  [...(array ?? '').matchAll(/'((?:[^'\\]|\\[^])*)'/g)].map(([, name]) => unescaped(name));

const sameName = (column: string, name: string): string => `lowerUTF8(${column}) = lowerUTF8(${literal(name)})`;

/** A schema is a database. */
export class ClickhouseCatalog extends BaseCatalog<ClickhouseSession> implements Catalog {
  override readonly keysRepeat = true;

  get defaultSchema(): string {
    return this.database;
  }

  /** No session outlasts its request, so the tag identifies the server instead. */
  override get tag(): string {
    return this.session.serverId;
  }

  protected get account(): string {
    return quote(this.session.endpoint.user ?? 'default');
  }

  findSchemas(name: string): Promise<string[]> {
    return this.session.values(`SELECT name FROM system.databases WHERE ${sameName('name', name)}`);
  }

  async findTables(name: string, schema = this.database): Promise<TableName[]> {
    const names = await this.session.values(
      `SELECT name FROM system.tables WHERE database = ${literal(schema)} AND ${sameName('name', name)}`,
    );
    return names.map((found) => ({ schema, name: found }));
  }

  async listTables(schema: string, prefix: string): Promise<string[]> {
    const names = await this.session.values(`SELECT name
      FROM system.tables WHERE database = ${literal(schema)} AND NOT match(engine, 'View$|^Dictionary$') ORDER BY name`);
    return names.filter((name) => name.startsWith(prefix) && !name.startsWith('.inner'));
  }

  protected async tableFacts(table: TableName): Promise<TableFacts> {
    const [found] = await this.session.records(`SELECT * FROM system.tables WHERE ${isTable(table, 'name')}`);
    if (!found)
      throw new Failure('TARGET_CHANGED', `${displayName(table)} is gone. Run the transfer again.`, {
        side: this.session.endpoint.side,
        table: displayName(table),
      });
    const schemas = namesIn(found.dependencies_database);
    return {
      engine: found.engine!,
      storage: found.engine_full!,
      definition: found.create_table_query!,
      partitioned: Boolean(found.partition_key),
      sortingKey: found.sorting_key ?? '',
      rows: found.total_rows ? Number(found.total_rows) : undefined,
      views: namesIn(found.dependencies_table).map((name, i) => displayName({ schema: schemas[i], name })),
      needed: namesIn(found.loading_dependent_table).length > 0,
    };
  }

  protected async estimateRows(table: TableName, { rows, engine }: TableFacts): Promise<number | undefined> {
    if (rows !== undefined || !engine.endsWith('MergeTree')) return rows;
    const sum = await this.session.queryUnless(
      CODES.denied,
      `SELECT sum(rows) FROM system.parts WHERE active AND ${isTable(table)}`,
    );
    return sum && Number(sum[0][0]);
  }

  /** An EPHEMERAL column is never stored, so it is neither read nor written. */
  protected async tableColumns(table: TableName, target?: Limits): Promise<Column[]> {
    const rows = notNull(
      await this.query(
        `SELECT name, type, default_kind, comment, default_expression FROM system.columns WHERE ${isTable(table)} AND default_kind != 'EPHEMERAL'`,
      ),
    );
    return rows.map(([name, type, filledBy, comment, expression]) => {
      const column = clickhouseColumn(name, type, comment, target);
      const generated = filledBy === 'MATERIALIZED' || filledBy === 'ALIAS';
      return {
        ...column,
        generated,
        expression: generated ? expression : undefined,
        hasDefault: !!filledBy,
        needsValue: !filledBy && !column.nullable,
      };
    });
  }

  /** A Buffer table shows the rows of the table behind it. So does a Distributed one, for the shard that is this server. */
  async madeOf(table: TableName): Promise<Makeup | undefined> {
    const [found] = await this.query(
      `SELECT engine_full, create_table_query FROM system.tables WHERE ${isTable(table, 'name')}`,
    );
    const [storage, definition] = (found ?? ['', '']) as string[];
    if (definition.startsWith('CREATE VIEW')) return { select: definition, defaultSchema: table.schema };
    const [, schema, name] = /^(?:Buffer\(|Distributed\([^,]*, )'?([^,']*)'?, '?([^,')]*)/.exec(storage) ?? [];
    return name ? [{ schema, name }] : undefined;
  }
}
