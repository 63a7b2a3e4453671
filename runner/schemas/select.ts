import type { Catalog, SchemaFacts, Schemas, Sequence, TableName } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { didYouMean, likePattern, type SchemaSelection } from '../job/index.js';
import type { Log } from '../log/index.js';
import { displayName, findSchema, OWN_PREFIX } from '../sql/index.js';

/**
 * Finds the schemas that `--sourceschema` names. Without it, all are meant, or the URL's own where schemas are
 * databases.
 */
export async function selectSchemas(source: Catalog, schemas: Schemas, patterns?: string[]): Promise<string[]> {
  const all = (await schemas.listSchemas(source)).filter((name) => !name.startsWith(OWN_PREFIX));
  if (!patterns && !schemas.schemaIsDatabase) return all;
  if (!patterns && source.defaultSchema) return [source.defaultSchema];
  if (!patterns)
    throw new Failure('USAGE', "The source's URL names no database. Add one, or --sourceschema.", { side: 'source' });
  const chosen = new Set<string>();
  for (const pattern of patterns) {
    const exact = await findSchema(source, pattern);
    const found = exact ? [exact] : all.filter((name) => likePattern(pattern).test(name));
    if (found.length === 0) {
      throw new Failure(
        'NOT_FOUND',
        `No schema of the source matches ${quoted(pattern)}. Check --sourceschema. It has: ${all.join(', ')}.`,
        { side: 'source' },
      );
    }
    for (const name of found) chosen.add(name);
  }
  return [...chosen];
}

/**
 * No server creates a sequence that starts past its end. A sequence that has given its last value therefore starts over
 * if it cycles, and otherwise stays at its end.
 */
function withinBounds(sequence: Sequence): Sequence {
  const { next, min, max, cycles } = sequence;
  if (BigInt(next) > BigInt(max)) return { ...sequence, next: cycles ? min : max };
  return BigInt(next) < BigInt(min) ? { ...sequence, next: cycles ? max : min } : sequence;
}

/** Describes several schemas together, and leaves out rowferry's own tables. */
export async function describeAll(catalog: Catalog, schemas: Schemas, names: string[]): Promise<SchemaFacts> {
  const all: SchemaFacts = { tables: [], sequences: [], enums: [], others: [] };
  for (const name of new Set(names)) {
    const { tables, sequences, enums, others } = await schemas.describe(catalog, name);
    all.tables = all.tables.concat(tables.filter((table) => !table.name.name.startsWith(`${OWN_PREFIX}_`)));
    all.sequences.push(...sequences.map(withinBounds));
    all.enums.push(...enums);
    all.others = all.others.concat(others.map((what) => (names.length > 1 ? `${what} in ${name}` : what)));
  }
  return all;
}

/**
 * A pattern that is exactly a table's name means only that table, even though `_` otherwise stands for any character.
 */
export function matchingTables<T extends { name: TableName }>(tables: T[], pattern: string): T[] {
  const spellings = ({ name }: T): string[] => [name.name, displayName(name)];
  const exact = tables.filter((table) => spellings(table).includes(pattern));
  const like = likePattern(pattern);
  const tested = (table: T): string[] => spellings(table).slice(0, pattern.includes('.') ? 2 : 1);
  return exact.length > 0 ? exact : tables.filter((table) => tested(table).some((name) => like.test(name)));
}

/**
 * Applies `--tables` and `--excludetables`. It fails if a pattern of `--tables` matches nothing, or if no table is
 * left.
 */
export function filterTables<T extends { name: TableName }>(tables: T[], selection: SchemaSelection, log: Log): T[] {
  const unknown = selection.includeTables?.find((pattern) => matchingTables(tables, pattern).length === 0);
  if (unknown) {
    const meant = didYouMean(
      unknown,
      tables.map(({ name }) => name.name),
    );
    throw new Failure(
      'NOT_FOUND',
      `No table that the account can see in the source matches ${quoted(unknown)}.${meant} Check --tables, the URL's database and the account's rights.`,
      { side: 'source' },
    );
  }
  const included = new Set(selection.includeTables?.flatMap((pattern) => matchingTables(tables, pattern)) ?? tables);
  for (const pattern of selection.excludeTables ?? []) {
    const excluded = matchingTables(tables, pattern);
    if (excluded.length === 0) log.warn(`${quoted(pattern)} excludes no table. Check --excludetables`);
    for (const table of excluded) included.delete(table);
  }
  if (included.size > 0) return tables.filter((table) => included.has(table));
  throw new Failure(
    'NOTHING_SELECTED',
    tables.length > 0
      ? '--excludetables leaves no table.'
      : "The source has no table that the account can see. Check the URL's database, --sourceschema and the account's rights.",
    { side: 'source' },
  );
}
