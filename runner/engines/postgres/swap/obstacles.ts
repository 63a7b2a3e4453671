import { SLOTS_FOR_ALL_TABLES } from '../identity.js';
import { literal } from '../sql.js';
import { COLUMNS, INDEXES, SEQUENCES } from './statements.js';
import { RULES_OF_OWN_VIEWS } from './views.js';

/*
 * What keeps a table from being swapped. Each obstacle is an expression on its `pg_class` row `c`, which gives words or
 * NULL.
 */

const when = (condition: string, words: string): string => `CASE WHEN ${condition} THEN ${literal(words)} END`;

/** Puts the first of some names into the words, in place of %s. */
const naming = (words: string, name: string, from: string): string =>
  `(SELECT format(${literal(words)}, ${name}) ${from} ORDER BY 1 LIMIT 1)`;

/** A view depends on a table through its rule, whose name says little. */
const DEPENDANT = `coalesce((SELECT pg_describe_object('pg_class'::regclass, ev_class, 0)
      || CASE relkind WHEN 'v' THEN format(', which role %I owns,', pg_get_userbyid(relowner)) ELSE '' END
    FROM pg_rewrite r JOIN pg_class v ON v.oid = ev_class WHERE classid = 'pg_rewrite'::regclass AND r.oid = objid AND ev_type = '1'),
  pg_describe_object(classid, objid, objsubid))`;

const isAmong = (catalog: string, oids: string): string => `(classid = '${catalog}'::regclass AND objid IN (${oids}))`;

/** Every dependent object is an obstacle unless it is listed here, so an unknown kind of object is never lost. */
const CARRIED_OVER = [
  "(classid = 'pg_type'::regclass AND deptype = 'i')",
  `(refclassid = 'pg_class'::regclass AND ${isAmong('pg_rewrite', RULES_OF_OWN_VIEWS)})`,
  isAmong('pg_attrdef', 'SELECT oid FROM pg_attrdef WHERE adrelid = c.oid'),
  isAmong('pg_constraint', 'SELECT oid FROM pg_constraint WHERE conrelid = c.oid'),
  isAmong('pg_policy', 'SELECT oid FROM pg_policy WHERE polrelid = c.oid'),
  isAmong('pg_statistic_ext', 'SELECT oid FROM pg_statistic_ext WHERE stxrelid = c.oid'),
  isAmong(
    'pg_class',
    `VALUES (c.oid), (c.reltoastrelid) UNION SELECT i.oid FROM ${INDEXES} UNION SELECT oid FROM ${SEQUENCES}`,
  ),
];

/** The objects that get new OIDs and that others can refer to. */
const REMADE = `SELECT c.oid UNION SELECT oid FROM ${SEQUENCES} WHERE deptype = 'i'`;

/** The table's checks and indexes, with their parse trees. */
const DEFINITIONS = `SELECT format('its check %I', conname) AS name, conbin::text AS tree FROM pg_constraint WHERE conrelid = c.oid
  UNION ALL SELECT format('its index %I', i.relname), concat(indexprs, indpred) FROM ${INDEXES}`;

const ALL_RIGHTS = `SELECT c.relacl UNION ALL SELECT attacl FROM ${COLUMNS} UNION ALL SELECT relacl FROM ${SEQUENCES} WHERE deptype = 'i'`;

/** Giving an object to a role takes the right to become that role, and the role must be able to create it there. */
function cannotGiveTo(role: string, schema: string, version: number): string {
  const mayBecome = `pg_has_role(${role}, 'USAGE') AND pg_has_role(${role}, '${version >= 160_000 ? 'SET' : 'MEMBER'}')`;
  const mayCreate = `has_schema_privilege(${role}, ${schema}, 'CREATE') OR current_setting('is_superuser')::boolean`;
  return `NOT (${mayBecome} AND has_schema_privilege(${schema}, 'CREATE') AND (${mayCreate}))`;
}

