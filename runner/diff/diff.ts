import { Failure, messageOf } from '../errors.js';
import type { DiffJob } from '../job/diff.js';
import { failureFields } from '../log/fields.js';
import type { Log } from '../log/log.js';
import { elapsedMs, logFigures, logTables } from '../log/summary.js';
import { readingEndpoint } from '../read/spec.js';
import { type Endpoints, openReadable, reportConnection } from '../runtime/connected.js';
import { lockFiles } from '../runtime/lock-files.js';
import { inScope } from '../runtime/scope.js';
import { displayName } from '../sql/names.js';
import { type Choice, chooseTable, chooseTables, type Readable, readSpecFrom } from './choose.js';
import { type Comparer, compareTables, type Moment, openMoment, type Verdict } from './compare-tables.js';

function report(verdicts: Map<Choice, Verdict>, log: Log): void {
  const failed = [...verdicts].flatMap(([{ label }, verdict]) => ('error' in verdict ? { label, ...verdict } : []));
  const compared = [...verdicts].flatMap(([{ label }, verdict]) => ('error' in verdict ? [] : { label, ...verdict }));
  const different = compared.filter(({ differences }) => differences.length > 0);
  if (verdicts.size === 1 && failed.length === 1) throw failed[0].error;
  logTables(log, 'Failed', failed);
  logTables(log, 'Different', different);
  const totalRows = compared.reduce((sum, { rows }) => sum + rows, 0);
  logFigures(log, { comparedTables: compared.length, totalRows, totalMs: elapsedMs() });
  if (failed.length > 0) {
    throw new Failure(
      compared.length > 0 ? 'SOME_TABLES_FAILED' : 'ALL_TABLES_FAILED',
      `${failed.length} of ${verdicts.size} tables could not be compared. ${failed[0].label}: ${messageOf(failed[0].error)}`,
    );
  }
  if (different.length === 0) return log.summary('Completed Diff : no differences');
  const [{ label, differences }] = different;
  throw new Failure(
    'DIFFERENCES',
    `${different.length} of ${verdicts.size} tables differ. ${label}: ${differences[0]}.`,
  );
}

/** Compares the chosen tables and logs what differs. Fails if anything does. */
async function diffChosen(
  { source, target }: Readable,
  choices: Choice[],
  settings: Omit<Comparer, 'source' | 'target'>,
): Promise<void> {
  const verdicts = new Map<Choice, Verdict>();
  const settle = (choice: Choice, verdict: Verdict): void => {
    const { label, log } = choice;
    verdicts.set(choice, verdict);
    if ('error' in verdict)
      return void (
        choices.length > 1 &&
        log.error(`Table ${label} failed : ${messageOf(verdict.error)}`, failureFields(verdict.error))
      );
    log.info(`Table ${label} ${verdict.differences.length > 0 ? 'differs' : 'is equal'} : ${verdict.rows} rows`, {
      table: label,
      totalRows: verdict.rows,
    });
    for (const difference of verdict.differences)
      log.warn(`${label}: ${difference}`, { code: 'DIFFERENCES', table: label });
  };
  const tablePairs = choices.flatMap((choice) => {
    if ('tablePair' in choice) return { ...choice.tablePair, choice };
    const missing = 'missing' in choice && `The target has no table ${displayName(choice.missing)}`;
    settle(choice, missing ? { rows: 0, differences: [missing] } : (choice as { error: unknown }));
    return [];
  });
  const plans = tablePairs.map((tablePair) => tablePair.source);
  let moment: Promise<Moment> | undefined;
  const open = (): Promise<Moment> =>
    (moment ??= openMoment(settings, source, plans, settings.countsOnly ? [] : plans));
  // Both snapshots are taken at nearly one moment, and their threads start side by side.
  if (tablePairs.length > 0) open().catch(() => {});
  await compareTables({ ...settings, source: open, target }, tablePairs, ({ choice }, verdict) =>
    settle(choice, verdict),
  );
  settings.scope.run.signal.throwIfAborted();
  report(new Map(choices.map((choice) => [choice, verdicts.get(choice)!])), settings.log);
}

export function diff(job: DiffJob, endpoints: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  return inScope(stop, async (scope) => {
    const sides = [endpoints.source, endpoints.target].map((endpoint) => readingEndpoint(endpoint, readSpecFrom(job)));
    await lockFiles(
      sides.map((endpoint) => ({ endpoint, intent: 'read' })),
      scope,
      log,
    );
    const [source, target] = await Promise.all(sides.map((endpoint) => openReadable(endpoint, scope)));
    for (const { endpoint, session } of [source, target]) reportConnection(log, endpoint, session);
    const ends = { source, target };
    const isOne = job.sourceTable !== undefined || job.query !== undefined;
    const choices = isOne ? [await chooseTable(ends, job, log)] : await chooseTables(ends, job, log);
    await diffChosen(ends, choices, { scope, log, concurrency: job.concurrency, countsOnly: job.basicDiff });
  });
}
