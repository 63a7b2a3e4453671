import { compareTables } from '../diff/compare-tables.js';
import { openTable, type SideSnapshot } from '../diff/snapshot.js';
import { matchColumns, type TablePair } from '../diff/table-pair.js';
import { Failure } from '../errors.js';
import { bearsOut, comparedOf, inOneSentence, sideOf } from '../read/proof.js';
import { openReadable } from '../runtime/connected.js';
import { inScope } from '../runtime/scope.js';
import type { TableSet } from '../transfer/sets/table-set.js';
import { fail, finish, type Migration, pending, reopen, type Table, transferredOf } from './migration.js';
import { readSpecFor } from './spec.js';

function tablePairOf({ spec }: Migration, { source, name, write, log }: Table): TablePair {
  return { source, table: name, read: readSpecFor(spec), renamed: write.renamed, log };
}

/** Whether the source still holds just the rows that an earlier attempt sent. */
export async function isUnchanged(
  migration: Migration,
  table: Table,
  { source, snapshot }: TableSet,
): Promise<boolean> {
  const proof = transferredOf(table)?.proof;
  if (!proof) return false;
  const target = { ...table.source, selection: { from: '', columns: [...table.columns.values()] }, primaryKey: [] };
  const { pairs } = matchColumns(tablePairOf(migration, table), target);
  const sent = pairs.filter(({ from }) => !proof.omitted.includes(from.name));
  return inScope(migration.scope.run.signal, async (scope) => {
    const open = await openTable({ dialect: source.dialect, snapshot }, table.source, scope, table.log);
    return bearsOut(sideOf(open, sent, migration.target.endpoint, proof.raw), comparedOf(sent, []), proof);
  });
}

/** Holds each table against what its transfer sent or, failing that, against the source's snapshot. */
export async function diffTask(migration: Migration, openSet: () => Promise<TableSet>): Promise<void> {
  const { spec, scope, log, concurrency, source } = migration;
  const appended = spec.loadMode === 'append' && spec.tasks.includes('transfer');
  const due = pending(migration, 'diff');
  // Among older rows the new ones cannot be told apart, so the transfer has compared them before adding them.
  if (appended || due.length === 0) return due.forEach((table) => finish(migration, table, 'diff'));

  const target = await openReadable(migration.target.endpoint, scope);
  const tablePairs = due.map((own) => ({ ...tablePairOf(migration, own), checksum: transferredOf(own)?.proof, own }));
  const moment = async (): Promise<SideSnapshot> => ({ dialect: source.dialect, snapshot: (await openSet()).snapshot });
  const comparer = { source: moment, target, scope, log, concurrency, countsOnly: spec.basicDiff === true };
  await compareTables(comparer, tablePairs, ({ own: table }, verdict) => {
    if ('error' in verdict) return fail(migration, table, 'diff', verdict.error);
    if (verdict.differences.length === 0) return finish(migration, table, 'diff');
    for (const difference of verdict.differences)
      table.log.warn(`${table.label}: ${difference}`, { code: 'DIFFERENCES' });
    reopen(migration, table, 'transfer');
    fail(migration, table, 'diff', new Failure('DIFFERENCES', inOneSentence(verdict.differences)));
  });
  await target.session.close();
}
