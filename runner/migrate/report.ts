import { Failure } from '../errors.js';
import { logFigures, logSummary, logTables, totalOf } from '../log/index.js';
import { LinkedFailure } from '../transfer/index.js';
import { allTables, type Migration } from './migration.js';
import { type TableEntry, transferRecordOf } from './table.js';

function stateOf(table: TableEntry, countsOnly: boolean): string {
  if (table.failure) return `FAILED in ${table.failure.task}. ${table.failure.message}`;
  const rows = transferRecordOf(table)?.rows;
  const figures = rows === undefined ? '' : `, ${rows} rows${table.summary ? '' : ' from before'}`;
  return `DONE${figures}${table.done.has('diff') ? (countsOnly ? ', equal counts' : ', no differences') : ''}`;
}

/** Finds the failure that is to blame. A table that failed only because it is linked to another comes last. */
export function causeOfFailure(migration: Migration): { table: string; message: string; error: unknown } | undefined {
  const failures = allTables(migration).flatMap(({ label, failure }) =>
    failure ? { table: label, message: `${label}, in ${failure.task}: ${failure.message}`, error: failure.error } : [],
  );
  return failures.find(({ error }) => !(error instanceof LinkedFailure)) ?? failures.at(0);
}

/** Logs every object of the source that the target does not get, or gets in another form. */
export function reportLeftovers(migration: Migration): void {
  const { log, source, notes } = migration;
  const left = [
    ...source.facts.others,
    ...allTables(migration).flatMap(({ facts, label }) => facts.others.map((what) => `${what} of ${label}`)),
    ...[...notes].sort(),
  ];
  for (const what of left) log.summary(log.redactor.mask(`Not migrated : ${what}`));
  logFigures(log, { notMigrated: left.length });
}

/** Logs each table's state and everything that was not migrated. It fails if any table has failed. */
export function report(migration: Migration, elapsedMs: number): void {
  const { spec, log } = migration;
  const tables = allTables(migration);
  for (const table of spec.dryRun ? [] : tables)
    log.summary(log.redactor.mask(`Table ${table.label} : ${stateOf(table, spec.basicDiff === true)}`), {
      table: table.label,
      state: table.failure ? 'FAILED' : 'DONE',
      totalRows: transferRecordOf(table)?.rows,
    });
  reportLeftovers(migration);

  const failed = tables.filter(({ failure }) => failure);
  logTables(log, 'Failed', failed);
  const loaded = new Map(tables.flatMap(({ label, summary }) => (summary ? [[label, summary] as const] : [])));
  if (!spec.dryRun) {
    logFigures(log, { loadedTables: loaded.size });
    logSummary(log, totalOf(loaded, elapsedMs), { hasFailed: failed.length > 0 });
  }
  log.summary(`RUN SUMMARY: ${tables.length - failed.length}/${tables.length} tables succeeded`);
  if (failed.length === 0)
    return log.summary(spec.dryRun ? 'Completed Dry Run : nothing was written' : 'Completed Migration');
  throw new Failure(
    failed.length < tables.length ? 'SOME_TABLES_FAILED' : 'ALL_TABLES_FAILED',
    `${failed.length} of ${tables.length} tables failed. ${causeOfFailure(migration)?.message}`,
  );
}
