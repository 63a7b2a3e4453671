import type { TableName } from '../engines/api/catalog.js';
import type { TableSchema } from '../engines/api/schema.js';
import type { Source } from '../engines/api/source.js';
import { Failure } from '../errors.js';
import type { DiffJob } from '../job/diff.js';
import type { Log } from '../log/log.js';
import { planOneOfMany, planSource, type SourcePlan } from '../read/source-plan.js';
import { type ReadSpec, wholeTableSpec } from '../read/spec.js';
import type { Connected } from '../runtime/connected.js';
import { loadSchemas } from '../schemas/bare.js';
import {
  existingHomes,
  goesIntoDefault,
  mapSchemas,
  nameInTarget,
  Namer,
  tableFinder,
  tablesIn,
} from '../schemas/naming.js';
import { describeAll, filterTables, selectSchemas } from '../schemas/select.js';
import {
  displayName,
  findTable,
  fullName,
  idOf,
  isSameTable,
  OWN_PREFIX,
  qualify,
  requireSchema,
} from '../sql/names.js';
import type { TablePair } from './table-pair.js';

export interface Readable {
  source: Connected<Source>;
  target: Connected<Source>;
}

/** A table that is to be compared, or what stands in the way. */
export type Choice = { label: string; log: Log } & (
  { tablePair: TablePair } | { missing: TableName } | { error: unknown }
);

export function readSpecFrom(job: DiffJob, isOneOfMany = false): ReadSpec {
  const { query, where, columns, excludeColumns } = job;
  const whole = wholeTableSpec({ allowances: job.allow, isShared: isOneOfMany }, job.degree);
  return { ...whole, schema: job.sourceSchema?.[0], table: job.sourceTable, query, where, columns, excludeColumns };
}

function renamedBy(namer: Namer, { selection }: SourcePlan): Map<string, string> {
  return new Map(selection.columns.map(({ name }) => [name, namer.name(name)]));
}

async function namerFor({ target }: Readable, job: DiffJob): Promise<Namer> {
  return new Namer(await (await loadSchemas(target.endpoint.engine)).naming(target.session), job.nameCase);
}

/** Both names would be found on one connection, and the result would say nothing. */
async function refuseItself(ends: Readable, from: TableName | undefined, to: TableName, job: DiffJob): Promise<void> {
  if (!from || !isSameTable(from, to) || job.where !== job.targetWhere) return;
  const { schemaIsDatabase } = await loadSchemas(ends.source.endpoint.engine);
  const [first, second] = [ends.source, ends.target].map(({ endpoint: { engine, host, port, location }, session }) => {
    const onlyGivesDefault = schemaIsDatabase && session.database === (session.defaultSchema ?? '');
    return JSON.stringify([engine, host, port, location, onlyGivesDefault ? '' : session.database]);
  });
  if (first !== second) return;
  throw new Failure(
    'USAGE',
    `The source and the target are the same table, ${displayName(to)}. Check --target, or add --targetschema.`,
  );
}

/** Where the source's tables inherit, the target's may too, and then a parent counts only for its own rows. */
async function targetFromItems(
  { session, endpoint }: Connected<Source>,
  schemas: string[],
  sources: TableSchema[],
): Promise<Map<string, string | undefined>> {
  if (!sources.some(({ from }) => from)) return new Map();
  const { tables } = await describeAll(session, await loadSchemas(endpoint.engine), schemas);
  return new Map(tables.map(({ name, from }) => [idOf(name), from]));
}

export async function chooseTable(ends: Readable, job: DiffJob, log: Log): Promise<Choice> {
  const { source, target } = ends;
  const read = readSpecFrom(job);
  const plan = await planSource(source.session, source.dialect, read);
  const namer = await namerFor(ends, job);
  const { schema, name } = job.targetTable
    ? await qualify(target.session, { schema: job.targetSchema, table: job.targetTable }, 'target')
    : {
        schema: job.targetSchema && (await requireSchema(target.session, job.targetSchema, 'target')),
        name: namer.name(plan.table?.name ?? job.sourceTable!),
      };
  const table = await findTable(target.session, name, schema);
  const { label } = plan;
  if (!table)
    return {
      label,
      log,
      missing: { schema: schema ?? (await requireSchema(target.session, undefined, 'target')), name },
    };
  await refuseItself(ends, plan.table, table, job);
  log.target = fullName(target.session, table);
  const { mapMethod, targetWhere, key } = job;
  return {
    label,
    log,
    tablePair: { source: plan, table, read, mapMethod, renamed: renamedBy(namer, plan), log, targetWhere, key },
  };
}

/** Finds each table of the source's schemas where a migration would have put it. */
export async function chooseTables(ends: Readable, job: DiffJob, log: Log): Promise<Choice[]> {
  const { source, target } = ends;
  const schemas = await loadSchemas(source.endpoint.engine);
  const names = await selectSchemas(source.session, schemas, job.sourceSchema);
  const all = (await describeAll(source.session, schemas, names)).tables;
  const namer = await namerFor(ends, job);
  const homes = await mapSchemas({ source: source.session, target: target.session }, names, {
    targetSchema: job.targetSchema,
    namer,
    byName: false,
    intoDefault: goesIntoDefault(await loadSchemas(target.endpoint.engine), all),
  });
  const wanted = (name: TableName): TableName => nameInTarget({ homes, namer }, name)!;
  const existing = await tablesIn(target.session, homes);
  const find = tableFinder(
    existing,
    all.map(({ name }) => wanted(name)),
  );
  const known = new Set(all.map(({ name }) => find(wanted(name))));
  const strangers = existing.filter((table) => !known.has(table) && !table.name.startsWith(OWN_PREFIX));
  if (strangers.length > 0 && !job.includeTables)
    log.info(`Only in the target : ${strangers.map(displayName).join(', ')}`);

  const read = readSpecFrom(job, true);
  const excluded = job.excludeColumns?.map((name) => name.toLowerCase()) ?? [];
  const fromItems = await targetFromItems(target, existingHomes(homes), all);
  const choices: Choice[] = [];
  for (const facts of filterTables(all, job, log)) {
    const label = displayName(facts.name);
    const table = find(wanted(facts.name));
    const about = { label, log: log.forTable(label) };
    if (!table) {
      choices.push({ ...about, missing: wanted(facts.name) });
      continue;
    }
    await refuseItself(ends, facts.name, table, job);
    const pairFor = (plan: SourcePlan): TablePair => {
      const columns = plan.selection.columns.filter(({ name }) => !excluded.includes(name.toLowerCase()));
      if (columns.length === 0)
        throw new Failure(
          'NOTHING_SELECTED',
          '--excludecolumns leaves no column to compare. Leave the table out with --excludetables.',
        );
      const mapping = { mapMethod: job.mapMethod, renamed: renamedBy(namer, plan) };
      const rest = { ...plan, selection: { ...plan.selection, columns } };
      return { source: rest, table, targetFrom: fromItems.get(idOf(table)), read, ...mapping, log: about.log };
    };
    choices.push(
      await planOneOfMany(source.session, source.dialect, { ...read, excludeColumns: undefined }, facts)
        .then((plan) => ({ ...about, tablePair: pairFor(plan) }))
        .catch((error: unknown) => ({ ...about, error })),
    );
  }
  return choices;
}
