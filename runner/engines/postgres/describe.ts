import { notNull } from '../../codec/index.js';
import {
  bareTable,
  type Catalog,
  type ForeignKey,
  type Index,
  type Key,
  type KeyAction,
  type SchemaFacts,
  type TableName,
  type TableSchema,
} from '../api/index.js';
import { literal, oidOf, qualified } from './sql.js';

const ACTIONS: Record<string, KeyAction> = {
  a: 'NO ACTION',
  r: 'RESTRICT',
  c: 'CASCADE',
  n: 'SET NULL',
  d: 'SET DEFAULT',
};
const deferralOf = (text: string | null): Key['deferrable'] =>
  text === 'deferred' || text === 'immediate' ? text : undefined;
const DEFERRAL = `CASE WHEN condeferred THEN 'deferred' WHEN condeferrable THEN 'immediate' END`;

const namesOf = (table: string, numbers: string): string =>
  `to_json(ARRAY(SELECT attname FROM unnest(${numbers}) WITH ORDINALITY AS u(number, place)
    JOIN pg_attribute ON attrelid = ${table} AND attnum = number ORDER BY place))`;

const isUsers = (catalog: string, oid: string): string =>
  `NOT EXISTS (SELECT FROM pg_depend WHERE classid = '${catalog}'::regclass AND objid = ${oid} AND deptype = 'e')`;

const list = <T = string>(json: string | null): T[] => JSON.parse(json!) as T[];

/** Tests that sequence `s` counts in steps of 1, and serves only the column that owns it. */
const IS_COUNTER = `(s.seqincrement = 1 AND NOT s.seqcycle
  AND EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = s.seqrelid AND deptype IN ('a', 'i'))
  AND (SELECT count(*) FROM pg_depend p JOIN pg_attrdef u ON u.oid = p.objid JOIN pg_class r ON r.oid = u.adrelid
    WHERE p.classid = 'pg_attrdef'::regclass AND p.refclassid = 'pg_class'::regclass AND p.refobjid = s.seqrelid
      AND NOT r.relispartition) <= 1)`;

export async function listSchemas(catalog: Catalog): Promise<string[]> {
  const rows = await catalog.query(`SELECT nspname FROM pg_namespace n
    WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' AND ${isUsers('pg_namespace', 'n.oid')} ORDER BY 1`);
  return notNull(rows).flat();
}

/**
 * Partitions inherit their parent's foreign keys, and a key to a partitioned table has a copy for each partition. Only
 * the originals are listed.
 */
async function keysWhere(catalog: Catalog, condition: string): Promise<ForeignKey[]> {
  const rows = notNull(
    await catalog.query(`
    SELECT conname, cn.nspname, c.relname, ${namesOf('conrelid', 'conkey')}, pn.nspname, p.relname,
      ${namesOf('confrelid', 'confkey')}, confdeltype, confupdtype, convalidated, confmatchtype, coalesce(${DEFERRAL}, '')
    FROM pg_constraint JOIN pg_class c ON c.oid = conrelid JOIN pg_namespace cn ON cn.oid = c.relnamespace
      JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE contype = 'f' AND conparentid = 0 AND ${condition} ORDER BY 2, 3, 1`),
  );
  return rows.map(([name, own, table, columns, other, parent, parentColumns, onDelete, onUpdate, ...flags]) => ({
    name,
    table: { schema: own, name: table },
    columns: list(columns),
    parent: { schema: other, name: parent },
    parentColumns: list(parentColumns),
    onDelete: ACTIONS[onDelete],
    onUpdate: ACTIONS[onUpdate],
    mode: flags[0] === 't' ? 'trusted' : 'untrusted',
    matchFull: flags[1] === 'f',
    deferrable: deferralOf(flags[2]),
  }));
}

export function foreignKeys(catalog: Catalog, schema: string): Promise<ForeignKey[]> {
  return keysWhere(catalog, `${literal(schema)} IN (cn.nspname, pn.nspname)`);
}

/** Lists the foreign keys that refer to a table's rows through one of its partitions or partitioned ancestors. */
export function keysToRelatives(catalog: Catalog, table: TableName): Promise<ForeignKey[]> {
  const oid = oidOf(table);
  const relatives = `SELECT relid FROM pg_partition_tree(${oid}) UNION SELECT relid FROM pg_partition_ancestors(${oid})`;
  return keysWhere(catalog, `confrelid <> ${oid} AND confrelid IN (${relatives})`);
}

/** Runs a query over `t`, which lists the schema's tables. The query's first column must be a table's name. */
type Each = (select: string, take: (table: TableSchema, row: (string | null)[]) => void) => Promise<void>;

