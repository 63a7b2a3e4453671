import type { Endpoint } from '../../connection/index.js';
import type { ForeignKey, TableName, Trigger } from '../../engines/api/index.js';
import { Failure, quoted, ServerRefusal, shorten } from '../../errors.js';
import type { Task } from '../../job/index.js';
import { totalOf } from '../../log/index.js';
import {
  adoptColumns,
  causeOfFailure,
  finish,
  type Migration,
  runTasks,
  type Table,
  targetKeys,
  translate,
} from '../../migrate/index.js';
import { groupsOf, linksAmong } from '../../schemas/index.js';
import { displayName, idOf, isSameTable } from '../../sql/index.js';
import { addColumns } from '../../transfer/index.js';
import type { SelectedTable } from '../pipeline.js';
import type { Copy, CopyRequest, SinkContext } from '../sink.js';
import { refuseUnlogged } from '../tables.js';
import type { TableDestination } from './destination.js';
import { additionsDue } from './drift.js';
import { openMigration, requireNoFailure } from './migration.js';
import { refuseHarmful, triggeredTable, triggersOf, turnOff } from './triggers.js';

/** Tables that a foreign key links cannot stand at different positions of the log, so they are copied together. */
async function withLinked(
  migration: Migration,
  all: SelectedTable[],
  { due, cascades }: CopyRequest,
): Promise<SelectedTable[]> {
  const keys = await targetKeys(
    migration,
    migration.tables.filter(({ exists }) => exists),
  );
  const links = [
    ...linksAmong(all, ({ name }) => name, cascades),
    ...linksAmong(all, (table) => migration.tables[all.indexOf(table)].name, keys),
  ];
  const linked = new Set(
    groupsOf(all, links).flatMap((group) => (group.some((table) => due.includes(table)) ? group : [])),
  );
  return all.filter((table) => linked.has(table));
}

async function checkTable({ targets, target }: Migration, table: Table, selected: SelectedTable): Promise<void> {
  const { key } = selected;
  const isWritten = (column: string): boolean => !table.isAdopted || !table.columns.get(column)?.generated;
  refuseUnlogged(selected, isWritten);
  const generated = key.find((column) => !isWritten(column));
  if (generated)
    throw new Failure(
      'COLUMN_MISMATCH',
      `The target generates ${quoted(generated)}, by which rows of ${table.label} are found. Make it a plain column.`,
      { side: 'target', table: table.label, column: generated },
    );
  if (key.length === 0 && !target.dialect.comparisons.fingerprint)
    throw new Failure(
      'KEY_MISSING',
      `${table.label} has no key, and this target finds rows by no other way. Give it a primary key.`,
      { side: 'source', table: table.label },
    );
  if (table.exists && !(await targets.use((session) => session.describeTable(table.name))).transactional)
    throw new Failure(
      'UNSUPPORTED',
      `The target's ${displayName(table.name)} has no transactions. Change its storage engine.`,
      { side: 'target', table: displayName(table.name) },
    );
}

/** Two pipelines on one table would each apply the same change, or replace each other's rows. */
function refuseTaken({ tables }: Migration, others: Map<string, TableName[]>): void {
  for (const [other, written] of others) {
    const taken = tables.find(({ name }) => written.some((table) => isSameTable(table, name)));
    if (!taken) continue;
    throw new Failure(
      'TARGET_IN_USE',
      `The pipeline ${other} already writes to the target's ${displayName(taken.name)}. Drop that pipeline, use another --targetschema, or add --excludetables ${taken.label}.`,
      { side: 'target', table: displayName(taken.name) },
    );
  }
}

/**
 * A pipeline replaces only rows that it copied itself. Otherwise a schedule that was forgotten at a cut-over would
 * overwrite the application's new database.
 */
async function refuseForeignRows(
  { tables, targets }: Migration,
  selected: SelectedTable[],
  forced: SelectedTable[],
): Promise<void> {
  const filled: string[] = [];
  for (const [i, { exists, name, label }] of tables.entries()) {
    const isOwn = selected[i].earlier || selected[i].isPending || forced.includes(selected[i]);
    if (exists && !isOwn && !(await targets.use((session) => session.hazards(name))).isEmpty) filled.push(label);
  }
  if (filled.length === 0) return;
  throw new Failure(
    'TARGET_IN_USE',
    `The target has rows for ${shorten(filled.join(', '), 200)} that this pipeline did not put there. To replace them, run it once with --recopy ${filled.length > 1 ? '%' : filled[0]}.`,
    { side: 'target', table: filled.length === 1 ? filled[0] : undefined },
  );
}

function warnOfIdleTypes({ spec, tables, log }: Migration): void {
  if ([...spec.columnType, ...spec.typeMap].some(({ inherited }) => !inherited) && tables.every(({ exists }) => exists))
    log.warn('--columntype and --typemap have no effect, as no table is created. Drop it in the target first');
}

/**
 * Unique and foreign keys are added at the cut-over. Unique keys come earlier if a change or a cascade needs their
 * indexes to find its rows.
 */
function additionsOf(tables: SelectedTable[], { cascades }: CopyRequest): Task[] {
  const byOtherKey = tables.some(
    ({ key, facts }) => key.length > 0 && String(key.toSorted()) !== String(facts.primaryKey?.columns.toSorted()),
  );
  const hasCascades = cascades.some((key) => tables.some(({ name }) => isSameTable(name, key.table)));
  return ['copy_pk', 'copy_index', ...(byOtherKey || hasCascades ? ['copy_ak' as const] : [])];
}

