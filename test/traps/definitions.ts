import type { Database } from '../support/index.js';

const ITEMS = "'items'::regclass";

/** The catalog stores NULL for the rights that an owner starts with, until any are granted or revoked. */
const rights = (kind: string) => `coalesce(relacl, acldefault('${kind}', relowner))`;

const POSTGRES = [
  `SELECT relowner::regrole, ${rights('r')}, relpersistence, reltablespace, relrowsecurity, relforcerowsecurity, relreplident, reloptions,
     (SELECT reloptions FROM pg_class toast WHERE toast.oid = c.reltoastrelid), obj_description(oid, 'pg_class')
   FROM pg_class c WHERE oid = ${ITEMS}`,
  `SELECT attname, format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, attacl, attstorage,
     attcompression, attstattarget, attoptions, attcollation, pg_get_expr(adbin, adrelid),
     col_description(attrelid, attnum), pg_get_serial_sequence('items', attname)
   FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
   WHERE attrelid = ${ITEMS} AND attnum > 0 AND NOT attisdropped`,
  `SELECT conname, conrelid::regclass, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint')
   FROM pg_constraint WHERE ${ITEMS} IN (conrelid, confrelid)`,
  `SELECT pg_get_indexdef(indexrelid), indisclustered, indisreplident, obj_description(indexrelid, 'pg_class'),
     reltablespace, ARRAY(SELECT attstattarget FROM pg_attribute WHERE attrelid = indexrelid ORDER BY attnum)
   FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = ${ITEMS}`,
  `SELECT pg_get_triggerdef(oid), tgenabled FROM pg_trigger WHERE tgrelid = ${ITEMS} AND NOT tgisinternal`,
  `SELECT relname, relowner::regrole, ${rights('s')}, relpersistence, obj_description(oid, 'pg_class'), seqtypid,
     seqstart, seqincrement, seqmin, seqmax, seqcache, seqcycle
   FROM pg_class JOIN pg_sequence ON seqrelid = oid WHERE relnamespace = 'public'::regnamespace`,
  `SELECT pg_get_statisticsobjdef(oid), stxowner::regrole, stxstattarget FROM pg_statistic_ext WHERE stxrelid = ${ITEMS}`,
  `SELECT inhparent::regclass FROM pg_inherits WHERE inhrelid = ${ITEMS}`,
  `SELECT definition FROM pg_rules WHERE schemaname = 'public'`,
  `SELECT viewname, viewowner, definition FROM pg_views WHERE schemaname = 'public'`,
  `SELECT matviewname, definition FROM pg_matviews`,
  `SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace`,
  `SELECT * FROM pg_policies`,
  `SELECT polname, obj_description(oid, 'pg_policy') FROM pg_policy`,
  `SELECT pubname FROM pg_publication_tables WHERE tablename = 'items'`,
];

const MYSQL = [
  'SHOW CREATE TABLE items',
  `SELECT trigger_name, event_object_table, action_statement FROM information_schema.triggers
   WHERE trigger_schema = DATABASE()`,
  `SELECT grantee, table_name, privilege_type FROM information_schema.table_privileges WHERE table_schema = DATABASE()`,
  `SELECT grantee, table_name, column_name, privilege_type FROM information_schema.column_privileges
   WHERE table_schema = DATABASE()`,
  `SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = DATABASE()`,
];

/** All that the catalog says of the table `items` and of what depends on it, without the server's internal ids. */
export async function definition(database: Database): Promise<string[]> {
  const facts: string[] = [];
  for (const sql of database.engine.dialect === 'postgres' ? POSTGRES : MYSQL) {
    facts.push(...(await database.rows(sql)).map((row) => row.join(' | ')).sort());
  }
  return facts;
}
