import type { TableDesign, TableName, TableSchema } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { Task } from '../job/index.js';
import type { Log, Summary } from '../log/index.js';
import type { SqlPlan } from '../read/index.js';
import type { TableNames } from '../schemas/index.js';
import { displayName } from '../sql/index.js';
import type { WriteSpec } from '../transfer/index.js';
import type { Column } from '../types/index.js';
import { decodeTransferRecord, type TransferRecord } from './tracking-format.js';

export interface TableFailure {
  task: Task;
  message: string;
  /** Whether the table failed because a comparison found differences. */
  differs: boolean;
  error: unknown;
}

/** What is known of every table that a migration has selected, even if the source cannot read it. */
export interface TableEntry {
  /** The table's position in the selection, which is also its place in the report. */
  position: number;
  label: string;
  log: Log;
  facts: TableSchema;
  write: WriteSpec;
  /** The table's name in the target. */
  name: TableName;
  exists: boolean;
  /** This process has created the table, or would have if it were not a dry run. */
  isNew?: boolean;
  /** The tasks that are finished, each with the detail that the tracking table stores for it. */
  done: Map<Task, string>;
  failure?: TableFailure;
  /** The summary of the table's transfer, if this process has run it. */
  summary?: Summary;
}

/** A table that has a plan for reading it, and so can take part in tasks. */
export interface Table extends TableEntry {
  source: SqlPlan;
  /** The target's column for each of the source's, by the name in the source. `translate` fills it. */
  columns: Map<string, Column>;
  /** Whether `columns` was read from the target's catalog. Otherwise it is a design for a new table. */
  isAdopted?: boolean;
}

/** Gives the target's column for a column of the source, and fails if there is none. */
export function targetColumn(table: Table, column: string): Column {
  const found = table.columns.get(column);
  if (found) return found;
  throw new Failure(
    'COLUMN_MISMATCH',
    `The target table has no column for ${quoted(column)}. Add it, or use --droptablesifexists.`,
    { side: 'target', table: displayName(table.name), column },
  );
}

export const nameIn = (table: Table, column: string): string => targetColumn(table, column).name;

export const designOf = ({ name, columns }: Table): TableDesign => ({ name, columns: [...columns.values()] });

/** Gives the names by which `--columntype` may refer to the table. */
export const namesOf = ({ facts, label }: TableEntry): TableNames => [facts.name.name, label];

/** Gives what is recorded of the table's transfer, whether this process ran it or an earlier attempt did. */
export function transferRecordOf({ done, label }: TableEntry): TransferRecord | undefined {
  const detail = done.get('transfer');
  return detail === undefined ? undefined : decodeTransferRecord(detail, label);
}
