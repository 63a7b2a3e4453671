import { FIRST_USER_OID } from './sql.js';

/* How a connection is made as good as new for the next table, whatever triggers and functions have done in it. */

/** This is DISCARD ALL, but for its change of role. Unlike that, it can follow a ROLLBACK in one message. */
export const RESET = `CLOSE ALL; RESET ALL; RESET ROLE; DEALLOCATE ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES;
  SELECT pg_advisory_unlock_all()`;

/** Finds a call of `current_setting` or `set_config` in a stored expression, by their fixed object ids. */
const CALLS_ON_SETTINGS = ':funcid (2077|2078|3294) ';

/** The server's own settings have no dot in their names, and a reset restores them. */
const NAMES_A_SETTING = String.raw`set_config|show_config|current_setting(?!\('\w+')|\m(show|reset|set(\s+local|\s+session)?)\s+"?\w+"?\.`;

const STORED_EXPRESSIONS = [
  ['pg_attrdef', 'adbin::text'],
  ['pg_constraint', 'conbin::text'],
  ['pg_policy', 'concat(polqual, polwithcheck)'],
  ['pg_proc', 'proargdefaults::text'],
  ['pg_rewrite', 'concat(ev_qual, ev_action)'],
  ['pg_trigger', 'tgqual::text'],
  ['pg_type', 'typdefaultbin::text'],
].map(
  ([catalog, tree]) => `SELECT FROM ${catalog} WHERE oid >= ${FIRST_USER_OID} AND ${tree} ~ '${CALLS_ON_SETTINGS}'`,
);

/**
 * A custom setting that was once set reads as an empty string after a reset, where a new session gives NULL. No catalog
 * lists such settings. So this finds the code that sets one, and also the code that reads one, whatever has set it.
 */
const USES_OF_SETTINGS = [
  ...STORED_EXPRESSIONS,
  String.raw`SELECT FROM pg_proc WHERE oid >= ${FIRST_USER_OID} AND (array_to_string(proconfig, ' ') ~ $$\w\.\w+=$$
    OR CASE prosrc WHEN '' THEN pg_get_functiondef(oid) ELSE prosrc END ~* $$${NAMES_A_SETTING}$$)`,
];

/**
 * Other languages keep variables that no reset reaches. So may a volatile function in C that a default, a constraint, a
 * policy or a trigger calls. The two usual makers of random ids are known not to.
 */
const CODE_WITH_MEMORY = `SELECT FROM pg_proc p JOIN pg_language l ON l.oid = prolang
  WHERE p.oid >= ${FIRST_USER_OID} AND lanname NOT IN ('internal', 'sql', 'plpgsql') AND (lanname <> 'c'
    OR provolatile = 'v' AND probin !~ '(uuid-ossp|pgcrypto)$' AND EXISTS (SELECT FROM pg_depend
      WHERE refclassid = 'pg_proc'::regclass AND refobjid = p.oid
        AND classid = ANY ('{pg_attrdef,pg_constraint,pg_policy,pg_trigger}'::regclass[])))`;

const LOGIN_TRIGGERS = "SELECT FROM pg_event_trigger WHERE evtevent = 'login'";

/**
 * A query for whether a reset would give the state of a new session. Behind a pooler it could reach another client's
 * session, and it would undo the work of a login trigger.
 */
export const resetSuffices = (processId: number): string => `SELECT pg_backend_pid() = ${processId}
  AND NOT EXISTS (${[LOGIN_TRIGGERS, CODE_WITH_MEMORY, ...USES_OF_SETTINGS].join(' UNION ALL ')})`;
