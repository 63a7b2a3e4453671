import type { Endpoint } from '../connection/index.js';
import type {
  Chunk,
  Dialect,
  ForeignKey,
  Hazards,
  Right,
  RowSource,
  ShadowTable,
  Source,
  TableName,
  Target,
  TargetTable,
  WireFormat,
} from '../engines/api/index.js';
import type { Log, Summary } from '../log/index.js';
import type {
  ChunkFeed,
  ColumnPair,
  GeneratedCheck,
  LaneInSnapshot,
  Readers,
  RowSourcePlan,
  SharedSnapshot,
  SourcePlan,
  SqlPlan,
  Tally,
} from '../read/index.js';
import type { Connected, ConnectedSource, Scope } from '../runtime/index.js';
import type { Ledger, Mark, MarkMove, StoredRun } from '../state/index.js';
import type { Column } from '../types/index.js';
import type { RejectFile } from './rejects/reject-file.js';
import type { TransferSpec } from './spec.js';
import type { Standby } from './standby.js';

/*
 * What the steps of a transfer pass to each other. A plan never changes once it is made. All that a load finds out on
 * its way is kept apart from it, in `LoadProgress`.
 */

/** Where the foreign keys are that make a table one of several which are published together. */
export type Linkage = 'in the source' | 'in the target';

/** One table's transfer, with both sides connected. */
export interface Context {
  readonly spec: TransferSpec;
  readonly source: ConnectedSource;
  readonly target: Connected<Target>;
  readonly scope: Scope;
  readonly log: Log;
  /** Present for one of several tables that are read from one snapshot. They share the source's session. */
  readonly set?: { snapshot: SharedSnapshot; sharesServer: boolean };
  /** Present for one of several tables that are published together. */
  readonly group?: {
    linkage: Linkage;
    /** Whether that table is in the group too, and has its missing rows deleted. */
    deletesFrom(table: TableName): boolean;
  };
}

/** Watermarks, resumable runs and sets of tables need a source that speaks SQL. */
export interface SqlContext extends Context {
  readonly source: Connected<Source>;
}

/** A source without SQL, whose columns depend on the target's. It is planned once the target has been found. */
export interface UnplannedSource {
  readonly kind: 'unplanned';
  readonly rows: RowSource;
}

/** What is known of the source before the target has been looked at. */
export type FoundSource = SqlPlan | UnplannedSource;

/** A run's hold on its target table. */
export interface TargetClaim {
  /** The session that holds the run's lock, and that publishes. */
  readonly target: Target;
  readonly endpoint: Endpoint;
  readonly dialect: Dialect;
  readonly ledger: Ledger;
  readonly spec: TransferSpec;
  readonly log: Log;
  readonly scope: Scope;
  /** The table's resumable and sharded runs that may yet be published. */
  readonly openRuns: StoredRun[];
  /** Whether the table exists, if that was asked once the lock was held. */
  readonly tableExists?: boolean;
  /** The ledger had no table of marks once the lock was held, so no other run's mark describes the table. */
  readonly lacksMarks?: boolean;
}

export type ExistingTable = Readonly<TargetTable & Hazards>;

/** The target table, and the column that each of the source's goes into. */
export interface TargetPlan {
  readonly table: TableName;
  /** Absent when the table is to be created. */
  readonly existing?: ExistingTable;
  readonly primaryKey: string[];
  readonly pairs: ColumnPair[];
  /** The target's column of each pair. */
  readonly columns: Column[];
  /** Present if the source has values for columns that the target generates. */
  readonly generated?: GeneratedCheck;
  readonly format: WireFormat;
}

/** How staged rows are told from the target's own, in a merge or an append with a watermark. All are target columns. */
export interface Increment {
  /** Empty if the table has no key, so that rows can only be compared by their values. */
  readonly key: Column[];
  /** The columns by which rows are compared where there is no key. */
  readonly compared: Column[];
  readonly watermark?: Column;
  /** The source, as a mark names it. */
  readonly origin: string;
  /** The key includes the source's primary key, so no two of the source's rows are versions of each other. */
  readonly isUniqueInSource: boolean;
  /** The key is not known to be the target's primary key. */
  readonly mayLackIndex: boolean;
  /** The foreign keys by which an update of the target would change other rows. */
  readonly guardedKeys: ForeignKey[];
}

