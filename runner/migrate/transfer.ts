import pLimit from 'p-limit';
import type { ForeignKey, TableName } from '../engines/api/index.js';
import { type Summary, summaryFields } from '../log/index.js';
import { groupsOf, linksAmong } from '../schemas/index.js';
import { loadSet, type Member, type SetKeys, type TableSet, type TransferSpec } from '../transfer/index.js';
import { isUnchanged } from './diff.js';
import { activeTables, allTables, fail, finish, type Migration, pendingTables, reopen } from './migration.js';
import { readSpecFor } from './spec.js';
import type { Table, TableEntry } from './table.js';
import { targetKeys } from './target-catalog.js';
import { encodeTransferRecord } from './tracking-format.js';

/** Lists the loaded tables that foreign keys link, however indirectly, to a table that is not loaded yet. */
function linkedToPending(tables: Table[], nameOf: (table: Table) => TableName, keys: ForeignKey[]): Table[] {
  const isLoaded = ({ done }: Table): boolean => done.has('transfer');
  return groupsOf(tables, linksAmong(tables, nameOf, keys))
    .filter((group) => !group.every(isLoaded))
    .flatMap((group) => group.filter(isLoaded));
}

/**
 * Tables that foreign keys link have to show the same moment of the source. A resumed run has a new snapshot, so a
 * table that an earlier attempt loaded is loaded again if it is linked to a pending one and has changed since.
 */
async function reopenLinked(migration: Migration, keys: SetKeys, set: TableSet): Promise<void> {
  const tables = activeTables(migration);
  await pLimit(migration.concurrency).map(
    linkedToPending(tables, ({ facts }) => facts.name, keys.source),
    async (table) => {
      if (await isUnchanged(migration, table, set).catch(() => false)) return;
      table.log.info(`Table ${table.label} has changed since it was loaded, and is loaded again`);
      reopen(migration, table, 'transfer');
    },
  );
  // A table that the target's keys refer to can be replaced only together with those that refer to it.
  for (const table of linkedToPending(tables, ({ name }) => name, keys.target)) reopen(migration, table, 'transfer');
}

function transferSpecFor({ spec }: Migration, { write, isNew }: TableEntry): TransferSpec {
  return {
    read: readSpecFor(spec),
    write: { ...write, isNewTable: isNew },
    run: { purpose: 'load', lifetime: 'process', retries: spec.retries },
  };
}

function recordTransfer(migration: Migration, table: Table, summary: Summary): void {
  const { rows, proof, status, transferMs } = summary;
  table.summary = summary;
  table.log.info(
    `Table ${table.label} ${status} : ${rows} rows in ${Math.round(transferMs)} ms`,
    summaryFields(summary),
  );
  finish(migration, table, 'transfer', encodeTransferRecord({ rows, checksum: proof }));
}

/** The transfer task loads the pending tables from one snapshot of the source. */
export async function transferTask(migration: Migration, snapshot: () => Promise<TableSet>): Promise<void> {
  if (migration.spec.dryRun || pendingTables(migration, 'transfer').length === 0) return;
  const tables = activeTables(migration);
  const keys = { source: migration.source.keys, target: await targetKeys(migration, tables) };
  if (migration.spec.loadMode === 'truncate') await reopenLinked(migration, keys, await snapshot());
  const due = pendingTables(migration, 'transfer');
  for (const table of due) reopen(migration, table, 'diff');
  await migration.tracking?.flush();

  const memberOf = (table: Table): Member => ({
    spec: transferSpecFor(migration, table),
    source: table.source,
    table: table.name,
    log: table.log.quiet(),
    settle(outcome) {
      if ('error' in outcome) fail(migration, table, 'transfer', outcome.error);
      else if (outcome.summary) recordTransfer(migration, table, outcome.summary);
    },
  });
  const dropouts = allTables(migration)
    .filter(({ failure }) => failure)
    .map((table) => ({
      spec: transferSpecFor(migration, table),
      table: table.name,
      source: { table: table.facts.name, label: table.label },
    }));
  await loadSet(await snapshot(), due.map(memberOf), keys, dropouts);
}
