import { availableParallelism } from 'node:os';
import type { Endpoint } from '../connection/endpoint.js';
import type { TableName } from '../engines/api/catalog.js';
import type { Dialect, FromItem } from '../engines/api/dialect.js';
import type { TableSchema } from '../engines/api/schema.js';
import type { Source, SourceTable } from '../engines/api/source.js';
import { Failure, quoted, ServerRefusal, shorten } from '../errors.js';
import { idleFlag } from '../job/files.js';
import { KEYED_METHODS } from '../job/reading.js';
import { chooseRangeKey, chooseSplit, computeDegree } from '../split/choose.js';
import { columnKey, resolveKey, type SplitKey } from '../split/key.js';
import type { Split } from '../split/methods.js';
import { readPeriodKey } from '../split/periods.js';
import { mayVary, type Selection, selectRows } from '../split/selection.js';
import { embeddable } from '../sql/embedding.js';
import { absenceOf, displayName, findTable, matchName, qualify, requireSchema } from '../sql/names.js';
import type { Column } from '../types/column.js';
import { LOSS_KINDS } from '../types/loss.js';
import { allows, type ReadSpec } from './spec.js';
import { starredNames } from './starred-names.js';

export interface SourcePlan {
  /** For messages. */
  label: string;
  /** Absent for a query. */
  table?: TableName;
  isView?: boolean;
  /** Present for files: the table's name that they suggest, whether they name their columns, and where they lie. */
  files?: { name?: string; named?: boolean; paths?: string[] };
  selection: Selection;
  /** For a query: the columns that have a table's names, since the query does not name them itself. */
  starred?: string[];
  /** Empty unless all of its columns are selected. */
  primaryKey: string[];
  /** The table has columns that the account cannot see, and the user has accepted that. */
  hidesColumns?: boolean;
  estimatedRows?: number;
  estimatedBytes?: number;
  readers: number;
  /** A string is the reason for a single reader. */
  split: Split | string;
  /** For a resumable or sharded run. */
  rangeKey?: SplitKey;
  watermark?: SplitKey;
}

interface Relation {
  item: FromItem;
  columns: Column[];
  table?: TableName;
  facts?: SourceTable;
  wholeQuery?: string;
  starred?: string[];
}

async function tableRelation(source: Source, dialect: Dialect, spec: ReadSpec): Promise<Relation> {
  const { schema, name } = await qualify(source, { schema: spec.schema, table: spec.table! }, 'source');
  const table = await findTable(source, name, schema);
  if (!table) {
    const sought = { schema: schema ?? (await requireSchema(source, undefined, 'source')), name };
    throw new Failure(
      'NOT_FOUND',
      `The source table ${await absenceOf(source, sought)} Check the name and the URL's database, or: ${source.grantToRead(sought)}`,
    );
  }
  return knownRelation(source, dialect, { name: table });
}

/** A table whose exact name is known, and perhaps the FROM item for its rows. */
export type KnownTable = Pick<TableSchema, 'name' | 'from'>;

async function knownRelation(source: Source, dialect: Dialect, { name: table, from }: KnownTable): Promise<Relation> {
  const facts = await source.describeTable(table);
  return { item: { from: from ?? dialect.table(table) }, columns: facts.columns, table, facts };
}

function requireWholeTable(
  source: Source,
  table: TableName,
  { columns, hidesColumns }: SourceTable,
  spec: ReadSpec,
): void {
  if (columns.length === 0)
    throw new Failure(
      'NOTHING_SELECTED',
      `The table ${displayName(table)} has no columns, so it has no values to read. Leave it out.`,
    );
  if (!hidesColumns || spec.columns || allows(spec.losses, 'hiddencolumns')) return;
  throw new Failure(
    'HIDDEN_DATA',
    `${displayName(table)} has columns that this account cannot see, besides ${shorten(columns.map(({ name }) => name).join(', '), 200)}. ` +
      `Add --allow hiddencolumns to ${LOSS_KINDS.hiddencolumns}, or run: ${source.grantToRead(table)}`,
  );
}

