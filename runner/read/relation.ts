import { together } from '../connection/index.js';
import type { Dialect, FromItem, Source, SourceTable, TableName, TableSchema } from '../engines/api/index.js';
import { Failure, ServerRefusal } from '../errors.js';
import { absenceOf, displayName, embeddable, matchName, qualify, requireSchema } from '../sql/index.js';
import type { Column } from '../types/index.js';
import { starredNames } from './starred-names.js';

/** A table or a query, as the source describes it. */
export interface Relation {
  item: FromItem;
  columns: Column[];
  /** This is absent for a query. */
  table?: SourceTable & { name: TableName };
  wholeQuery?: string;
  starred?: string[];
}

export async function tableRelation(
  source: Source,
  dialect: Dialect,
  typed: { schema?: string; table: string },
): Promise<Relation> {
  // A schema is usually typed as it is spelled, so its table is sought in the same round trip.
  const [{ schema, name }, inTyped] = await together(
    source,
    () => qualify(source, typed, 'source'),
    async () => (source.pipelines && typed.schema ? source.findTables(typed.table, typed.schema) : undefined),
  );
  const candidates = (schema === typed.schema && inTyped) || (await source.findTables(name, schema));
  const table = matchName(name, candidates, (candidate) => candidate.name);
  if (!table) {
    const sought = { schema: schema ?? (await requireSchema(source, undefined, 'source')), name };
    throw new Failure(
      'NOT_FOUND',
      `The source table ${await absenceOf(source, sought)} Check the name and the URL's database, or: ${source.grantToRead(sought)}`,
      { side: 'source', table: displayName(sought) },
    );
  }
  return knownRelation(source, dialect, { name: table });
}

/** A table whose exact name is known, and perhaps the FROM item for its rows. */
export type KnownTable = Pick<TableSchema, 'name' | 'from'>;

export async function knownRelation(
  source: Source,
  dialect: Dialect,
  { name: table, from }: KnownTable,
): Promise<Relation> {
  const facts = await source.describeTable(table);
  return { item: { from: from ?? dialect.table(table) }, columns: facts.columns, table: { ...facts, name: table } };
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

/** A server's refusal of the user's SQL does not say which flag that SQL came from, so the message gets that added. */
export function blaming(what: string, error: unknown): unknown {
  if (!(error instanceof ServerRefusal) || error.code !== 'SERVER_REFUSED') return error;
  return error.reworded(`${error.message} Check ${what}.`, { side: 'source' });
}

export async function queryRelation(source: Source, dialect: Dialect, text: string, key?: string): Promise<Relation> {
  const typed = embeddable(dialect, text, 'The query');
  const wholeQuery = dialect.exactQuery(typed);
  const described = await source.describeQuery(wholeQuery).catch((error: unknown) => {
    throw blaming('the query, which must be one SELECT', error);
  });
  if (described.length === 0)
    throw new Failure('INVALID_QUERY', 'The query returns no columns. Give a SELECT.', { side: 'source' });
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
