import type { Endpoint } from '../connection/index.js';
import type { Catalog, TableName } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { didYouMean } from '../job/index.js';

/** The exact match, or else the only match in any letter case. */
export function matchName<T>(
  wanted: string,
  candidates: readonly T[],
  nameOf: (candidate: T) => string,
): T | undefined {
  const exact = candidates.find((candidate) => nameOf(candidate) === wanted);
  const alike = candidates.filter((candidate) => nameOf(candidate).toLowerCase() === wanted.toLowerCase());
  if (exact !== undefined || alike.length < 2) return exact ?? alike[0];
  const spellings = alike.map((candidate) => quoted(nameOf(candidate))).join(' or ');
  throw new Failure('AMBIGUOUS_NAME', `${quoted(wanted)} could mean ${spellings}. Write it in the exact letter case.`);
}

/** What is left of a name when its letter case and the way that its words are joined do not count. */
export function looseName(name: string): string {
  return (
    name
      .normalize()
      .toLowerCase()
      .replace(/[\s_-]+/g, '') || name
  );
}

/** Matches a name in a file's header, where `Order Date` may stand for `order_date`. */
export function matchHeading<T>(
  wanted: string,
  candidates: readonly T[],
  nameOf: (candidate: T) => string,
): T | undefined {
  const alike = candidates.filter((candidate) => looseName(nameOf(candidate)) === looseName(wanted));
  return alike.length === 1 ? alike[0] : matchName(wanted, alike, nameOf);
}

export async function findSchema(catalog: Catalog, name: string): Promise<string | undefined> {
  return matchName(name, await catalog.findSchemas(name), (schema) => schema);
}

export async function findTable(catalog: Catalog, name: string, schema?: string): Promise<TableName | undefined> {
  return matchName(name, await catalog.findTables(name, schema), (table) => table.name);
}

export async function requireSchema(
  catalog: Catalog,
  name: string | undefined,
  side: Endpoint['side'],
): Promise<string> {
  const schema = name === undefined ? catalog.defaultSchema : await findSchema(catalog, name);
  if (schema !== undefined) return schema;
  if (name === undefined)
    throw new Failure(
      'NOT_FOUND',
      `The ${side} connection has no default schema. Name a database in its URL, or add --${side}schema.`,
      { side },
    );
  const way = side === 'target' ? 'Check the name, or create it' : "Check the name, and the account's rights";
  throw new Failure('NOT_FOUND', `The ${side} has no schema ${quoted(name)} that this account can see. ${way}.`, {
    side,
  });
}

/**
 * Describes a table that was not found. A URL without a database leads to the default one, so the database is named
 * too.
 */
export async function absenceOf(catalog: Catalog, { schema, name }: TableName): Promise<string> {
  const { database } = catalog;
  const place = quoted(schema) + (database && database !== schema ? ` of the database ${quoted(database)}` : '');
  const meant = didYouMean(name, await catalog.listTables(schema, ''));
  return `${quoted(name)} does not exist in ${place}, or the account cannot see it.${meant}`;
}

/** Inside SQL's quotes, the quote itself is written twice. */
export const IN_QUOTES = '"(?:[^"]|"")+"|`(?:[^`]|``)+`|\\[(?:[^\\]]|\\]\\])+\\]';
const QUOTED = new RegExp(`^(?:${IN_QUOTES})$`);
const QUALIFIED = new RegExp(`^(${IN_QUOTES}|[^.]*)\\.([^]*)$`);

export function unquoted(name: string): string {
  const closing = name.slice(-1);
  return QUOTED.test(name) ? name.slice(1, -1).replaceAll(closing + closing, closing) : name;
}

/**
 * Splits `schema.table` and takes off SQL's quotes, unless the schema was given separately or a table has the whole
 * name.
 */
export async function qualify(
  catalog: Catalog,
  typed: { schema?: string; table: string },
  side: Endpoint['side'],
): Promise<{ schema?: string; name: string }> {
  if (typed.schema) return { schema: await requireSchema(catalog, typed.schema, side), name: typed.table };
  const [, prefix, rest] = QUALIFIED.exec(typed.table) ?? [];
  const inSchema = prefix !== undefined && !QUOTED.test(typed.table) && (await findSchema(catalog, unquoted(prefix)));
  if (inSchema) return { schema: inSchema, name: (await findTable(catalog, rest, inSchema)) ? rest : unquoted(rest) };
  if (await findTable(catalog, typed.table)) return { name: typed.table };
  if (prefix === undefined || QUOTED.test(typed.table)) return { name: unquoted(typed.table) };
  return { schema: await requireSchema(catalog, unquoted(prefix), side), name: unquoted(rest) };
}

export function displayName({ schema, name }: TableName): string {
  return `${schema}.${name}`;
}

export function isSameTable(a: TableName, b: TableName): boolean {
  return a.schema === b.schema && a.name === b.name;
}

/** Names a table as a log line does. Where schemas are databases, the database's name comes twice. */
export function fullName({ database }: Pick<Catalog, 'database'>, table: TableName): string {
  return `${database || table.schema}.${displayName(table)}`;
}

export async function hasTable(catalog: Catalog, { name, schema }: TableName): Promise<boolean> {
  return (await catalog.findTables(name, schema)).some((found) => found.name === name);
}

export function inCase(name: string, nameCase: string | undefined): string {
  return nameCase === 'lower' ? name.toLowerCase() : nameCase === 'upper' ? name.toUpperCase() : name;
}

export const idOf = ({ schema, name }: TableName): string => `${schema}\0${name}`;

/** Schemas and tables whose names start so are rowferry's own. */
export const OWN_PREFIX = '_rowferry';
