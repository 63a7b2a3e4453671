import { assignments, OLD, standardMerging, withTextKeys } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Comparisons, Merging } from '../api/index.js';
import { qualified, quote } from './sql.js';

/** An index entry has at most 3,072 bytes, and a character takes up to four. */
const KEY_CHARACTERS = 700;

function indexPart({ name, type }: Column, _: number, key: Column[]): string {
  const share = Math.floor(KEY_CHARACTERS / key.length);
  if (type.kind === 'binary') return `${quote(name)}(${Math.min(type.maxBytes ?? share, share)})`;
  if (type.kind !== 'text' || type.labels) return quote(name);
  const characters = type.maxChars ?? (type.maxBytes && Math.floor(type.maxBytes / 4));
  return characters ? `${quote(name)}(${Math.min(characters, share)})` : quote(name);
}

/** The server prints a FLOAT with only six digits, so it is widened to a DOUBLE first. */
export const printed = ({ name, type }: Column): string => `${quote(name)}${type.kind === 'float' ? ' + 0e0' : ''}`;

export const merging: Merging = {
  ...standardMerging({ quote, table: qualified }),
  // The server skips a row whose bytes would not change, so the statement needs no comparison.
  update(matching) {
    const changed = withTextKeys(matching);
    if (changed.length === 0) return undefined;
    // ON UPDATE CURRENT_TIMESTAMP would move a timestamp in the key, unless the statement sets it.
    const columns = [...matching.key.filter(({ type }) => type.kind === 'timestamp'), ...changed];
    return `UPDATE ${qualified(matching.table)} ${OLD} JOIN ${matching.staged} ON ${matching.on}
      SET ${assignments({ quote }, columns, `${OLD}.`)}`;
  },
  keepStamps: (columns) =>
    columns
      .filter(({ type, generated }) => type.kind === 'timestamp' && !generated)
      .map(({ name }) => `, ${OLD}.${quote(name)} = ${OLD}.${quote(name)}`)
      .join(''),
  // With a subquery, the server would scan every row of the table, so this uses a join.
  remove: ({ table, staged, on }) => `DELETE ${qualified(table)} FROM ${qualified(table)} JOIN ${staged} ON ${on}`,
  prepare: (work, key) => [`ALTER TABLE ${qualified(work)} ADD INDEX (${key.map(indexPart).join(', ')})`],
  loopsWithoutIndex: true,
};

export const comparisons: Comparisons = {
  identical(one, other, { type }) {
    if (type.kind !== 'text' && type.kind !== 'json') return `(${one} <=> ${other})`;
    // A document's character set is no part of its type, so it may differ between the two.
    const bytes = (value: string): string =>
      `CAST(${type.kind === 'json' ? `CONVERT(${value} USING utf8mb4)` : value} AS BINARY)`;
    return `(${bytes(one)} <=> ${bytes(other)})`;
  },
  identicalIsExact: true,
  exactText: (expression) => `CAST(${expression} AS BINARY)`,
  fingerprint: (columns) =>
    `SHA2(CONCAT_WS(',', ${columns.map((column) => `IFNULL(SHA2(${printed(column)}, 256), '')`).join(', ')}), 256)`,
};
