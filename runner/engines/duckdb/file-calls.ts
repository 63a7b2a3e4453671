import type { Rows } from '../../codec/index.js';
import { codeOf, outerCodeOf } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Syntax } from '../api/index.js';

/* Finds the places where a query reads files: calls such as `read_csv(...)`, and paths that stand for a table. */

const CLAUSE = /\b(select|from|where|group|having|window|qualify|order|values)\b/gi;
/** Matches what may follow a table that has no alias. */
const AFTER_TABLE =
  /^\s*($|[,;)]|(select|where|group|having|window|qualify|order|limit|offset|fetch|union|except|intersect|on|using|join|inner|left|right|full|cross|natural|positional|asof|semi|anti|tablesample|pivot|unpivot)\b)/i;

export type Lexer = Pick<Syntax, 'lexeme'>;

/** A call in a query. `start` and `closing` are the positions of the function's name and closing parenthesis. */
export interface Call {
  start: number;
  closing: number;
  /** The text of the arguments, with everything in quotes or parentheses replaced by blanks. */
  args: string;
  endsInComma: boolean;
}

export const optionAmong = (args: string, names: string): string | undefined =>
  new RegExp(`\\b(${names})\\s*:?=`, 'i').exec(args)?.[1];

/** Tells whether a table is expected after this code. */
function expectsTable(codeBefore: string): boolean {
  let code = codeBefore;
  for (let longer = ''; longer !== code;) [longer, code] = [code, code.replace(/\([^()]*\)/g, ' ')];
  code = code
    .slice(code.lastIndexOf('(') + 1)
    .replace(/\bdistinct\s+from\b/gi, '=')
    .trimEnd();
  return /\b(from|join)$/i.test(code) || (code.endsWith(',') && code.match(CLAUSE)?.at(-1)?.toLowerCase() === 'from');
}

/** Finds the calls of the functions whose names match the regular expression `names`. */
export function callsIn(syntax: Lexer, query: string, names: string): Call[] {
  const found = codeOf(syntax, query).matchAll(new RegExp(`\\b(${names})\\s*\\(`, 'gi'));
  return [...found].flatMap(({ index: start, 0: call }) => {
    const opening = start + call.length - 1;
    const closing = opening + outerCodeOf(syntax, query.slice(opening)).indexOf(')');
    if (closing < opening) return [];
    const args = outerCodeOf(syntax, query.slice(opening + 1, closing));
    return { start, closing, args, endsInComma: codeOf(syntax, query.slice(opening, closing)).trimEnd().endsWith(',') };
  });
}

/** Returns each argument of a call as it is written. A line break is added, since an argument may end in a comment. */
export function argumentsOf(query: string, { closing, args }: Call): { option?: string; text: string }[] {
  const found = [];
  const offset = closing - args.length;
  for (let at = 0, start = 0, depth = 0; at <= args.length; at++) {
    if (/[[{]/.test(args[at] ?? '')) depth++;
    if (/[\]}]/.test(args[at] ?? '')) depth--;
    if (at < args.length && (args[at] !== ',' || depth > 0)) continue;
    const option = /^\s*(\w+)\s*:?=/.exec(args.slice(start, at))?.[1].toLowerCase();
    found.push({ option, text: `${query.slice(offset + start, offset + at)}\n` });
    start = at + 1;
  }
  return found;
}

/**
 * Calls `replace` with each path that stands for a table, as a string literal. The path stays if `replace` returns
 * nothing. Where the query gives no alias, DuckDB names the table after the file, and `stem` is that name.
 */
export function replacePaths(
  syntax: Lexer,
  query: string,
  extensions: string,
  replace: (path: string, stem: string | undefined) => string | undefined,
): string {
  const isPath = new RegExp(`^['"].*\\.(${extensions})(\\.gz|\\.zst)?['"]$`, 'is');
  const code = codeOf(syntax, query);
  return query.replace(syntax.lexeme, (found: string, ...rest: unknown[]) => {
    const at = rest.find((part) => typeof part === 'number')!;
    if (!isPath.test(found) || !expectsTable(code.slice(0, at))) return found;
    const path = found.slice(1, -1).replaceAll(found[0].repeat(2), found[0]);
    const after = query
      .slice(at + found.length)
      .replace(syntax.lexeme, (text) => (/^(--|\/\*)/.test(text) ? ' ' : text));
    const stem = AFTER_TABLE.test(after) && !/[*?[]/.test(path) ? /([^/.]+)[^/]*$/.exec(path)?.[1] : undefined;
    return replace(`'${path.replaceAll("'", "''")}'`, stem) ?? found;
  });
}

export interface QueryRunner {
  query(sql: string): Promise<Rows>;
  describe(select: string): Promise<Column[]>;
}

export interface FileCall {
  text: string;
  args: ReturnType<typeof argumentsOf>;
}