/** A job's mark: the one that is stored, and what this run has decided about the next. */
export type Watermark = Readonly<
  Pick<Mark, 'jobKey' | 'target' | 'source' | 'column'> &
    MarkMove & {
      stored?: Mark;
      /** Other jobs have marks on the same target. */
      sharesTarget: boolean;
    }
>;

/** How far a source had come just before its snapshot was taken. */
export interface Horizon {
  /** The highest watermark, unless no row has one. */
  readonly high?: string;
  /** The transactions that were open then, and outlasted the wait. Undefined if the account may not list them. */
  readonly open?: string[];
}

/** A source's plan carries its horizon if the snapshot is taken before its mark is looked up. */
export type PlanWithHorizon = SqlPlan & { readonly horizon?: Horizon };

/** All that can be known without reading a row. */
export interface TablePlan {
  /** Its selection holds only the columns that are loaded, and then those that are compared with generated ones. */
  readonly source: PlanWithHorizon | RowSourcePlan;
  /** The source's columns that are not loaded. */
  readonly omitted: string[];
  readonly target: TargetPlan;
  readonly increment?: Increment;
  readonly watermark?: Watermark;
  /** One connection to the target carries rows more slowly than its session could take them. */
  readonly hasSlowTarget?: boolean;
  readonly standby?: Standby;
  /** Two runs have the same fingerprint only if their chunks could be mixed. */
  readonly fingerprint: string;
}

export interface SqlTablePlan extends TablePlan {
  readonly source: PlanWithHorizon;
}

/** The source, with its snapshot open and its chunks cut. */
export interface ReadPlan {
  readonly source: SourcePlan;
  readonly omitted: string[];
  readonly readers: Readers;
  readonly chunks: Chunk[];
}

export interface SqlReadPlan extends ReadPlan {
  readonly source: SqlPlan;
  readonly readers: Readers<LaneInSnapshot>;
}

/** How the rows reach the target's server, and how they then become the table's rows. */
export interface Strategy {
  readonly loader: Loader;
  readonly publisher: Publisher;
  /** The table that the rows go into first. Absent if they are written straight into the target. */
  readonly work?: TableName;
  /** The work table numbers its rows, so that those which the target refuses can be found. */
  readonly isNumbered: boolean;
}

export interface LoadPlan
  extends TargetPlan, Strategy, Pick<TablePlan, 'increment' | 'watermark' | 'fingerprint' | 'standby'> {
  /** The table that the loader writes to, which is the work table if there is one. */
  readonly destination: TableName;
  readonly chunkCount: number;
  /** The table has a foreign key to itself. It is looked for only where the order of rows would matter. */
  readonly refersToItself: boolean;
  /** Present if the work table outlives this process. */
  readonly storedRun?: StoredRun;
}

export interface LoadProgress {
  readonly tally: Tally;
  readonly changes: NonNullable<Summary['changes']>;
  rejects?: RejectFile;
  /** The publish route that was taken in place of the planned one. */
  route?: string;
  /** The rows that the table had before. They are counted only for `--maxshrink`. */
  oldRows?: number;
  /** All the rows were written in one transaction, so a snapshot sees all of them or none. */
  tookOneTransaction?: boolean;
  /** Open snapshots that cannot see only a part of the work table. */
  harmlessSnapshots?: string[];
  /** The columns that rows were compared by, if the target showed that they must be fewer than planned. */
  compared?: Column[];
  /**
   * Present if a comparison has kept some of the source's rows out of the work table, as the target has them already.
   * `others` is a condition that holds for all the target's rows but those.
   */
  unchanged?: { rows: number; others: string };
  /** The rows that the table had once other writers were locked out, if a comparison has counted them. */
  lockedRows?: number;
  /** The work table is ready for lookups by key. */
  isStagingIndexed?: boolean;
  /** Some rows may be in the target for good, whatever happens next. */
  isIrrevocable?: boolean;
}

