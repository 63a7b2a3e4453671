import type { Source, TableName, TableSchema } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import type { DiffJob } from '../job/index.js';
import type { Log } from '../log/index.js';
import { planOneOfMany, planSource, type ReadSpec, type SqlPlan, wholeTableSpec } from '../read/index.js';
import type { Connected } from '../runtime/index.js';
import {
  describeAll,
  existingSchemas,
  filterTables,
  goesIntoDefault,
  loadSchemas,
  mapSchemas,
  nameInTarget,
  Namer,
  selectSchemas,
  tableFinder,
  tablesIn,
} from '../schemas/index.js';
import {
  displayName,
  findTable,
  fullName,
  idOf,
  isSameTable,
  OWN_PREFIX,
  qualify,
  requireSchema,
} from '../sql/index.js';
import type { TableResult } from './compare-tables.js';
import type { TablePair } from './table-pair.js';

export interface DiffSides {
  source: Connected<Source>;
  target: Connected<Source>;
}

/** A selected table, which has either a pair to compare or a result that is known without comparing. */
export type SelectedTable = { label: string; log: Log } & ({ tablePair: TablePair } | { result: TableResult });

const missingInTarget = (table: TableName): TableResult => ({
  rows: 0,
  differences: [`The target has no table ${displayName(table)}`],
});

export function readSpecFrom(job: DiffJob, isOneOfMany = false): ReadSpec {
  const { query, where, columns, excludeColumns } = job;
  const whole = wholeTableSpec({ allowances: job.allow, isShared: isOneOfMany }, job.degree);
  return { ...whole, schema: job.sourceSchema?.[0], table: job.sourceTable, query, where, columns, excludeColumns };
}

function targetColumnNames(namer: Namer, { selection }: SqlPlan): Map<string, string> {
  return new Map(selection.columns.map(({ name }) => [name, namer.name(name)]));
}

async function namerFor({ target }: DiffSides, job: DiffJob): Promise<Namer> {
  return new Namer(await (await loadSchemas(target.endpoint.engine)).naming(target.session), job.nameCase);
}

/** Refuses to compare a table with itself, since it would always be found equal. */
async function refuseSameTable(
  sides: DiffSides,
  from: TableName | undefined,
  to: TableName,
  job: DiffJob,
): Promise<void> {
  if (!from || !isSameTable(from, to) || job.where !== job.targetWhere) return;
  const { schemaIsDatabase } = await loadSchemas(sides.source.endpoint.engine);
  const [first, second] = [sides.source, sides.target].map(
    ({ endpoint: { engine, host, port, location }, session }) => {
      // Where schemas are databases, the URL's database only gives the default schema, so it does not tell two sides
      // apart.
      const onlyGivesDefault = schemaIsDatabase && session.database === (session.defaultSchema ?? '');
      return JSON.stringify([engine, host, port, location, onlyGivesDefault ? '' : session.database]);
    },
  );
  if (first !== second) return;
  throw new Failure(
    'USAGE',
    `The source and the target are the same table, ${displayName(to)}. Check --target, or add --targetschema.`,
    { table: displayName(to) },
  );
}

/**
 * Selecting from a parent table also gives the rows of the tables that inherit from it. If the source has such tables
 * the target may too, so this finds the FROM item for each target table's own rows.
 */
async function targetFromItems(
  { session, endpoint }: Connected<Source>,
  schemas: string[],
  sources: TableSchema[],
): Promise<Map<string, string | undefined>> {
  if (!sources.some(({ from }) => from)) return new Map();
  const { tables } = await describeAll(session, await loadSchemas(endpoint.engine), schemas);
  return new Map(tables.map(({ name, from }) => [idOf(name), from]));
}

