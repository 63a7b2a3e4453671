import type { NAMED_ROUTES } from '../job/index.js';
import type { ReadSpec } from '../read/index.js';
import type { TypeChoices } from '../schemas/index.js';

export type LoadMode = 'Append' | 'Truncate' | 'Create' | 'Merge';

/** Where the rows go, and what becomes of the rows that are there already. */
export interface WriteSpec {
  /** The table as the user typed it. Without one, the source's name is used. */
  readonly schema?: string;
  readonly table?: string;
  /** The schema of work tables and state, if that is not the table's own. */
  readonly workSchema?: string;
  /** The caller has just created the table, so nobody reads it yet. */
  readonly isNewTable?: boolean;
  readonly mode: LoadMode;

  readonly mapMethod?: 'Position' | 'Name';
  readonly nameCase?: 'keep' | 'lower' | 'upper';
  /** The target's name for each source column that has another name there. */
  readonly renamed?: ReadonlyMap<string, string>;
  readonly addColumns?: boolean;
  /**
   * Present if the user has chosen types for new columns. `isShared` says that `columnType` is about other tables too.
   */
  readonly types?: TypeChoices & { readonly isShared: boolean };

  readonly mergeKey?: string[];
  readonly deleteMissing?: boolean;

  /** The publish route that the user insists on. */
  readonly publish?: (typeof NAMED_ROUTES)[number];
  /** Each chunk is committed straight into the table, which gives up all or nothing. */
  readonly commitsChunks?: boolean;
  readonly useWorkTables?: boolean;
  readonly idempotencyKey?: string;

  readonly minRows?: number;
  readonly maxShrink?: number;
  /** The staged rows are read back, and compared with those that were sent. */
  readonly verify?: boolean;
  /** The summary gets a checksum of the rows that were sent, by which the caller can check the table later. */
  readonly checksum?: boolean;
  /** Present if bad rows are set aside, and do not stop the load. */
  readonly rejects?: RejectsSpec;
  /** The flags that the user's command has, so that an error suggests no others. */
  readonly suggestedFlags?: readonly ('--excludecolumns' | '--maxerrors')[];
}

export interface RejectsSpec {
  readonly path: string;
  readonly limit: number;
  /** Several tables share the path, so each gets a file of its own beside it. */
  readonly perTable: boolean;
}

/** How a transfer is carried out. */
export interface RunSpec {
  /** A dry run only plans. A check also reads every value. Neither writes anything. */
  readonly purpose: 'load' | 'dry-run' | 'check';
  /** The work table of a resumable or sharded run outlives its process. */
  readonly lifetime: 'process' | 'resumable' | 'sharded';
  readonly retries: number;
  /** For one of several tables: how many of them load at once. */
  readonly tablesAtOnce?: number;
}

/** One table's transfer. The command line and a migration each make these, and nothing below them knows of flags. */
export interface TransferSpec {
  readonly read: ReadSpec;
  readonly write: WriteSpec;
  readonly run: RunSpec;
}

/** Whether all of the table's old rows are removed. */
export const replacesRows = ({ mode }: WriteSpec): boolean => mode === 'Truncate' || mode === 'Create';

/** Whether some of the table's old rows may be removed. */
export const removesRows = (write: WriteSpec): boolean => replacesRows(write) || write.deleteMissing === true;

/** Whether the load depends on the table's old rows, so that it must not be published after a later load. */
export const overwrites = ({ read, write }: TransferSpec): boolean =>
  write.mode !== 'Append' || read.watermark !== undefined;

export const outlivesProcess = ({ lifetime }: RunSpec): boolean => lifetime !== 'process';

/** The same transfer within one process, for a table whose chunks must all come from a snapshot that it shares. */
export function withinProcess({ read, write, run }: TransferSpec): TransferSpec {
  return {
    read: { ...read, split: { ...read.split, byKeyRanges: false } },
    write,
    run: { ...run, lifetime: 'process' },
  };
}
