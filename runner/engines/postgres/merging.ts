import { assignments, NEW, OLD, ROW_NUMBER, withTextKeys } from '../../sql/merging.js';
import type { Merging, RowIsolation } from '../api/merging.js';
import { columnList, qualified, quote } from './sql.js';

/** A SQL_ASCII database may hold bytes that are not UTF-8, which a conversion would refuse. */
const STORED_BYTES_OR_UTF8 = "CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END::name";

export const merging: Merging = {
  update(matching) {
    const columns = withTextKeys(matching);
    if (columns.length === 0) return undefined;
    // Comparing the rows' bytes works for every type, and takes no two values for one.
    const image = (alias: string): string =>
      `ROW(${columns.map(({ name }) => `${alias}.${quote(name)}`).join(', ')})::record`;
    const differs = matching.hasOtherTypes ? '' : ` AND ${image(OLD)} *<> ${image(NEW)}`;
    return `UPDATE ${qualified(matching.table)} ${OLD} SET ${assignments({ quote }, columns)} FROM ${matching.staged}
      WHERE ${matching.on}${differs}`;
  },
  prepare: (work, key) => [`ANALYZE ${qualified(work)} (${columnList(key)})`],
  exact: (expression) => `(${expression}::text COLLATE "C")`,
  fingerprint: (columns) => `sha256(convert_to(ROW(${columnList(columns)})::text, ${STORED_BYTES_OR_UTF8}))`,
};

export const rowIsolation: RowIsolation = {
  // Bad data, a broken constraint, what a trigger raises, and an entry too large for an index.
  rowFaults: /^(22|23|P0001|54000)/,
  numbering: (work) => [
    `ALTER TABLE ${qualified(work)} ADD ${ROW_NUMBER} bigint GENERATED ALWAYS AS IDENTITY (CACHE 1000) PRIMARY KEY`,
  ],
  rowNumber: ROW_NUMBER,
  whileWriting: true,
};
