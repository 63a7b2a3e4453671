import { availableParallelism } from 'node:os';
import type { TableName } from '../engines/api/catalog.js';
import { bareTable, type TableSchema } from '../engines/api/schema.js';
import { Failure, quoted } from '../errors.js';
import type { Log } from '../log/log.js';
import type { SqlPlan } from '../read/source-plan.js';
import { planOneOfMany } from '../read/sql-plan.js';
import { TargetPool } from '../runtime/session-pool.js';
import { loadSchemas } from '../schemas/bare.js';
import { keysAround } from '../schemas/keys.js';
import { goesIntoDefault, mapSchemas, nameInTarget, Namer, tableFinder, tablesIn } from '../schemas/naming.js';
import { describeAll, filterTables, selectSchemas } from '../schemas/select.js';
import { displayName, fullName, idOf, isSameTable } from '../sql/names.js';
import { keyOf } from '../state/work-tables.js';
import type { SqlContext } from '../transfer/model.js';
import type { WriteSpec } from '../transfer/spec.js';
import { alive, fail, type Migration, type Table } from './migration.js';
import { type MigrationSpec, readSpecFor, writeSpecFor } from './spec.js';
import type { StoredMigration } from './tracking.js';

/** Below this, counting is quick, and an estimate may be far off. */
const MOST_ROWS_TO_COUNT = 100_000;
const JOBS = { fewest: 2, most: 8 };

/** What the source would not show of a table, for the report. */
function gapsIn({ hidesColumns, selection }: SqlPlan): string[] {
  const doubted = selection.columns.filter(({ labelsInDoubt }) => labelsInDoubt);
  return [
    ...(hidesColumns ? ['the hidden columns'] : []),
    ...doubted.map(({ name }) => `the exact list of labels, which the catalog does not show, for column ${name}`),
  ];
}

async function planTable({ source, spec }: Migration, table: Table): Promise<SqlPlan> {
  const { session, dialect } = source;
  const plan = await planOneOfMany(session, dialect, readSpecFor(spec), table.facts);
  const filters = (spec.minRows ?? -1) >= 0 || (spec.maxRows ?? -1) >= 0;
  if (spec.countsRows || (filters && (plan.estimatedRows ?? 0) < MOST_ROWS_TO_COUNT))
    plan.estimatedRows = Number((await session.query(`SELECT ${dialect.countAll} FROM ${plan.selection.from}`))[0][0]);
  table.facts.others.push(...gapsIn(plan));
  const key = session.keysRepeat ? [] : plan.primaryKey;
  if (key.length > 0) table.facts.primaryKey ??= { name: `${table.facts.name.name}_pkey`, columns: key };
  return (plan.estimatedRows ?? 0) >= spec.largeTableRows ? plan : { ...plan, readers: 1, split: 'the table is small' };
}

function hasWantedSize({ minRows = -1, maxRows = -1 }: MigrationSpec, { failure, source }: Table): boolean {
  const rows = failure ? undefined : (source.estimatedRows ?? 0);
  return rows === undefined || (rows >= minRows && (maxRows < 0 || rows < maxRows));
}

async function takeTurn({ target, homes, log }: Migration): Promise<void> {
  for (const schema of new Set([...homes.values()].map(({ name }) => name).sort())) {
    const lock = (wait: boolean): Promise<boolean> =>
      target.session.lock(keyOf({ schema, name: '_rowferry_migration' }), wait, [schema]);
    if (await lock(false)) continue;
    log.info('Waiting for another migration into this schema');
    if (!(await lock(true)))
      throw new Failure(
        'LOCK_TIMEOUT',
        `Another migration into ${quoted(schema)} is running. Let it finish, or raise --locktimeout.`,
      );
  }
}

async function findInTarget(migration: Migration): Promise<void> {
  const { source, targets, homes, tables, namer } = migration;
  await targets.use(async (target) => {
    const find = tableFinder(
      await tablesIn(target, homes),
      tables.map(({ name }) => name),
    );
    for (const table of tables) {
      const found = find(table.name);
      Object.assign(table, { name: found ?? table.name, exists: found !== undefined });
      table.log.target = fullName(target, table.name);
    }
    const sources = new Set(source.facts.tables.map(({ name }) => idOf(name)));
    const own = tables.find(({ name }) => sources.has(idOf(name)));
    if (own && (await target.sees(source.session.tag))) {
      const how = isSameTable(own.name, own.facts.name) ? 'itself' : `${displayName(own.name)}, which is also a source`;
      throw new Failure(
        'SAME_SOURCE_AND_TARGET',
        `${own.label} would be copied onto ${how}. Check --target, or add --targetschema.`,
      );
    }
  });
  const bearers = new Map<string, Table>();
  for (const table of alive(migration)) {
    const id = idOf({ ...table.name, name: namer.identity(table.name.name, 'table') });
    const other = bearers.get(id);
    bearers.set(id, table);
    if (!other) continue;
    const clash = `${other.label} and ${table.label} would both be named ${displayName(table.name)}. Use --excludetables, or another --namecase or --targetschema.`;
    for (const one of [other, table]) fail(migration, one, 'translate', clash);
  }
}

