import type { Dialect } from '../engines/api/index.js';

const UP_TO_A_NUMBER = String.raw`((?:[^"\d-]|-[^"\d]|"(?:[^"\\]|\\.)*")*)(-?\d[\d.eE+-]*)`;

/**
 * DuckDB's JSON parser makes doubles of numbers. This gives SQL that puts each number of a JSON text in quotes, behind
 * `mark`. The SQL appends one more number to be matched, because a search that found none would start again inside a
 * string.
 */
export function withNumbersQuoted({ literal }: Pick<Dialect, 'literal'>, document: string, mark = ''): string {
  const replaced = `regexp_replace(${document} || ' 0', ${literal(UP_TO_A_NUMBER)}, '\\1"${mark}\\2"', 'g')`;
  return `left(${replaced}, -${` "${mark}0"`.length})`;
}

/** The JSON Pointer to a member of the outermost object. */
export const pointerTo = (key: string): string => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
