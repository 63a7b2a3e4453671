import type { Column } from '../../types/index.js';
import type { ShadowTable, TableName } from '../api/index.js';
import { qualified, quote } from './sql.js';

export function planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
  // A table has at most one AUTO_INCREMENT column, which must be an integer and the first column of an index.
  const counted = columns.find(({ counter, native }) => counter !== undefined && /^\w*int\b/.test(native));
  const definitions = columns.map((column) => {
    const { name, native, nullable } = column;

    return `${quote(name)} ${native} ${nullable ? 'NULL' : 'NOT NULL'}${column === counted ? ' AUTO_INCREMENT' : ''}`;
  });
  if (primaryKey.length > 0) definitions.push(`PRIMARY KEY (${primaryKey.map(quote).join(', ')})`);
  if (counted && primaryKey[0] !== counted.name) definitions.push(`KEY (${quote(counted.name)})`);
  const counter = counted?.counter && BigInt(counted.counter) > 1n ? ` AUTO_INCREMENT = ${counted.counter}` : '';
  return {
    create: [`CREATE TABLE ${qualified(work)} (${definitions.join(', ')}) ENGINE = InnoDB${counter}`],
    finish: [],
    install: [`RENAME TABLE ${qualified(work)} TO ${qualified(table)}`],
  };
}
