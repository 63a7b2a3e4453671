import type { ForeignKey, Remaking, TableName } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { layersOf, linksAmong, nameInTarget, tableFinder } from '../schemas/index.js';
import { displayName, idOf } from '../sql/index.js';
import { add } from './additions.js';
import { noteOn, serializeByTable } from './ddl.js';
import { activeTables, allTables, fail, finish, type Migration } from './migration.js';
import { nameIn, type Table } from './table.js';
import type { TargetCatalog } from './target-catalog.js';

const WEAKEST_FIRST: ForeignKey['mode'][] = ['disabled', 'untrusted', 'trusted'];

const weakerOf = (a: ForeignKey['mode'], b: ForeignKey['mode']): ForeignKey['mode'] =>
  WEAKEST_FIRST.indexOf(a) < WEAKEST_FIRST.indexOf(b) ? a : b;

/** A foreign key that the target lacks, with the target's names. */
interface MissingKey {
  table: Table;
  what: string;
  key: ForeignKey;
}

/** Two keys are the same if they join the same columns, whatever their names and the order of the columns. */
const signature = ({ table, columns, parent, parentColumns }: ForeignKey): string =>
  JSON.stringify([
    idOf(table),
    idOf(parent),
    columns.map((name, i) => `${name}\0${parentColumns[i]}`.toLowerCase()).sort(),
  ]).toLowerCase();

function missingKeys(migration: Migration, catalog: TargetCatalog): MissingKey[] {
  const { source, spec, namer, schemaMap, notes } = migration;
  const tables = new Map(migration.tables.map((table) => [idOf(table.facts.name), table]));
  const selected = new Map(allTables(migration).map((table) => [idOf(table.facts.name), table]));
  const findExisting = tableFinder(
    catalog.tables.map(({ name }) => name),
    [],
  );
  // A parent that this migration has not selected may be in the target from an earlier one.
  const findUnselected = (parent: TableName): TableName | undefined =>
    schemaMap.has(parent.schema) ? findExisting(nameInTarget(migration, parent)) : undefined;
  const existing = new Set(catalog.keys.map(signature));

  const translate = (original: ForeignKey, table: Table): MissingKey[] => {
    const what = `foreign key ${original.name}`;
    const name = catalog.names.choose(table.name, 'constraint', original.name);
    const parentId = idOf(original.parent);
    const hasFailed = selected.get(parentId)?.failure !== undefined;
    const parentTable = tables.get(parentId);
    const parent = parentTable?.name ?? findUnselected(original.parent);
    if (hasFailed || !parent) {
      const why = hasFailed ? 'has failed; --resume adds it' : 'is not in the target';
      notes.add(`${what} of ${table.label}, as ${displayName(original.parent)} ${why}`);
      return [];
    }
    const key: ForeignKey = {
      ...original,
      name,
      table: table.name,
      columns: original.columns.map((column) => nameIn(table, column)),
      parent,
      parentColumns: original.parentColumns.map((column) =>
        parentTable ? nameIn(parentTable, column) : namer.name(column),
      ),
      mode: weakerOf(original.mode, spec.fkMode),
    };
    return existing.has(signature(key)) ? [] : [{ table, what, key }];
  };
  return source.keys.flatMap((original) => {
    const table = tables.get(idOf(original.table));
    if (!table || table.failure) return [];
    try {
      return translate(original, table);
    } catch (error) {
      fail(migration, table, 'copy_fk', error);
      return [];
    }
  });
}

/**
 * On some servers, the rows of tables in a cycle can be replaced only if the cycle's keys are deferrable, so they are
 * made deferrable. They are still checked at once, unless a transaction asks otherwise.
 */
function deferCycles(migration: Migration, catalog: TargetCatalog, missing: MissingKey[]): void {
  const tables = activeTables(migration);
  const links = linksAmong(tables, ({ name }) => name, [...catalog.keys, ...missing.map(({ key }) => key)]);
  for (const cycle of layersOf(tables, links).filter((layer) => layer.length > 1)) {
    const ids = new Set(cycle.map(({ name }) => idOf(name)));
    for (const { key } of missing)
      if (ids.has(idOf(key.table)) && ids.has(idOf(key.parent))) key.deferrable ??= 'immediate';
  }
}

/** Adds the keys on an engine whose tables take foreign keys only when they are created. */
async function addByRemaking(migration: Migration, remaking: Remaking, missing: MissingKey[]): Promise<void> {
  const { targets, notes } = migration;
  const keys = missing.map(({ key }) => key);
  const outcomes = await targets.use((session) => remaking.withKeys(session, keys));
  for (const { table, what, key } of missing) {
    const outcome = outcomes.get(key);
    if (outcome instanceof Failure) fail(migration, table, 'copy_fk', outcome);
    else if (outcome?.lacks) notes.add(noteOn(`${what} of ${table.label}`, outcome));
  }
}

/** The copy_fk task adds the foreign keys that the target lacks. */
export async function copyForeignKeys(migration: Migration, catalog: TargetCatalog): Promise<void> {
  const { target, spec } = migration;
  const missing = missingKeys(migration, catalog);
  if (target.schemas.defersCycles) deferCycles(migration, catalog, missing);
  if (target.schemas.remaking && !spec.dryRun) {
    await addByRemaking(migration, target.schemas.remaking, missing);
  } else {
    await serializeByTable(
      missing,
      ({ key }) => [idOf(key.table), idOf(key.parent)],
      ({ table, what, key }) =>
        add(migration, table, { what, ddl: target.ddl.addForeignKey(key) }).catch((error: unknown) =>
          fail(migration, table, 'copy_fk', error),
        ),
    );
  }
  for (const table of activeTables(migration)) finish(migration, table, 'copy_fk');
}
