import { assignments, OLD, ROW_NUMBER, standardMerging, withTextKeys } from '../../sql/merging.js';
import type { Merging, RowIsolation } from '../api/merging.js';
import { qualified, quote } from './sql.js';

export const merging: Merging = {
  ...standardMerging({ quote, table: qualified }),
  update(matching) {
    const columns = withTextKeys(matching);
    if (columns.length === 0) return undefined;
    return `UPDATE ${OLD} SET ${assignments({ quote }, columns)} FROM ${qualified(matching.table)} ${OLD} JOIN ${matching.staged} ON ${matching.on}`;
  },
  exact: (expression) => `CAST(${expression} AS varbinary(max))`,
};

/** These errors end only their statement. One that a trigger raises ends the transaction. */
export const rowIsolation: RowIsolation = {
  rowFaults: /^(220|515|547|1946|2601|2627|2628|8115|8152)$/,
  numbering: (work) => [`ALTER TABLE ${qualified(work)} ADD ${ROW_NUMBER} bigint IDENTITY`],
  rowNumber: ROW_NUMBER,
};