function newTable(facts: TableSchema, name: TableName, write: WriteSpec, log: Log): Table {
  const label = displayName(facts.name);
  // Its plan follows, or else its failure.
  const source = undefined as unknown as SqlPlan;
  return {
    label,
    log: log.forTable(label),
    facts,
    write,
    source,
    name,
    exists: false,
    columns: new Map(),
    done: new Map(),
  };
}

/** Chooses the tables, or takes those of a stored run, and plans how to read each and what to call it. Writes nothing. */
export async function survey(
  spec: MigrationSpec,
  context: Omit<SqlContext, 'spec'>,
  stored?: Pick<StoredMigration, 'tables'>,
): Promise<Migration> {
  const { scope, log } = context;
  const [from, to] = await Promise.all(
    [context.source, context.target].map(({ endpoint }) => loadSchemas(endpoint.engine)),
  );
  const source = context.source.session;
  const names = await selectSchemas(source, from, spec.sourceSchema);
  const facts = await describeAll(source, from, names);
  const described = new Map(facts.tables.map((table) => [idOf(table.name), table]));
  const chosen =
    stored?.tables.map(({ name }) => described.get(idOf(name)) ?? bareTable(name)) ??
    filterTables(facts.tables, spec, log);

  const concurrency = spec.concurrency ?? Math.min(Math.max(availableParallelism(), JOBS.fewest), JOBS.most);
  const targets = scope.adopt(new TargetPool(context.target.endpoint, concurrency, scope.run.signal));
  const { namer, homes } = await targets.use(async (target) => {
    const rules = await to.naming(target);
    const namer = new Namer(rules, spec.nameCase ?? (spec.namesLikeMigratorXpress ? rules.customaryCase : undefined));
    const byName = spec.namesLikeMigratorXpress === true && !to.schemaIsDatabase && !from.schemaIsDatabase;
    const intoDefault = goesIntoDefault(to, facts.tables);
    const used = [...new Set([...chosen, ...facts.sequences, ...facts.enums].map(({ name }) => name.schema))];
    return {
      namer,
      homes: await mapSchemas({ source, target }, used, {
        targetSchema: spec.targetSchema,
        namer,
        byName,
        intoDefault,
      }),
    };
  });
  const elsewhere = [...homes.values()].filter(({ name }) => name !== context.target.session.defaultSchema);
  if (to.schemaIsDatabase && !spec.sourceSchema && !spec.targetSchema && elsewhere.length > 0) {
    throw new Failure(
      'AMBIGUOUS_NAME',
      `The source has several schemas, which would go to the target's databases ${elsewhere.map(({ name }) => name).join(', ')}. ` +
        'If you mean that, name them with --sourceschema. --targetschema gathers them in one.',
    );
  }
  const migration: Migration = {
    spec,
    log,
    scope,
    source: {
      ...context.source,
      schemas: from,
      facts,
      keys: await keysAround(
        context.source,
        chosen.map(({ name }) => name),
      ),
    },
    target: { ...context.target, schemas: to, ddl: to.ddl(context.target.session) },
    targets,
    concurrency,
    namer,
    homes,
    tables: chosen.map((table) =>
      newTable(table, nameInTarget({ homes, namer }, table.name)!, writeSpecFor(spec), log),
    ),
    notes: new Set(),
  };
  if (!spec.dryRun) await takeTurn(migration);

  for (const [i, table] of migration.tables.entries()) {
    table.done = stored?.tables[i].done ?? table.done;
    await planTable(migration, table).then(
      (plan) => (table.source = plan),
      (error: unknown) => (scope.run.signal.throwIfAborted(), fail(migration, table, 'translate', error)),
    );
  }
  if (!stored) migration.tables = migration.tables.filter((table) => hasWantedSize(spec, table));
  if (migration.tables.length === 0) throw new Failure('NOTHING_SELECTED', '--minrows and --maxrows leave no table.');
  await findInTarget(migration);
  return migration;
}
