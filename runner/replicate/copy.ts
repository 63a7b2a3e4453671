import type { ChangeLog, ForeignKey, Position, TableName } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { Summary } from '../log/index.js';
import { matchingTables } from '../schemas/index.js';
import { displayName, idOf } from '../sql/index.js';
import { findCascades } from './cascades.js';
import type { PipelineContext } from './connect.js';
import type { Checkpoint, PipelineDefinition, ReplicatedTable, SelectedTable } from './pipeline.js';
import { settingsOf } from './settings.js';
import type { Copy } from './sink.js';
import { describeTables, isExcluded } from './tables.js';
import type { RunTotals } from './totals.js';
import type { UnfinishedCopy } from './undo.js';

/** The state of a run's copies, which outlives a lost connection. */
export interface CopyState {
  totals: RunTotals;
  /** The patterns from `--recopy`, until their tables have been copied. */
  recopy: string[];
  unfinished?: UnfinishedCopy;
  /** Both servers have passed the checks, so a later failure to reach one is not a mistake in the command. */
  hasStarted: boolean;
}

/** A pipeline whose tables have all been copied, each as at its own `since` position. */
export interface CopiedPipeline {
  definition: PipelineDefinition;
  checkpoint: Checkpoint;
  tables: SelectedTable[];
  cascades: ForeignKey[];
}

/**
 * Returns why a table has to be copied, if it does. A table that the source has altered is not due until the log has
 * been applied up to that change, which then marks the table as stale.
 */
function whyDue(
  { job }: PipelineContext,
  { name, columns, earlier }: SelectedTable,
  asked: boolean,
): string | undefined {
  if (!earlier) return 'is new';
  if (earlier.stale || asked) return earlier.stale ?? 'is named in --recopy';
  // The log does not show when a type keeps its name and is read in another way, as with another client_encoding.
  const redefined = columns.find(({ name, native, definition }) =>
    earlier.columns.some((old) => old.name === name && old.native === native && old.definition !== definition),
  );
  if (redefined) return `has another definition or encoding for the type of ${quoted(redefined.name)}`;
  const included = earlier.allColumns.filter((column) => !isExcluded(job, name, column));
  const isSame = JSON.stringify(included) === JSON.stringify(earlier.columns.map((column) => column.name));
  return isSame ? undefined : 'has other columns excluded';
}

function askedFor(patterns: string[], tables: SelectedTable[]): Set<SelectedTable> {
  const unknown = patterns.find((pattern) => matchingTables(tables, pattern).length === 0);
  if (unknown) throw new Failure('NOT_FOUND', `No table of the pipeline matches ${quoted(unknown)}. Check --recopy.`);
  return new Set(patterns.flatMap((pattern) => matchingTables(tables, pattern)));
}

