import { notNull } from '../../codec/index.js';
import {
  aliasesIn,
  type Applying,
  type Catalog,
  type TableAlias,
  type TableName,
  type Trigger,
  withCalled,
} from '../api/index.js';
import { oidOf, qualified, quote } from './sql.js';

/** The bits of `tgtype` for INSERT, DELETE and UPDATE. A pipeline never runs TRUNCATE on its tables. */
const [INSERT, DELETE, UPDATE] = [4, 8, 16];

/** Returns a query for the tables and all their partitions. `place` is the table's position in the list, from 1. */
function membersOf(tables: TableName[]): string {
  return `SELECT place, coalesce(relid::oid, root) AS member
    FROM unnest(ARRAY[${tables.map(oidOf).join(', ')}]::oid[]) WITH ORDINALITY AS t(root, place)
    LEFT JOIN pg_partition_tree(root) ON true`;
}

async function aliasesOf(catalog: Catalog, tables: TableName[]): Promise<TableAlias[]> {
  const rows = await catalog.query(`
    WITH RECURSIVE way(place, member) AS (
      ${membersOf(tables)}
      UNION SELECT place, ev_class
      FROM way JOIN pg_depend ON refobjid = member AND refclassid = 'pg_class'::regclass AND classid = 'pg_rewrite'::regclass
        JOIN pg_rewrite r ON r.oid = objid JOIN pg_class v ON v.oid = ev_class AND relkind = 'v'
    )
    SELECT place, nspname, relname FROM way JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind = 'v' OR relispartition ORDER BY 1, 2, 3`);
  return notNull(rows).map(([place, schema, name]) => ({
    name: { schema, name },
    table: tables[Number(place) - 1],
  }));
}

async function fixedColumns(catalog: Catalog, table: TableName): Promise<string[]> {
  const rows = await catalog.query(
    `SELECT attname FROM pg_attribute WHERE attrelid = ${oidOf(table)} AND attidentity = 'a'`,
  );
  return notNull(rows).flat();
}

async function triggers(catalog: Catalog, tables: TableName[]): Promise<Trigger[]> {
  // Before PostgreSQL 15, a partition's copy of its parent's trigger is internal. It is disabled with the parent's.
  const found = await catalog.query(`
    WITH family AS (
      ${membersOf(tables)}
    ), fired AS (
      SELECT place, member, 'trigger' AS kind, tgname AS name, prosrc AS code,
        lanname NOT IN ('plpgsql', 'internal') AS opaque, tgtype & ${UPDATE} <> 0 AS updates
      FROM family JOIN pg_trigger ON tgrelid = member JOIN pg_proc p ON p.oid = tgfoid JOIN pg_language l ON l.oid = prolang
      WHERE NOT tgisinternal AND tgenabled IN ('O', 'A') AND tgtype & ${INSERT | DELETE | UPDATE} <> 0
      UNION ALL SELECT place, member, 'rule', rulename, substring(pg_get_ruledef(r.oid) FROM ' DO .*'), false, ev_type = '2'
      FROM family JOIN pg_rewrite r ON ev_class = member WHERE ev_enabled IN ('O', 'A')
    )
    SELECT place, nspname, relname, kind, name, code, opaque, updates
    FROM fired JOIN pg_class c ON c.oid = member JOIN pg_namespace n ON n.oid = relnamespace
    ORDER BY place, relispartition, name`);
  if (found.length === 0) return [];
  const routines = await catalog.query(`
    SELECT lower(proname), string_agg(CASE prosrc WHEN '' THEN pg_get_functiondef(p.oid) ELSE prosrc END, chr(10))
    FROM pg_proc p JOIN pg_language l ON l.oid = prolang
    WHERE lanname NOT IN ('c', 'internal') AND pronamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
    GROUP BY 1`);
  const byName = new Map(routines as [string, string][]);
  const aliases = await aliasesOf(catalog, tables);
  return (found as string[][]).map(([place, schema, relation, kind, name, own, opaque, updates]) => {
    const code = withCalled(own ?? '', byName);
    return {
      table: tables[Number(place) - 1],
      label: `${kind} ${name}`,
      code,
      isOpaque: opaque === 't' || /\bexecute\b/i.test(code),
      firesOnUpdate: updates === 't',
      aliases: aliasesIn(code, aliases),
      disable: `ALTER TABLE ${qualified({ schema, name: relation })} DISABLE ${kind.toUpperCase()} ${quote(name)}`,
    };
  });
}

export const applying: Applying = {
  fixedColumns,
  triggers,
};
