import type { Change, ChangeLog, Position } from '../engines/api/changes.js';
import type { Dialect } from '../engines/api/dialect.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import type { Source } from '../engines/api/source.js';
import type { ReplicateJob } from '../job/replicate.js';
import type { Log } from '../log/log.js';
import type { Summary } from '../log/summary.js';
import type { Share } from '../read/shared-snapshot.js';
import type { Connected } from '../runtime/connected.js';
import type { Scope } from '../runtime/scope.js';
import type { Followed, Pipeline, Progress, Stored, Wanted } from './pipeline.js';

/* What a pipeline needs of its target. */

export interface SinkContext {
  /** With the settings that the pipeline was made with, from the first call after `load` on. */
  job: ReplicateJob;
  /** Open until `Sink.follow` has returned. */
  source: Connected<Source>;
  changes: ChangeLog;
  scope: Scope;
  log: Log;
}

export interface CopyRequest {
  due: Wanted[];
  /** The pipeline's other tables, which stay as they are. */
  kept: Wanted[];
  /** The source's keys that change rows of the tables without a word in the log. */
  cascades: ForeignKey[];
  /** Those of the due ones that the user has named, to be copied into the target as it is. */
  forced: Wanted[];
}

export interface Copied {
  /** For `Followed.home`, for each of the copy's tables. */
  homes: unknown[];
  summary: Summary;
}

/** A place in the target that a copy has made, or else has written rows to. */
export interface Trace {
  home: unknown;
  isMade: boolean;
}

export interface Copy {
  /** Those that were due, and any that can only be replaced along with them. */
  tables: Wanted[];
  /** Replaces the tables' rows. It calls `share` once, as `ChangeLog.shareSnapshot`. It can be repeated after a crash. */
  run(share: Share): Promise<Copied>;
  /** What `run` has left in the target so far, also after it has failed. */
  traces(): Trace[];
}

export interface FollowRequest extends Pick<CopyRequest, 'cascades'> {
  tables: Followed[];
  /** The same tables as the source has them now, in any order. */
  described: Wanted[];
  from: Position;
  /** Whether the target has refused the next changes when they were put together. */
  oneByOne: () => boolean;
}

/** Calls never overlap. */
export interface Applier {
  /** The next changes, in order and of a bounded size. They may end in the middle of a transaction. */
  apply(changes: Change[]): Promise<void>;
  /** Ends a transaction. Afterwards the target holds the changes and the progress for good. */
  commit(progress: Progress): Promise<void>;
  /** The losses that `--allow` let pass. */
  allowed?(): Summary['allowed'];
  /** After the last commit. */
  close?(): Promise<void>;
}

export interface Sink {
  /** For one that takes SQL. */
  readonly dialect?: Dialect;
  /** Fails if a newer rowferry wrote it. */
  load(): Promise<Stored | undefined>;
  /** Stores both at once. Without progress, what is stored of that stays. */
  save(pipeline: Pipeline, progress?: Progress): Promise<void>;
  forget(): Promise<void>;
  /** Removes places that a copy has made, as its traces name them. */
  remove(homes: unknown[]): Promise<void>;

  /** Changes nothing, and fails with the way out if a table cannot be taken. */
  planCopy(request: CopyRequest): Promise<Copy>;
  follow(request: FollowRequest): Promise<Applier>;
  /** Whether the same changes might be taken one by one. */
  isAboutOrder?(error: unknown): boolean;
  /** The cut-over, once all changes are applied. */
  finish(tables: Wanted[]): Promise<void>;
}
