import type { Target } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { refuseUnknownColumns } from '../schemas/index.js';
import { displayName, matchName } from '../sql/index.js';
import { designTable, needsDesign } from './design.js';
import { alignTypes, joinedColumns, widenToCommonType } from './key-types.js';
import { activeTables, type Migration, tryTranslating } from './migration.js';
import { namesOf, type Table, targetColumn } from './table.js';
import { wantedColumnsOf } from './wanted-columns.js';
/** Takes the table's columns from the target's catalog. */
export async function adoptColumns({ namer }: Migration, table: Table, target: Target): Promise<void> {
  const { columns } = await target.describeTable(table.name);
  table.isAdopted = true;
  table.columns.clear();
  for (const { name } of table.source.selection.columns) {
    const found = matchName(namer.name(name), columns, (column) => column.name);
    if (found) table.columns.set(name, found);
  }
}

async function adoptExisting(migration: Migration, table: Table): Promise<void> {
  if (table.exists) return migration.targets.use((target) => adoptColumns(migration, table, target));
  const name = displayName(table.name);
  throw new Failure('NOT_FOUND', `The target has no table ${name}. Add create to --tasklist.`, {
    side: 'target',
    table: name,
  });
}

/**
 * Chooses the target's types for the new tables. A foreign key needs the same types at both ends, so those are aligned.
 */
async function designTables(migration: Migration, tables: Table[]): Promise<void> {
  const groups = joinedColumns(migration);
  for (const group of groups) widenToCommonType(migration, group);
  // A target that gets no foreign keys needs no equal types. It may also spell NULL in a type, which two columns then
  // could not share.
  const keyed = migration.target.schemas.isBare ? [] : groups;
  const referenced = new Map<Table, string[]>();
  for (const [{ table, column }] of keyed) referenced.set(table, [...(referenced.get(table) ?? []), column]);
  await migration.targets.use(async (target) => {
    for (const table of tables.filter(({ failure }) => !failure))
      await tryTranslating(migration, table, () => designTable(migration, table, referenced.get(table) ?? [], target));
  });
  for (const group of keyed) alignTypes(migration, group);
}

/** A run whose only task is translate exists to show the types, so it logs them at the level info. */
function logDesign({ spec }: Migration, table: Table): void {
  const level = spec.tasks.length === 1 ? 'info' : 'debug';
  for (const from of table.source.selection.columns) {
    const to = targetColumn(table, from.name);
    table.log[level](`Column : ${from.name} ${from.native} -> ${to.name} ${to.native}`);
  }
}

/** Gives every table its columns in the target: those that it has, or those that it will be created with. */
export async function translate(migration: Migration): Promise<void> {
  refuseUnknownColumns(migration.spec, [
    ...migration.tables.map((table) => ({ names: namesOf(table), columns: table.source.selection.columns })),
    ...migration.unplanned.map((table) => ({ names: namesOf(table), columns: undefined })),
  ]);
  const designed = activeTables(migration).filter((table) => needsDesign(migration, table));
  const adopted = activeTables(migration).filter((table) => !needsDesign(migration, table));
  for (const table of designed)
    await tryTranslating(migration, table, async () => {
      table.columns = await wantedColumnsOf(migration, table);
    });
  await Promise.all(adopted.map((table) => tryTranslating(migration, table, () => adoptExisting(migration, table))));
  await designTables(migration, designed);

  for (const table of activeTables(migration)) {
    table.write = { ...table.write, renamed: new Map([...table.columns].map(([from, { name }]) => [from, name])) };
    if (needsDesign(migration, table)) logDesign(migration, table);
  }
}
