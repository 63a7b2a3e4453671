import { FIRST_USER_OID } from './sql.js';

/* How a connection is made as good as new for the next table, whatever triggers and functions have done in it. */

/** This is DISCARD ALL, but for its change of role. Unlike that, it can follow a ROLLBACK in one message. */
export const RESET = `CLOSE ALL; RESET ALL; RESET ROLE; DEALLOCATE ALL; UNLISTEN *; DISCARD TEMP; DISCARD SEQUENCES;
  SELECT pg_advisory_unlock_all()`;

/**
 * A query for whether a reset would do. Behind a pooler it could reach another client's session. It would undo the work
 * of a login trigger. And a custom setting that a function has once set reads as an empty string afterwards, where a
 * new session gives NULL.
 */
export const resetSuffices = (processId: number): string => String.raw`SELECT pg_backend_pid() = ${processId}
  AND NOT EXISTS (SELECT FROM pg_event_trigger WHERE evtevent = 'login')
  AND NOT EXISTS (SELECT FROM pg_proc p WHERE oid >= ${FIRST_USER_OID} AND (array_to_string(proconfig, ' ') ~ $$\w\.\w+=$$
    OR prosrc ~* $$set_config|\mset\s+(local\s+|session\s+)?"?\w+"?\.$$
    OR CASE WHEN prosrc = '' THEN pg_get_functiondef(oid) ~ 'set_config' END))`;
