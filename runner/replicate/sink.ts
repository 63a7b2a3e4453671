import type { Change, ChangeLog, Dialect, ForeignKey, Position, Source } from '../engines/api/index.js';
import type { ReplicateJob } from '../job/index.js';
import type { Log, Summary } from '../log/index.js';
import type { Share } from '../read/index.js';
import type { Connected, Scope } from '../runtime/index.js';
import type { Checkpoint, PipelineDefinition, PipelineState, ReplicatedTable, SelectedTable } from './pipeline.js';

/* What a pipeline needs of its target. */

export interface SinkContext {
  /** After `Sink.load`, the job includes the settings that it inherits from the pipeline. */
  job: ReplicateJob;
  /** This session stays open until `Sink.follow` has returned. */
  source: Connected<Source>;
  changes: ChangeLog;
  scope: Scope;
  log: Log;
}

export interface CopyRequest<Destination = unknown> {
  due: SelectedTable<Destination>[];
  /** The pipeline's other tables, which stay as they are. */
  kept: SelectedTable<Destination>[];
  /** The source's foreign keys whose actions change rows of these tables, and whose changes the log omits. */
  cascades: ForeignKey[];
  /** The due tables that `--recopy` names. They are copied even if their shape no longer matches the target's. */
  forced: SelectedTable[];
}

export interface CopyResult<Destination = unknown> {
  /** The destination of each of the copy's tables, in their order. */
  destinations: Destination[];
  summary: Summary;
}

/** A table that a copy has created in the target, or has written rows to. */
export interface WrittenTable<Destination = unknown> {
  /** It is the same for one table in every attempt at the copy. */
  id: string;
  destination: Destination;
  isCreated: boolean;
}

export interface Copy<Destination = unknown> {
  /** The tables that were due, and any others that can only be replaced together with them. */
  tables: SelectedTable[];
  /** Replaces the tables' rows. It calls `share` once, to join the log's snapshot. It can be repeated after a crash. */
  run(share: Share): Promise<CopyResult<Destination>>;
  /** Returns what `run` has written to the target so far, even after `run` has failed. */
  writtenTables(): WrittenTable<Destination>[];
}

export interface FollowRequest<Destination = unknown> extends Pick<CopyRequest, 'cascades'> {
  tables: ReplicatedTable<Destination>[];
  /** The same tables as the source's catalog describes them in this run, in any order. */
  described: SelectedTable[];
  from: Position;
  /** Whether the next changes have to be applied one by one, because the target has refused them as a batch. */
  oneByOne: () => boolean;
}

/** Applies the log's changes to the target. Its calls never overlap. */
export interface Applier {
  /** Takes the next changes, in order and of a bounded size. They may end in the middle of a transaction. */
  apply(changes: Change[]): Promise<void>;
  /** Ends a transaction. Afterwards the target holds the changes and the checkpoint durably. */
  commit(checkpoint: Checkpoint): Promise<void>;
  /** Returns the losses that `--allow` has let pass. A sink that converts no values does not have it. */
  allowed?(): Summary['allowed'];
  /** Cleans up after the last commit. */
  close?(): Promise<void>;
}

/** `Destination` says where a table is in the target. The pipeline stores it, and only the sink reads it. */
export interface Sink<Destination = unknown> {
  /** Only a sink that speaks SQL has a dialect. */
  readonly dialect?: Dialect;
  /** Reads the pipeline's state. It fails if the state is damaged, or if a newer release wrote it. */
  load(): Promise<PipelineState<Destination> | undefined>;
  /** Stores the definition and the checkpoint atomically. If no checkpoint is given, the stored one stays. */
  save(definition: PipelineDefinition<Destination>, checkpoint?: Checkpoint): Promise<void>;
  forget(): Promise<void>;
  /** Drops tables that a failed copy has created. */
  remove(destinations: Destination[]): Promise<void>;

  /** Changes nothing. If the target cannot take a table, it fails with the way out. */
  planCopy(request: CopyRequest<Destination>): Promise<Copy<Destination>>;
  follow(request: FollowRequest<Destination>): Promise<Applier>;
  /** Whether the target might accept the same changes one by one. A sink without constraints does not have it. */
  mayPassOneByOne?(error: unknown): boolean;
  /** Performs the cut-over, once all changes have been applied. */
  finish(tables: SelectedTable<Destination>[]): Promise<void>;
}
