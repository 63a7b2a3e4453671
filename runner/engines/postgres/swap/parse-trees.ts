import type { TableName } from '../../api/index.js';
import type { PostgresSession } from '../session.js';
import { oidOf } from '../sql.js';
import { viewsOn } from './views.js';

/*
 * A swap recreates views and indexes from the SQL that the server prints for them. That SQL cannot name the operator
 * behind USING, NULLIF, IS DISTINCT FROM or a simple CASE, so the parser may choose a different one the second time.
 * The stored parse trees show its choice, so they are compared before and after the swap.
 */

/** The fields of a parse tree that name an operator, a function, a collation or a table, or that hold a constant. */
const RESOLVED = String.raw`:(?:opno|funcid|aggfnoid|winfnoid|eqop|sortop|inputcollid|relid) \d+|:opnos \([^)]*\)|:constvalue [^}]*`;

/** Column numbers and positions in the text are left out, as they differ between two trees that mean the same. */
function resolvedIn(tree: string, table: TableName): string {
  return `(SELECT md5(string_agg(field[1], ' ' ORDER BY position))
    FROM regexp_matches(${tree}, $$${RESOLVED}$$, 'g') WITH ORDINALITY AS found(field, position)
    WHERE field[1] <> ':relid ' || ${oidOf(table)}::oid)`;
}

/** Returns a digest of the parse tree of each view and index on the table. The keys are names for use in messages. */
export async function parseTreeDigests(
  session: PostgresSession,
  table: TableName,
): Promise<Map<string, string | null>> {
  const rows = await session.query(`
    SELECT 'view ' || ev_class::regclass, ${resolvedIn('ev_action::text', table)}
    FROM pg_rewrite WHERE ev_type = '1' AND ev_class IN (${viewsOn(table)})
    UNION ALL
    SELECT 'index ' || indexrelid::regclass, concat_ws(';', indclass, indcollation,
      (SELECT conexclop FROM pg_constraint WHERE conrelid = indrelid AND conindid = indexrelid AND contype = 'x'),
      ${resolvedIn('concat(indexprs, indpred)', table)})
    FROM pg_index WHERE indrelid = ${oidOf(table)}`);
  return new Map(rows.map(([name, digest]) => [name!, digest]));
}
