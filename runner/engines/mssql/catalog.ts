import { notNull } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import { BaseCatalog, displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, Makeup, TableName } from '../api/index.js';
import { identityOf } from './identity.js';
import type { MssqlSession } from './session.js';
import { literal, objectId, qualified, quote } from './sql.js';
import { mssqlColumn, type TypeFacts } from './types.js';

export type CatalogRow = Partial<Record<string, string>>;

/** The catalog gives flags as bits or small numbers, and older servers lack some of the columns. */
export const isSet = (flag: string | undefined): boolean => flag !== undefined && flag !== 'false' && flag !== '0';

const CLR_TYPE = '240';
const VARYING = /^var(char|binary)\(\d/;

/** Without NOLOCK, a scan of the catalog waits for every table that another transaction is creating. */
const TABLES = 'INFORMATION_SCHEMA.TABLES WITH (NOLOCK)';

/** Builds a type's declaration from its sizes, which `sys.columns` and a result's description give in the same form. */
export function declared(typeName: string, { max_length, precision, scale }: CatalogRow): string {
  const type = typeName.toLowerCase().replace(/^(?!vector)(\w+)\(.*/, '$1');
  if (/^(decimal|numeric)$/.test(type)) return `${type}(${precision},${scale})`;
  if (/^(time|datetime2|datetimeoffset)$/.test(type)) return `${type}(${scale})`;
  if (!/^n?(var)?(char|binary)$/.test(type)) return type;
  return `${type}(${max_length === '-1' ? 'max' : Number(max_length) / (type.startsWith('n') ? 2 : 1)})`;
}

export class MssqlCatalog extends BaseCatalog<MssqlSession> implements Catalog {
  get defaultSchema(): string | undefined {
    return this.session.defaultSchema;
  }

  records(sql: string): Promise<CatalogRow[]> {
    return this.session.records(sql);
  }

  findSchemas(name: string): Promise<string[]> {
    return this.session.values(`SELECT name FROM sys.schemas WHERE LOWER(name) = LOWER(${literal(name)})`);
  }

  async findTables(name: string, schema?: string): Promise<TableName[]> {
    const rows = notNull(
      await this.query(
        `SELECT TABLE_SCHEMA, TABLE_NAME FROM ${TABLES} WHERE LOWER(TABLE_NAME) = LOWER(${literal(name)})`,
      ),
    );
    const inSchema = (wanted?: string): TableName[] =>
      rows.filter(([found]) => found === wanted).map(([schema, name]) => ({ schema, name }));
    const found = inSchema(schema ?? this.defaultSchema);
    // SQL Server looks for an unqualified name in the default schema, and then in dbo.
    return found.length > 0 || schema !== undefined ? found : inSchema('dbo');
  }

  async listTables(schema: string, prefix: string): Promise<string[]> {
    const names = await this.session.values(`SELECT TABLE_NAME FROM ${TABLES}
      WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_SCHEMA = ${literal(schema)} AND LEFT(TABLE_NAME, ${prefix.length}) = ${literal(prefix)}`);
    return names.filter((name) => name.startsWith(prefix));
  }

  /** Returns the table's row in `sys.tables`, or undefined for a view. */
  protected async tableFacts(table: TableName): Promise<CatalogRow | undefined> {
    return (await this.session.records(`SELECT * FROM sys.tables WHERE object_id = ${objectId(table)}`))[0];
  }

  protected async estimatedRows(table: TableName): Promise<number | undefined> {
    const rows = await this.session.value(
      `SELECT SUM(rows) FROM sys.partitions WHERE object_id = ${objectId(table)} AND index_id <= 1`,
    );
    return rows === null ? undefined : Number(rows);
  }

  protected async may(permission: string, table: TableName): Promise<boolean> {
    return (
      (await this.session.value(
        `SELECT HAS_PERMS_BY_NAME(${literal(qualified(table))}, 'OBJECT', '${permission}')`,
      )) === '1'
    );
  }

  protected grant(permission: string, table: TableName): string {
    return `GRANT ${permission} ON ${qualified(table)} TO ${quote(this.session.user)}`;
  }

  /** Whether a security policy that the account can see filters the table's rows. */
  protected async isFiltered(table: TableName): Promise<boolean> {
    if ((await this.session.value(`SELECT OBJECT_ID('sys.security_predicates')`)) === null) return false;
    const policies = await this
      .query(`SELECT 1 FROM sys.security_predicates p JOIN sys.security_policies s ON s.object_id = p.object_id
      WHERE p.target_object_id = ${objectId(table)} AND p.predicate_type = 0 AND s.is_enabled = 1`);
    return policies.length > 0;
  }

  /**
   * Merges each column's row in `INFORMATION_SCHEMA.COLUMNS`, which resolves alias types, with its row in
   * `sys.columns`.
   */
  protected async columnFacts(table: TableName): Promise<CatalogRow[]> {
    const standard = await this.session.records(`SELECT * FROM INFORMATION_SCHEMA.COLUMNS WITH (NOLOCK)
      WHERE TABLE_SCHEMA = ${literal(table.schema)} AND TABLE_NAME = ${literal(table.name)} ORDER BY ORDINAL_POSITION`);
    const own = await this.session.records(
      `SELECT *, COLUMNPROPERTY(object_id, name, 'UsesAnsiTrim') AS keeps_padding
      FROM sys.columns WHERE object_id = ${objectId(table)} ORDER BY column_id`,
    );
    if (own.length !== standard.length)
      throw new Failure(
        'SOURCE_CHANGED',
        `${displayName(table)} changed while it was described, or the account sees only some of its columns. Run it again, or: ${this.grant('SELECT', table)}`,
        { side: this.session.endpoint.side, table: displayName(table) },
      );
    // A column set only repeats the sparse columns, and a graph table's internal columns cannot be selected, so both
    // are left out.
    return standard
      .map((column, i) => ({ ...own[i], ...column }))
      .filter((column) => !isSet(column.is_column_set) && !(isSet(column.is_hidden) && isSet(column.graph_type)));
  }

  /** `collations` maps each collation's name to its wire form. Only columns that will be written need it. */
  protected async columnsOf(
    table: TableName,
    facts: CatalogRow[],
    collations?: Map<string, string>,
  ): Promise<Column[]> {
    const identity = facts.some(({ is_identity }) => isSet(is_identity))
      ? await identityOf(this.session, table)
      : undefined;
    const computed = facts.some(({ is_computed }) => isSet(is_computed))
      ? await this.query(`SELECT name, definition FROM sys.computed_columns WHERE object_id = ${objectId(table)}`)
      : [];
    return facts.map((facts) => {
      const name = facts.column_name!;
      if (isSet(facts.encryption_type)) {
        throw new Failure(
          'UNSUPPORTED_TYPE',
          `Column ${quoted(name)} of ${displayName(table)} is Always Encrypted, which is not supported. Read the other columns with --query.`,
          { side: this.session.endpoint.side, table: displayName(table), column: name },
        );
      }
      const type = declared(facts.data_type!, facts);
      const typeFacts: TypeFacts = {
        type,
        collationName: facts.collation_name,
        collation: facts.collation_name && collations?.get(facts.collation_name),
        trims: VARYING.test(type) && facts.keeps_padding === '0',
        isClr: facts.system_type_id === CLR_TYPE,
      };
      const column = mssqlColumn(name, typeFacts);
      const nullable = facts.is_nullable === 'YES';
      const generated = column.generated || isSet(facts.is_computed) || isSet(facts.generated_always_type);
      const counter = isSet(facts.is_identity) && identity ? String(identity.step > 0n ? identity.next : 1) : undefined;
      const needsValue = !nullable && !generated && counter === undefined && !isSet(facts.default_object_id);
      // Without VIEW DEFINITION the server shows no expression.
      const expression = computed.find(([other]) => other === name)?.[1] ?? undefined;
      const hasDefault = counter !== undefined || isSet(facts.default_object_id);
      return { ...column, nullable, generated, expression, counter, hasDefault, needsValue };
    });
  }

  /** Only an account with VIEW DEFINITION gets a view's text. */
  async madeOf(table: TableName): Promise<Makeup | undefined> {
    const id = objectId(table);
    const select = await this.session.value(`SELECT OBJECT_DEFINITION(object_id) FROM sys.views WHERE object_id = ${id}
      UNION ALL SELECT 'SELECT * FROM ' + base_object_name FROM sys.synonyms WHERE object_id = ${id}`);
    return select ? { select, defaultSchema: table.schema } : undefined;
  }
}
