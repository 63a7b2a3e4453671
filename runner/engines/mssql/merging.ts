import { baseComparisons } from '../../sql/base-dialect.js';
import { assignments, OLD, standardMerging, withTextKeys } from '../../sql/merging.js';
import type { Comparisons } from '../api/comparisons.js';
import type { Merging } from '../api/merging.js';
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
