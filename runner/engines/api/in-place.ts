import type { Column } from '../../types/index.js';
import type { TableName } from './catalog.js';
import type { Source } from './source.js';

/** What decides whether a table can be given new contents by changing only the rows that differ. */
export interface InPlaceFacts {
  primaryKey: string[];
  /** Why the catalog may not show all that a change would set off. */
  unseen?: string;
  /** The triggers and rules that an UPDATE fires. */
  onUpdate: string[];
  /** Why an UPDATE of the columns outside the key would be refused, or would not reach a subscriber. */
  barsUpdate?: string;
  /** Some other value has to be unique too, so an UPDATE fails if two rows trade theirs. */
  hasOtherUnique: boolean;
}

/** For a target whose tables can be compared with a source, and then changed row by row. */
export interface InPlace {
  /** The SQL for a random number from 0 to 1. */
  readonly random: string;
  /** The codes with which the server refuses to delete a row that a foreign key refers to. */
  readonly stillReferredCodes: string[];
  /** A condition that two rows with the same types hold the same bytes in these columns. It is never NULL. */
  isSameRow(one: string, other: string, columns: Column[]): string;
  /** Reads through this same session, and so sees what it has locked. The caller must not close it. */
  reader(run: AbortController): Source;
  describe(table: TableName): Promise<InPlaceFacts>;
  /** Keeps every other writer out until the commit, even before this transaction has changed a row. */
  lockAllRows(table: TableName): Promise<void>;
  /**
   * For a server that checks foreign keys row by row. Deletes those of the rows that nothing refers to, again and again,
   * and gives their number.
   */
  readonly deleteLeaves?: (table: TableName, where: string, key: string[]) => Promise<number>;
}