function describeConstraints(each: Each): Promise<void> {
  return each(
    `SELECT relname, contype, conname, ${namesOf('conrelid', 'conkey')}, ${DEFERRAL}, pg_get_expr(conbin, conrelid),
      contype = 'u' AND pg_get_constraintdef(k.oid) ~ '^UNIQUE NULLS NOT'
    FROM t JOIN pg_constraint k ON conrelid = t.oid WHERE contype IN ('p', 'u', 'c', 'x') ORDER BY conname`,
    (table, [type, name, columns, deferrable, condition, nullsClash]) => {
      const key: Key = { name: name!, columns: list(columns), deferrable: deferralOf(deferrable) };
      if (type === 'p') table.primaryKey = key;
      else if (type === 'u') table.uniques.push({ ...key, nullsClash: nullsClash === 't' });
      else if (type === 'c') table.checks.push({ name: name!, sql: condition! });
      else table.others.push(`exclusion constraint ${name}`);
    },
  );
}

function describeIndexes(each: Each): Promise<void> {
  return each(
    `SELECT t.relname, i.relname, indisunique, ${namesOf('indrelid', '(indkey::int2[])[0:indnkeyatts - 1]')},
      to_json(indoption::int2[]), pg_get_expr(indpred, indrelid),
      amname = 'btree' AND indexprs IS NULL AND pg_get_indexdef(i.oid) !~ ' NULLS NOT DISTINCT',
      substr(pg_get_indexdef(i.oid), 1 + length(format('CREATE %sINDEX %I ON %s%I.%I ', CASE WHEN indisunique THEN 'UNIQUE ' END,
        i.relname, CASE WHEN i.relkind = 'I' THEN 'ONLY ' END, nspname, t.relname)))
    FROM t JOIN pg_index ON indrelid = t.oid JOIN pg_class i ON i.oid = indexrelid JOIN pg_am am ON am.oid = i.relam
    WHERE indisvalid AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = t.oid AND conindid = i.oid AND contype <> 'f')
    ORDER BY 2`,
    (table, [name, unique, columns, options, where, sorted, own]) => {
      const parts = list(columns).map((column, i) => ({ column, descending: list<number>(options)[i] % 2 === 1 }));
      const kind: Index['kind'] = sorted === 't' ? 'sorted' : 'other';
      table.indexes.push({ name: name!, unique: unique === 't', kind, parts, where: where ?? undefined, own: own! });
    },
  );
}

function describeColumns(each: Each): Promise<void> {
  return each(
    `SELECT t.relname, attname, pg_get_expr(adbin, adrelid), attgenerated <> '', ${IS_COUNTER}, sn.nspname, sc.relname,
      en.nspname, e.typname, e.oid <> atttypid, CASE WHEN attcollation <> y.typcollation THEN attcollation::regcollation END,
      attidentity = 'a', has_sequence_privilege(s.seqrelid, 'SELECT, USAGE')
    FROM t JOIN pg_attribute a ON attrelid = t.oid AND attnum > 0 AND NOT attisdropped JOIN pg_type y ON y.oid = atttypid
      LEFT JOIN pg_attrdef d ON (adrelid, adnum) = (attrelid, attnum)
      LEFT JOIN pg_sequence s ON s.seqrelid = CASE
        WHEN attidentity <> '' THEN pg_get_serial_sequence(t.oid::regclass::text, attname)::regclass
        WHEN pg_get_expr(adbin, adrelid) ~ '^nextval[(].*::regclass[)]$' THEN (SELECT min(refobjid) FROM pg_depend
          WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid AND refobjid <> adrelid) END
      LEFT JOIN pg_class sc ON sc.oid = s.seqrelid LEFT JOIN pg_namespace sn ON sn.oid = sc.relnamespace
      LEFT JOIN pg_type e ON e.oid = CASE WHEN y.typelem <> 0 THEN y.typelem ELSE y.oid END AND e.typtype = 'e'
      LEFT JOIN pg_namespace en ON en.oid = e.typnamespace
    WHERE d.oid IS NOT NULL OR attidentity <> '' OR e.oid IS NOT NULL OR attcollation <> y.typcollation ORDER BY attnum`,
    (table, [name, sql, generated, isCounter, sequenceSchema, sequence, enumSchema, enumName, isArray, ...rest]) => {
      const [collation, isAlways, isReadable] = rest;
      const column = name!;
      if (generated === 't') table.others.push(`the expression that generates ${column}`);
      else if (sequence === null && sql !== null) table.defaults.push({ column, sql });
      else if (sequence !== null && isCounter !== 't')
        table.defaults.push({ column, sequence: { schema: sequenceSchema!, name: sequence } });
      if (isCounter === 't' && isReadable === 'f')
        table.others.push(`the position of sequence ${sequence}, which the account may not read, for ${column}`);
      if (isAlways === 't') table.others.push(`GENERATED ALWAYS on ${column}`);
      if (collation !== null) table.others.push(`collation ${collation} of ${column}`);
      if (enumName === null) return;
      const type = { schema: enumSchema!, name: enumName };
      (table.enumColumns ??= []).push({ column, type, isArray: isArray === 't' });
    },
  );
}

