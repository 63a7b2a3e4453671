import type { Rows } from '../codec/index.js';
import type { TableName } from '../engines/api/index.js';

const STRING_OR_NAME = /'[^']*'|--[^\n]*|"([^"]+)"|\[((?:[^\]]|\]\])+)\]|([\p{L}\p{N}_@#$]+)/gu;

/** Every name in some SQL, in lower case. */
export function namesIn(sql: string): Set<string> {
  const names = [...sql.matchAll(STRING_OR_NAME)].flatMap(
    ([, quoted, bracketed, bare]) => quoted ?? bracketed?.replaceAll(']]', ']') ?? bare ?? [],
  );
  return new Set(names.map((name) => name.toLowerCase()));
}

/**
 * Returns a test for whether some SQL may read a table. `searched` are the schemas in which a bare name is looked up.
 * Each row of `uses` has the schema and the name of a view, and then those of an object that the view reads.
 */
export function readerOf(sql: string, searched: (string | undefined)[], uses: Rows): (table: TableName) => boolean {
  const names = namesIn(sql);
  const isNamed = (schema: string, name: string): boolean =>
    names.has(name.toLowerCase()) && (searched.includes(schema) || names.has(schema.toLowerCase()));
  const reached = new Set<string>();
  const isRead = (schema: string, name: string): boolean => isNamed(schema, name) || reached.has(`${schema}.${name}`);
  for (let known = -1; known < reached.size;) {
    known = reached.size;
    for (const [schema, view, ...used] of uses) if (schema && view && isRead(schema, view)) reached.add(used.join('.'));
  }
  return ({ schema, name }) => isRead(schema, name);
}
