import type { Endpoint } from '../../connection/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import {
  type Collection,
  type RowSink,
  type RowWrite,
  STATE_COLLECTION,
  type StateFields,
  type TextRow,
} from '../api/index.js';
import { type Client, FORBIDDEN, MISSING, openClient, type Problem, TOO_BUSY } from './client.js';
import { type Document, documentId, documentOf, mappingOf, parseExactly, rowOf } from './documents.js';
import { describeStateDocument, fieldsIn, type IndexNote, StateDocument } from './state-document.js';

const REQUEST_BYTES = 4 * 2 ** 20;
const DELETED_AT_ONCE = 10_000;
/** A name may have 255 bytes. The rest of them are left for the prefix of the index's alias. */
const LONGEST_NAME_BYTES = 200;
/**
 * Each write of the state raises the documents' version by this much, which leaves room for updates by other clients.
 */
const VERSIONS_PER_STATE = 1024;
const METADATA = /^_(id|index|source|type|routing|version|seq_no|primary_term|field_names|ignored|doc_count|tier)$/;
/** While changes flow, the indexes are checked again at intervals. The interval is this long for each index. */
const CHECK_AFTER_MS = 5000;

interface Outcome {
  _id: string;
  _index: string;
  status: number;
  error?: Problem;
}

interface Shards {
  _shards: { failed: number; failures?: { reason: Problem }[] };
}

const pathOf = (index: string): string => `/${encodeURIComponent(index)}`;

class OpenSearchSink implements RowSink {
  readonly isAtomic = false;
  readonly #document: StateDocument;
  /** The indexes that receive changes, and when they were last checked. */
  #checked = { indexes: [] as string[], at: 0 };

  constructor(
    private readonly client: Client,
    private readonly pipeline: string,
  ) {
    this.#document = new StateDocument(client, pipeline);
  }

  get state(): StateFields {
    return this.#document.fields;
  }

