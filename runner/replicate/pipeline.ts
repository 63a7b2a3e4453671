import type { Captured, Identity, Position, TableName, TableSchema } from '../engines/api/index.js';
import type { ReplicateJob } from '../job/index.js';
import type { Column } from '../types/index.js';

/* What the runner knows of a pipeline. stored-pipeline.ts declares the form in which a target stores it. */

/** A table that has been copied. */
export interface ReplicatedTable<Destination = unknown> extends Captured {
  /** Where the table is in the target. Each kind of sink has its own type for this. */
  destination: Destination;
  /** Why the table has to be copied again. The text follows the table's name in a message. */
  stale?: string;
}

/** These settings decide the names and the values in the target, so later runs inherit them. */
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

export interface PipelineDefinition<Destination = unknown> {
  origin: string;
  settings: Pick<ReplicateJob, (typeof KEPT_SETTINGS)[number]>;
  tables: ReplicatedTable<Destination>[];
  /** The tables that were asked for and have not been copied yet. */
  pending: TableName[];
}

/** How far the log has been applied. The target commits it together with the changes. */
export interface Checkpoint {
  position: Position;
  /** When the source committed the last change that was applied. */
  committedMs?: number;
}

export interface PipelineState<Destination = unknown> {
  definition: PipelineDefinition<Destination>;
  /** Absent until the first copy is done. */
  checkpoint?: Checkpoint;
}

/** A table of the pipeline, as the source's catalog describes it in this run. */
export interface SelectedTable<Destination = unknown> extends Identity {
  name: TableName;
  facts: TableSchema;
  /** The table's columns, without those that are excluded. */
  columns: Column[];
  allColumns: string[];
  /** The table as it was last copied, if it has been. */
  earlier?: ReplicatedTable<Destination>;
  /** An earlier run may have begun the table's first copy. */
  isPending: boolean;
}
