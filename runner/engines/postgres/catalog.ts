import { notNull, type Rows } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import { BaseCatalog } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Catalog, Makeup, TableName } from '../api/index.js';
import type { PostgresSession } from './session.js';
import { withByteEncoding } from './sql-ascii.js';
import { FIRST_USER_OID, literal, oidOf } from './sql.js';
import { neutralType } from './types.js';

export interface TypedName {
  name: string;
  oid: number | string;
  typmod: number | string;
}

/** The sequence behind attribute `a`, whether it is an identity or has `nextval` as its default. */
export const SEQUENCE_OF_ATTRIBUTE = `coalesce(
  (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
     AND refobjid = a.attrelid AND refobjsubid = a.attnum AND deptype = 'i' LIMIT 1),
  (SELECT p.refobjid FROM pg_attrdef d JOIN pg_depend p ON p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid
     JOIN pg_sequence ON seqrelid = p.refobjid AND p.refclassid = 'pg_class'::regclass
   WHERE d.adrelid = a.attrelid AND d.adnum = a.attnum AND pg_get_expr(d.adbin, d.adrelid) LIKE 'nextval(%' LIMIT 1))`;

/** The fields, base types, elements and subtypes of type `t`, all the way down. */
const PARTS_OF_TYPE = `(WITH RECURSIVE part(path, oid, typmod) AS (
    SELECT ARRAY[0], t.oid, -1
    UNION ALL SELECT path || n, inner_oid, inner_typmod FROM part JOIN pg_type p USING (oid), LATERAL (
      SELECT attnum::int, atttypid, atttypmod FROM pg_attribute WHERE attrelid = p.typrelid AND attnum > 0 AND NOT attisdropped
      UNION ALL SELECT 0, p.typbasetype, p.typtypmod WHERE p.typtype = 'd'
      UNION ALL SELECT 0, p.typelem, -1 WHERE p.typcategory = 'A' AND p.typelem <> 0
      UNION ALL SELECT 0, rngsubtype, -1 FROM pg_range WHERE rngtypid = p.oid) AS inner_type(n, inner_oid, inner_typmod))
  SELECT string_agg(format_type(oid, typmod), ', ' ORDER BY path) FROM part)`;

/** A query for a table and all its partitions and inheritance children. */
export function treeOf(table: TableName): string {
  return `WITH RECURSIVE tree(relid) AS (SELECT ${oidOf(table)}::oid
    UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = relid) SELECT relid FROM tree`;
}

export class PostgresCatalog extends BaseCatalog<PostgresSession> implements Catalog {
  readonly #types = new Map<string, Column>();

  get defaultSchema(): string | undefined {
    return this.session.defaultSchema;
  }

  override query(sql: string): Promise<Rows> {
    return this.session.queryInTransaction(sql);
  }

  findSchemas(name: string): Promise<string[]> {
    return this.session.values(`SELECT nspname FROM pg_namespace WHERE ${sameLetters('nspname', name)}`);
  }

  listTables(schema: string, prefix: string): Promise<string[]> {
    return this.session.values(`SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p') AND NOT relispartition
        AND nspname = ${literal(schema)} AND starts_with(relname, ${literal(prefix)})`);
  }

  async findTables(name: string, schema?: string): Promise<TableName[]> {
    const rows = await this.query(`SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND ${sameLetters('relname', name)}
        AND ${schema === undefined ? 'pg_table_is_visible(c.oid)' : `nspname = ${literal(schema)}`}`);
    return notNull(rows).map(([schema, name]) => ({ schema, name }));
  }

  protected async tableColumns(table: TableName): Promise<Column[]> {
    const rows = await this.query(`
      SELECT attname, atttypid, atttypmod, attnotnull, attgenerated <> '',
        CASE WHEN seqincrement > 0 THEN coalesce(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE')
          THEN pg_sequence_last_value(seqrelid)::numeric + seqincrement END, seqstart) WHEN seqincrement < 0 THEN 1 END,
        CASE WHEN seqincrement > 0 AND has_sequence_privilege(seqrelid, 'SELECT') THEN (SELECT oid::regclass FROM pg_class
          WHERE oid = seqrelid AND has_schema_privilege(relnamespace, 'USAGE') AND pg_sequence_last_value(seqrelid) IS NULL) END,
        CASE WHEN attgenerated <> '' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)) END,
        (SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation c WHERE c.oid = attcollation AND collname <> 'default'),
        atthasdef OR attidentity <> '' OR (SELECT typdefault IS NOT NULL FROM pg_type t WHERE t.oid = atttypid)
      FROM pg_attribute a LEFT JOIN pg_sequence s ON s.seqrelid = ${SEQUENCE_OF_ATTRIBUTE}
      WHERE attrelid = ${oidOf(table)} AND attnum > 0 AND NOT attisdropped ORDER BY attnum`);
    // After RESTART or setval(..., false), pg_sequence_last_value() is NULL, so the sequence itself has to be read.
    for (const row of rows.filter((row) => row[6] !== null))
      row[5] = await this.session.value(`SELECT last_value FROM ${row[6]}`);
    const columns = await this.typedColumns(
      rows.map(([name, oid, typmod]) => ({ name: name!, oid: oid!, typmod: typmod! })),
    );
    return columns.map((column, i) => {
      const [, , , notNull, generated, counter, , expression, collation, hasDefault] = rows[i];
      return {
        ...column,
        nullable: notNull === 'f',
        generated: generated === 't',
        counter: counter ?? undefined,
        expression: expression ?? undefined,
        collation: collation ?? undefined,
        hasDefault: hasDefault === 't',
      };
    });
  }