function describeAttachments(each: Each): Promise<void> {
  return each(
    `SELECT relname, 'trigger ' || tgname FROM t JOIN pg_trigger ON tgrelid = t.oid WHERE NOT tgisinternal
    UNION ALL SELECT relname, 'rule ' || rulename FROM t JOIN pg_rewrite ON ev_class = t.oid
    UNION ALL SELECT relname, 'policy ' || polname FROM t JOIN pg_policy ON polrelid = t.oid
    UNION ALL SELECT relname, 'its partitioning' FROM t WHERE relkind = 'p'
    UNION ALL SELECT relname, 'its inheritance from ' || inhparent::regclass FROM t JOIN pg_inherits ON inhrelid = t.oid
    UNION ALL SELECT relname, what || ' of partition ' || relid::text FROM t, pg_partition_tree(t.oid), LATERAL (
        SELECT 'index ' || i.relname FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = relid AND NOT i.relispartition
        UNION ALL SELECT CASE contype WHEN 'f' THEN 'foreign key ' ELSE 'check ' END || conname FROM pg_constraint
          WHERE conrelid = relid AND contype IN ('f', 'c') AND conparentid = 0 AND coninhcount = 0) AS own(what)
      WHERE relkind = 'p' AND level > 0
    ORDER BY 2`,
    (table, [what]) => table.others.push(what!),
  );
}

async function describeLoose(catalog: Catalog, schema: string): Promise<Omit<SchemaFacts, 'tables'>> {
  const here = `(SELECT oid FROM pg_namespace WHERE nspname = ${literal(schema)})`;
  const named = (name: string | null): TableName => ({ schema, name: name! });
  const sequences = await catalog.query(`
    SELECT relname, CASE WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE')
        THEN coalesce(pg_sequence_last_value(c.oid)::numeric + seqincrement, seqstart) END, seqincrement, seqmin, seqmax, seqcycle,
      CASE WHEN has_sequence_privilege(c.oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
        THEN pg_sequence_last_value(c.oid) IS NULL END
    FROM pg_sequence s JOIN pg_class c ON c.oid = seqrelid
    WHERE relnamespace = ${here} AND NOT ${IS_COUNTER} AND ${isUsers('pg_class', 'c.oid')} ORDER BY 1`);
  // After RESTART or setval(..., false), pg_sequence_last_value() is NULL, so the sequence itself has to be read.
  for (const row of sequences.filter((row) => row.at(-1) === 't'))
    row[1] = (
      await catalog.query(`SELECT last_value + is_called::int * ${row[2]}::numeric FROM ${qualified(named(row[0]))}`)
    )[0][0];
  const enums = await catalog.query(`
    SELECT typname, to_json(ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = y.oid ORDER BY enumsortorder))
    FROM pg_type y WHERE typnamespace = ${here} AND typtype = 'e' ORDER BY 1`);
  const others = notNull(
    await catalog.query(`
    SELECT CASE relkind WHEN 'v' THEN 'view ' WHEN 'm' THEN 'materialized view ' WHEN 'f' THEN 'foreign table ' ELSE 'type ' END
      || relname FROM pg_class c WHERE relnamespace = ${here} AND relkind IN ('v', 'm', 'f', 'c')
        AND ${isUsers('pg_class', 'c.oid')} AND ${isUsers('pg_type', 'c.reltype')}
    UNION SELECT 'extension ' || extname FROM pg_extension WHERE extnamespace = ${here}
    UNION SELECT 'routine ' || proname FROM pg_proc p WHERE pronamespace = ${here} AND ${isUsers('pg_proc', 'p.oid')}
    UNION SELECT 'type ' || typname FROM pg_type y WHERE typnamespace = ${here} AND typtype IN ('d', 'r')
      AND ${isUsers('pg_type', 'y.oid')} ORDER BY 1`),
  );
  const unreadable = sequences.filter(([, next]) => next === null);
  return {
    sequences: sequences
      .filter((row) => !unreadable.includes(row))
      .map(([name, next, increment, min, max, cycles]) => ({
        name: named(name),
        next: next!,
        increment: increment!,
        min: min!,
        max: max!,
        cycles: cycles === 't',
      })),
    enums: enums.map(([name, labels]) => ({ name: named(name), labels: list(labels) })),
    others: [
      ...others.map(([what]) => what),
      ...unreadable.map(([name]) => `sequence ${name}, which the account may not read`),
    ],
  };
}

export async function describe(catalog: Catalog, schema: string): Promise<SchemaFacts> {
  const opening = `WITH t AS (SELECT c.oid, relname, relkind, relhassubclass, nspname
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname = ${literal(schema)} AND relkind IN ('r', 'p') AND NOT relispartition AND ${isUsers('pg_class', 'c.oid')})`;
  const tables = new Map<string, TableSchema>();
  for (const [name, inherited] of notNull(
    await catalog.query(`${opening} SELECT relname, relkind = 'r' AND relhassubclass FROM t ORDER BY 1`),
  )) {
    const table = bareTable({ schema, name });
    tables.set(name, inherited === 't' ? { ...table, from: `ONLY ${qualified(table.name)}` } : table);
  }
  const each: Each = async (select, take) => {
    for (const [name, ...row] of await catalog.query(`${opening} ${select}`)) {
      const table = tables.get(name!);
      if (table) take(table, row);
    }
  };
  for (const part of [describeConstraints, describeIndexes, describeColumns, describeAttachments]) await part(each);
  return { tables: [...tables.values()], ...(await describeLoose(catalog, schema)) };
}
