import { assignments, baseComparisons, OLD, standardMerging, withTextKeys } from '../../sql/index.js';
import type { Comparisons, Merging } from '../api/index.js';
import { qualified, quote } from './sql.js';

export const merging: Merging = {
  ...standardMerging({ quote, table: qualified }),
  update(matching) {
    const columns = withTextKeys(matching);
    if (columns.length === 0) return undefined;
    return `UPDATE ${OLD} SET ${assignments({ quote }, columns)} FROM ${qualified(matching.table)} ${OLD} JOIN ${matching.staged} ON ${matching.on}`;
  },
};

export const comparisons: Comparisons = {
  ...baseComparisons,
  exactText: (expression) => `CAST(${expression} AS varbinary(max))`,
};
