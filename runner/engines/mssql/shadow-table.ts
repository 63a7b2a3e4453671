import { Failure, quoted } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { ShadowTable, TableName } from '../api/index.js';
import { storableType } from './design.js';
import { execute, qualified, quote } from './sql.js';

export const LONGEST_NAME = 128;

/**
 * SQL Server refuses a bulk load that misstates whether a column accepts NULL, so a work table keeps each column's NOT
 * NULL.
 */
export const columnDefinition = (column: Column): string =>
  `${quote(column.name)} ${storableType(column)}${column.counter === undefined ? '' : ' IDENTITY'}${column.nullable ? '' : ' NOT'} NULL`;

export const createTable = (table: TableName, columns: Column[]): string =>
  `CREATE TABLE ${qualified(table)} (${columns.map(columnDefinition).join(', ')})`;

export function planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
  const tooLong = [table, ...columns].find(({ name }) => name.length > LONGEST_NAME);
  if (tooLong) {
    const advice = 'Choose a shorter one with --targettable, or with an alias in --query.';
    throw new Failure(
      'INVALID_NAME',
      `The name ${quoted(tooLong.name)} is past SQL Server's limit of ${LONGEST_NAME} characters. ${advice}`,
      { side: 'target', table: displayName(table), column: tooLong === table ? undefined : tooLong.name },
    );
  }
  return {
    create: [createTable(work, columns)],
    finish: [],
    // The key is added after the rename, so that it is named after the table. No other session sees the table before
    // the commit.
    install: [
      execute('sp_rename', qualified(work), table.name, 'OBJECT'),
      ...(primaryKey.length > 0
        ? [`ALTER TABLE ${qualified(table)} ADD PRIMARY KEY (${primaryKey.map(quote).join(', ')})`]
        : []),
    ],
  };
}