/** One table's load, from its plan to its publishing. */
export interface Load extends TargetClaim {
  readonly plan: LoadPlan;
  readonly progress: LoadProgress;
}

/** A load whose rows this process reads. */
export interface ActiveLoad extends Load {
  readonly reading: ReadPlan;
  readonly feed: ChunkFeed;
}

/** A load strategy, which the log calls the Load Way. It takes the rows to the target's server. */
export interface Loader {
  readonly way: string;
  readonly reason: string;
  /** Readers of the target see each chunk as soon as it is loaded. */
  readonly showsPartialLoad?: boolean;
  /** The GRANT that the account lacks for it, if any. */
  readonly missingGrant?: string;
  run(load: ActiveLoad): Promise<void>;
  /** For rows that other sessions have committed: fails, just before publishing, unless they are all still there. */
  verify?(load: Load): Promise<void>;
}

/** Why the rows should go through a work table. Unless it is required, an account that cannot make one does without. */
export interface StagingNeed {
  readonly isRequired: boolean;
  readonly reason: string;
}

export interface LogNote {
  readonly level: 'info' | 'warn';
  readonly text: string;
}

/** What an earlier process of a resumable or sharded run has left. */
export interface EarlierWork {
  readonly work: TableName;
  /** A digest of the shadow table that the work table was made as, if it was made as one. */
  readonly shadowDigest?: string;
  /** An attempt to publish has already built an index on it. */
  readonly isIndexed: boolean;
  readonly isNumbered: boolean;
}

interface Route {
  /** The name that the log shows as the Publish Route. */
  readonly route: string;
  readonly reason: string;
  /** The rights that the account needs on the table. CREATE is a right on its schema. */
  readonly rights: (Right | 'CREATE')[];
  /** The table keeps its old rows, so a small change leaves its statistics good enough. */
  readonly keepsRows: boolean;
  /** Present if the work table is built to take the target's place. */
  readonly shadow?: ShadowTable;
  readonly staging?: StagingNeed;
  /** What the log should tell the user about the route. */
  readonly notes?: LogNote[];
}

/** A publisher that puts all the loaded rows into the table as they are. */
export interface BulkPublisher extends Route {
  readonly kind: 'bulk';
  /** Readies the table for the new rows inside the session's transaction, as by emptying it. */
  readonly makeRoom?: (session: Target, load: Load) => Promise<void>;
  /** After `makeRoom` the table's storage is new to the transaction, which lets some servers load it faster. */
  readonly renewsStorage?: boolean;
  /** Puts the work table's rows in place, inside the publishing transaction. */
  publish(load: Load): Promise<void>;
  /** For a dry run: fails where `makeRoom` would, without changing anything. */
  readonly rehearse?: (target: Target) => Promise<void>;
  /** For a route that depends on what the work table was made as: the publisher that suits an earlier process's. */
  readonly resume?: (earlier: EarlierWork) => BulkPublisher;
}

/** A publisher that compares the staged rows with the table's own, and changes only some of those. */
export interface KeyedPublisher extends Route {
  readonly kind: 'keyed';
  readonly staging: StagingNeed;
  /** Present if the table is to have just the source's rows. Those that it has already, by this key, need not be staged. */
  readonly mirrorsBy?: Column[];
  /** Runs the checks of the staged rows that have to ask the source, while that is still open. */
  readonly checkAgainstSource?: (load: Load, source: Connected<Source>, read: SqlPlan) => Promise<void>;
  /** Checks the staged rows. It is called before the publishing transaction has changed anything, so it may run DDL. */
  prepare(load: Load): Promise<KeyedChanges>;
}

/** One table's changes, as separate steps, since foreign keys decide in which order several tables take them. */
export interface KeyedChanges {
  /** Other writers have to be kept out of the table until the commit. */
  readonly excludesWriters: boolean;
  /** Fails if the changes would reach a table outside those that are published together. */
  refuseSideEffects(together: Load[]): Promise<void>;
  deleteMissing(): Promise<void>;
  upsert(): Promise<void>;
  /** Fails unless the table is now as it should be. */
  verify(): Promise<void>;
}

/** A publish strategy, which the log calls the Publish Route. */
export type Publisher = BulkPublisher | KeyedPublisher;
