import { Failure } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { TableName } from '../api/index.js';
import type { MssqlSession } from './session.js';
import { literal, objectId, quote } from './sql.js';

/*
 * Without VIEW DEFINITION on the database, the catalog may hide foreign keys and security policies. They are detected
 * by watching what a DELETE does.
 */

/** The names of the server's internal tables for sorts, hashes and change tracking. */
const INTERNAL = /^(Worktable|Workfile|#.*|change_tracking_\d+)$/;

/**
 * Runs a statement, and returns the first table it touched that the account cannot see. STATISTICS IO needs no
 * permission, and names every table that a statement reads or changes.
 */
async function runAndFindHidden(session: MssqlSession, statement: string): Promise<string | undefined> {
  const notices = await session.notices(`SET STATISTICS IO ON; ${statement}; SET STATISTICS IO OFF`);
  for (const name of new Set(notices.flatMap((notice) => /^Table '([^]*)'\. Scan count/.exec(notice)?.[1] ?? []))) {
    if (!INTERNAL.test(name) && !(await session.value(`SELECT 1 FROM sys.all_objects WHERE name = ${literal(name)}`)))
      return name;
  }
}

/**
 * Runs a DELETE of all rows, and fails if it reached a hidden table or left hidden rows behind. The catalog says only
 * whether any key refers to a table, so one visible key masks the hidden ones. A table with a delete trigger is not
 * checked, since a trigger may do either on purpose.
 */
export async function deleteWatched(session: MssqlSession, table: TableName, statement: string): Promise<void> {
  const id = objectId(table);
  const isReferred = await session.value(`SELECT OBJECTPROPERTY(${id}, 'TableHasForeignRef')
    WHERE OBJECTPROPERTY(${id}, 'TableHasDeleteTrigger') = 0
      AND HAS_PERMS_BY_NAME(${literal(quote(session.database))}, 'DATABASE', 'VIEW DEFINITION') = 0`);
  const hidden = isReferred === '1' ? await runAndFindHidden(session, statement) : void (await session.run(statement));
  if (isReferred === null) return;
  const refusal = (cause: string): Failure =>
    new Failure(
      'AFFECTS_OTHER_TABLES',
      `Cannot replace the rows of ${displayName(table)}: ${cause} If there is none, run: GRANT VIEW DEFINITION TO ${quote(session.user)}`,
      { side: 'target', table: displayName(table) },
    );
  if (hidden)
    throw refusal(`DELETE reaches ${hidden}, which the account cannot see. Drop its foreign key for the load.`);
  const left = await session.value(`SELECT SUM(rows) FROM sys.partitions WHERE object_id = ${id} AND index_id <= 1`);
  if (Number(left) > 0) throw refusal(`DELETE leaves ${left} rows. Turn off the security policy that hides them.`);
}
