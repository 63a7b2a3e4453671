import type { TableName } from '../engines/api/catalog.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import { Failure, quoted } from '../errors.js';
import { matchingTables } from '../schemas/select.js';
import { displayName, idOf } from '../sql/names.js';
import { findCascades } from './cascades.js';
import type { Followed, Pipeline, Progress, Wanted } from './pipeline.js';
import type { Session } from './session.js';
import { settingsOf } from './settings.js';
import { positionMissing } from './stored-pipeline.js';
import { describeTables, isExcluded } from './tables.js';
import type { Tally } from './tally.js';
import type { UnfinishedCopy } from './undo.js';

/** What the copies of a run carry from one connection to the next. */
export interface Copying {
  tally: Tally;
  /** What `--recopy` names and is not yet copied. */
  recopy: string[];
  unfinished?: UnfinishedCopy;
  /** Both servers have passed the checks, so a later failure to reach one is no mistake in the command. */
  hasStarted: boolean;
}

/** A pipeline of which every table is copied, up to its own `since`. */
export interface Ready {
  pipeline: Pipeline;
  progress: Progress;
  tables: Wanted[];
  cascades: ForeignKey[];
}

/** A table that the source has altered is not due until the log has been applied up to that point. */
function whyDue({ job }: Session, { name, columns, earlier }: Wanted, asked: boolean): string | undefined {
  if (!earlier) return 'is new';
  if (earlier.stale || asked) return earlier.stale ?? 'is named in --recopy';
  // The log does not show that a type of the same name is read in another way, as with another client_encoding.
  const redefined = columns.find(({ name, native, definition }) =>
    earlier.columns.some((old) => old.name === name && old.native === native && old.definition !== definition),
  );
  if (redefined) return `has another definition or encoding for the type of ${quoted(redefined.name)}`;
  const wanted = earlier.allColumns.filter((column) => !isExcluded(job, name, column));
  const isSame = JSON.stringify(wanted) === JSON.stringify(earlier.columns.map((column) => column.name));
  return isSame ? undefined : 'has other columns excluded';
}

function askedFor(patterns: string[], tables: Wanted[]): Set<Wanted> {
  const unknown = patterns.find((pattern) => matchingTables(tables, pattern).length === 0);
  if (unknown) throw new Failure('NOT_FOUND', `No table of the pipeline matches ${quoted(unknown)}. Check --recopy.`);
  return new Set(patterns.flatMap((pattern) => matchingTables(tables, pattern)));
}

/** A new `--excludecolumns` replaces the old, which must not let a column in by the way. */
function refuseReadmitted({ settings }: Pipeline, { name, columns, earlier }: Wanted): void {
  const column = earlier && columns.find((column) => isExcluded(settings, name, column.name));
  if (!column) return;
  const label = displayName(name);
  throw new Failure(
    'CONFLICTING_SETTINGS',
    `Column ${quoted(column.name)} of ${label} has been left out so far. Name it in --excludecolumns too, or bring it in with --recopy ${label}.`,
  );
}

async function beforeCopy(
  { changes, stored }: Session,
  tables: TableName[],
  from: Progress | undefined,
): Promise<UnfinishedCopy> {
  const staying = new Set(tables.map(idOf));
  const retained = (await changes.retained())?.filter((table) => staying.has(idOf(table)));
  return { isFirst: !stored, retained, from: from?.position, tries: [], isInDoubt: false };
}

/** Copies the tables that need it. Each step can be repeated after a crash. */
export async function copyWhatIsDue(session: Session, run: Copying): Promise<Ready> {
  const { job, sink, changes, stored, log } = session;
  const tables = await describeTables(session, stored?.pipeline);
  const cascades = await findCascades(session, tables);
  const asked = askedFor(run.recopy, tables);
  if (stored) for (const table of tables) if (!asked.has(table)) refuseReadmitted(stored.pipeline, table);
  const reasons = new Map(tables.map((table) => [table, whyDue(session, table, asked.has(table))]));
  const due = tables.filter((table) => reasons.get(table));
  const others = tables.filter((table) => !reasons.get(table));
  const copy = due.length > 0 ? await sink.planCopy({ due, kept: others, cascades, forced: [...asked] }) : undefined;
  const copied = new Set(copy?.tables.map(({ name }) => tables.find((table) => table.name === name)!));
  const kept = tables.filter((table) => !copied.has(table)).map(({ earlier }) => earlier!);

  const outdated = [...copied].flatMap((table): Followed[] =>
    table.earlier ? [{ ...table.earlier, stale: reasons.get(table) ?? 'is linked to a table that is copied' }] : [],
  );
  const pipeline: Pipeline = {
    origin: changes.origin,
    settings: settingsOf(job, stored?.pipeline),
    tables: [...kept, ...outdated],
    pending: [...copied].flatMap(({ name, earlier }) => (earlier ? [] : name)),
  };
  for (const { name } of stored?.pipeline.tables.filter((old) => !tables.some(({ earlier }) => earlier === old)) ?? [])
    log.warn(`${displayName(name)} leaves the pipeline. The target keeps its rows as they are`);
  const from = kept.length > 0 ? stored?.progress : undefined;
  if (kept.length > 0 && !from) throw positionMissing(job.name);
  const names = tables.map(({ name }) => name);
  // First, so that the source never holds a log of which no target knows.
  if (JSON.stringify(pipeline) !== JSON.stringify(stored?.pipeline)) await sink.save(pipeline);
  log.lastWordsOnFailure = `The pipeline goes on from here in its next run. To give it up, and free the source's log: rowferry replicate drop --name ${job.name}`;
  run.unfinished = copy && (run.unfinished ?? (await beforeCopy(session, names, from)));
  if (copy) run.unfinished?.tries.push(copy);
  await changes.retain(names, from?.position);
  run.hasStarted = true;
  if (!copy) return { pipeline, progress: from!, tables, cascades };

  for (const { name, stale } of outdated) log.warn(`${displayName(name)} ${stale}, so it is copied again`);
  log.info(`Copying : ${copied.size} tables`);
  let snapshot!: Awaited<ReturnType<typeof changes.shareSnapshot>>;
  const { homes, summary } = await copy.run(async (join) => {
    snapshot = await changes.shareSnapshot(
      copy.tables.map(({ name }) => name),
      join,
    );
  });
  const fresh = copy.tables.map(({ name, columns, allColumns, key }, i): Followed => {
    return { name, columns, allColumns, key, since: snapshot.position, mark: snapshot.marks[i], home: homes[i] };
  });
  const ready = {
    pipeline: { ...pipeline, tables: [...kept, ...fresh], pending: [] },
    progress: from ?? { position: snapshot.position },
  };
  await changes.keep();
  run.unfinished!.isInDoubt = true;
  await sink.save(ready.pipeline, ready.progress);
  run.unfinished = undefined;
  run.tally.copies.push(summary);
  log.info(`Copied : ${summary.rows} rows, as at ${snapshot.position}`);
  return { ...ready, tables, cascades };
}
