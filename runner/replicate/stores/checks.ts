import type { ForeignKey } from '../../engines/api/foreign-key.js';
import { Failure, quoted } from '../../errors.js';
import { displayName } from '../../sql/names.js';
import { haveSameType } from '../../types/column.js';
import { describeCascade, OR_IGNORE } from '../cascades.js';
import type { Wanted } from '../pipeline.js';
import { refuseUnlogged } from '../tables.js';
import { StateReader } from './state.js';
import { STATE_HOME, type Store } from './store.js';
import type { StoredTable } from './table.js';

/* What keeps a table out of a store. */

const repeatedIn = (names: string[]): number => names.findIndex((name, i) => names.indexOf(name) < i);

export function refuseCascades([key]: ForeignKey[]): void {
  if (!key) return;
  const advice = `Add --excludetables ${displayName(key.table)}, ${OR_IGNORE}.`;
  throw new Failure(
    'CANNOT_REPLICATE',
    `${describeCascade(key)} The target has no foreign keys to do the same. ${advice}`,
  );
}

/** A store would take any columns, but its readers may not, and a new copy empties the table for a while. */
export function checkDrift({ name, columns, allColumns, key, earlier }: Wanted, addColumns: boolean): void {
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
    );
  if (JSON.stringify(key) !== JSON.stringify(earlier.key))
    throw new Failure('SOURCE_CHANGED', `${label} has another key. ${advice}.`);
  if (added && !addColumns)
    throw new Failure(
      'SOURCE_CHANGED',
      `${label} has the new column ${quoted(added.name)}. ${advice}, or with --addcolumns.`,
    );
}

export function checkColumns(wanted: Wanted, { label, columns: fields }: StoredTable): void {
  if (wanted.key.length === 0) {
    throw new Failure(
      'KEY_MISSING',
      `${label} has no key, and the target keeps each row under its key. Give the table ` +
        'a primary key, or leave it out with --excludetables.',
    );
  }
  refuseUnlogged(wanted);
  const other = repeatedIn(fields.map(({ name }) => name));
  if (other < 0) return;
  throw new Failure(
    'INVALID_NAME',
    `Two columns of ${label} would both be the field ${quoted(fields[other].name)}. Leave out one with --excludecolumns.`,
  );
}

export async function checkHomes(store: Store, own: string[], due: StoredTable[], kept: StoredTable[]): Promise<void> {
  const tables = [...kept, ...due];
  const other = tables[repeatedIn(tables.map(({ home }) => home))] as StoredTable | undefined;
  const elsewhere = 'give this pipeline names of its own with --targetschema';
  if (other) {
    const first = tables.find(({ home }) => home === other.home)!;
    throw new Failure(
      'TARGET_IN_USE',
      `${first.label} and ${other.label} would both go into ${store.describe(other.home)}. Replicate one of them in ` +
        'another pipeline, with another --targetschema.',
    );
  }
  const fresh = due.filter(({ home }) => !own.includes(home));
  if (fresh.length === 0) return;
  const claimed = [
    STATE_HOME,
    ...[...(await store.allStates())].flatMap(([pipeline, fields]) =>
      new StateReader(store, pipeline, fields).collections(),
    ),
  ];
  for (const { home, label } of fresh) {
    const clash = `${label} would replace ${store.describe(home)}`;
    if (claimed.includes(home))
      throw new Failure('TARGET_IN_USE', `${clash}, in use for another pipeline. Drop that pipeline, or ${elsewhere}.`);
    if (await store.isTaken(home))
      throw new Failure(
        'TARGET_IN_USE',
        `${clash}, which this pipeline did not make. Delete what is there, or ${elsewhere}.`,
      );
  }
}
