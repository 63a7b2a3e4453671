import { together } from '../../connection/index.js';
import type { TableName, Target } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import type { SqlPlan } from '../../read/index.js';
import { type Connected, speaksSql } from '../../runtime/index.js';
import { displayName, idOf, loneFromItems, type NamePart } from '../../sql/index.js';
import { aboutTarget } from '../failures.js';
import type { Context } from '../model.js';
import { removesRows } from '../spec.js';

/* A table can be loaded from itself under another name: that of a partition, a parent, a synonym or a view. */

/** Tables by their ids. */
type Tables = Map<string, TableName>;

async function resolve(
  { session }: Connected<Target>,
  parts: NamePart[],
  defaultSchema?: string,
): Promise<TableName | undefined> {
  const [name, schema, database] = parts.toReversed() as [NamePart, ...(NamePart | undefined)[]];
  if (database && database.text.toLowerCase() !== session.database.toLowerCase()) return undefined;
  const pick = <T>({ text, isQuoted }: NamePart, candidates: T[], nameOf: (candidate: T) => string): T | undefined =>
    candidates.find((candidate) => nameOf(candidate) === text) ??
    (isQuoted || candidates.length > 1 ? undefined : candidates[0]);
  const home = schema ? pick(schema, await session.findSchemas(schema.text), String) : defaultSchema;
  if (schema && home === undefined) return undefined;
  return pick(name, await session.findTables(name.text, home), (table) => table.name);
}

async function tablesBehind(target: Connected<Target>, select: string, defaultSchema?: string): Promise<TableName[]> {
  const tables: TableName[] = [];
  for (const parts of loneFromItems(target.dialect, select)) {
    const table = await resolve(target, parts, defaultSchema);
    if (table) tables.push(table);
  }
  return tables;
}

/** The given tables and all whose rows they show. `shown` gets the tables behind the views among them. */
async function withMembers(target: Connected<Target>, tables: TableName[], shown?: TableName[]): Promise<Tables> {
  const all: Tables = new Map(tables.map((table) => [idOf(table), table]));
  for (const table of tables) {
    const made = await target.session.madeOf?.(table);
    if (Array.isArray(made)) for (const member of made) all.set(idOf(member), member);
    else if (made && !made.isMaterialized)
      shown?.push(...(await tablesBehind(target, made.select, made.defaultSchema)));
  }
  return all;
}

/** Follows views all the way down. */
async function allBehind(target: Connected<Target>, tables: TableName[]): Promise<Tables> {
  const all: Tables = new Map();
  for (let due = tables; due.length > 0;) {
    const shown: TableName[] = [];
    for (const [id, table] of await withMembers(target, due, shown)) all.set(id, table);
    due = shown.filter((table) => !all.has(idOf(table)));
  }
  return all;
}

/**
 * Fails if the source gives rows of the target, and loading them would double them or lose the target's other rows. A
 * view or a query may rewrite the whole of its table, and may consult it to find the rows that it lacks.
 */
export async function refuseOwnRows(context: Context, source: SqlPlan, table: TableName): Promise<void> {
  const { target, set } = context;
  const { read, write } = context.spec;
  if (!speaksSql(context.source)) return;
  const { session, endpoint } = context.source;
  if (endpoint.engine !== target.endpoint.engine) return;
  if (!(set?.sharesServer ?? (await target.session.sees(session.tag)))) return;

  const shown: TableName[] = [];
  const [own, members] = await together(
    target.session,
    () => withMembers(target, [table]),
    async () => source.table && withMembers(target, [source.table], shown),
  );
  const sharedIn = (tables: Tables): TableName | undefined => [...tables].findLast(([id]) => own.has(id))?.[1];
  const failure = (shared: TableName, way: string): Failure =>
    new Failure(
      'SAME_SOURCE_AND_TARGET',
      `${displayName(table)} would be loaded from itself, as ${source.label} gives the rows of ${displayName(shared)}. ${way}`,
      aboutTarget(table),
    );
  const { opening = '', from, closing = '' } = source.selection;
  if (!source.table)
    shown.push(...(await tablesBehind(target, `${opening} SELECT * FROM ${from} ${closing}`, session.defaultSchema)));
  const stored = members && sharedIn(members);
  if (stored) throw failure(stored, 'Check --target and --targettable.');

  const behind = await allBehind(target, shown);
  const shared = sharedIn(behind);
  if (!shared) return;
  // A query that spells out its columns may derive new rows from the old ones.
  const passesRowsOn = source.table !== undefined || Boolean(source.starred?.length);
  const doubles = passesRowsOn && write.mode === 'Append' && !read.watermark;
  const losesOthers = removesRows(write) && !behind.has(idOf(table));
  if (doubles || losesOthers)
    throw failure(shared, 'Check --target and --targettable. If that is meant, do it in SQL with rowferry query.');
}
