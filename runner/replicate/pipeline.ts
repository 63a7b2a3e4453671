import type { TableName } from '../engines/api/catalog.js';
import type { Captured, Identity, Position } from '../engines/api/changes.js';
import type { TableSchema } from '../engines/api/schema.js';
import type { ReplicateJob } from '../job/replicate.js';
import type { Column } from '../types/column.js';

/* What a target stores of a pipeline. Users keep it across releases, so a change needs a new format and a migration. */

/** A table that has been copied. */
export interface Followed<Destination = unknown> extends Captured {
  /** Where it went, in the sink's own terms. */
  home: Destination;
  /** Why it has to be copied again. */
  stale?: string;
}

/** These decide the names and the values in the target, so later runs go on with them. */
export const KEPT_SETTINGS = [
  'sourceSchema',
  'targetSchema',
  'nameCase',
  'excludeColumns',
  'allow',
  'columnType',
  'typeMap',
  'ignoreCascades',
] as const;

export interface Pipeline<Destination = unknown> {
  origin: string;
  settings: Pick<ReplicateJob, (typeof KEPT_SETTINGS)[number]>;
  tables: Followed<Destination>[];
  /** Asked for, and not yet copied. */
  pending: TableName[];
}

/** It is committed with the changes. */
export interface Progress {
  position: Position;
  /** When the source committed the last change that was applied. */
  committedMs?: number;
}

export interface Stored<Destination = unknown> {
  pipeline: Pipeline<Destination>;
  /** Absent until the first copy is done. */
  progress?: Progress;
}

/** A table of the pipeline as the source has it now. */
export interface Wanted extends Identity {
  name: TableName;
  facts: TableSchema;
  /** Without those that are excluded. */
  columns: Column[];
  allColumns: string[];
  /** As it was copied before. */
  earlier?: Followed;
  /** An earlier run may have begun its first copy. */
  isPending: boolean;
}
