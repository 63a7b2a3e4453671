import { randomBytes } from 'node:crypto';
import { digest } from '../digest/text-digest.js';
import type { TableName } from '../engines/api/catalog.js';
import type { Dialect } from '../engines/api/dialect.js';
import type { Target } from '../engines/api/target.js';
import type { Ledger, StoredRun } from './ledger.js';

/*
 * A work table's name holds the key of its target, and a live run holds the lock of that key. So whoever has the lock
 * knows that every such table is a leftover, even one that a run was killed before recording, unless its ledger row
 * says that it is kept.
 */

const EXPIRY_MS = 7 * 86_400_000;
const PREFIX = '_rowferry_work_';
const WORK_TABLE = /^_rowferry_work_([0-9a-f]{15})_[0-9a-f]{8}(_old)?$/;

/** Sixty bits, which any engine can lock. Some servers fold the letter case of names. */
export function keyOf({ schema, name }: TableName): string {
  return digest(schema.toLowerCase(), name.toLowerCase()).slice(0, 15);
}

export function newWorkTable(target: TableName, schema: string): TableName {
  return { schema, name: `${PREFIX}${keyOf(target)}_${randomBytes(4).toString('hex')}` };
}

export interface Leftover {
  key: string;
  table: TableName;
  run?: StoredRun;
}

/** Whether it may yet be published, though no process of it may be alive. */
export function isOpen(run: StoredRun | undefined): boolean {
  return (run?.state === 'resumable' || run?.state === 'sharded') && Date.now() - run.renewedMs < EXPIRY_MS;
}

/** Work tables, and ledger rows that name one, whose name starts as given after the prefix. */
export async function findWork(target: Target, ledger: Ledger, schemas: string[], start = ''): Promise<Leftover[]> {
  const runs = await ledger.runs();
  const tables = runs.map(({ work }) => work);
  for (const schema of new Set(schemas)) {
    const names = await target.listTables(schema, PREFIX);
    tables.push(...names.map((name) => ({ schema, name })));
  }
  const distinct = new Map(tables.map((table) => [JSON.stringify(table), table]));
  return [...distinct.values()].flatMap((table) => {
    const key = WORK_TABLE.exec(table.name)?.[1];
    return key && table.name.startsWith(PREFIX + start)
      ? { key, table, run: runs.find(({ work }) => work.name === table.name) }
      : [];
  });
}

export async function dropWork(target: Target, dialect: Dialect, ledger: Ledger, tables: TableName[]): Promise<void> {
  if (tables.length === 0) return;
  await target.execute(tables.map((table) => dialect.dropTable(table)));
  await target.begin();
  for (const table of tables) await ledger.forget(table);
  await target.commit();
}