function destinationOf({ namer }: Migration, { name, columns }: Table, selected: SelectedTable): TableDestination {
  return {
    table: name,
    columns: selected.columns.map((column) => columns.get(column.name)?.name ?? namer.name(column.name)),
  };
}

/** A trigger may change the rows that a load sends, so the tables that have one are compared with what was sent. */
async function compareTriggered(migration: Migration, triggers: Trigger[]): Promise<void> {
  const tables = migration.tables.filter(({ write }) => write.checksum);
  if (tables.length === 0) return;
  await runTasks({ ...migration, tables, share: undefined }, ['diff']);
  // The rows stay in the target whatever the diff says, so the pipeline has to remember that they are its own.
  for (const table of tables) finish(migration, table, 'transfer');
  const changed = tables.find(({ failure }) => failure?.differs);
  if (!changed?.failure) return requireNoFailure(migration);
  const { label, name, failure } = changed;
  const own = triggers.filter(({ table }) => isSameTable(table, name));
  throw new Failure(
    'TARGET_CHANGED',
    `The target has changed rows of ${label} as they were copied. ${failure.message} ${turnOff(own)}`,
    { side: 'target', table: displayName(name) },
  );
}

/**
 * Our own check of a foreign key gives its name as a field. A server gives the name only in the text of its refusal.
 */
function breaksKey(error: unknown, { name }: ForeignKey): boolean {
  if (error instanceof Failure && error.subject.foreignKey) return error.subject.foreignKey === name;
  let refusal = error;
  // `reworded` puts our own words around the server's, and keeps the first refusal as the cause.
  while (refusal instanceof ServerRefusal && refusal.cause instanceof ServerRefusal) refusal = refusal.cause;
  return refusal instanceof ServerRefusal && refusal.message.split(/[\s"`:]+/).includes(name);
}

/** A source may hold rows that break its own key, and a target with the same key cannot take them. */
async function requireLoaded(migration: Migration): Promise<void> {
  const cause = causeOfFailure(migration);
  if (!cause) return;
  const keys = await targetKeys(migration, migration.tables);
  const broken = keys.find(
    (key) => migration.tables.some(({ name }) => isSameTable(name, key.table)) && breaksKey(cause.error, key),
  );
  const statements = broken && migration.target.ddl.dropForeignKey(broken).statements.join('; ');
  if (!statements) return requireNoFailure(migration);
  throw new Failure(
    'KEY_CONFLICT',
    `${cause.message} A pipeline needs no foreign keys before the cut-over. In the target, run: ${statements}; then run this again.`,
    { side: 'target', table: displayName(broken.table), foreignKey: broken.name },
    { cause: cause.error },
  );
}

export async function planCopy(
  context: SinkContext,
  target: Endpoint,
  request: CopyRequest,
  others: Map<string, TableName[]>,
): Promise<Copy<TableDestination>> {
  const all = [...request.due, ...request.kept];
  const migration = await openMigration(context, target, all);
  const tables = await withLinked(migration, all, request);
  await translate(migration);
  requireNoFailure(migration);
  const triggered = all.map((table, i) =>
    triggeredTable(destinationOf(migration, migration.tables[i], table), table, request.cascades),
  );
  migration.tables = tables.map((table) => migration.tables[all.indexOf(table)]);
  refuseTaken(migration, others);
  await refuseForeignRows(migration, tables, request.forced);
  warnOfIdleTypes(migration);
  for (const [i, table] of migration.tables.entries()) await checkTable(migration, table, tables[i]);
  const additions = await additionsDue(migration, tables, { ...request, addColumns: context.job.addColumns });
  const present = migration.tables.filter(({ exists }) => exists).map(({ name }) => name);
  const triggers = await migration.targets.use((session) => triggersOf({ ...migration.target, session }, present));
  refuseHarmful(triggers, triggered, migration.target.dialect);
  for (const own of migration.tables)
    own.write = { ...own.write, checksum: triggers.some(({ table }) => isSameTable(table, own.name)) };

  const run: Copy<TableDestination>['run'] = (share) =>
    migration.scope.enclose(async () => {
      const started = performance.now();
      await addColumns(migration, additions);
      for (const table of migration.tables.filter(({ exists }) => exists))
        await migration.targets.use((session) => adoptColumns(migration, table, session));
      migration.share = share;
      await runTasks(migration, ['create']);
      requireNoFailure(migration);
      await runTasks(migration, ['transfer']);
      await requireLoaded(migration);
      await compareTriggered(migration, triggers);
      await runTasks(migration, additionsOf(tables, request));
      requireNoFailure(migration);
      const destinations = migration.tables.map((table, i) => destinationOf(migration, table, tables[i]));
      const summaries = new Map(migration.tables.flatMap(({ label, summary }) => (summary ? [[label, summary]] : [])));
      return { destinations, summary: totalOf(summaries, performance.now() - started) };
    });
  const writtenTables: Copy<TableDestination>['writtenTables'] = () =>
    migration.tables.flatMap((table, i) => {
      const { name, isNew = false, done } = table;
      if (!isNew && !done.has('transfer')) return [];
      return { id: idOf(name), destination: destinationOf(migration, table, tables[i]), isCreated: isNew };
    });
  return { tables, run, writtenTables };
}