  protected async queryColumns(select: string): Promise<Column[]> {
    const { fields } = await this.session.single(`SELECT * FROM (\n${select}\n) AS q LIMIT 0`);
    return this.typedColumns(
      fields.map(({ name, dataTypeID, dataTypeModifier }) => ({ name, oid: dataTypeID, typmod: dataTypeModifier })),
    );
  }

  protected async typedColumns(typed: TypedName[]): Promise<Column[]> {
    const keyOf = ({ oid, typmod }: TypedName): string => `${oid} ${typmod}`;
    const { builtIn, byteEncoding } = this.session;
    const known = (type: TypedName): Column | undefined =>
      builtIn.byOid.get(keyOf(type)) ?? this.#types.get(keyOf(type));
    const unknown = typed.filter((type) => !known(type));
    for (const [i, column] of (unknown.length > 0 ? await this.#lookUpTypes(unknown) : []).entries()) {
      // The scale of money depends on a setting.
      const isFixed = Number(unknown[i].oid) < FIRST_USER_OID && !column.native.startsWith('money');
      (isFixed ? builtIn.byOid : this.#types).set(keyOf(unknown[i]), column);
    }
    return typed.map((type) => withByteEncoding({ ...known(type)!, name: type.name }, byteEncoding));
  }

  async #lookUpTypes(typed: TypedName[]): Promise<Column[]> {
    const rows = await this.query(`
      WITH RECURSIVE c(position, native, oid, typmod, is_lo) AS (
        SELECT position, format_type(oid, typmod), oid, typmod, false
        FROM unnest('{${typed.map(({ oid }) => oid).join()}}'::oid[], '{${typed.map(({ typmod }) => typmod).join()}}'::int[])
          WITH ORDINALITY AS u(oid, typmod, position)
        UNION ALL
        SELECT position, native, typbasetype, greatest(typtypmod, typmod), is_lo OR (typname = 'lo' AND typbasetype = 26)
        FROM c JOIN pg_type t USING (oid) WHERE typtype = 'd')
      SELECT native, t.typname, t.typnamespace = 'pg_catalog'::regnamespace, typmod, is_lo,
        (SELECT coalesce(base.typname, e.typname) FROM pg_type e LEFT JOIN pg_type base ON base.oid = e.typbasetype
         WHERE e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ','),
        CASE WHEN t.typtype = 'e' THEN to_json(ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid)) END,
        scale(0::money::numeric), CASE WHEN t.typnamespace <> 'pg_catalog'::regnamespace THEN ${PARTS_OF_TYPE} END
      FROM c JOIN pg_type t USING (oid) WHERE typtype <> 'd' ORDER BY position`);
    return rows.map(([native, name, builtIn, typmod, isLargeObject, element, labels, moneyScale, parts], i) => ({
      name: typed[i].name,
      nullable: true,
      engine: 'postgres',
      native: native!,
      definition: parts ?? undefined,
      ...neutralType({
        name: name!,
        builtIn: builtIn === 't',
        typmod: Number(typmod),
        element: element ?? undefined,
        labels: labels === null ? undefined : (JSON.parse(labels) as string[]),
        isLargeObject: isLargeObject === 't',
        moneyScale: Number(moneyScale),
      }),
    }));
  }

  /** pg_get_viewdef locks every table that the view reads. Rolling back to a savepoint releases those locks. */
  async madeOf(table: TableName): Promise<Makeup> {
    const makeup = `SAVEPOINT makeup; WITH RECURSIVE tree(relid) AS (
        SELECT oid FROM pg_class WHERE relname = ${literal(table.name)}
          AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = ${literal(table.schema)})
        UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = relid)
      SELECT nspname, relname, CASE WHEN relkind IN ('v', 'm') THEN pg_get_viewdef(relid) END, relkind
      FROM tree JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace`;
    // Both are sent at once, so that no other statement comes between them.
    const [rows] = await together(
      this,
      () => this.query(makeup),
      () => this.session.run('ROLLBACK TO makeup; RELEASE makeup'),
    );
    const [, , select, kind] = rows[0] ?? [];
    return select
      ? { select, isMaterialized: kind === 'm' }
      : rows.map(([schema, name]) => ({ schema: schema!, name: name! }));
  }

  override withSavepoint<T>(work: () => Promise<T>): Promise<T> {
    return this.session.withSavepoint(work);
  }
}

function sameLetters(column: string, name: string): string {
  return `lower(${column}::text COLLATE "default") = lower(${literal(name)})`;
}