  collectionName(parts: string[]): string {
    const index = parts
      .join('.')
      .toLowerCase()
      .replace(/[\\/*?"<>|\s,#:]/g, '_')
      .replace(/^(?=[-_+.]|rowferry-)/, 't');
    if (Buffer.byteLength(index) <= LONGEST_NAME_BYTES) return index;
    throw new Failure('INVALID_NAME', `${quoted(index)} is too long for an index. Give a short --targetschema.`, {
      side: 'target',
      table: index,
    });
  }

  /**
   * OpenSearch reads a dot in a field's name as a nested object and reserves some names, so those names are changed.
   */
  fieldName(column: string): string {
    return column.replace(/\.|^\s+$/g, '_').replace(METADATA, '$&_');
  }

  describe(index: string): string {
    return `the index ${quoted(index)}`;
  }

  describeState(pipeline: string): string {
    return describeStateDocument(pipeline);
  }

  readState(): Promise<void> {
    return this.#document.read();
  }

  async readAllStates(field: string): Promise<Map<string, string | undefined>> {
    if (!(await this.exists(STATE_COLLECTION))) return new Map();
    await this.#onAllShards(STATE_COLLECTION, '_refresh');
    type Found = { hits: { hits: { _id: string; _source: unknown }[] } };
    const { hits } = await this.#onAllShards<Found>(STATE_COLLECTION, `_search?size=10000&_source=${field}`);
    return new Map(hits.hits.map(({ _id, _source }) => [_id, fieldsIn(_source, _id)[field]]));
  }

  async dropState(indexes: () => string[]): Promise<void> {
    for (const index of indexes())
      await this.client.call('DELETE', `${pathOf(index)}/_alias${pathOf(this.#aliasOf(index))}`, undefined, [MISSING]);
    await this.#document.delete();
  }

  async check(indexes: string[]): Promise<void> {
    for (const index of indexes) {
      const noted = this.#document.noteOf(index)?.identity;
      const identity = await this.#identityOf(index);
      // An account that may not read the settings can still see whether the alias is there.
      const isSame = identity ? identity === (noted ?? identity) : await this.exists(this.#aliasOf(index));
      if (!isSame)
        throw new Failure(
          'TARGET_CHANGED',
          `The index ${quoted(index)} has been deleted, replaced or restored. Copy its table again with --recopy.`,
          { side: 'target', table: index },
        );
      if (identity && !noted) await this.#document.note(index, { identity });
    }
    this.#checked = { indexes, at: performance.now() };
  }

  async exists(index: string): Promise<boolean> {
    return (await this.client.call('HEAD', pathOf(index), undefined, [MISSING])).status !== MISSING;
  }

  /**
   * Deleting an index deletes its aliases, through which readers reach it. They are given to the new index, and are
   * noted in the state meanwhile so that a crash does not lose them.
   */
  async create({ name: index, columns }: Collection): Promise<void> {
    const present = await this.#about<{ aliases: IndexNote['aliases'] }>(index, '_alias');
    const aliases = present?.aliases ?? this.#document.noteOf(index)?.aliases;
    if (present) await this.#document.note(index, { aliases });
    await this.drop(index);
    const definition = {
      settings: {
        'index.mapping.total_fields.limit': 1000 + 2 * columns.length,
        // An index template may set `async`, with which a crash loses writes that were acknowledged.
        'index.translog.durability': 'request',
      },
      mappings: mappingOf(columns),
      aliases: { ...aliases, [this.#aliasOf(index)]: {} },
    };
    await this.client.call('PUT', pathOf(index), definition).catch(async (error: unknown) => {
      const others = Object.keys(aliases ?? {}).filter((alias) => alias !== this.#aliasOf(index));
      if (others.length === 0 || !(error instanceof ServerRefusal)) throw error;
      // The account may lack the right to create an alias, or its filter may not fit the new mapping. The aliases are
      // forgotten, so that they do not block every later copy.
      await this.#document.note(index, {});
      const way = `The next run makes ${quoted(index)} without its aliases, so add them again: ${others.join(', ')}.`;
      throw new Failure(
        'SERVER_REFUSED',
        `${error.message} ${way}`,
        { side: 'target', table: index },
        { cause: error },
      );
    });
    await this.#document.note(index, { identity: await this.#identityOf(index) });
  }

  async drop(index: string): Promise<void> {
    await this.client.call('DELETE', pathOf(index), undefined, [MISSING]);
  }

  /** Deletes the documents and keeps the index, with the aliases and settings that others have given it. */
  async truncate(index: string): Promise<void> {
    const path = `${pathOf(index)}/_delete_by_query?max_docs=${DELETED_AT_ONCE}&conflicts=proceed`;
    while ((await this.count(index)) > 0) await this.client.call('POST', path, { query: { match_all: {} } });
  }

  async write(writes: RowWrite[], state?: StateFields): Promise<void> {
    const { indexes, at } = this.#checked;
    if (writes.length > 0 && performance.now() - at > CHECK_AFTER_MS * indexes.length) await this.check(indexes);
    let actions: string[] = [];
    let size = 0;
    for (const write of writes) {
      const action = this.#actionFor(write);
      actions.push(action);
      if ((size += Buffer.byteLength(action)) < REQUEST_BYTES) continue;
      await this.#bulk(actions);
      [actions, size] = [[], 0];
    }
    await this.#bulk(actions);
    if (state) await this.#document.update(state);
  }

  async read({ name: index, columns }: Collection, ids: string[]): Promise<(TextRow | undefined)[]> {
    const { text } = await this.client.call('POST', `${pathOf(index)}/_mget`, { ids: ids.map(documentId) });
    const { docs } = parseExactly(text) as { docs: { _source?: Document; error?: Problem }[] };
    return docs.map(({ _source, error }) => {
      if (error) throw this.client.failure(500, error);
      return _source && rowOf(columns, _source);
    });
  }

  async count(index: string): Promise<number> {
    await this.#onAllShards(index, '_refresh');
    return (await this.#onAllShards<{ count: number }>(index, '_count')).count;
  }

  close(): Promise<void> {
    return Promise.resolve(this.client.close());
  }

  /**
   * A write to an index that has been deleted would create a new one. Rows are written through this alias with
   * `require_alias`, so that such a write fails.
   */
  #aliasOf(index: string): string {
    return `${STATE_COLLECTION}-${this.pipeline}-${index}`;
  }

  /** Returns undefined if there is no such index, or if the account may not ask. */
  async #about<T>(index: string, what: string): Promise<T | undefined> {
    const { status, text } = await this.client.call('GET', `${pathOf(index)}/${what}`, undefined, [MISSING, FORBIDDEN]);
    return status < 300 ? Object.values(JSON.parse(text) as Record<string, T>)[0] : undefined;
  }

  /** A restored index has a new uuid, or a new history uuid if it was restored over a closed index. */
  async #identityOf(index: string): Promise<string | undefined> {
    const what = '_settings/index.uuid,index.history.uuid?flat_settings=true';
    const found = await this.#about<{ settings: Record<string, string | undefined> }>(this.#aliasOf(index), what);
    return found && [found.settings['index.uuid'], found.settings['index.history.uuid']].join(' ');
  }

  #actionFor({ collection: { name: index, columns }, id, row }: RowWrite): string {
    // A request from a run that has died may still be on its way. It has a lower version, so it cannot undo later
    // writes.
    const version = this.#document.sequenceNumber * VERSIONS_PER_STATE;
    const common = { _id: documentId(id), version, version_type: 'external_gte' };
    if (!row) return `${JSON.stringify({ delete: { _index: index, ...common } })}\n`;
    const action = { _index: this.#aliasOf(index), require_alias: true, ...common };
    return `${JSON.stringify({ index: action })}\n${documentOf(columns, row)}\n`;
  }

  async #bulk(actions: string[]): Promise<void> {
    const { client } = this;
    for (const pause = client.pauses(); actions.length > 0;) {
      const { items } = await client.json<{ items: Record<string, Outcome>[] }>('POST', '/_bulk', actions.join(''));
      if (items.length !== actions.length)
        throw new Failure(
          'PROTOCOL_ERROR',
          `The target answered ${items.length} of ${actions.length} writes. Run again.`,
        );
      const outcomes = items.map((item) => Object.values(item)[0]);
      const failed = outcomes.filter((outcome): outcome is Required<Outcome> => !!outcome.error);
      const refused = failed.find(({ status }) => status !== TOO_BUSY);
      if (refused) {
        const advice = `It is about the document ${quoted(refused._id)} of ${quoted(refused._index)}. Mend that and run again, or copy the table again with --recopy.`;
        throw client.failure(refused.status, refused.error, advice, { table: refused._index, row: refused._id });
      }
      actions = actions.filter((_, i) => outcomes[i].error);
      if (failed.length > 0) await pause(failed[0].error);
    }
  }

  /** A request to all shards succeeds even if some of them have failed, so the count of failures is checked. */
  async #onAllShards<T>(index: string, action: string): Promise<T> {
    const result = await this.client.json<T & Shards>('POST', `${pathOf(index)}/${action}`);
    const { failed, failures } = result._shards;
    if (failed > 0) throw this.client.failure(503, failures?.[0].reason ?? { type: 'a shard has failed' });
    return result;
  }
}

export async function openRowSink(endpoint: Endpoint, pipeline: string, signal: AbortSignal): Promise<RowSink> {
  return new OpenSearchSink(await openClient(endpoint, signal), pipeline);
}
