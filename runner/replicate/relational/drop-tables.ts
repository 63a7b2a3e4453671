import type { TableName, TransactionalTarget } from '../../engines/api/index.js';
import type { Connected } from '../../runtime/index.js';
import { keysAround, layersOf, linksAmong } from '../../schemas/index.js';
import { hasTable } from '../../sql/index.js';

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
