import type { ForeignKey, Source, TableName, Target } from '../engines/api/index.js';
import type { Connected } from '../runtime/index.js';
import { idOf, isSameTable } from '../sql/index.js';
import { schemasOf } from './load.js';

/** Reads the foreign keys from or to any table in the schemas of these tables. */
export async function keysAround(
  { endpoint, session }: Connected<Source | Target>,
  tables: TableName[],
): Promise<ForeignKey[]> {
  const schemas = await schemasOf(endpoint.engine);
  const keys = new Map<string, ForeignKey>();
  for (const schema of new Set(tables.map((table) => table.schema)))
    for (const key of (await schemas?.foreignKeys(session, schema)) ?? [])
      keys.set(`${idOf(key.table)}\0${key.name}`, key);
  return [...keys.values()];
}

/**
 * Reads the foreign keys that refer to a target table, including any that can be found although the catalog hides them.
 */
export async function allKeysTo(target: Connected<Target>, table: TableName): Promise<ForeignKey[]> {
  const shown = (await keysAround(target, [table])).filter(({ parent }) => isSameTable(parent, table));
  const known = shown.map((key) => key.table);
  const schemas = await schemasOf(target.endpoint.engine);
  const toRelatives = (await schemas?.keysToRelatives(target.session, table)) ?? [];
  return [...shown, ...toRelatives, ...((await target.session.hiddenKeys?.find(table, known)) ?? [])];
}
