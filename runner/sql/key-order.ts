import type { ForeignKey, KeyAction, TableName } from '../engines/api/index.js';
import { isSameTable } from './names.js';

export const refersToItself = ({ table, parent }: ForeignKey): boolean => isSameTable(table, parent);

export const changesReferrers = (action: KeyAction): boolean => action !== 'NO ACTION' && action !== 'RESTRICT';

/** Returns the tables, and all tables that refer to them directly or through others. */
export function withDescendants(tables: TableName[], keys: ForeignKey[]): TableName[] {
  const found = [...tables];
  for (const table of found) {
    for (const key of keys)
      if (isSameTable(key.parent, table) && !found.some((known) => isSameTable(known, key.table)))
        found.push(key.table);
  }
  return found;
}

/** Orders the items so that parents come before their children. Undefined if the keys between them form a cycle. */
export function parentsFirst<T>(items: T[], tableOf: (item: T) => TableName, keys: ForeignKey[]): T[] | undefined {
  const id = ({ schema, name }: TableName): string => JSON.stringify([schema, name]);
  const ordered: T[] = [];
  for (let left = items; left.length > 0;) {
    const unplaced = new Set(left.map((item) => id(tableOf(item))));
    const waits = keys.filter((key) => !refersToItself(key) && unplaced.has(id(key.parent)));
    const waiting = new Set(waits.map(({ table }) => id(table)));
    const ready = left.filter((item) => !waiting.has(id(tableOf(item))));
    if (ready.length === 0) return undefined;
    ordered.push(...ready);
    left = left.filter((item) => waiting.has(id(tableOf(item))));
  }
  return ordered;
}
