import { type Index, type Key, none, type TableSchema } from '../engines/api/index.js';
import { isSameTable } from '../sql/index.js';
import { type Addition, addToEach } from './additions.js';
import { needsNoTranslation, translateCondition } from './expressions.js';
import type { Migration } from './migration.js';
import { designOf, nameIn, type Table } from './table.js';
import type { TargetCatalog } from './target-catalog.js';

/* The tasks copy_pk, copy_ak and copy_index. */

function keyFor<K extends Key>(table: Table, key: K, name: string): K {
  return { ...key, name, columns: key.columns.map((column) => nameIn(table, column)) };
}

const columnsOf = ({ parts }: Index): string[] => parts.map(({ column }) => column);
const areSame = (a: string[], b: string[]): boolean => JSON.stringify(a) === JSON.stringify(b);
/** A plain index is a sorted one on whole columns and on all rows. */
const isPlain = ({ kind, where, parts }: Index): boolean =>
  kind === 'sorted' && !where && !parts.some(({ prefix }) => prefix);

/** Whether a foreign key of the source refers to exactly these columns. */
function isReferred({ source }: Migration, { facts }: Table, columns: string[]): boolean {
  return source.keys.some(
    ({ parent, parentColumns }) =>
      isSameTable(parent, facts.name) && areSame(parentColumns.toSorted(), columns.toSorted()),
  );
}

export function copyPrimaryKeys(migration: Migration, catalog: TargetCatalog): Promise<void> {
  return addToEach(migration, 'copy_pk', (table) => {
    const { primaryKey } = table.facts;
    if (!primaryKey || catalog.of(table).primaryKey) return [];
    if (migration.target.schemas.isBare) {
      migration.notes.add('any primary key that an earlier table lacks, as this engine gets one only with a new table');
      return [];
    }
    const key = keyFor(table, primaryKey, catalog.names.choose(table.name, 'key', primaryKey.name));
    return [{ what: 'the primary key', ddl: migration.target.ddl.addPrimaryKey(designOf(table), key) }];
  });
}

/** The target has an index if it has one of that name, or if a plain index or a unique key does the same job. */
function hasIndex({ indexes, uniques }: TableSchema, index: Index, isPlainInSource: boolean): boolean {
  if ([...indexes, ...uniques].some(({ name }) => name.toLowerCase() === index.name.toLowerCase())) return true;
  if (!isPlainInSource) return false;
  const columns = columnsOf(index);
  return (
    (index.unique && uniques.some((key) => areSame(key.columns, columns))) ||
    indexes.some((other) => isPlain(other) && other.unique === index.unique && areSame(columnsOf(other), columns))
  );
}

function indexAddition(migration: Migration, catalog: TargetCatalog, table: Table, original: Index): Addition[] {
  const what = `index ${original.name}`;
  const where = original.where && translateCondition(migration, table, original.where);
  const index: Index = {
    ...original,
    name: catalog.names.choose(table.name, 'index', original.name),
    parts: original.parts.map((part) => ({ ...part, column: nameIn(table, part.column) })),
    where,
    own: needsNoTranslation(migration, table) ? original.own : undefined,
    isReferred: isReferred(migration, table, columnsOf(original)),
  };
  if (hasIndex(catalog.of(table), index, isPlain(original))) return [];
  if (original.where && !where) return [{ what, ddl: none(`its condition does not translate: ${original.where}`) }];
  const ddl = migration.target.ddl.addIndex(designOf(table), index);
  // A refusal fails the table only for an ordinary unique index, on which the data's meaning depends.
  return [{ what, ddl, mayBeRefused: !index.unique || original.kind !== 'sorted' || !!where }];
}

/** Adds the unique keys. Unique indexes are added with them, since foreign keys may refer to those too. */
export function copyAlternateKeys(migration: Migration, catalog: TargetCatalog): Promise<void> {
  return addToEach(migration, 'copy_ak', (table) => {
    const has = catalog.of(table);
    const taken = [
      ...has.uniques.map(({ columns }) => columns),
      ...has.indexes.filter((index) => index.unique && isPlain(index)).map(columnsOf),
    ];
    const keys = table.facts.uniques
      .map((key) => ({
        original: key.name,
        key: {
          ...keyFor(table, key, catalog.names.choose(table.name, 'unique', key.name)),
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
        .flatMap((index) => indexAddition(migration, catalog, table, index)),
    ];
  });
}

export function copyIndexes(migration: Migration, catalog: TargetCatalog): Promise<void> {
  return addToEach(migration, 'copy_index', (table) =>
    table.facts.indexes
      .filter(({ unique }) => !unique)
      .flatMap((index) => indexAddition(migration, catalog, table, index)),
  );
}
