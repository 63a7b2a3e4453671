import type { Dialect } from '../engines/api/dialect.js';

const UP_TO_A_NUMBER = String.raw`((?:[^"\d-]|-[^"\d]|"(?:[^"\\]|\\.)*")*)(-?\d[\d.eE+-]*)`;

/**
 * DuckDB's SQL for a JSON text with each number in quotes, behind `mark`, since its parser would make doubles of them.
 * A last number is added to be matched, as a search that found none would start again within a string.
 */
export function withNumbersQuoted({ literal }: Pick<Dialect, 'literal'>, document: string, mark = ''): string {
  const replaced = `regexp_replace(${document} || ' 0', ${literal(UP_TO_A_NUMBER)}, '\\1"${mark}\\2"', 'g')`;
  return `left(${replaced}, -${` "${mark}0"`.length})`;
}

/** The JSON Pointer to a member of the outermost object. */
export const pointerTo = (key: string): string => `/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`;