/** An expression for the first obstacle, on a server of that version number. */
export function firstObstacle(version: number): string {
  const obstacles = [
    when("c.relkind <> 'r'", 'it is partitioned'),
    when("c.relpersistence = 't' OR c.reloftype <> 0", 'it is temporary or typed'),
    naming(
      'role %I owns it, and the account cannot make a table for that role',
      'pg_get_userbyid(c.relowner)',
      `WHERE ${cannotGiveTo('c.relowner', 'c.relnamespace', version)}`,
    ),
    // An owner can give up this right, to guard the rows. It is also the right that the other route needs.
    when("NOT has_table_privilege(c.oid, 'DELETE')", 'the account may not delete its rows'),
    // CREATE TABLE LIKE needs this right, even from the owner.
    when("NOT has_table_privilege(c.oid, 'SELECT')", 'the account may not read it'),
    // Such a grant is revoked together with its grantor's, and only that role could make it again.
    naming(
      'role %I, which does not own it, has granted rights on it',
      'pg_get_userbyid(grantor)',
      `FROM (${ALL_RIGHTS}) rights(acl), aclexplode(acl) WHERE grantor <> c.relowner`,
    ),
    naming('it has the trigger %I', 'tgname', 'FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal'),
    naming(
      'it takes part in the foreign key %I',
      'conname',
      "FROM pg_constraint WHERE contype = 'f' AND c.oid IN (conrelid, confrelid)",
    ),
    naming('it is a partition or a child of %s', 'inhparent::regclass', 'FROM pg_inherits WHERE inhrelid = c.oid'),
    naming('%s inherits from it', 'inhrelid::regclass', 'FROM pg_inherits WHERE inhparent = c.oid'),
    naming(
      'it is in the publication %I',
      'pubname',
      'FROM pg_publication_tables WHERE schemaname = n.nspname AND tablename = c.relname',
    ),
    naming('the logical replication slot %I follows it by name', 'slot_name', `FROM (${SLOTS_FOR_ALL_TABLES}) slots`),
    naming(
      'it uses the access method %I',
      'amname',
      "FROM pg_am WHERE oid = c.relam AND amname <> current_setting('default_table_access_method')",
    ),
    naming(
      'the account may not create in the tablespace %I',
      'spcname',
      `FROM pg_tablespace WHERE oid IN (SELECT c.reltablespace UNION SELECT i.reltablespace FROM ${INDEXES}) AND NOT has_tablespace_privilege(oid, 'CREATE')`,
    ),
    naming('its index %I is invalid', 'i.relname', `FROM ${INDEXES} WHERE NOT indisvalid`),
    naming(
      'its constraint %I is not validated',
      'conname',
      'FROM pg_constraint WHERE conrelid = c.oid AND NOT convalidated',
    ),
    naming('%s refers to the whole row', 'name', `FROM (${DEFINITIONS}) d WHERE tree LIKE '%:varattno 0 %'`),
    naming(
      'an index of it uses the schema %s, which the account may not use',
      'used.schema',
      `FROM pg_depend, pg_identify_object(refclassid, refobjid, 0) used
        WHERE ${isAmong('pg_class', `SELECT i.oid FROM ${INDEXES}`)} AND NOT has_schema_privilege(to_regnamespace(used.schema), 'USAGE')`,
    ),
    naming(
      'the account cannot make its statistics object %I again',
      'stxname',
      `FROM pg_statistic_ext WHERE stxrelid = c.oid AND ${cannotGiveTo('stxowner', 'stxnamespace', version)}`,
    ),
    naming(
      'the account may not read and draw from its sequence %s',
      'full_name',
      `FROM ${SEQUENCES} WHERE deptype = 'i' AND NOT (has_table_privilege(s.oid, 'SELECT') AND has_table_privilege(s.oid, 'UPDATE'))`,
    ),
    naming(
      'it has a security label of %s',
      'provider',
      `FROM pg_seclabel WHERE classoid = 'pg_class'::regclass AND objoid IN (${REMADE})`,
    ),
    when('EXISTS (SELECT FROM pg_subscription_rel WHERE srrelid = c.oid)', 'a subscription writes to it'),
    naming(
      'it belongs to %s',
      'pg_describe_object(refclassid, refobjid, 0)',
      `FROM pg_depend WHERE ${isAmong('pg_class', REMADE)} AND deptype IN ('e', 'x')`,
    ),
    naming('the database has the event trigger %I', 'evtname', "FROM pg_event_trigger WHERE evtenabled <> 'D'"),
    naming(
      '%s depends on it',
      DEPENDANT,
      `FROM pg_depend WHERE (refclassid = 'pg_class'::regclass AND refobjid = c.oid
          OR refclassid = 'pg_type'::regclass AND refobjid IN (SELECT unnest(ARRAY[oid, typarray]) FROM pg_type WHERE oid = c.reltype))
        AND NOT (${CARRIED_OVER.join(' OR ')})`,
    ),
    naming(
      '%s depends on its sequence',
      DEPENDANT,
      `FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid IN (SELECT oid FROM ${SEQUENCES} WHERE deptype = 'i')
        AND classid <> 'pg_type'::regclass`,
    ),
  ];
  return `coalesce(${obstacles.join(', ')})`;
}
