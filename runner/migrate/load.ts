import pLimit from 'p-limit';
import type { TableName } from '../engines/api/catalog.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import { summaryFields } from '../log/summary.js';
import { groupsOf, linksAmong } from '../schemas/links.js';
import { loadSet } from '../transfer/sets/load-set.js';
import { type Member, openSet, type SetKeys, type TableSet } from '../transfer/sets/table-set.js';
import type { TransferSpec } from '../transfer/spec.js';
import { isUnchanged } from './compare.js';
import { targetKeys } from './create.js';
import { alive, fail, finish, type Migration, pending, reopen, type Table, type Transferred } from './migration.js';
import { readSpecFor } from './spec.js';

/** One snapshot of all the tables that may have to be read. */
export function openSnapshot(migration: Migration): Promise<TableSet> {
  return openSet(
    migration,
    migration.targets,
    alive(migration).map(({ source }) => source),
    migration.concurrency,
    migration.share,
  );
}

/** The loaded tables that keys link to one that is not. */
function linkedToPending(tables: Table[], nameOf: (table: Table) => TableName, keys: ForeignKey[]): Table[] {
  const isLoaded = ({ done }: Table): boolean => done.has('transfer');
  return groupsOf(tables, linksAmong(tables, nameOf, keys))
    .filter((group) => !group.every(isLoaded))
    .flatMap((group) => group.filter(isLoaded));
}

/** A resumed run has a new snapshot, which the tables of an earlier one have to agree with if keys link them. */
async function reopenLinked(migration: Migration, keys: SetKeys, set: TableSet): Promise<void> {
  const tables = alive(migration);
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

function transferSpecFor({ spec }: Migration, { write, isNew }: Table): TransferSpec {
  return {
    read: readSpecFor(spec),
    write: { ...write, isNewTable: isNew },
    run: { purpose: 'load', lifetime: 'process', retries: spec.retries },
  };
}

export async function transferTask(migration: Migration, snapshot: () => Promise<TableSet>): Promise<void> {
  if (pending(migration, 'transfer').length === 0) return;
  const tables = alive(migration);
  const keys = { source: migration.source.keys, target: await targetKeys(migration, tables) };
  if (migration.spec.loadMode === 'truncate') await reopenLinked(migration, keys, await snapshot());
  const due = pending(migration, 'transfer');
  for (const table of due) reopen(migration, table, 'diff');
  await migration.tracking?.flush();

  const memberOf = (table: Table): Member => ({
    spec: transferSpecFor(migration, table),
    source: table.source,
    table: table.name,
    log: table.log.quiet(),
    settle(outcome) {
      if ('error' in outcome) return fail(migration, table, 'transfer', outcome.error);
      const { rows, proof, transferMs } = (table.summary = outcome.summary!);
      table.log.info(
        `Table ${table.label} ${table.summary.status} : ${rows} rows in ${Math.round(transferMs)} ms`,
        summaryFields(table.summary),
      );
      finish(migration, table, 'transfer', JSON.stringify({ rows, proof } satisfies Transferred));
    },
  });
  const dropouts = migration.tables
    .filter(({ failure }) => failure)
    .map((table) => ({
      spec: transferSpecFor(migration, table),
      table: table.name,
      source: { table: table.facts.name, label: table.label },
    }));
  await loadSet(await snapshot(), due.map(memberOf), keys, dropouts);
}
