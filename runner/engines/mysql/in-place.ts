import { notNull } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import type { InPlaceFacts, TableName } from '../api/index.js';
import type { MysqlSession } from './session.js';
import { isTable, literal, qualified, quote } from './sql.js';

/**
 * MariaDB lists every trigger, and shows where a statement's cascades reach. MySQL shows triggers only to an account
 * with TRIGGER, and the keys of other databases only to one with PROCESS.
 */
async function seesAllAttached(session: MysqlSession, table: TableName): Promise<boolean> {
  if (session.isMariaDb) return true;
  const granted = `GRANTEE = ${literal(session.account)} AND PRIVILEGE_TYPE IN ('PROCESS', 'TRIGGER')`;
  const rights = await session.query(`SELECT PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES WHERE ${granted}
    UNION SELECT PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE ${granted} AND ${literal(table.schema)} LIKE TABLE_SCHEMA`);
  return rights.length === 2;
}

export async function describeInPlace(session: MysqlSession, table: TableName): Promise<InPlaceFacts> {
  const [parts, triggers, seesAll] = await together(
    session,
    () =>
      session.query(`SELECT INDEX_NAME, COALESCE(COLUMN_NAME, ''), SUB_PART IS NULL FROM information_schema.STATISTICS
        WHERE ${isTable(table)} AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX`),
    () =>
      session.values(`SELECT TRIGGER_NAME FROM information_schema.TRIGGERS
        WHERE EVENT_MANIPULATION = 'UPDATE' AND ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}`),
    () => seesAllAttached(session, table),
  );
  const unique = notNull(parts);
  return {
    primaryKey: unique.filter(([index]) => index === 'PRIMARY').map(([, column]) => column),
    unseen: seesAll ? undefined : 'without PROCESS and TRIGGER the account cannot see all that is attached to it',
    onUpdate: triggers.map((name) => `trigger ${name}`),
    hasOtherUnique: unique.some(([index, , isWhole]) => index !== 'PRIMARY' || isWhole === '0'),
  };
}

/** Under REPEATABLE READ, a locking scan of the table itself locks every row and every gap between two rows. */
export async function lockAllRows(session: MysqlSession, table: TableName): Promise<void> {
  await session.query(`SELECT COUNT(*) FROM ${qualified(table)} USE INDEX () FOR UPDATE`);
}

export const STILL_REFERRED = ['1451', '1217'];
/** Each pass scans the table, so the passes are limited in case of a long chain of rows in random order. */
const MOST_PASSES = 20;

/** Deletes some rows of a table that refers to itself, children before their parents, as far as that is possible. */
export async function deleteUnreferred(
  session: MysqlSession,
  table: TableName,
  where: string,
  key: string[],
): Promise<number> {
  let deleted = 0;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const order = key.map((name) => `${quote(name)} ${pass % 2 === 0 ? 'DESC' : 'ASC'}`).join(', ');
    const { count } = await session.run(`DELETE IGNORE FROM ${qualified(table)} WHERE ${where} ORDER BY ${order}`);
    if (count === 0) break;
    deleted += count;
  }
  return deleted;
}
