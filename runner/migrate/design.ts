import type { Target } from '../engines/api/index.js';
import { chosenType, nameInTarget } from '../schemas/index.js';
import { displayName } from '../sql/index.js';
import type { Column } from '../types/index.js';
import type { Migration } from './migration.js';
import { nameIn, namesOf, type Table } from './table.js';
/**
 * Whether the migration chooses the table's columns, and does not take them from the target. It does so for a table
 * that is missing, that is to be dropped, or that this run created and never filled.
 */
export function needsDesign({ spec }: Migration, { exists, done }: Table): boolean {
  if (!spec.tasks.includes('create') && !spec.tasks.includes('translate')) return false;
  if (!exists || (spec.dropTablesIfExists && !done.has('create'))) return true;
  return spec.tasks.includes('transfer') && !!done.get('create') && !done.has('transfer');
}

/** Gives the target's name for a column's enum type, if the migration creates that type. */
function enumTypeOf(migration: Migration, { facts }: Table, column: string): string | undefined {
  const { source, target } = migration;
  const { type, isArray } = facts.enumColumns?.find((entry) => entry.column === column) ?? {};
  const isCreated =
    type && target.ddl.createEnum && source.facts.enums.some(({ name }) => displayName(name) === displayName(type));
  return isCreated ? `${target.dialect.table(nameInTarget(migration, type))}${isArray ? '[]' : ''}` : undefined;
}

/** Lists the columns of each unique key and unique index, without those of which only a prefix is indexed. */
function uniqueKeysOf({ facts }: Table): string[][] {
  const indexes = facts.indexes.filter(({ unique, kind }) => unique && kind === 'sorted');
  return [
    ...facts.uniques.map(({ columns }) => columns),
    ...indexes.map(({ parts }) => parts.flatMap(({ column, prefix }) => (prefix ? [] : column))),
  ];
}

/**
 * Replaces the table's wanted columns with columns of the target's types. `referenced` lists those that foreign keys
 * refer to, which need types that can be indexed, as the primary key's columns do.
 */
export async function designTable(
  migration: Migration,
  table: Table,
  referenced: string[],
  target: Target,
): Promise<void> {
  const wanted = [...table.columns];
  const key = table.facts.primaryKey?.columns ?? table.source.primaryKey;
  const designFor = (indexed: string[]): Promise<Column[]> =>
    target.designColumns(
      wanted.map(([, column]) => column),
      indexed.map((name) => nameIn(table, name)),
    );
  const settled = new Set([...key, ...referenced]);
  const designed = await designFor([...settled]);
  // A key's columns share a limited size, so those of the key with the most columns have the least room and go first.
  const uniques = migration.target.schemas.boundsUniqueKeys ? uniqueKeysOf(table) : [];
  for (const unique of uniques.sort((a, b) => b.length - a.length)) {
    const bounded = await designFor(unique);
    for (const [i, [name]] of wanted.entries())
      if (unique.includes(name) && !settled.has(name)) designed[i] = bounded[i];
    for (const name of unique) settled.add(name);
  }
  table.source.selection.columns.forEach((from, i) => {
    const native =
      chosenType(migration.spec, namesOf(table), from) ?? enumTypeOf(migration, table, from.name) ?? designed[i].native;
    const nullable = key.includes(from.name)
      ? designed[i].nullable
      : wanted[i][1].nullable && (designed[i].nullable || referenced.includes(from.name));
    table.columns.set(from.name, {
      ...designed[i],
      native,
      nullable,
      ...(native !== designed[i].native && { definition: 'chosen' }),
    });
  });
}
