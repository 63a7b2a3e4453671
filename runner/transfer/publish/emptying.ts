import { together } from '../../connection/index.js';
import type { Hazards, TableName, Target } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { ServerFacts } from '../facts.js';
import { aboutTarget, cannotReplace } from '../failures.js';

/*
 * Replacing a table's rows must leave every other table as it is. These checks run while planning, and again under the
 * lock.
 */

/** The failure to stop with, if emptying the table would remove other tables' rows or leave them without parents. */
export function unsafeEmptying(table: TableName, { isEmpty, referrers, children }: Hazards): Failure | undefined {
  if (isEmpty) return undefined;
  const name = displayName(table);
  if (children.length > 0) {
    return new Failure(
      'AFFECTS_OTHER_TABLES',
      `Emptying ${name} would also empty its inheritance children (${children.join(', ')}). Use --loadmode Append.`,
      aboutTarget(table),
    );
  }
  if (referrers.length === 0) return undefined;
  return new Failure(
    'AFFECTS_OTHER_TABLES',
    `Cannot replace the rows of ${name}, since foreign keys in ${referrers.join(', ')} refer to them. ` +
      'Replace those tables in the same run, drop the keys for the load, or append.',
    aboutTarget(table),
  );
}

/** TRUNCATE fires no DELETE triggers. This gives the failure to stop with if it cannot stand in for DELETE either. */
export function unsafeTruncate(
  table: TableName,
  { onDelete, spoilsTruncate }: Hazards,
  { transactionalDdl }: Pick<ServerFacts, 'transactionalDdl'>,
): Failure | undefined {
  const fires = `DELETE would fire ${onDelete.join(', ')}`;
  if (!transactionalDdl)
    return cannotReplace('AFFECTS_OTHER_TABLES', table, `${fires}. Add --publish delete to accept that.`);
  if (!spoilsTruncate) return undefined;
  const choice = 'Choose one with --publish delete or --publish truncate.';
  return cannotReplace('AFFECTS_OTHER_TABLES', table, `${fires}, and ${spoilsTruncate}. ${choice}`);
}

/**
 * Keeps other writers out until the commit, and then checks the table again, since it may have changed during the load.
 */
export async function lockForEmptying(session: Target, table: TableName): Promise<Hazards> {
  // The server runs the statements in order, so it answers under the lock.
  const [, hazards] = await together(
    session,
    async () => session.hasTransactions && session.lockOutWriters(table),
    () => session.hazards(table),
  );
  const failure = unsafeEmptying(table, hazards);
  if (failure) throw failure;
  return hazards;
}
