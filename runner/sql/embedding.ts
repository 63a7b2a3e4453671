import type { Dialect } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { codeOf } from './lexing.js';

/** Users' SQL may end in a line comment, so the closing parenthesis goes on a new line. */
export function parenthesized(sql: string): string {
  return `(${sql}\n)`;
}

/**
 * Makes users' SQL safe to embed. It drops a final semicolon, and refuses SQL that could close the parentheses around
 * it.
 */
export function embeddable(dialect: Dialect, sql: string, flag: string): string {
  if (sql.includes('\0')) throw new Failure('USAGE', `${flag} holds a NUL character. Save it as UTF-8 text.`);
  const code = codeOf(dialect, sql);
  let end = code.length;
  while (end > 0 && /[\s;]/.test(code[end - 1])) end--;
  if (end === 0) throw new Failure('USAGE', `${flag} holds no SQL.`);
  // In T-SQL, people often write a semicolon before WITH, so a leading one is dropped.
  const start = /^[\s;]*;/.exec(code)?.[0].length ?? 0;
  if (code.slice(start, end).includes(';')) throw new Failure('USAGE', `${flag} holds several statements. Give one.`);
  let depth = 0;
  for (const [parenthesis] of code.matchAll(/[()]/g)) {
    depth += parenthesis === '(' ? 1 : -1;
    if (depth < 0) throw new Failure('USAGE', `${flag} closes a parenthesis that it did not open.`);
  }
  return sql.slice(start, end);
}
