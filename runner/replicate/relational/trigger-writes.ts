/* Finds the tables that procedural SQL writes to, without parsing it. The code must be free of comments and strings. */

/** A table that the code writes to. The names are spelled as in the code. */
export interface TableWrite {
  schema?: string;
  name: string;
  /** The statement joins several tables, and writes to this one only if it has that column. */
  ifColumn?: string;
}

type Joined = TableWrite & { alias?: string };

export const NAME = '(?:"[^"]+"|`[^`]+`|[\\w$\\u0080-\\uffff]+)';
const TABLE = `(?:ONLY\\s+)?(?:(?:${NAME}\\s*\\.\\s*)??(${NAME})\\s*\\.\\s*)?(${NAME})`;
const MODIFIERS = '(?:\\s+(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE)\\b)*';

const pattern = (source: string): RegExp => new RegExp(source, 'gi');
const INSERT = pattern(`\\b(?:INSERT|REPLACE|MERGE)\\b${MODIFIERS}(?:\\s+INTO\\b)?\\s*${TABLE}`);
const TRUNCATE = pattern('\\bTRUNCATE\\s+(?:TABLE\\b)?([^;]*)');
// A statement may contain other statements, so the text after the keyword is matched by a lookahead and not consumed.
const UPDATE = pattern(`\\b(?<!\\b(?:FOR|KEY)\\s+)UPDATE\\b${MODIFIERS}(?=([^;]*?)\\bSET\\b([^;]*))`);
const DELETE = pattern(`\\bDELETE\\b${MODIFIERS}(?=([^;]*?)\\bFROM\\b([^;]*))`);
const JOINED = pattern(
  `(?:^|,|\\b(?:STRAIGHT_)?JOIN\\b)\\s*${TABLE}(?=(?:\\s+PARTITION\\s+${NAME})?(?:\\s+(?:AS\\s+)?(${NAME}))?)`,
);
const ASSIGNED = pattern(`(?:^|,)\\s*(?:${NAME}\\s*\\.\\s*)??(?:(${NAME})\\s*\\.\\s*)?(${NAME})\\s*:?=`);

export const unquoted = (spelled: string): string => spelled.replace(/^["`]|["`]$/g, '');

export const isNamed = (spelled: string, name: string): boolean =>
  unquoted(spelled).toLowerCase() === name.toLowerCase();

/** Returns the clause without its subqueries and parentheses. It ends at a closing parenthesis that it did not open. */
function flattened(clause: string): string {
  const flat = clause.replace(/\(([^()]*)\)/g, (_, inner: string) =>
    /^\s*(SELECT|WITH)\b/i.test(inner) ? ' ? ' : ` ${inner} `,
  );
  return flat === clause ? clause.split(')')[0] : flattened(flat);
}

function tablesIn(clause: string): Joined[] {
  const [list] = flattened(clause).split(/\b(?:WHERE|RETURNING|ORDER\s+BY)\b/i);
  return [...list.matchAll(JOINED)].map(([, schema, name, alias]) => ({ schema, name, alias }));
}

const resolved = (write: TableWrite, joined: Joined[]): TableWrite =>
  joined.find(({ alias }) => alias && isNamed(alias, unquoted(write.name))) ??
  joined.find(({ name }) => !write.schema && isNamed(name, unquoted(write.name))) ??
  write;

function updated([, tables, assignments]: RegExpMatchArray): TableWrite[] {
  const joined = tablesIn(tables);
  if (joined.length <= 1) return joined;
  const [list] = flattened(assignments).split(/\bWHERE\b/i);
  return [...list.matchAll(ASSIGNED)].flatMap(([, name, ifColumn]) =>
    name ? resolved({ name }, joined) : joined.map((table) => ({ ...table, ifColumn })),
  );
}

function deleted([, before, after]: RegExpMatchArray): TableWrite[] {
  const [targets, tables = ''] = before.trim() ? [before, after] : after.split(/\bUSING\b(.*)/is);
  return tablesIn(targets).map((target) => resolved(target, tablesIn(tables)));
}

export const writesIn = (code: string): TableWrite[] => [
  ...[...code.matchAll(INSERT)].map(([, schema, name]) => ({ schema, name })),
  ...[...code.matchAll(TRUNCATE)].flatMap(([, tables]) => tablesIn(tables)),
  ...[...code.matchAll(UPDATE)].flatMap(updated),
  ...[...code.matchAll(DELETE)].flatMap(deleted),
];
