import { compareTables, matchColumns, openTable, type SideSnapshot, type TablePair } from '../diff/index.js';
import { Failure } from '../errors.js';
import { comparedOf, inOneSentence, matchesChecksum, sideOf } from '../read/index.js';
import { inScope, openReadable } from '../runtime/index.js';
import type { TableSet } from '../transfer/index.js';
import { fail, finish, type Migration, pendingTables, reopen } from './migration.js';
import { readSpecFor } from './spec.js';
import { type Table, transferRecordOf } from './table.js';

function tablePairOf({ spec }: Migration, { source, name, write, log }: Table): TablePair {
  return { source, table: name, read: readSpecFor(spec), renamed: write.renamed, log };
}

/** Whether the source still holds exactly the rows that an earlier attempt sent, judging by their checksum. */
export async function isUnchanged(
  migration: Migration,
  table: Table,
  { source, snapshot }: TableSet,
): Promise<boolean> {
  const checksum = transferRecordOf(table)?.checksum;
  if (!checksum) return false;
  const target = { ...table.source, selection: { from: '', columns: [...table.columns.values()] }, primaryKey: [] };
  const { pairs } = matchColumns(tablePairOf(migration, table), target);
  const sent = pairs.filter(({ from }) => !checksum.omitted.includes(from.name));
  return inScope(migration.scope.run.signal, async (scope) => {
    const open = await openTable({ dialect: source.dialect, snapshot }, table.source, scope, table.log);
    return matchesChecksum(sideOf(open, sent, migration.target.endpoint, checksum.raw), comparedOf(sent, []), checksum);
  });
}

/**
 * The diff task compares each table with the checksum of what its transfer sent. If there is no checksum, or the table
 * does not match it, the table is compared with the source's snapshot.
 */
export async function diffTask(migration: Migration, openSet: () => Promise<TableSet>): Promise<void> {
  const { spec, scope, log, concurrency, source } = migration;
  if (spec.dryRun) return;
  const appended = spec.loadMode === 'append' && spec.tasks.includes('transfer');
  const due = pendingTables(migration, 'diff');
  // Appended rows cannot be told apart from older ones, so the transfer has already compared them before adding them.
  if (appended || due.length === 0) return due.forEach((table) => finish(migration, table, 'diff'));

  const target = await openReadable(migration.target.endpoint, scope);
  const tablePairs = due.map((table) => ({
    ...tablePairOf(migration, table),
    checksum: transferRecordOf(table)?.checksum,
    migrated: table,
  }));
  const openSource = async (): Promise<SideSnapshot> => ({
    dialect: source.dialect,
    snapshot: (await openSet()).snapshot,
  });
  const context = { source: openSource, target, scope, log, concurrency, countsOnly: spec.basicDiff === true };
  await compareTables(context, tablePairs, ({ migrated: table }, result) => {
    if ('error' in result) return fail(migration, table, 'diff', result.error);
    if (result.differences.length === 0) return finish(migration, table, 'diff');
    for (const difference of result.differences)
      table.log.warn(`${table.label}: ${difference}`, { code: 'DIFFERENCES', ...result.subjects?.get(difference) });
    reopen(migration, table, 'transfer');
    fail(
      migration,
      table,
      'diff',
      new Failure('DIFFERENCES', inOneSentence(result.differences), { table: table.label }),
    );
  });
  await target.session.close();
}
