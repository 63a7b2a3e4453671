import * as z from 'zod/mini';
import { parseStored } from '../../codec/index.js';
import { labelState, type RowSink, type StateFields, type StateLabel } from '../../engines/api/index.js';
import { requireFormat } from '../../state/index.js';
import type { Checkpoint, PipelineDefinition, PipelineState } from '../pipeline.js';
import { readDefinition, storedForm } from '../stored-pipeline.js';

/* A key-value target keeps a pipeline's state as a few named fields, each of which holds JSON. */

/** Users keep the state across releases. A change to it needs a new number, and the older formats must still be read. */
const FORMAT = 1;

/** A table's destination is the name of its collection. */
const collection = z.string();

const storedCheckpoint = z.object({ position: z.string(), committedMs: z.optional(z.number()) });

/** The collections that the pipeline has created. */
const storedCollections = z.array(collection);

/** For each collection, the number of changes after the checkpoint that the target already holds. */
const storedAhead = z.array(z.tuple([collection, z.number()]));

/**
 * The writes that a target without atomic writes may have applied only in part. Each is a collection, an id and a row.
 */
const storedJournal = z.array(z.tuple([collection, z.string(), z.nullable(z.array(z.nullable(z.string())))]));

export type Ahead = z.infer<typeof storedAhead>;
export type Journal = z.infer<typeof storedJournal>;

interface StateUpdate {
  definition?: PipelineDefinition<string>;
  checkpoint?: Checkpoint;
  collections?: string[];
  ahead?: Ahead;
  journal?: Journal;
}

/** Gives the stored fields for the parts of the state that are to change. */
export function stateFields({ definition, checkpoint, collections, ahead, journal }: StateUpdate): StateFields {
  const progress: z.infer<typeof storedCheckpoint> | undefined = checkpoint && {
    position: checkpoint.position,
    committedMs: checkpoint.committedMs,
  };
  const parts = {
    ...(definition && { format: FORMAT, pipeline: storedForm(definition, collection) }),
    ...{ progress, homes: collections, ahead, journal },
  };
  return Object.fromEntries(
    Object.entries(parts).flatMap(([field, value]) => (value ? [[field, JSON.stringify(value)]] : [])),
  );
}

/** Reads one pipeline's stored fields. Each is checked when it is asked for. */
export class StateReader {
  readonly #label: StateLabel;

  constructor(
    target: RowSink,
    pipeline: string,
    private readonly fields: StateFields = target.state,
  ) {
    this.#label = labelState(pipeline, target.describeState(pipeline), 'delete it');
  }

  #labelOf(field: string): StateLabel {
    return { ...this.#label, what: `${this.#label.what}, under "${field}",` };
  }

  #read<T>(field: string, schema: z.ZodMiniType<T>): T | undefined {
    const json = this.fields[field];
    const { what, wayOut } = this.#labelOf(field);
    return json === undefined ? undefined : parseStored(schema, json, what, wayOut);
  }

  pipelineState(): PipelineState<string> | undefined {
    const { format, pipeline } = this.fields;
    if (format) requireFormat("The pipeline's state", format, FORMAT);
    if (pipeline === undefined) return undefined;
    return {
      definition: readDefinition(pipeline, collection, this.#labelOf('pipeline')),
      checkpoint: this.#read('progress', storedCheckpoint),
    };
  }

  collections(): string[] {
    return this.#read('homes', storedCollections) ?? [];
  }

  ahead(): Ahead {
    return this.#read('ahead', storedAhead) ?? [];
  }

  journal(): Journal {
    return this.#read('journal', storedJournal) ?? [];
  }
}

/** Gives the collections of every pipeline in the target. */
export async function claimedCollections(target: RowSink): Promise<string[]> {
  const stored = [...(await target.readAllStates('homes'))];
  return stored.flatMap(([pipeline, homes]) => new StateReader(target, pipeline, { homes }).collections());
}
