import { Failure, messageOf } from '../errors.js';
import { elapsedMs, failureFields, type Log, logFigures, logTables } from '../log/index.js';
import type { TableResult } from './compare-tables.js';
import type { SelectedTable } from './select-tables.js';

/**
 * Logs one table's result as soon as it is known. The error of a run's only table is left to `report`, which throws it.
 */
export function logResult({ label, log }: SelectedTable, result: TableResult, isOneOfMany: boolean): void {
  if ('error' in result) {
    if (isOneOfMany)
      log.error(`Table ${label} failed : ${messageOf(result.error)}`, { ...failureFields(result.error), table: label });
    return;
  }
  const { rows, differences, subjects } = result;
  log.info(`Table ${label} ${differences.length > 0 ? 'differs' : 'is equal'} : ${rows} rows`, {
    table: label,
    state: differences.length > 0 ? 'DIFFERENT' : 'EQUAL',
    totalRows: rows,
  });
  for (const difference of differences)
    log.warn(`${label}: ${difference}`, { code: 'DIFFERENCES', table: label, ...subjects?.get(difference) });
}

/** Logs the summary of all tables. It fails if a table could not be compared, or if one differs. */
export function report(results: (TableResult & { label: string })[], log: Log): void {
  const failed = results.filter((result) => 'error' in result);
  const compared = results.filter((result) => 'rows' in result);
  const different = compared.filter(({ differences }) => differences.length > 0);
  if (results.length === 1 && failed.length === 1) throw failed[0].error;
  logTables(log, 'Failed', failed);
  logTables(log, 'Different', different);
  const totalRows = compared.reduce((sum, { rows }) => sum + rows, 0);
  logFigures(log, { comparedTables: compared.length, totalRows, totalMs: elapsedMs() });
  if (failed.length > 0) {
    throw new Failure(
      compared.length > 0 ? 'SOME_TABLES_FAILED' : 'ALL_TABLES_FAILED',
      `${failed.length} of ${results.length} tables could not be compared. ${failed[0].label}: ${messageOf(failed[0].error)}`,
    );
  }
  if (different.length === 0) return log.summary('Completed Diff : no differences');
  const [{ label, differences }] = different;
  throw new Failure(
    'DIFFERENCES',
    `${different.length} of ${results.length} tables differ. ${label}: ${differences[0]}.`,
  );
}
