import type { Change, ForeignKey } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { keysAround } from '../schemas/index.js';
import { changesReferrers, displayName, idOf, isSameTable } from '../sql/index.js';
import { differIn } from './net-changes.js';
import type { ReplicatedTable, SelectedTable } from './pipeline.js';
import type { SinkContext } from './sink.js';

/*
 * Some logs, such as MySQL's, omit the rows that a foreign key's action changes. The pipeline has to repeat those
 * actions in the target.
 */

export const OR_IGNORE = 'or add --ignorecascades to do without those changes';

export const isCascade = ({ onDelete, onUpdate }: ForeignKey): boolean =>
  changesReferrers(onDelete) || changesReferrers(onUpdate);

export const describeCascade = ({ name, table }: ForeignKey): string =>
  `Foreign key ${name} changes rows of ${displayName(table)}, and the source's log leaves that out.`;

export async function findCascades(
  { job, source, changes }: SinkContext,
  tables: SelectedTable[],
): Promise<ForeignKey[]> {
  if (!changes.hidesCascades || job.ignoreCascades) return [];
  const byName = new Map(tables.map((table) => [idOf(table.name), table]));
  const keys = await keysAround(
    source,
    tables.map(({ name }) => name),
  );
  const cascades = keys.filter((key) => isCascade(key) && byName.has(idOf(key.table)));
  const holds = (table: SelectedTable | undefined, names: string[]): boolean =>
    names.every((name) => table?.columns.some((column) => column.name === name));
  for (const key of cascades) {
    const parent = byName.get(idOf(key.parent));
    if (holds(parent, key.parentColumns) && holds(byName.get(idOf(key.table)), key.columns)) continue;
    const advice = parent ? 'Do not exclude its columns' : `Add ${displayName(key.parent)} to --tables`;
    throw new Failure(
      'CANNOT_REPLICATE',
      `${describeCascade(key)} ${advice}, so that the target can do the same, ${OR_IGNORE}.`,
      { side: 'source', table: displayName(key.table) },
    );
  }
  return cascades;
}

/** Returns a function that tells whether a change would set off the action of one of the keys. */
export function cascadesFrom(tables: ReplicatedTable[], cascades: ForeignKey[]): (change: Change) => boolean {
  const parents = tables.map(({ name, columns }) => {
    const keys = cascades.filter(({ parent }) => isSameTable(parent, name));
    const referred = keys.flatMap(({ onUpdate, parentColumns }) => (changesReferrers(onUpdate) ? parentColumns : []));
    return {
      onDelete: keys.some(({ onDelete }) => changesReferrers(onDelete)),
      watched: columns.flatMap((column, place) => (referred.includes(column.name) ? place : [])),
    };
  });
  return (change) => {
    const { onDelete, watched } = parents[change.table];
    if (change.kind !== 'update') return change.kind !== 'insert' && onDelete;
    return !!change.before && differIn(change.before, change.after, watched);
  };
}
