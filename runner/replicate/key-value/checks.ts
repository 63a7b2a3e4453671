import { type ForeignKey, type RowSink, STATE_COLLECTION } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import { haveSameType } from '../../types/index.js';
import { describeCascade, OR_IGNORE } from '../cascades.js';
import type { SelectedTable } from '../pipeline.js';
import { refuseUnlogged } from '../tables.js';
import { claimedCollections } from './state.js';
import type { CollectionTable } from './table.js';

/* The checks that a table must pass before it is copied into a key-value target. */

const repeatedIn = (names: string[]): number => names.findIndex((name, i) => names.indexOf(name) < i);

export function refuseCascades([key]: ForeignKey[]): void {
  if (!key) return;
  const advice = `Add --excludetables ${displayName(key.table)}, ${OR_IGNORE}.`;
  throw new Failure(
    'CANNOT_REPLICATE',
    `${describeCascade(key)} The target has no foreign keys to do the same. ${advice}`,
    { side: 'source', table: displayName(key.table) },
  );
}

/**
 * The target would take any columns, but its readers may not, and a new copy leaves the table empty for a while. A
 * change of the table's shape therefore stops the pipeline until the user asks for the copy.
 */
export function checkDrift({ name, columns, allColumns, key, earlier }: SelectedTable, addColumns: boolean): void {
  if (!earlier) return;
  const label = displayName(name);
  const changed = earlier.columns.find(
    (old) => !allColumns.includes(old.name) || columns.some((now) => now.name === old.name && !haveSameType(now, old)),
  );
  const added = columns.find((column) => !earlier.allColumns.includes(column.name));
  const advice = `Once the target's readers are ready, run this again with --recopy ${label}`;
  if (changed)
    throw new Failure(
      'SOURCE_CHANGED',
      `Column ${quoted(changed.name)} of ${label} is gone, or has another type. ${advice}.`,
      { side: 'source', table: label, column: changed.name },
    );
  if (JSON.stringify(key) !== JSON.stringify(earlier.key))
    throw new Failure('SOURCE_CHANGED', `${label} has another key. ${advice}.`, { side: 'source', table: label });
  if (added && !addColumns)
    throw new Failure(
      'SOURCE_CHANGED',
      `${label} has the new column ${quoted(added.name)}. ${advice}, or with --addcolumns.`,
      { side: 'source', table: label, column: added.name },
    );
}

export function checkColumns(selected: SelectedTable, { label, columns: fields }: CollectionTable): void {
  if (selected.key.length === 0) {
    throw new Failure(
      'KEY_MISSING',
      `${label} has no key, and the target keeps each row under its key. Give the table ` +
        'a primary key, or leave it out with --excludetables.',
      { side: 'source', table: label },
    );
  }
  refuseUnlogged(selected);
  const other = repeatedIn(fields.map(({ name }) => name));
  if (other < 0) return;
  throw new Failure(
    'INVALID_NAME',
    `Two columns of ${label} would both be the field ${quoted(fields[other].name)}. Leave out one with --excludecolumns.`,
    { table: label, column: selected.columns[other].name },
  );
}

/** Fails if two tables would share a collection, or a table would replace one that is not among the pipeline's `own`. */
export async function checkCollections(
  target: RowSink,
  own: string[],
  due: CollectionTable[],
  kept: CollectionTable[],
): Promise<void> {
  const byName = new Map<string, CollectionTable>();
  for (const table of [...kept, ...due]) {
    const first = byName.get(table.name);
    byName.set(table.name, table);
    if (!first) continue;
    throw new Failure(
      'TARGET_IN_USE',
      `${first.label} and ${table.label} would both go into ${target.describe(table.name)}. Replicate one of them in ` +
        'another pipeline, with another --targetschema.',
      { table: table.label },
    );
  }
  const fresh = due.filter(({ name }) => !own.includes(name));
  if (fresh.length === 0) return;
  const claimed = [STATE_COLLECTION, ...(await claimedCollections(target))];
  const elsewhere = 'give this pipeline names of its own with --targetschema';
  for (const { name, label } of fresh) {
    const inUse = (why: string): Failure =>
      new Failure('TARGET_IN_USE', `${label} would replace ${target.describe(name)}, ${why}, or ${elsewhere}.`, {
        table: label,
      });
    if (claimed.includes(name)) throw inUse('in use for another pipeline. Drop that pipeline');
    if (await target.exists(name)) throw inUse('which this pipeline did not make. Delete what is there');
  }
}