/** A new `--excludecolumns` replaces the old list. This keeps an excluded column from coming back by accident. */
function refuseReadmitted({ settings }: PipelineDefinition, { name, columns, earlier }: SelectedTable): void {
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
function checkpointOf({ job, stored }: PipelineContext): Checkpoint {
  if (stored?.checkpoint) return stored.checkpoint;
  throw new Failure(
    'STATE_UNREADABLE',
    `The state of the pipeline ${job.name} is damaged, as it has tables and no position. Restore it from a backup, or copy all tables again with --recopy %.`,
    { side: 'target' },
  );
}

async function beforeCopy(
  { changes, stored }: PipelineContext,
  tables: TableName[],
  from: Checkpoint | undefined,
): Promise<UnfinishedCopy> {
  const staying = new Set(tables.map(idOf));
  const retained = (await changes.retained())?.filter((table) => staying.has(idOf(table)));
  return { isFirst: !stored, retained, from: from?.position, tries: [], isInDoubt: false };
}

/** Copies the tables from a snapshot of the log, and returns them as they stand at its position. */
async function runCopy(
  copy: Copy,
  changes: ChangeLog,
): Promise<{ fresh: ReplicatedTable[]; position: Position; summary: Summary }> {
  const names = copy.tables.map(({ name }) => name);
  let snapshot!: Awaited<ReturnType<ChangeLog['shareSnapshot']>>;
  const { destinations, summary } = await copy.run(async (join) => {
    snapshot = await changes.shareSnapshot(names, join);
  });
  const { position, marks } = snapshot;
  const fresh = copy.tables.map(({ name, columns, allColumns, key }, i): ReplicatedTable => {
    return { name, columns, allColumns, key, since: position, mark: marks[i], destination: destinations[i] };
  });
  return { fresh, position, summary };
}

/** Copies the tables that are due. Each step can be repeated after a crash. */
export async function copyWhatIsDue(context: PipelineContext, run: CopyState): Promise<CopiedPipeline> {
  const { job, sink, changes, stored, log } = context;
  const tables = await describeTables(context, stored?.definition);
  const cascades = await findCascades(context, tables);
  const asked = askedFor(run.recopy, tables);
  if (stored) for (const table of tables) if (!asked.has(table)) refuseReadmitted(stored.definition, table);
  const reasons = new Map(tables.map((table) => [table, whyDue(context, table, asked.has(table))]));
  const due = tables.filter((table) => reasons.get(table));
  const others = tables.filter((table) => !reasons.get(table));
  const copy = due.length > 0 ? await sink.planCopy({ due, kept: others, cascades, forced: [...asked] }) : undefined;
  const copied = new Set(copy?.tables);
  const kept = tables.flatMap((table) => (copied.has(table) ? [] : (table.earlier ?? [])));

  const outdated = [...copied].flatMap((table): ReplicatedTable[] =>
    table.earlier ? [{ ...table.earlier, stale: reasons.get(table) ?? 'is linked to a table that is copied' }] : [],
  );
  const definition: PipelineDefinition = {
    origin: changes.origin,
    settings: settingsOf(job, stored?.definition),
    tables: [...kept, ...outdated],
    pending: [...copied].flatMap(({ name, earlier }) => (earlier ? [] : name)),
  };
  const leaving = stored?.definition.tables.filter((old) => !tables.some(({ earlier }) => earlier === old)) ?? [];
  for (const table of leaving.map(({ name }) => displayName(name)))
    log.warn(`${table} leaves the pipeline. The target keeps its rows as they are`, { table });
  const from = kept.length > 0 ? checkpointOf(context) : undefined;
  const names = tables.map(({ name }) => name);
  // The definition is saved first, so that the source never keeps a log for a pipeline that no target knows.
  if (JSON.stringify(definition) !== JSON.stringify(stored?.definition)) await sink.save(definition);
  log.lastWordsOnFailure = `The pipeline goes on from here in its next run. To give it up, and free the source's log: rowferry replicate drop --name ${job.name}`;
  const unfinished = (run.unfinished = copy && (run.unfinished ?? (await beforeCopy(context, names, from))));
  if (copy) unfinished?.tries.push(copy);
  await changes.retain(names, from?.position);
  run.hasStarted = true;
  if (!copy || !unfinished) return { definition, checkpoint: checkpointOf(context), tables, cascades };

  for (const { name, stale } of outdated)
    log.warn(`${displayName(name)} ${stale}, so it is copied again`, { table: displayName(name) });
  log.info(`Copying : ${copied.size} tables`);
  const { fresh, position, summary } = await runCopy(copy, changes);
  const ready = {
    definition: { ...definition, tables: [...kept, ...fresh], pending: [] },
    checkpoint: from ?? { position },
  };
  await changes.keep();
  unfinished.isInDoubt = true;
  await sink.save(ready.definition, ready.checkpoint);
  run.unfinished = undefined;
  run.totals.copies.push(summary);
  log.info(`Copied : ${summary.rows} rows, as at ${position}`);
  return { ...ready, tables, cascades };
}
