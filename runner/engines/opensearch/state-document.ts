import * as z from 'zod/mini';
import { checkStored, parseStored } from '../../codec/index.js';
import { isRefusal, quoted } from '../../errors.js';
import { labelState, STATE_COLLECTION, type StateFields, type StateLabel } from '../api/index.js';
import { stateChanged } from '../key-value/failures.js';
import { type Client, CONFLICT, MISSING } from './client.js';

const storedFields = z.record(z.string(), z.string());

/** What a pipeline has recorded about one of its indexes. The state of earlier releases has no such notes. */
const storedIndexNote = z.object({
  /** The index's uuid and history uuid, one of which changes when the index is restored from a snapshot. */
  identity: z.optional(z.string()),
  /** The index's aliases, which are kept here while the index is created again. */
  aliases: z.optional(z.record(z.string(), z.looseObject({}))),
});
const storedIndexNotes = z.array(z.tuple([z.string(), storedIndexNote]));

export type IndexNote = z.infer<typeof storedIndexNote>;

interface Revision {
  _seq_no: number;
  _primary_term: number;
}

export const describeStateDocument = (pipeline: string): string =>
  `the document ${quoted(pipeline)} of the index ${quoted(STATE_COLLECTION)}`;

const labelOf = (pipeline: string): StateLabel => labelState(pipeline, describeStateDocument(pipeline), 'delete it');

/** Checks the `_source` of a pipeline's state document. */
export function fieldsIn(source: unknown, pipeline: string): StateFields {
  const { what, wayOut } = labelOf(pipeline);
  return checkStored(storedFields, source, what, wayOut);
}

/** The document that holds one pipeline's state. It is written only if nothing else has changed it since it was read. */
export class StateDocument {
  fields: StateFields = {};
  readonly #path: string;
  #revision: Revision | undefined;

  constructor(
    private readonly client: Client,
    private readonly pipeline: string,
  ) {
    this.#path = `/${STATE_COLLECTION}/_doc/${pipeline}`;
  }

  /** This number grows with each write of the document. */
  get sequenceNumber(): number {
    return this.#revision?._seq_no ?? 0;
  }

  async read(): Promise<void> {
    const { status, text } = await this.client.call('GET', this.#path, undefined, [MISSING]);
    const found = status === MISSING ? undefined : (JSON.parse(text) as Revision & { _source?: unknown });
    this.#revision = found;
    this.fields = fieldsIn(found?._source ?? {}, this.pipeline);
  }

  async update(changed: StateFields): Promise<void> {
    const { client } = this;
    const last = this.#revision;
    if (!last) {
      // Each shard has its own sequence numbers, so the index gets one shard, in which they only ever grow.
      const index = { settings: { number_of_shards: 1, auto_expand_replicas: '0-1' }, mappings: { enabled: false } };
      await client.call('PUT', `/${STATE_COLLECTION}`, index).catch((error: unknown) => {
        if (!isRefusal(error, 'resource_already_exists_exception')) throw error;
      });
    }
    const fields = { ...this.fields, ...changed };
    const condition = last ? `if_seq_no=${last._seq_no}&if_primary_term=${last._primary_term}` : 'op_type=create';
    const { status, text } = await client.call('PUT', `${this.#path}?${condition}`, fields, [CONFLICT, MISSING]);
    if (status >= 300) throw stateChanged();
    this.#revision = JSON.parse(text) as Revision;
    this.fields = fields;
  }

  async delete(): Promise<void> {
    await this.client.call('DELETE', this.#path, undefined, [MISSING]);
  }

  #notes(): Map<string, IndexNote> {
    const { what, wayOut } = labelOf(this.pipeline);
    return new Map(parseStored(storedIndexNotes, this.fields.indexes ?? '[]', `${what}, under "indexes",`, wayOut));
  }

  noteOf(index: string): IndexNote | undefined {
    return this.#notes().get(index);
  }

  note(index: string, note: IndexNote): Promise<void> {
    return this.update({ indexes: JSON.stringify([...this.#notes().set(index, note)]) });
  }
}
