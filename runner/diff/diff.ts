import type { DiffJob } from '../job/index.js';
import type { Log } from '../log/index.js';
import { readingEndpoint } from '../read/index.js';
import { type Endpoints, inScope, lockFiles, openReadable, reportConnection } from '../runtime/index.js';
import { compareTables, type ComparisonContext, type TableResult } from './compare-tables.js';
import { logResult, report } from './report.js';
import { type DiffSides, readSpecFrom, type SelectedTable, selectTable, selectTables } from './select-tables.js';
import { openSideSnapshot, type SideSnapshot } from './snapshot.js';

async function compareSelected(
  { source, target }: DiffSides,
  tables: SelectedTable[],
  settings: Omit<ComparisonContext, 'source' | 'target'>,
): Promise<void> {
  const results = new Map<SelectedTable, TableResult>();
  const settle = (table: SelectedTable, result: TableResult): void => {
    results.set(table, result);
    logResult(table, result, tables.length > 1);
  };
  for (const table of tables) if ('result' in table) settle(table, table.result);

  const tablePairs = tables.flatMap((table) => ('tablePair' in table ? { ...table.tablePair, selected: table } : []));
  const plans = tablePairs.map((tablePair) => tablePair.source);
  let opening: Promise<SideSnapshot> | undefined;
  const openSource = (): Promise<SideSnapshot> =>
    (opening ??= openSideSnapshot(settings, source, plans, settings.countsOnly ? [] : plans));
  // The source is opened now, so that both snapshots are taken at nearly the same moment and their threads start side
  // by side. If that fails, each comparison gets the error when it asks for the source.
  if (tablePairs.length > 0) openSource().catch(() => {});
  await compareTables({ ...settings, source: openSource, target }, tablePairs, ({ selected }, result) =>
    settle(selected, result),
  );
  settings.scope.run.signal.throwIfAborted();

  const inOrder = tables.flatMap((table) => {
    const result = results.get(table);
    return result ? { label: table.label, ...result } : [];
  });
  report(inOrder, settings.log);
}

/** Compares the job's tables and logs what differs. It fails if anything does. */
export function diff(job: DiffJob, endpoints: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  return inScope(stop, async (scope) => {
    const reading = [endpoints.source, endpoints.target].map((endpoint) =>
      readingEndpoint(endpoint, readSpecFrom(job)),
    );
    await lockFiles(
      reading.map((endpoint) => ({ endpoint, intent: 'read' })),
      scope,
      log,
    );
    const [source, target] = await Promise.all(reading.map((endpoint) => openReadable(endpoint, scope)));
    for (const { endpoint, session } of [source, target]) reportConnection(log, endpoint, session);
    const sides = { source, target };
    const isOne = job.sourceTable !== undefined || job.query !== undefined;
    const tables = isOne ? [await selectTable(sides, job, log)] : await selectTables(sides, job, log);
    if (!isOne) log.progress({ tables: tables.map(({ label }) => label) });
    await compareSelected(sides, tables, { scope, log, concurrency: job.concurrency, countsOnly: job.basicDiff });
  });
}
