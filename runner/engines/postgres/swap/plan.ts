import type { ShadowTable, TableName } from '../../api/index.js';
import { columnNaming, SLOTS_FOR_ALL_TABLES } from '../identity.js';
import type { PostgresSession } from '../session.js';
import { literal, oidOf, qualified, quote } from '../sql.js';
import { planRebinding, RULES_OF_OWN_VIEWS } from './views.js';

const indexes = (condition: string): string =>
  `EXISTS (SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid AND (${condition}))`;

/** The reasons why a shadow table would differ from the table, each with a condition on its `pg_class` row `c`. */
const OBSTACLES: Record<string, string> = {
  'it is partitioned, unlogged or typed': `relkind <> 'r' OR relpersistence <> 'p' OR reloftype <> 0`,
  'another role owns it': `pg_get_userbyid(relowner) <> current_user`,
  'it has grants': `coalesce(relacl <> acldefault('r', relowner), false)
    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)`,
  'default privileges would apply to a copy': `EXISTS (SELECT FROM pg_default_acl
    WHERE defaclrole = relowner AND defaclobjtype = 'r' AND defaclnamespace IN (0, relnamespace))`,
  'it has row security': 'relrowsecurity OR relforcerowsecurity',
  'it has triggers or foreign keys': 'EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid)',
  'it takes part in inheritance': 'EXISTS (SELECT FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent))',
  'it is in a publication': `relreplident <> 'd' OR EXISTS (SELECT FROM pg_publication_tables
    WHERE schemaname = nspname AND tablename = relname)`,
  'a logical replication slot follows it by name': `EXISTS (${SLOTS_FOR_ALL_TABLES})`,
  'it has storage settings': `reloptions IS NOT NULL OR reltablespace <> 0 OR current_setting('default_tablespace') <> ''
    OR relam <> (SELECT oid FROM pg_am WHERE amname = current_setting('default_table_access_method'))
    OR EXISTS (SELECT FROM pg_class t WHERE t.oid = c.reltoastrelid AND t.reloptions IS NOT NULL)
    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND NOT attisdropped AND attnum > 0
      AND (attoptions IS NOT NULL OR coalesce(attstattarget, -1) <> -1))`,
  'an index has settings or a comment': indexes(`indisclustered OR NOT indisvalid OR i.reloptions IS NOT NULL
    OR i.reltablespace <> 0 OR obj_description(i.oid, 'pg_class') IS NOT NULL
    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = i.oid AND coalesce(attstattarget, -1) <> -1)`),
  'a constraint is unvalidated or has a comment': `EXISTS (SELECT FROM pg_constraint k WHERE conrelid = c.oid
    AND (NOT convalidated OR obj_description(k.oid, 'pg_constraint') IS NOT NULL))`,
  'it has a security label': `EXISTS (SELECT FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid = c.oid)`,
  'an extension or a subscription tracks it': `EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid)
    OR EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype IN ('e', 'x'))`,
  'the database has event triggers': `EXISTS (SELECT FROM pg_event_trigger WHERE evtenabled <> 'D')`,
  // Every dependent object is an obstacle unless it is exempted here, so an unknown kind of object is never lost.
  "a sequence, a materialized view, another role's view or some other object depends on it": `EXISTS (SELECT FROM pg_depend d
    WHERE (refclassid = 'pg_class'::regclass AND refobjid = c.oid
        OR refclassid = 'pg_type'::regclass AND refobjid IN (SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = c.reltype))
      AND NOT (classid = 'pg_type'::regclass AND deptype = 'i')
      AND NOT (classid = 'pg_rewrite'::regclass AND refclassid = 'pg_class'::regclass AND objid IN (${RULES_OF_OWN_VIEWS}))
      AND NOT (classid = 'pg_attrdef'::regclass AND objid IN (SELECT oid FROM pg_attrdef WHERE adrelid = c.oid))
      AND NOT (classid = 'pg_constraint'::regclass AND objid IN (SELECT oid FROM pg_constraint WHERE conrelid = c.oid))
      AND NOT (classid = 'pg_class'::regclass
        AND (objid IN (c.oid, c.reltoastrelid) OR objid IN (SELECT indexrelid FROM pg_index WHERE indrelid = c.oid))))`,
};

/**
 * A digest of all that LIKE copies. It goes into the plan as an SQL comment, so that DDL during the load changes the
 * plan.
 */
const DEFINITION = `md5(concat(
  (SELECT string_agg(concat_ws(' ', attname, atttypid, atttypmod, attnotnull, attcollation, attstorage,
     pg_get_expr(adbin, adrelid), col_description(attrelid, attnum)), ',' ORDER BY attnum)
   FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE attrelid = c.oid),
  (SELECT string_agg(concat(oid, conname), ',' ORDER BY oid) FROM pg_constraint WHERE conrelid = c.oid)))`;

export async function planSwap(
  session: PostgresSession,
  table: TableName,
  work: TableName,
): Promise<ShadowTable | string> {
  const cases = Object.entries(OBSTACLES).map(([reason, test]) => `WHEN ${test} THEN ${literal(reason)}`);
  const [[obstacle, comment, definition]] = await session.query(`
    SELECT CASE ${cases.join(' ')} END, obj_description(c.oid, 'pg_class'), ${DEFINITION}
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = ${oidOf(table)}`);
  const reason = obstacle ?? (await columnNaming(session, table));
  if (reason) return reason;

  const built = await session.query(`
    SELECT i.relname, pg_get_constraintdef(k.oid), indisunique, substr(pg_get_indexdef(i.oid), 1 + length(format(
      'CREATE %sINDEX %I ON %I.%I ', CASE WHEN indisunique THEN 'UNIQUE ' END, i.relname, ${literal(table.schema)}, ${literal(table.name)})))
    FROM pg_index JOIN pg_class i ON i.oid = indexrelid
      LEFT JOIN pg_constraint k ON conindid = i.oid AND conrelid = indrelid AND contype IN ('p', 'u', 'x')
    WHERE indrelid = ${oidOf(table)} ORDER BY i.oid`);
  const workIndex = (i: number): string => quote(`${work.name}_${i}`);
  const copy = qualified(work);
  const views = await planRebinding(session, table);
  const retired = { schema: table.schema, name: `${work.name}_old` };
  return {
    create: [
      `CREATE TABLE ${copy} (LIKE ${qualified(table)} INCLUDING ALL EXCLUDING INDEXES) /* ${definition} */`,
      ...(comment === null ? [] : [`COMMENT ON TABLE ${copy} IS ${literal(comment)}`]),
    ],
    finish: built.map(([, constraint, unique, method], i) =>
      constraint === null
        ? `CREATE ${unique === 't' ? 'UNIQUE ' : ''}INDEX ${workIndex(i)} ON ${copy} ${method}`
        : `ALTER TABLE ${copy} ADD CONSTRAINT ${workIndex(i)} ${constraint}`,
    ),
    aliases: Object.fromEntries(built.map(([name], i) => [`${work.name}_${i}`, name!])),
    locks: views.map(({ lock }) => lock),
    install: [
      `ALTER TABLE ${qualified(table)} RENAME TO ${quote(retired.name)}`,
      `ALTER TABLE ${copy} RENAME TO ${quote(table.name)}`,
      ...views.map(({ redefine }) => redefine),
      `DROP TABLE ${qualified(retired)}`,
      ...built.map(([name], i) => `ALTER INDEX ${quote(table.schema)}.${workIndex(i)} RENAME TO ${quote(name!)}`),
    ],
  };
}