/** A subquery needs distinct column names, which a join or a list of expressions need not have. */
function distinctNames(columns: Column[]): string[] {
  const taken = new Set<string>();
  return columns.map((column, i) => {
    const name = column.name || `column${i + 1}`;
    let distinct = name;
    for (let n = 2; taken.has(distinct.toLowerCase()); n++) distinct = `${name.slice(0, 50)}_${n}`;
    taken.add(distinct.toLowerCase());
    return distinct;
  });
}

/** A server that refuses a user's SQL does not say where that was typed. */
function blaming(what: string, error: unknown): unknown {
  if (!(error instanceof ServerRefusal) || error.code !== 'SERVER_REFUSED') return error;
  return error.reworded(`${error.message} Check ${what}.`);
}

async function queryRelation(source: Source, dialect: Dialect, text: string, key?: string): Promise<Relation> {
  const typed = embeddable(dialect, text, 'The query');
  const wholeQuery = dialect.exactQuery(typed);
  const described = await source.describeQuery(wholeQuery).catch((error: unknown) => {
    throw blaming('the query, which must be one SELECT', error);
  });
  if (described.length === 0) throw new Failure('INVALID_QUERY', 'The query returns no columns. Give a SELECT.');
  await source.refuseHiddenData?.(wholeQuery, described);
  const names = distinctNames(described);
  const renamed = names.some((name, i) => name !== described[i].name);
  const columns = described.map((column, i) => ({ ...column, name: names[i] }));
  const keyed = key && !matchName(key.trim(), names, String) && dialect.exposeKey(wholeQuery, key);
  return {
    item: dialect.subquery(keyed || wholeQuery, renamed ? names : undefined),
    columns,
    wholeQuery: renamed ? undefined : wholeQuery,
    starred: starredNames(
      dialect,
      typed,
      described.map(({ name }) => name),
    ),
  };
}

function namedColumns(all: Column[], names: string[], flag: string, match = matchName): Column[] {
  return names.map((name) => {
    const column = match(name, all, (candidate) => candidate.name);
    if (column) return column;
    throw new Failure(
      'NOT_FOUND',
      `${flag} names ${quoted(name)}, which the source lacks. It has: ${all.map((c) => c.name).join(', ')}.`,
    );
  });
}

export function pickColumns(all: Column[], spec: ReadSpec, match = matchName): Column[] {
  const named = (names: string[], flag: string): Column[] => namedColumns(all, names, flag, match);
  const excluded = named(spec.excludeColumns ?? [], '--excludecolumns');
  const picked = [...new Set(spec.columns ? named(spec.columns, '--columns') : all)].filter(
    (column) => !excluded.includes(column),
  );
  if (picked.length === 0)
    throw new Failure('NOTHING_SELECTED', 'No source column is left to read. Check --columns and --excludecolumns.');
  return picked;
}

/**
 * Checks what is to be read and how to split it. Files are
 * only named here, and `planFiles` does the rest.
 */
