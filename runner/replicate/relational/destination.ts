import type { TableName } from '../../engines/api/catalog.js';

/** Where a replicated table is in a database. */
export interface TableDestination {
  table: TableName;
  /** The target's name for each replicated column. */
  columns: string[];
}
