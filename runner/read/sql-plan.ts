import { availableParallelism } from 'node:os';
import type { Dialect, Source, SourceTable, TableName } from '../engines/api/index.js';
import { Failure, ServerRefusal, shorten } from '../errors.js';
import { idleFlag, KEYED_METHODS } from '../job/index.js';
import {
  chooseRangeKey,
  chooseSplit,
  columnKey,
  chooseWideSplit,
  computeDegree,
  mayVary,
  readPeriodKey,
  resolveKey,
  type Selection,
  selectRows,
  type SplitRequest,
} from '../split/index.js';
import { displayName, embeddable } from '../sql/index.js';
import { LOSS_KINDS } from '../types/index.js';
import { MOST_STREAMS } from './degree-search.js';
import { namedColumns, pickColumns } from './pick-columns.js';
import { blaming, knownRelation, type KnownTable, queryRelation, type Relation, tableRelation } from './relation.js';
import type { SqlPlan } from './source-plan.js';
import { allows, type ReadSpec } from './spec.js';

function requireWholeTable(source: Source, table: SourceTable & { name: TableName }, spec: ReadSpec): void {
  const { columns, hidesColumns } = table;
  const subject = { side: 'source', table: displayName(table.name) } as const;
  if (columns.length === 0)
    throw new Failure(
      'NOTHING_SELECTED',
      `The table ${subject.table} has no columns, so it has no values to read. Leave it out.`,
      subject,
    );
  if (!hidesColumns || spec.columns || allows(spec.losses, 'hiddencolumns')) return;
  throw new Failure(
    'HIDDEN_DATA',
    `${subject.table} has columns that this account cannot see, besides ${shorten(columns.map(({ name }) => name).join(', '), 200)}. ` +
      `Add --allow hiddencolumns to ${LOSS_KINDS.hiddencolumns}, or run: ${source.grantToRead(table.name)}`,
    subject,
  );
}

function findRelation(source: Source, dialect: Dialect, spec: ReadSpec, known?: KnownTable): Promise<Relation> {
  if (known) return knownRelation(source, dialect, known);
  if (spec.query !== undefined) return queryRelation(source, dialect, spec.query, spec.split.key);
  if (spec.table !== undefined) return tableRelation(source, dialect, { schema: spec.schema, table: spec.table });
  throw new Failure('INTERNAL_ERROR', 'The job names neither a table nor a query to read.');
}

/** Builds the selection, and has the server check it without running it. */
async function checkedSelection(
  source: Source,
  dialect: Dialect,
  relation: Relation,
  spec: ReadSpec,
): Promise<Selection> {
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
    const select = selectRows(dialect, selection);
    await (source.checkQuery?.(select) ?? source.describeQuery(select));
    return selection;
  } catch (error) {
    const table = relation.table?.name;
    if (table && error instanceof ServerRefusal && error.code === 'PERMISSION_DENIED')
      throw new Failure(
        'PERMISSION_DENIED',
        `${error.message} Run: ${source.grantToRead(table)}`,
        { side: 'source', table: displayName(table) },
        { cause: error },
      );
    throw spec.where ? blaming('--where', error) : error;
  }
}

async function checkValuesQuery(source: Source, dialect: Dialect, text: string): Promise<string> {
  const query = embeddable(dialect, text, '--datadrivenquery');
  const { length } = await source.describeQuery(query);
  if (length !== 1)
    throw new Failure('INVALID_QUERY', `--datadrivenquery returns ${length} columns. Select only the key's values.`, {
      side: 'source',
    });
  return query;
}

async function splitRequestOf(
  source: Source,
  dialect: Dialect,
  { columns: available, table }: Relation,
  selection: Selection,
  { query, split }: ReadSpec,
): Promise<SplitRequest> {
  const { method, degree, valuesQuery } = split;
  const typed = method === 'Auto' || KEYED_METHODS.includes(method) ? split.key : undefined;
  const { key, period } =
    typed && method === 'Timepartition' ? readPeriodKey(typed) : { key: typed, period: undefined };
  return {
    method,
    readers: computeDegree(degree, availableParallelism()),
    insists: degree !== undefined && degree > 0,
    key: key ? await resolveKey(source, dialect, key, { selection, available, isQuery: !table }) : undefined,
    period,
    valuesQuery: valuesQuery && (await checkValuesQuery(source, dialect, valuesQuery)),
    varies: query !== undefined && mayVary(dialect, query),
    table,
  };
}

/** Checks what is to be read from a SQL source, and chooses how to split it. */
export async function planSource(
  source: Source,
  dialect: Dialect,
  spec: ReadSpec,
  known?: KnownTable,
): Promise<SqlPlan> {
  const idle = spec.files && idleFlag(spec.files, 'database');
  if (idle) throw new Failure('USAGE', `${idle} is for a --source that is a file's path. Leave it out.`);
  const relation = await findRelation(source, dialect, spec, known);
  const { table } = relation;
  if (table) requireWholeTable(source, table, spec);
  const selection = await checkedSelection(source, dialect, relation, spec);
  const request = await splitRequestOf(source, dialect, relation, selection, spec);
  const rangeKey = spec.split.byKeyRanges ? chooseRangeKey(dialect, request) : undefined;
  const [marked] = spec.watermark ? namedColumns(relation.columns, [spec.watermark], '--watermark') : [];
  const isSelected = (part: string): boolean => selection.columns.some(({ name }) => name === part);
  return {
    kind: 'sql',
    dialect,
    label: table ? displayName(table.name) : 'the query',
    table: table?.name,
    selection,
    starred: relation.starred,
    primaryKey: table?.primaryKey.every(isSelected) ? table.primaryKey : [],
    isView: table?.isView,
    hidesColumns: table?.hidesColumns,
    estimatedRows: table?.estimatedRows,
    estimatedBytes: table?.estimatedBytes,
    readers: request.readers,
    split: rangeKey ? 'the run is only checked' : chooseSplit(dialect, request),
    wideSplit: rangeKey ? undefined : chooseWideSplit(dialect, request, MOST_STREAMS),
    rangeKey,
    watermark: marked && columnKey(dialect, marked),
  };
}

/** Plans one of several tables. A failure must not spoil the session, since the other tables still need it. */
export function planOneOfMany(source: Source, dialect: Dialect, spec: ReadSpec, known: KnownTable): Promise<SqlPlan> {
  const plan = (): Promise<SqlPlan> => planSource(source, dialect, spec, known);
  return source.withSavepoint(plan);
}