/** Pairs the one table or query that the job names with its table in the target. */
export async function selectTable(sides: DiffSides, job: DiffJob, log: Log): Promise<SelectedTable> {
  const { source, target } = sides;
  const read = readSpecFrom(job);
  const plan = await planSource(source.session, source.dialect, read);
  const namer = await namerFor(sides, job);
  const { schema, name } = job.targetTable
    ? await qualify(target.session, { schema: job.targetSchema, table: job.targetTable }, 'target')
    : {
        schema: job.targetSchema && (await requireSchema(target.session, job.targetSchema, 'target')),
        name: namer.name(plan.table?.name ?? job.sourceTable ?? plan.label),
      };
  const table = await findTable(target.session, name, schema);
  const { label } = plan;
  if (!table) {
    const wanted = { schema: schema ?? (await requireSchema(target.session, undefined, 'target')), name };
    return { label, log, result: missingInTarget(wanted) };
  }
  await refuseSameTable(sides, plan.table, table, job);
  log.target = fullName(target.session, table);
  const { mapMethod, targetWhere, key } = job;
  return {
    label,
    log,
    tablePair: { source: plan, table, read, mapMethod, renamed: targetColumnNames(namer, plan), log, targetWhere, key },
  };
}

/** `--excludecolumns` applies to all tables at once, so a table does not have to have the columns that it names. */
function withoutExcluded(plan: SqlPlan, { excludeColumns = [] }: DiffJob): SqlPlan {
  const excluded = excludeColumns.map((name) => name.toLowerCase());
  const columns = plan.selection.columns.filter(({ name }) => !excluded.includes(name.toLowerCase()));
  if (columns.length > 0) return { ...plan, selection: { ...plan.selection, columns } };
  throw new Failure(
    'NOTHING_SELECTED',
    '--excludecolumns leaves no column to compare. Leave the table out with --excludetables.',
    { side: 'source', table: plan.label },
  );
}

/** Pairs each table of the source's schemas with the target table that a migration would have made for it. */
export async function selectTables(sides: DiffSides, job: DiffJob, log: Log): Promise<SelectedTable[]> {
  const { source, target } = sides;
  const schemas = await loadSchemas(source.endpoint.engine);
  const names = await selectSchemas(source.session, schemas, job.sourceSchema);
  const all = (await describeAll(source.session, schemas, names)).tables;
  const namer = await namerFor(sides, job);
  const schemaMap = await mapSchemas({ source: source.session, target: target.session }, names, {
    targetSchema: job.targetSchema,
    namer,
    byName: false,
    intoDefault: goesIntoDefault(await loadSchemas(target.endpoint.engine), all),
  });
  const wanted = (name: TableName): TableName => nameInTarget({ schemaMap, namer }, name);
  const existing = await tablesIn(target.session, schemaMap);
  const find = tableFinder(
    existing,
    all.map(({ name }) => wanted(name)),
  );
  const known = new Set(all.map(({ name }) => find(wanted(name))));
  const onlyInTarget = existing.filter((table) => !known.has(table) && !table.name.startsWith(OWN_PREFIX));
  if (onlyInTarget.length > 0 && !job.includeTables)
    log.info(`Only in the target : ${onlyInTarget.map(displayName).join(', ')}`);

  const read = readSpecFrom(job, true);
  const fromItems = await targetFromItems(target, existingSchemas(schemaMap), all);
  const selected: SelectedTable[] = [];
  for (const facts of filterTables(all, job, log)) {
    const label = displayName(facts.name);
    const table = find(wanted(facts.name));
    const about = { label, log: log.forTable(label) };
    if (!table) {
      selected.push({ ...about, result: missingInTarget(wanted(facts.name)) });
      continue;
    }
    await refuseSameTable(sides, facts.name, table, job);
    try {
      const plan = await planOneOfMany(source.session, source.dialect, { ...read, excludeColumns: undefined }, facts);
      const tablePair: TablePair = {
        source: withoutExcluded(plan, job),
        table,
        targetFrom: fromItems.get(idOf(table)),
        read,
        mapMethod: job.mapMethod,
        renamed: targetColumnNames(namer, plan),
        log: about.log,
      };
      selected.push({ ...about, tablePair });
    } catch (error) {
      selected.push({ ...about, result: { error } });
    }
  }
  return selected;
}
