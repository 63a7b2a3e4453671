import { Failure } from '../errors.js';
import { logFigures, logSummary, logTables, totalOf } from '../log/summary.js';
import { type Migration, type Table, transferredOf } from './migration.js';

function stateOf(table: Table, countsOnly: boolean): string {
  if (table.failure) return `FAILED in ${table.failure.task}. ${table.failure.message}`;
  const rows = transferredOf(table)?.rows;
  const figures = rows === undefined ? '' : `, ${rows} rows${table.summary ? '' : ' from before'}`;
  return `DONE${figures}${table.done.has('diff') ? (countsOnly ? ', equal counts' : ', no differences') : ''}`;
}

export function causeOfFailure(tables: Table[]): string | undefined {
  const failed = tables.filter(({ failure }) => failure);
  const cause = failed.find(({ failure }) => !failure!.message.startsWith('It is linked')) ?? failed.at(0);
  return cause && `${cause.label}, in ${cause.failure!.task}: ${cause.failure!.message}`;
}

export function reportLeftovers({ log, tables, source, notes }: Migration): void {
  const left = [
    ...source.facts.others,
    ...tables.flatMap(({ facts, label }) => facts.others.map((what) => `${what} of ${label}`)),
    ...[...notes].sort(),
  ];
  for (const what of left) log.summary(log.redactor.mask(`Not migrated : ${what}`));
  logFigures(log, { notMigrated: left.length });
}

/** Logs each table's state and all that was left behind. Fails if a table has. */
export function report(migration: Migration, elapsedMs: number): void {
  const { spec, log, tables } = migration;
  for (const table of spec.dryRun ? [] : tables)
    log.summary(log.redactor.mask(`Table ${table.label} : ${stateOf(table, spec.basicDiff === true)}`), {
      table: table.label,
      state: table.failure ? 'FAILED' : 'DONE',
      totalRows: transferredOf(table)?.rows,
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
    `${failed.length} of ${tables.length} tables failed. ${causeOfFailure(tables)}`,
  );
}
