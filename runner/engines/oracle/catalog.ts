import type { Rows } from '../../codec/index.js';
import { BaseCatalog } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, Makeup, TableName } from '../api/index.js';
import type { OracleSession } from './session.js';
import { isTable, literal } from './sql.js';
import { nativeInCatalog, nativeInResult, oracleColumn } from './types.js';

export interface TableFacts {
  kind: 'heap' | 'view' | 'temporary' | 'other';
  estimatedRows: number | undefined;
}

export interface Identity {
  column: string;
  always: boolean;
  onNull: boolean;
  /**
   * A value above every one that the sequence has generated. Absent if the sequence descends, or if the account cannot
   * see it.
   */
  limit?: bigint;
  /** How far below `limit` the next value may be, because of the sequence's cache. */
  cached: bigint;
}

export class OracleCatalog extends BaseCatalog<OracleSession> implements Catalog {
  override get tag(): string {
    return this.session.place + this.session.uniqueId;
  }

  get defaultSchema(): string {
    return this.session.schema;
  }

  findSchemas(name: string): Promise<string[]> {
    return this.session.values(`SELECT username FROM all_users WHERE UPPER(username) = UPPER(${literal(name)})`);
  }

  listTables(schema: string, prefix: string): Promise<string[]> {
    return this.session.values(`SELECT table_name FROM all_tables
      WHERE owner = ${literal(schema)} AND nested = 'NO' AND secondary = 'N' AND dropped = 'NO' AND temporary = 'N'
        AND iot_name IS NULL${prefix && ` AND INSTR(table_name, ${literal(prefix)}) = 1`}`);
  }

  async findTables(name: string, schema = this.session.schema): Promise<TableName[]> {
    const named = (column: string): string =>
      `owner = ${literal(schema)} AND UPPER(${column}) = UPPER(${literal(name)})`;
    const names = await this.session.values(`SELECT table_name FROM all_tables WHERE ${named('table_name')}
      UNION SELECT view_name FROM all_views WHERE ${named('view_name')}`);
    return names.map((found) => ({ schema, name: found }));
  }

  /** Parses a statement without running it, and returns its columns. */
  async describeQuery(select: string): Promise<Column[]> {
    const fields = await this.session.parse(select);
    return fields.map((field) => oracleColumn(field.name, nativeInResult(field), this.session.server));
  }

  protected async tableFacts(table: TableName): Promise<TableFacts> {
    const [found] = await this.query(`SELECT num_rows, temporary, iot_type,
        (SELECT COUNT(*) FROM all_external_tables WHERE ${isTable(table)})
      FROM all_tables WHERE ${isTable(table)}`);
    if (!found) return { kind: 'view', estimatedRows: undefined };
    const [rows, temporary, organization, external] = found;
    return {
      kind: temporary === 'Y' ? 'temporary' : organization === null && external === '0' ? 'heap' : 'other',
      estimatedRows: rows === null ? undefined : Number(rows),
    };
  }

  protected async identityOf(table: TableName): Promise<Identity | undefined> {
    const [found] = await this.query(`SELECT i.column_name, i.generation_type, c.default_on_null,
        s.last_number, s.increment_by, s.cache_size
      FROM all_tab_identity_cols i
      JOIN all_tab_cols c ON c.owner = i.owner AND c.table_name = i.table_name AND c.column_name = i.column_name
      LEFT JOIN all_sequences s ON s.sequence_owner = i.owner AND s.sequence_name = i.sequence_name
      WHERE ${isTable(table, 'i.owner', 'i.table_name')}`);
    if (!found) return undefined;
    const [column, generation, onNull, last, step, cache] = found;
    return {
      column: column!,
      always: generation === 'ALWAYS',
      onNull: onNull === 'YES',
      limit: Number(step) > 0 ? BigInt(last!) : undefined,
      cached: BigInt(step ?? 0) * BigInt(cache ?? 0),
    };
  }

  /** Invisible columns, which have no position, come last. */
  protected async tableColumns(table: TableName, identity: Identity | undefined): Promise<Column[]> {
    const rows = await this.query(`SELECT column_name, data_type, data_type_owner, data_length, char_length, char_used,
        data_precision, data_scale, nullable, virtual_column, default_length
      FROM all_tab_cols
      WHERE ${isTable(table)} AND (hidden_column = 'NO' OR (user_generated = 'YES' AND column_id IS NULL))
      ORDER BY column_id NULLS LAST, internal_column_id`);
    const isGenerated = (row: Rows[number]): boolean => row.at(-2) === 'YES' && Number(row.at(-1)) > 0;
    // The expression is a LONG, which the driver fetches row by row, so it is queried only if a column has one.
    const expressions = rows.some(isGenerated)
      ? await this.query(
          `SELECT column_name, data_default FROM all_tab_cols WHERE ${isTable(table)} AND virtual_column = 'YES'`,
        )
      : [];
    return rows.map(
      ([column, name, owner, bytes, chars, semantics, precision, scale, nullable, virtual, byDefault]) => {
        const native = nativeInCatalog({ name: name ?? 'UNKNOWN', owner, bytes, chars, semantics, precision, scale });
        const hasExpression = Number(byDefault) > 0;
        const counter = column === identity?.column ? String(identity.limit ?? 1) : undefined;
        return {
          ...oracleColumn(column!, native, this.session.server),
          nullable: nullable === 'Y',
          // Oracle also lists an XMLTYPE as virtual, because a hidden column stores it, but it has no expression.
          generated: virtual === 'YES' && hasExpression,
          expression: expressions.find(([other]) => other === column)?.[1]?.trim(),
          hasDefault: hasExpression || counter !== undefined,
          needsValue: nullable === 'N' && !hasExpression && counter === undefined,
          counter,
        };
      },
    );
  }

  /** Returns the Virtual Private Database policies that would hide rows from this account's SELECT or DELETE. */
  protected policiesOn(table: TableName, statement: 'sel' | 'del'): Promise<string[]> {
    return this.session.values(`SELECT policy_name FROM all_policies
      WHERE ${isTable(table, 'object_owner', 'object_name')} AND enable = 'YES' AND ${statement} = 'YES'
        AND NOT EXISTS (SELECT 1 FROM session_privs WHERE privilege = 'EXEMPT ACCESS POLICY')`);
  }

  async madeOf(table: TableName): Promise<Makeup | undefined> {
    const select = await this.session.value(
      `SELECT text_vc FROM all_views WHERE ${isTable(table, 'owner', 'view_name')}`,
    );
    return select ? { select, defaultSchema: table.schema } : undefined;
  }
}
