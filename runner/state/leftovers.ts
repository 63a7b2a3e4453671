import { askEach, together } from '../connection/index.js';
import {
  beginIfTransactional,
  commitIfTransactional,
  type Dialect,
  type TableName,
  type Target,
} from '../engines/api/index.js';
import type { StoredRun } from './ledger.js';
import type { Ledger } from './open-ledger.js';
import { targetKeyIn, WORK_PREFIX } from './work-tables.js';

const EXPIRY_MS = 7 * 86_400_000;

export interface Leftover {
  key: string;
  table: TableName;
  run?: StoredRun;
}

/** Whether the run may yet be published, even if none of its processes is alive. */
export function isOpen(run: StoredRun | undefined): boolean {
  return (run?.state === 'resumable' || run?.state === 'sharded') && Date.now() - run.renewedMs < EXPIRY_MS;
}

/** Finds work tables, both in the schemas and in the ledger. `start` narrows them to those of one target's key. */
export async function findWork(target: Target, ledger: Ledger, schemas: string[], start = ''): Promise<Leftover[]> {
  const listIn = async (schema: string): Promise<TableName[]> =>
    (await target.listTables(schema, WORK_PREFIX)).map((name) => ({ schema, name }));
  const [runs, listed] = await together(
    target,
    async () => (ledger.kind === 'tables' ? ledger.runs() : []),
    () => askEach(target, [...new Set(schemas)], listIn),
  );
  const tables = [...runs.map(({ work }) => work), ...listed.flat()];
  const distinct = new Map(tables.map((table) => [JSON.stringify(table), table]));
  return [...distinct.values()].flatMap((table) => {
    const key = targetKeyIn(table);
    return key && table.name.startsWith(WORK_PREFIX + start)
      ? { key, table, run: runs.find(({ work }) => work.name === table.name) }
      : [];
  });
}

export async function dropWork(target: Target, dialect: Dialect, ledger: Ledger, tables: TableName[]): Promise<void> {
  if (tables.length === 0) return;
  await target.execute(tables.map((table) => dialect.dropTable(table)));
  await beginIfTransactional(target);
  if (ledger.kind === 'tables') for (const table of tables) await ledger.forget(table);
  await commitIfTransactional(target);
}
