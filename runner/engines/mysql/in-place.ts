import { notNull } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import type { Column } from '../../types/index.js';
import type { InPlaceFacts, TableName } from '../api/index.js';
import { whyUnseen } from './attached.js';
import { mayHideCascades } from './hidden-keys.js';
import { comparisons } from './merging.js';
import type { MysqlSession } from './session.js';
import { isTable, qualified, quote } from './sql.js';

export async function describeInPlace(session: MysqlSession, table: TableName): Promise<InPlaceFacts> {
  const [parts, triggers, unseen] = await together(
    session,
    () =>
      session.query(`SELECT INDEX_NAME, COALESCE(COLUMN_NAME, ''), SUB_PART IS NULL FROM information_schema.STATISTICS
        WHERE ${isTable(table)} AND NON_UNIQUE = 0 ORDER BY SEQ_IN_INDEX`),
    () =>
      session.values(`SELECT TRIGGER_NAME FROM information_schema.TRIGGERS
        WHERE EVENT_MANIPULATION = 'UPDATE' AND ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}`),
    // MariaDB lists every trigger, and shows where a statement's cascades reach.
    async () => (session.isMariaDb ? undefined : whyUnseen(session, table, ['PROCESS', 'TRIGGER'])),
  );
  const unique = notNull(parts);
  const primaryKey = unique.filter(([index]) => index === 'PRIMARY').map(([, column]) => column);
  const isInDoubt = !unseen && primaryKey.length > 0 && (await mayHideCascades(session, table, primaryKey[0]));
  return {
    primaryKey,
    unseen: isInDoubt ? 'without PROCESS the account cannot see whether other tables cascade from it' : unseen,
    onUpdate: triggers.map((name) => `trigger ${name}`),
    hasOtherUnique: unique.some(([index, , isWhole]) => index !== 'PRIMARY' || isWhole === '0'),
  };
}

/** Under REPEATABLE READ, a locking scan of the table itself locks every row and every gap between two rows. */
export async function lockAllRows(session: MysqlSession, table: TableName): Promise<void> {
  await session.query(`SELECT COUNT(*) FROM ${qualified(table)} USE INDEX () FOR UPDATE`);
}

export function isSameRow(one: string, other: string, columns: Column[]): string {
  const sameIn = (column: Column): string =>
    comparisons.identical(`${one}.${quote(column.name)}`, `${other}.${quote(column.name)}`, column);
  return `(${columns.map(sameIn).join(' AND ')})`;
}
