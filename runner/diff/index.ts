/* Comparing tables by value. */

export { compareTables } from './compare-tables.js';
export { diff } from './diff.js';
export { openTable, type SideSnapshot } from './snapshot.js';
export { matchColumns, type TablePair } from './table-pair.js';
