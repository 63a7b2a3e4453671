import type { TableName, TableSchema } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { describeAll, filterTables, loadSchemas, matchingTables, selectSchemas } from '../schemas/index.js';
import { displayName, idOf } from '../sql/index.js';
import type { PipelineDefinition, SelectedTable } from './pipeline.js';
import type { SinkContext } from './sink.js';

/* Decides which tables and columns a pipeline holds. */

function namesColumn(typed: string, table: TableName, column: string): boolean {
  const spellings = [column, `${table.name}.${column}`, `${displayName(table)}.${column}`];
  return spellings.some((spelling) => spelling.toLowerCase() === typed.toLowerCase());
}

export const isExcluded = (
  { excludeColumns = [] }: PipelineDefinition['settings'],
  table: TableName,
  column: string,
): boolean => excludeColumns.some((typed) => namesColumn(typed, table, column));

/** Fails if the log lacks a column that is written. A column that the target generates needs no value from the log. */
export function refuseUnlogged(
  { name, columns, unlogged }: SelectedTable,
  isWritten: (column: string) => boolean = () => true,
): void {
  const missed = unlogged.find(({ column }) => columns.some(({ name }) => name === column) && isWritten(column));
  if (!missed) return;
  throw new Failure(
    'CANNOT_REPLICATE',
    `The log does not hold column ${quoted(missed.column)} of ${displayName(name)}, as ${missed.why}. Add --excludecolumns ${name.name}.${missed.column}.`,
    { side: 'source', table: displayName(name), column: missed.column },
  );
}

/** `--tables` only adds tables, because a table that has left the pipeline can come back only through a new copy. */
async function chooseTables(
  { job, source, log }: SinkContext,
  definition: PipelineDefinition | undefined,
): Promise<TableSchema[]> {
  const schemas = await loadSchemas(source.endpoint.engine);
  const known = definition ? [...definition.tables.map(({ name }) => name), ...definition.pending] : [];
  const selected = await selectSchemas(source.session, schemas, job.sourceSchema);
  const { tables } = await describeAll(source.session, schemas, [...selected, ...known.map(({ schema }) => schema)]);
  const offered = tables.filter(({ name }) => selected.includes(name.schema));
  const named = job.tables || known.length === 0 ? filterTables(offered, { includeTables: job.tables }, log) : [];
  const all = new Map([...known, ...named.map(({ name }) => name)].map((name) => [idOf(name), { name }]));
  const described = new Map(tables.map((table) => [idOf(table.name), table]));
  const listed = [...all.values()];
  const excluded = new Set(job.excludeTables?.flatMap((pattern) => matchingTables(listed, pattern)));
  if (excluded.size === listed.length) throw new Failure('NOTHING_SELECTED', '--excludetables leaves no table.');
  return listed.flatMap((table) => {
    if (excluded.has(table)) return [];
    const facts = described.get(idOf(table.name));
    if (facts) return facts;
    const label = displayName(table.name);
    throw new Failure(
      'NOT_FOUND',
      `The source no longer has ${label}, or the account cannot see it. To go on without it, add --exclude_tables ${label}.`,
      { side: 'source', table: label },
    );
  });
}

/** Describes the pipeline's tables from the source's catalog, and fails if the log cannot carry one of them. */
export async function describeTables(
  context: SinkContext,
  definition: PipelineDefinition | undefined,
): Promise<SelectedTable[]> {
  const { job, source, changes } = context;
  const chosen = await chooseTables(context, definition);
  const identities = await changes.check(
    chosen.map(({ name }) => name),
    definition === undefined,
  );
  const replicated = new Map(definition?.tables.map((table) => [idOf(table.name), table]));
  const tables: SelectedTable[] = [];
  for (const [i, facts] of chosen.entries()) {
    const { name } = facts;
    const all = (await source.session.describeTable(name)).columns;
    const columns = all.filter((column) => !isExcluded(job, name, column.name));
    const lost = columns.length === 0 ? all[0]?.name : identities[i].key.find((part) => isExcluded(job, name, part));
    if (lost !== undefined)
      throw new Failure(
        'KEY_MISSING',
        `Rows of ${displayName(name)} are found by ${quoted(lost)}. Take it out of --excludecolumns.`,
        { side: 'source', table: displayName(name), column: lost },
      );
    const allColumns = all.map((column) => column.name);
    const isPending = definition?.pending.some((table) => idOf(table) === idOf(name)) ?? false;
    tables.push({ ...identities[i], name, facts, columns, allColumns, isPending, earlier: replicated.get(idOf(name)) });
  }
  // A mistyped name would copy the very column that was meant to stay behind, so each new name has to match a column.
  const idle = job.excludeColumns
    ?.filter((typed) => !definition?.tables.length || !definition.settings.excludeColumns?.includes(typed))
    .find(
      (typed) => !tables.some(({ name, allColumns }) => allColumns.some((column) => namesColumn(typed, name, column))),
    );
  if (idle)
    throw new Failure('NOT_FOUND', `--excludecolumns names ${quoted(idle)}, which is no column of these tables.`, {
      side: 'source',
      column: idle,
    });
  return tables;
}
