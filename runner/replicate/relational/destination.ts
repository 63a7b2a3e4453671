import type { TableName } from '../../engines/api/index.js';

/** Where a replicated table is in a database. */
export interface TableDestination {
  table: TableName;
  /** The target's name for each replicated column. */
  columns: string[];
}
