import {
  bareTable,
  type ForeignKey,
  type SchemaFacts,
  type TableName,
  type TableSchema,
} from '../engines/api/index.js';
import { describeAll, keysAround } from '../schemas/index.js';
import { idOf } from '../sql/index.js';
import { isCreatedWith } from './ddl.js';
import { allTables, type Migration } from './migration.js';
import { ObjectNames } from './object-names.js';
import type { Table, TableEntry } from './table.js';
/**
 * What the target holds before any key, index or default is added. The tasks that add those compare it with the
 * source's catalog, so running one again never adds anything twice.
 */
export interface TargetCatalog extends SchemaFacts {
  keys: ForeignKey[];
  /** Gives the keys, indexes, defaults and checks that the table already has. */
  of(table: Table): TableSchema;
  names: ObjectNames;
}

/** Reads the target's foreign keys from or to the schemas of these tables. */
export function targetKeys({ targets, target }: Migration, tables: TableEntry[]): Promise<ForeignKey[]> {
  const names = tables.map(({ name }) => name);
  return targets.use((session) => keysAround({ ...target, session }, names));
}

export async function readTargetCatalog(migration: Migration): Promise<TargetCatalog> {
  const { targets, target, schemaMap, namer, spec } = migration;
  const tables = allTables(migration);
  const schemas = [...schemaMap.values()].filter(({ exists }) => exists || !spec.dryRun).map(({ name }) => name);
  const described = await targets.use((session) => describeAll(session, target.schemas, schemas));
  // A dry run has not dropped the tables that it would create again, so what the catalog says of them is ignored.
  const replaced = new Set(tables.filter(({ isNew }) => isNew && spec.dryRun).map(({ name }) => idOf(name)));
  const stays = (name: TableName): boolean => !replaced.has(idOf(name));
  const keys = (await targetKeys(migration, tables)).filter(({ table, parent }) => stays(table) && stays(parent));
  const facts = { ...described, tables: described.tables.filter(({ name }) => stays(name)), keys };

  const byName = new Map(facts.tables.map((table) => [idOf(table.name), table]));
  const of = (table: Table): TableSchema => {
    const found = byName.get(idOf(table.name)) ?? bareTable(table.name);
    return table.isNew && isCreatedWith(migration, 'key') ? { primaryKey: table.facts.primaryKey, ...found } : found;
  };
  const tableNames = tables.map(({ name }) => name);
  return { ...facts, of, names: new ObjectNames(namer, facts, tableNames) };
}
