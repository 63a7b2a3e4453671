import type { TableName } from '../../engines/api/catalog.js';
import type { TransactionalTarget } from '../../engines/api/target.js';
import type { Connected } from '../../runtime/connected.js';
import { keysAround } from '../../schemas/keys.js';
import { layersOf, linksAmong } from '../../schemas/links.js';
import { hasTable } from '../../sql/names.js';

/** Drops tables in the target, children before their parents. The server refuses if anything else depends on one. */
export async function dropTables(target: Connected<TransactionalTarget>, tables: TableName[]): Promise<void> {
  const { session, dialect } = target;
  const present: TableName[] = [];
  for (const table of tables) if (await hasTable(session, table)) present.push(table);
  if (present.length === 0) return;
  const links = linksAmong(present, (table) => table, await keysAround(target, present));
  const childrenFirst = layersOf(present, links).flat().reverse();
  await session.execute(childrenFirst.map((table) => dialect.dropTable(table)));
  await session.commit();
}
