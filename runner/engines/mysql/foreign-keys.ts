import { notNull } from '../../codec/index.js';
import { ServerRefusal, shorten } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { TableName } from '../api/index.js';
import type { MysqlSession } from './session.js';
import { isTable, qualified, quote } from './sql.js';

const NO_PARENT_ROW = '1452';

/** The columns of a foreign key, each with the column of the parent table that it refers to. */
export interface KeyColumns {
  name: string;
  parent: TableName;
  pairs: [column: string, parentColumn: string][];
}

export async function withoutKeyChecks<T>(session: MysqlSession, work: () => Promise<T>): Promise<T> {
  await session.run('SET foreign_key_checks = 0');
  const restore = (): Promise<unknown> => session.run('SET foreign_key_checks = 1');
  const result = await work().catch((error: Error) => restore().finally(() => Promise.reject(error)));
  await restore();
  return result as T;
}

export async function foreignKeysOf(session: MysqlSession, table: TableName): Promise<KeyColumns[]> {
  const parts = await session.query(`
    SELECT CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME
    FROM information_schema.KEY_COLUMN_USAGE WHERE ${isTable(table)} AND REFERENCED_TABLE_NAME IS NOT NULL`);
  const keys = new Map<string, KeyColumns>();
  for (const [name, schema, parent, column, parentColumn] of notNull(parts)) {
    const key = keys.get(name) ?? { name, parent: { schema, name: parent }, pairs: [] };
    key.pairs.push([column, parentColumn]);
    keys.set(name, key);
  }
  return [...keys.values()];
}

/**
 * Checks the foreign keys of rows that were loaded with the checks off, and locks their parent rows as the server
 * would.
 */
export async function verifyForeignKeys(session: MysqlSession, table: TableName, keys: KeyColumns[]): Promise<void> {
  for (const { name, parent, pairs } of keys) {
    const own = pairs.map(([column]) => `c.${quote(column)}`);
    const join = pairs.map(([, parentColumn], i) => `p.${quote(parentColumn)} = ${own[i]}`);
    const [orphan] = notNull(
      await session.query(`
      SELECT ${own.join(', ')} FROM ${qualified(table)} AS c LEFT JOIN ${qualified(parent)} AS p ON ${join.join(' AND ')}
      WHERE ${own.map((column) => `${column} IS NOT NULL`).join(' AND ')} AND p.${quote(pairs[0][1])} IS NULL
      LIMIT 1 LOCK IN SHARE MODE`),
    );
    if (orphan) {
      const values = pairs.map(([column], i) => `${column}=${shorten(orphan[i], 64)}`).join(', ');
      throw new ServerRefusal(
        'SERVER_REFUSED',
        `The row with ${values} breaks foreign key ${name}: ${parent.name} has no such row.`,
        NO_PARENT_ROW,
        { side: 'target', table: displayName(table), row: values, foreignKey: name },
      );
    }
  }
}
