import { notNull } from '../../../codec/index.js';
import type { TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { oidOf } from '../sql.js';

/*
 * A view is bound to its table's OID and not to its name, so a swap has to redefine it. CREATE OR REPLACE keeps the
 * view's grants, triggers and dependent objects.
 */

/** Selects the rewrite rules of the ordinary views that the account may redefine. */
export const RULES_OF_OWN_VIEWS = `SELECT r.oid FROM pg_rewrite r JOIN pg_class v ON v.oid = ev_class
  WHERE ev_type = '1' AND v.relkind = 'v' AND v.relpersistence = 'p' AND pg_get_userbyid(v.relowner) = current_user
    AND has_schema_privilege(v.relnamespace, 'USAGE') AND has_schema_privilege(v.relnamespace, 'CREATE')`;

/** A query for the views that read a table. */
export function viewsOn(table: TableName): string {
  return `SELECT ev_class FROM pg_depend JOIN pg_rewrite r ON classid = 'pg_rewrite'::regclass AND r.oid = objid
    WHERE refclassid = 'pg_class'::regclass AND refobjid = ${oidOf(table)}`;
}

export interface Rebinding {
  /** Locks only the view. LOCK TABLE would also lock every table that the view reads. */
  lock: string;
  /** Binds the view to whichever table has the name at that time. */
  redefine: string;
}

/** Newer views come first, because a reader locks a view before the views that it is built on. */
export async function planRebinding(session: PostgresSession, table: TableName): Promise<Rebinding[]> {
  // pg_get_viewdef locks every table that a view reads, which would keep other loads from swapping those tables.
  // Rolling back to a savepoint releases the locks.
  await session.begin();
  const views = await session.query(`SAVEPOINT views;
    SELECT format('ALTER VIEW IF EXISTS %I.%I SET SCHEMA %1$I', nspname, relname),
      format('CREATE OR REPLACE VIEW %I.%I%s AS %s', nspname, relname,
        ' WITH (' || array_to_string(reloptions, ', ') || ')', pg_get_viewdef(c.oid))
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE c.oid IN (${viewsOn(table)})
    ORDER BY c.oid DESC`);
  await session.run('ROLLBACK TO views; RELEASE views');
  return notNull(views).map(([lock, redefine]) => ({ lock, redefine }));
}
