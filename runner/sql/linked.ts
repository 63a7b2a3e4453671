import type {
  Deletion,
  ForeignKey,
  LinkedLoad,
  LinkedLoads,
  Syntax,
  TableName,
  TransactionalTarget,
} from '../engines/api/index.js';
import { Failure, shorten } from '../errors.js';
import { displayName } from './names.js';

/* These functions fill tables that take part in foreign keys. */

/** Selects the key's values that have no parent, among the rows of its table or of a copy. */
export function orphansOf(syntax: Syntax, key: ForeignKey, rows: TableName): string {
  const own = key.columns.map((column) => `c.${syntax.quote(column)}`);
  const matches = key.parentColumns.map((column, i) => `p.${syntax.quote(column)} = ${own[i]}`);
  return `SELECT ${own.join(', ')} FROM ${syntax.table(rows)} c WHERE ${own.map((column) => `${column} IS NOT NULL`).join(' AND ')}
    AND NOT EXISTS (SELECT 1 FROM ${syntax.table(key.parent)} p WHERE ${matches.join(' AND ')})`;
}

export function orphanFailure({ name, table, columns, parent }: ForeignKey, values: (string | null)[]): Failure {
  return new Failure(
    'KEY_CONFLICT',
    `A row of ${displayName(table)} breaks foreign key ${name}: ${displayName(parent)} has no parent for ` +
      `(${columns.join(', ')}) = (${shorten(values.join(', '), 64)}). Mend the source's rows.`,
    {
      side: 'target',
      table: displayName(table),
      row: columns.map((column, i) => `${column}=${shorten(values[i] ?? 'NULL', 64)}`).join(', '),
      foreignKey: name,
    },
  );
}

export function deletionOf({ layers, emptyBy }: LinkedLoads): Deletion {
  return { tables: layers.flat().map(({ table }) => table), firesTriggers: emptyBy === 'delete' };
}

/** Publishes linked tables one statement at a time, which keeps their keys whole unless they form a cycle. */
export async function publishInOrder(
  target: TransactionalTarget,
  linked: LinkedLoads,
  emptied: LinkedLoad[] = [],
): Promise<Map<LinkedLoad, number>> {
  const { layers } = linked;
  const cycle = layers.find((layer) => layer.length > 1);
  if (cycle) {
    throw new Failure(
      'UNSUPPORTED',
      `The foreign keys of ${cycle.map(({ table }) => displayName(table)).join(', ')} form a cycle, and this server checks each statement. Drop one of them for the load.`,
      { side: 'target' },
    );
  }
  const loads = layers.flat();
  for (const load of loads.toReversed())
    if (load.empties && !emptied.includes(load)) await target.empty(load.table, 'delete', deletionOf(linked));
  const counts = new Map<LinkedLoad, number>();
  for (const load of loads) counts.set(load, await target.copyRows(load.work, load.table, load.columns));
  return counts;
}
