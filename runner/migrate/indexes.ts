import type { Key } from '../engines/api/foreign-key.js';
import { type Index, none } from '../engines/api/schema.js';
import { isSameTable } from '../sql/names.js';
import {
  type Addition,
  addToEach,
  designOf,
  nameIn,
  type Present,
  speaksAlike,
  translateCondition,
} from './additions.js';
import type { Migration, Table } from './migration.js';

function keyFor<K extends Key>(table: Table, key: K, name: string): K {
  return { ...key, name, columns: key.columns.map((column) => nameIn(table, column)) };
}

const columnsOf = ({ parts }: Index): string[] => parts.map(({ column }) => column);
const areSame = (a: string[], b: string[]): boolean => JSON.stringify(a) === JSON.stringify(b);
const isPlain = ({ kind, where, parts }: Index): boolean =>
  kind === 'sorted' && !where && !parts.some(({ prefix }) => prefix);

function isReferred({ source }: Migration, { facts }: Table, columns: string[]): boolean {
  return source.keys.some(
    ({ parent, parentColumns }) =>
      isSameTable(parent, facts.name) && areSame(parentColumns.toSorted(), columns.toSorted()),
  );
}

export function copyPrimaryKeys(migration: Migration, present: Present): Promise<void> {
  return addToEach(migration, 'copy_pk', (table) => {
    const { primaryKey } = table.facts;
    if (!primaryKey || present.of(table).primaryKey) return [];
    if (migration.target.schemas.isBare) {
      migration.notes.add('any primary key that an earlier table lacks, as this engine gets one only with a new table');
      return [];
    }
    const key = keyFor(table, primaryKey, present.names.choose(table.name, 'key', primaryKey.name));
    return [{ what: 'the primary key', ddl: migration.target.ddl.addPrimaryKey(designOf(table), key) }];
  });
}

function indexAddition(migration: Migration, present: Present, table: Table, original: Index): Addition[] {
  const what = `index ${original.name}`;
  const alike = speaksAlike(migration, table);
  const where = original.where && translateCondition(migration, table, original.where);
  const index: Index = {
    ...original,
    name: present.names.choose(table.name, 'index', original.name),
    parts: original.parts.map((part) => ({ ...part, column: nameIn(table, part.column) })),
    where,
    own: alike ? original.own : undefined,
    isReferred: isReferred(migration, table, columnsOf(original)),
  };
  const has = present.of(table);
  const isThere =
    [...has.indexes, ...has.uniques].some(({ name }) => name.toLowerCase() === index.name.toLowerCase()) ||
    (isPlain(original) && index.unique && has.uniques.some(({ columns }) => areSame(columns, columnsOf(index)))) ||
    (isPlain(original) &&
      has.indexes.some(
        (other) => isPlain(other) && other.unique === index.unique && areSame(columnsOf(other), columnsOf(index)),
      ));
  if (isThere) return [];
  if (original.where && !where) return [{ what, ddl: none(`its condition does not translate: ${original.where}`) }];
  const ddl = migration.target.ddl.addIndex(designOf(table), index);
  return [{ what, ddl, mayBeRefused: !index.unique || original.kind !== 'sorted' || !!where }];
}

/** A unique index counts as a key, since foreign keys may refer to it. */
export function copyAlternateKeys(migration: Migration, present: Present): Promise<void> {
  return addToEach(migration, 'copy_ak', (table) => {
    const has = present.of(table);
    const taken = [
      ...has.uniques.map(({ columns }) => columns),
      ...has.indexes.filter((index) => index.unique && isPlain(index)).map(columnsOf),
    ];
    const keys = table.facts.uniques
      .map((key) => ({
        original: key.name,
        key: {
          ...keyFor(table, key, present.names.choose(table.name, 'unique', key.name)),
          isReferred: isReferred(migration, table, key.columns),
        },
      }))
      .filter(
        ({ key }) =>
          !taken.some((columns) => areSame(columns, key.columns)) && !has.indexes.some(({ name }) => name === key.name),
      );
    return [
      ...keys.map(({ original, key }) => ({
        what: `unique key ${original}`,
        ddl: migration.target.ddl.addUnique(designOf(table), key),
      })),
      ...table.facts.indexes
        .filter(({ unique }) => unique)
        .flatMap((index) => indexAddition(migration, present, table, index)),
    ];
  });
}

export function copyIndexes(migration: Migration, present: Present): Promise<void> {
  return addToEach(migration, 'copy_index', (table) =>
    table.facts.indexes
      .filter(({ unique }) => !unique)
      .flatMap((index) => indexAddition(migration, present, table, index)),
  );
}
