import type { TableName } from '../engines/api/catalog.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import { Failure, quoted } from '../errors.js';
import { matchingTables } from '../schemas/select.js';
import { displayName, idOf } from '../sql/names.js';
import { findCascades } from './cascades.js';
import type { Followed, Pipeline, Progress, Wanted } from './pipeline.js';
import type { Session } from './session.js';
import { settingsOf } from './settings.js';
import { describeTables, isExcluded } from './tables.js';
import type { Tally } from './tally.js';
import type { UnfinishedCopy } from './undo.js';

/** The state of a run's copies, which outlives a lost connection. */
export interface Copying {
  tally: Tally;
  /** The patterns from `--recopy`, until their tables have been copied. */
  recopy: string[];
  unfinished?: UnfinishedCopy;
  /** Both servers have passed the checks, so a later failure to reach one is not a mistake in the command. */
  hasStarted: boolean;
}

/** A pipeline whose tables have all been copied, each as at its own `since` position. */
export interface Ready {
  pipeline: Pipeline;
  progress: Progress;
  tables: Wanted[];
  cascades: ForeignKey[];
}

/**
 * Returns why a table has to be copied, if it does. A table that the source has altered is not due until the log has
 * been applied up to that change, which then marks the table as stale.
 */
function whyDue({ job }: Session, { name, columns, earlier }: Wanted, asked: boolean): string | undefined {
  if (!earlier) return 'is new';
  if (earlier.stale || asked) return earlier.stale ?? 'is named in --recopy';
  // The log does not show when a type keeps its name and is read in another way, as with another client_encoding.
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

/** A new `--excludecolumns` replaces the old list. This keeps an excluded column from coming back by accident. */
function refuseReadmitted({ settings }: Pipeline, { name, columns, earlier }: Wanted): void {
  const column = earlier && columns.find((column) => isExcluded(settings, name, column.name));
  if (!column) return;
  const label = displayName(name);
  throw new Failure(
    'CONFLICTING_SETTINGS',
    `Column ${quoted(column.name)} of ${label} has been left out so far. Name it in --excludecolumns too, or bring it in with --recopy ${label}.`,
    { side: 'source', table: label, column: column.name },
  );
}

/** A pipeline stores its first checkpoint together with its first copied tables, so it never has only the tables. */
function checkpointOf({ job, stored }: Session): Progress {
  if (stored?.progress) return stored.progress;
  throw new Failure(
    'STATE_UNREADABLE',
    `The state of the pipeline ${job.name} is damaged, as it has tables and no position. Restore it from a backup, or copy all tables again with --recopy %.`,
    { side: 'target' },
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

/** Copies the tables that are due. Each step can be repeated after a crash. */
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
  const copied = new Set(copy?.tables);
  const kept = tables.flatMap((table) => (copied.has(table) ? [] : (table.earlier ?? [])));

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
    log.warn(`${displayName(name)} leaves the pipeline. The target keeps its rows as they are`, {
      table: displayName(name),
    });
  const from = kept.length > 0 ? checkpointOf(session) : undefined;
  const names = tables.map(({ name }) => name);
  // The definition is saved first, so that the source never keeps a log for a pipeline that no target knows.
  if (JSON.stringify(pipeline) !== JSON.stringify(stored?.pipeline)) await sink.save(pipeline);
  log.lastWordsOnFailure = `The pipeline goes on from here in its next run. To give it up, and free the source's log: rowferry replicate drop --name ${job.name}`;
  const unfinished = (run.unfinished = copy && (run.unfinished ?? (await beforeCopy(session, names, from))));
  if (copy) unfinished?.tries.push(copy);
  await changes.retain(names, from?.position);
  run.hasStarted = true;
  if (!copy || !unfinished) return { pipeline, progress: checkpointOf(session), tables, cascades };

  for (const { name, stale } of outdated)
    log.warn(`${displayName(name)} ${stale}, so it is copied again`, { table: displayName(name) });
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
  unfinished.isInDoubt = true;
  await sink.save(ready.pipeline, ready.progress);
  run.unfinished = undefined;
  run.tally.copies.push(summary);
  log.info(`Copied : ${summary.rows} rows, as at ${snapshot.position}`);
  return { ...ready, tables, cascades };
}
