import { availableParallelism } from 'node:os';
import { bareTable, type TableSchema } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { Task } from '../job/index.js';
import { planSource, type SqlPlan } from '../read/index.js';
import { TargetPool } from '../runtime/index.js';
import { describeAll, filterTables, keysAround, loadSchemas, nameInTarget, selectSchemas } from '../schemas/index.js';
import { answerOf, displayName, idOf, lookUpMany } from '../sql/index.js';
import { keyOf } from '../state/index.js';
import type { SqlContext } from '../transfer/index.js';
import { allTables, type Migration, tryTranslating } from './migration.js';
import { type MigrationSpec, readSpecFor, writeSpecFor } from './spec.js';
import type { Table, TableEntry } from './table.js';
import { failNameClashes, findInTarget, mapToTarget, refuseOtherDatabases } from './target-names.js';
import type { StoredMigration, StoredTable } from './tracking-format.js';
/** An estimate of fewer rows than this may be far off, and such a table is quick to count. */
const MOST_ROWS_TO_COUNT = 100_000;
const DEFAULT_CONCURRENCY = { least: 2, most: 8 };

export type SurveyContext = Omit<SqlContext, 'spec'>;

/** Describes the source's schemas, and selects the tables: by the filters, or as a stored run lists them. */
async function describeSource(
  spec: MigrationSpec,
  { source, log }: SurveyContext,
  stored: StoredTable[] | undefined,
): Promise<{ source: Migration['source']; selected: TableSchema[] }> {
  const schemas = await loadSchemas(source.endpoint.engine);
  const names = await selectSchemas(source.session, schemas, spec.sourceSchema);
  const facts = await describeAll(source.session, schemas, names);
  const described = new Map(facts.tables.map((table) => [idOf(table.name), table]));
  const selected =
    stored?.map(({ name }) => described.get(idOf(name)) ?? bareTable(name)) ?? filterTables(facts.tables, spec, log);
  const keys = await keysAround(
    source,
    selected.map(({ name }) => name),
  );
  return { source: { ...source, schemas, facts, keys }, selected };
}

/** Two migrations into one schema would undo each other's work, so each locks its schemas, always in the same order. */
async function lockSchemas({ target, schemaMap, log }: Migration): Promise<void> {
  for (const schema of new Set([...schemaMap.values()].map(({ name }) => name).sort())) {
    const lock = (wait: boolean): Promise<boolean> =>
      target.session.lock(keyOf({ schema, name: '_rowferry_migration' }), wait, [schema]);
    if (await lock(false)) continue;
    log.info('Waiting for another migration into this schema');
    if (!(await lock(true)))
      throw new Failure(
        'LOCK_TIMEOUT',
        `Another migration into ${quoted(schema)} is running. Let it finish, or raise --locktimeout.`,
        { side: 'target' },
      );
  }
}

/** Lists the parts of a table that the source does not show, for the report. */
function hiddenParts({ hidesColumns, selection }: SqlPlan): string[] {
  const doubted = selection.columns.filter(({ labelsInDoubt }) => labelsInDoubt);
  return [
    ...(hidesColumns ? ['the hidden columns'] : []),
    ...doubted.map(({ name }) => `the exact list of labels, which the catalog does not show, for column ${name}`),
  ];
}

/** Counts the table's rows if that is called for, and adds what its plan has found to its facts. */
async function completePlan({ source, spec }: Migration, facts: TableSchema, plan: SqlPlan): Promise<SqlPlan> {
  const { session, dialect } = source;
  const filtersBySize = (spec.minRows ?? -1) >= 0 || (spec.maxRows ?? -1) >= 0;
  if (spec.countsRows || (filtersBySize && (plan.estimatedRows ?? 0) < MOST_ROWS_TO_COUNT))
    plan.estimatedRows = Number((await session.query(`SELECT ${dialect.countAll} FROM ${plan.selection.from}`))[0][0]);
  facts.others.push(...hiddenParts(plan));
  const key = session.keysRepeat ? [] : plan.primaryKey;
  if (key.length > 0) facts.primaryKey ??= { name: `${facts.name.name}_pkey`, columns: key };
  return (plan.estimatedRows ?? 0) >= spec.largeTableRows ? plan : { ...plan, readers: 1, split: 'the table is small' };
}

/** Adds each selected table to `tables` with its read plan, or to `unplanned` if planning fails. */
async function planTables(
  migration: Migration,
  selected: TableSchema[],
  stored: StoredTable[] | undefined,
): Promise<void> {
  const { session, dialect } = migration.source;
  const read = readSpecFor(migration.spec);
  const plans = await lookUpMany(session, selected, (facts) => planSource(session, dialect, read, facts));
  for (const [position, facts] of selected.entries()) {
    const label = displayName(facts.name);
    const entry: TableEntry = {
      position,
      label,
      log: migration.log.forTable(label),
      facts,
      write: writeSpecFor(migration.spec),
      name: nameInTarget(migration, facts.name),
      exists: false,
      done: stored?.[position].done ?? new Map<Task, string>(),
    };
    const source = await tryTranslating(migration, entry, () =>
      completePlan(migration, facts, answerOf(plans[position])),
    );
    if (source) migration.tables.push({ ...entry, source, columns: new Map() });
    else migration.unplanned.push(entry);
  }
}

function hasWantedSize({ minRows = -1, maxRows = -1 }: MigrationSpec, { source }: Table): boolean {
  const rows = source.estimatedRows ?? 0;
  return rows >= minRows && (maxRows < 0 || rows < maxRows);
}

/**
 * Selects the tables, or takes those of a stored run, and plans how to read each one and what to call it in the target.
 * It writes nothing.
 */
export async function survey(
  spec: MigrationSpec,
  context: SurveyContext,
  stored?: Pick<StoredMigration, 'tables'>,
): Promise<Migration> {
  const { scope, log } = context;
  const { source, selected } = await describeSource(spec, context, stored?.tables);
  const schemas = await loadSchemas(context.target.endpoint.engine);
  const { least, most } = DEFAULT_CONCURRENCY;
  const concurrency = spec.concurrency ?? Math.min(Math.max(availableParallelism(), least), most);
  const targets = scope.adopt(new TargetPool(context.target.endpoint, concurrency, scope.run.signal));
  const migration: Migration = {
    ...{ spec, log, scope, source, targets, concurrency },
    ...(await targets.use((session) => mapToTarget(spec, source, { session, schemas }, selected))),
    target: { ...context.target, schemas, ddl: schemas.ddl(context.target.session) },
    tables: [],
    unplanned: [],
    notes: new Set(),
  };
  refuseOtherDatabases(migration);
  if (!spec.dryRun) await lockSchemas(migration);

  await planTables(migration, selected, stored?.tables);
  if (!stored) migration.tables = migration.tables.filter((table) => hasWantedSize(spec, table));
  if (allTables(migration).length === 0)
    throw new Failure('NOTHING_SELECTED', '--minrows and --maxrows leave no table.');
  await findInTarget(migration);
  failNameClashes(migration);
  return migration;
}