export async function planSource(
  source: Source,
  dialect: Dialect,
  spec: ReadSpec,
  known?: KnownTable,
): Promise<SourcePlan> {
  if (source.files) {
    const { label, name } = source.files;
    const selection = { from: '', where: spec.where && embeddable(dialect, spec.where, '--where'), columns: [] };
    return { label, files: { name }, selection, primaryKey: [], readers: 1, split: 'there is one file' };
  }
  const idle = spec.files && idleFlag(spec.files, 'database');
  if (idle) throw new Failure('USAGE', `${idle} is for a --source that is a file's path. Leave it out.`);
  const relation = known
    ? await knownRelation(source, dialect, known)
    : spec.query === undefined
      ? await tableRelation(source, dialect, spec)
      : await queryRelation(source, dialect, spec.query, spec.split.key);
  const { table, facts } = relation;
  if (table) requireWholeTable(source, table, facts!, spec);
  const columns = pickColumns(relation.columns, spec);
  const isWhole =
    columns.length === relation.columns.length && columns.every((column, i) => column === relation.columns[i]);
  const selection: Selection = {
    ...relation.item,
    where: spec.where && embeddable(dialect, spec.where, '--where'),
    columns,
    wholeQuery: isWhole ? relation.wholeQuery : undefined,
  };
  try {
    await source.describeQuery(selectRows(dialect, selection));
  } catch (error) {
    const denied = table && error instanceof ServerRefusal && error.code === 'PERMISSION_DENIED';
    if (denied) throw new Failure('PERMISSION_DENIED', `${error.message} Run: ${source.grantToRead(table)}`);
    throw spec.where ? blaming('--where', error) : error;
  }

  const context = { selection, available: relation.columns, isQuery: !table };
  const typedKey =
    spec.split.method === 'Auto' || KEYED_METHODS.includes(spec.split.method) ? spec.split.key : undefined;
  const { key, period } =
    spec.split.method === 'Timepartition' ? readPeriodKey(typedKey!) : { key: typedKey, period: undefined };
  const readers = computeDegree(spec.split.degree, availableParallelism());
  const request = {
    method: spec.split.method,
    readers,
    insists: spec.split.degree > 0,
    key: key ? await resolveKey(source, dialect, key, context) : undefined,
    period,
    valuesQuery: spec.split.valuesQuery && (await checkValuesQuery(source, dialect, spec.split.valuesQuery)),
    varies: spec.query !== undefined && mayVary(dialect, spec.query),
    table: facts && { ...facts, name: table! },
  };
  const rangeKey = spec.split.byKeyRanges ? chooseRangeKey(dialect, request) : undefined;
  const [marked] = spec.watermark ? namedColumns(relation.columns, [spec.watermark], '--watermark') : [];
  const keySelected = facts?.primaryKey.every((part) => columns.some(({ name }) => name === part));
  return {
    label: table ? displayName(table) : 'the query',
    table,
    selection,
    starred: relation.starred,
    primaryKey: keySelected ? facts!.primaryKey : [],
    isView: facts?.isView,
    hidesColumns: facts?.hidesColumns,
    estimatedRows: facts?.estimatedRows,
    estimatedBytes: facts?.estimatedBytes,
    readers,
    split: rangeKey ? 'the run is only checked' : chooseSplit(dialect, request),
    rangeKey,
    watermark: marked && columnKey(dialect, marked),
  };
}

/** All but the server's address that decides which rows a plan reads. A query's names depend on the session. */
export function identityOf(endpoint: Endpoint, session: Source, { table, selection }: SourcePlan): unknown[] {
  const { from, opening, closing, where } = selection;
  const lookup = table ? [] : [session.defaultSchema, endpoint.searchPath];
  const viewer = endpoint.visibleRowsOnly && endpoint.user;
  return [endpoint.engine, session.database, lookup, viewer, from, opening, closing, where];
}

/** Plans one of several tables in a session that has to outlast its failure. */
export function planOneOfMany(
  source: Source,
  dialect: Dialect,
  spec: ReadSpec,
  known: KnownTable,
): Promise<SourcePlan> {
  const plan = (): Promise<SourcePlan> => planSource(source, dialect, spec, known);
  return source.withSavepoint ? source.withSavepoint(plan) : plan();
}

async function checkValuesQuery(source: Source, dialect: Dialect, text: string): Promise<string> {
  const query = embeddable(dialect, text, '--datadrivenquery');
  const { length } = await source.describeQuery(query);
  if (length !== 1)
    throw new Failure('INVALID_QUERY', `--datadrivenquery returns ${length} columns. Select only the key's values.`);
  return query;
}
