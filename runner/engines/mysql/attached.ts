import type { TableName } from '../api/index.js';
import type { MysqlSession } from './session.js';
import { literal } from './sql.js';

/**
 * The catalog hides triggers from an account without TRIGGER, and foreign keys in other databases from one without
 * PROCESS. This says which of those rights the account lacks, if any.
 */
export async function whyUnseen(
  session: MysqlSession,
  table: TableName,
  needed: ('PROCESS' | 'TRIGGER')[],
): Promise<string | undefined> {
  const granted = `GRANTEE = ${literal(session.account)}`;
  const rights = await session.values(`SELECT PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES WHERE ${granted}
    UNION SELECT PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE ${granted} AND ${literal(table.schema)} LIKE TABLE_SCHEMA`);
  const lacking = needed.filter((right) => !rights.includes(right));
  if (lacking.length > 0) return `without ${lacking.join(' and ')} the account cannot see all that is attached to it`;
}
