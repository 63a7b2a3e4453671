import { assignments, NEW, OLD, standardMerging, withTextKeys } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Comparisons, Merging } from '../api/index.js';
import { columnList, qualified, quote } from './sql.js';

const FEW_ROWS = 1000;

/** A SQL_ASCII database may hold bytes that are not UTF-8, which a conversion would refuse. */
export const STORED_BYTES_OR_UTF8 =
  "CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::name";

/** With the default of 4 MB, the buckets and the staged rows of a table of a million rows would spill to disk. */
export const ROOM_TO_COMPARE = `SELECT set_config(name, '32MB', true) FROM pg_settings
  WHERE name = 'work_mem' AND setting::int < 32 * 1024`;

/** Comparing the binary images of two rows works for every type, and never treats two different values as equal. */
export function isSameRow(one: string, other: string, columns: Column[]): string {
  const image = (alias: string): string =>
    `ROW(${columns.map(({ name }) => `${alias}.${quote(name)}`).join(', ')})::record`;
  return `(${image(one)} *= ${image(other)})`;
}

export const merging: Merging = {
  ...standardMerging({ quote, table: qualified }),
  update(matching) {
    const columns = withTextKeys(matching);
    if (columns.length === 0) return undefined;
    const differs = matching.hasOtherTypes ? '' : ` AND NOT ${isSameRow(OLD, NEW, columns)}`;
    return `UPDATE ${qualified(matching.table)} ${OLD} SET ${assignments({ quote }, columns)} FROM ${matching.staged}
      WHERE ${matching.on}${differs}`;
  },
  prepare: (work, key) => [`ANALYZE ${qualified(work)} (${columnList(key)})`, ROOM_TO_COMPARE],
  // The planner assumes that a table without statistics has ten pages, and would scan the other table to join so many
  // rows. A LIMIT tells it how few there are.
  sized: (table, rows) => (rows < FEW_ROWS ? `(SELECT * FROM ${table} LIMIT ${rows})` : table),
};

export const comparisons: Comparisons = {
  // Comparing binary images works for every type, but not between two types. The planner can join on neither form.
  identical: (one, other, { type }) =>
    type.kind === 'text'
      ? `(${one}::text COLLATE "C" IS NOT DISTINCT FROM ${other}::text COLLATE "C")`
      : `(ROW(${one})::record *= ROW(${other})::record) IS TRUE`,
  identicalIsExact: true,
  exactText: (expression) => `(${expression}::text COLLATE "C")`,
  fingerprint: (columns) => `sha256(convert_to(ROW(${columnList(columns)})::text, ${STORED_BYTES_OR_UTF8}))`,
};
