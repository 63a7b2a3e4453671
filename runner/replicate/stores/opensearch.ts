import * as z from 'zod/mini';
import type { Endpoint } from '../../connection/endpoint.js';
import { Failure, isRefusal, quoted, ServerRefusal } from '../../errors.js';
import { checkStored, parseStored } from '../../state/stored.js';
import { labelState } from '../stored-pipeline.js';
import { type Document, documentId, documentOf, mappingOf, parseExactly, rowOf } from './documents.js';
import { type Client, openClient, type Problem, TOO_BUSY } from './http.js';
import { stateChanged } from './network.js';
import { type Row, type Shelf, type State, STATE_HOME, type Store, type Write } from './store.js';

const REQUEST_BYTES = 4 * 2 ** 20;
const DELETED_AT_ONCE = 10_000;
/** Of 255, the rest is for the start of an alias. */
const LONGEST_NAME_BYTES = 200;
/** Leaves room for the versions that others' updates of a document take. */
const VERSIONS_PER_STATE = 1024;
const METADATA = /^_(id|index|source|type|routing|version|seq_no|primary_term|field_names|ignored|doc_count|tier)$/;
const MISSING = 404;
const FORBIDDEN = 403;
const CONFLICT = 409;
/** While changes flow, the indexes are checked again after this long for each of them. */
const CHECK_AFTER_MS = 5000;

interface Revision {
  _seq_no: number;
  _primary_term: number;
}

interface Outcome {
  _id: string;
  _index: string;
  status: number;
  error?: Problem;
}

interface Shards {
  _shards: { failed: number; failures?: { reason: Problem }[] };
}

/** What the pipeline has recorded about one of its indexes. The state of earlier releases has no such notes. */
const storedIndexNote = z.object({
  /** The index's uuid and history uuid, one of which changes when it is restored from a snapshot. */
  identity: z.optional(z.string()),
  /** The index's aliases, which are kept here while it is created again. */
  aliases: z.optional(z.record(z.string(), z.looseObject({}))),
});
const storedIndexNotes = z.array(z.tuple([z.string(), storedIndexNote]));
const storedFields = z.record(z.string(), z.string());

type IndexNote = z.infer<typeof storedIndexNote>;

const pathOf = (index: string): string => `/${encodeURIComponent(index)}`;

class OpenSearchStore implements Store {
  readonly isAtomic = false;
  state: State = {};
  readonly #statePath: string;
  #revision: Revision | undefined;
  /** The indexes that are being followed, and when they were last seen to be the same. */
  #checked = { homes: [] as string[], at: 0 };

  constructor(
    private readonly client: Client,
    private readonly pipeline: string,
  ) {
    this.#statePath = `/${STATE_HOME}/_doc/${pipeline}`;
  }

  homeOf(parts: string[]): string {
    const index = parts
      .join('.')
      .toLowerCase()
      .replace(/[\\/*?"<>|\s,#:]/g, '_')
      .replace(/^(?=[-_+.]|rowferry-)/, 't');
    if (Buffer.byteLength(index) <= LONGEST_NAME_BYTES) return index;
    throw new Failure('INVALID_NAME', `${quoted(index)} is too long for an index. Give a short --targetschema.`);
  }

  /** A dot would make an object of what comes before it. */
  fieldOf(column: string): string {
    return column.replace(/\.|^\s+$/g, '_').replace(METADATA, '$&_');
  }

  describe(home: string): string {
    return `the index ${quoted(home)}`;
  }

  describeState(pipeline: string): string {
    return `the document ${quoted(pipeline)} of the index ${quoted(STATE_HOME)}`;
  }

  #fieldsIn(source: unknown, pipeline: string): State {
    const { what, wayOut } = labelState(pipeline, this.describeState(pipeline), 'delete it');
    return checkStored(storedFields, source, what, wayOut);
  }

  async readState(): Promise<State> {
    const { status, text } = await this.client.call('GET', this.#statePath, undefined, [MISSING]);
    const found = status === MISSING ? undefined : (JSON.parse(text) as Revision & { _source: unknown });
    this.#revision = found;
    return (this.state = this.#fieldsIn(found?._source ?? {}, this.pipeline));
  }

  async allStates(): Promise<Map<string, State>> {
    if (!(await this.isTaken(STATE_HOME))) return new Map();
    await this.#onAllShards(STATE_HOME, '_refresh');
    type Found = { hits: { hits: { _id: string; _source: unknown }[] } };
    const { hits } = await this.#onAllShards<Found>(STATE_HOME, '_search?size=10000&_source=homes');
    return new Map(hits.hits.map(({ _id, _source }) => [_id, this.#fieldsIn(_source, _id)]));
  }

  async dropState(homes: () => string[]): Promise<void> {
    for (const home of homes())
      await this.client.call('DELETE', `${pathOf(home)}/_alias${pathOf(this.#aliasOf(home))}`, undefined, [MISSING]);
    await this.client.call('DELETE', this.#statePath, undefined, [MISSING]);
  }

  async check(homes: string[]): Promise<void> {
    for (const home of homes) {
      const noted = this.#notes().get(home)?.identity;
      const identity = await this.#identityOf(home);
      // An account that may not read the settings can still see whether the alias is there.
      const isSame = identity ? identity === (noted ?? identity) : await this.isTaken(this.#aliasOf(home));
      if (!isSame)
        throw new Failure(
          'TARGET_CHANGED',
          `The index ${quoted(home)} has been deleted, replaced or restored. Copy its table again with --recopy.`,
        );
      if (identity && !noted) await this.#note(home, { identity });
    }
    this.#checked = { homes, at: performance.now() };
  }

  async isTaken(home: string): Promise<boolean> {
    return (await this.client.call('HEAD', pathOf(home), undefined, [MISSING])).status !== MISSING;
  }

  /** Readers reach the index through their aliases, which would go with it. The state keeps them over a crash. */
  async make({ home, columns }: Shelf): Promise<void> {
    const present = await this.#about<{ aliases: IndexNote['aliases'] }>(home, '_alias');
    const aliases = present?.aliases ?? this.#notes().get(home)?.aliases;
    if (present) await this.#note(home, { aliases });
    await this.remove(home);
    const definition = {
      settings: {
        'index.mapping.total_fields.limit': 1000 + 2 * columns.length,
        // A template may say `async`, under which a crash loses writes that were acknowledged.
        'index.translog.durability': 'request',
      },
      mappings: mappingOf(columns),
      aliases: { ...aliases, [this.#aliasOf(home)]: {} },
    };
    await this.client.call('PUT', pathOf(home), definition).catch(async (error: unknown) => {
      const others = Object.keys(aliases ?? {}).filter((alias) => alias !== this.#aliasOf(home));
      if (others.length === 0 || !(error instanceof ServerRefusal)) throw error;
      // An alias that the account may not make, or whose filter no longer fits, must not block every later copy.
      await this.#note(home, {});
      const way = `The next run makes ${quoted(home)} without its aliases, so add them again: ${others.join(', ')}.`;
      throw new Failure('SERVER_REFUSED', `${error.message} ${way}`);
    });
    await this.#note(home, { identity: await this.#identityOf(home) });
  }

  async remove(home: string): Promise<void> {
    await this.client.call('DELETE', pathOf(home), undefined, [MISSING]);
  }

  /** The index stays, with the aliases and settings that others have given it. */
  async empty(home: string): Promise<void> {
    const path = `${pathOf(home)}/_delete_by_query?max_docs=${DELETED_AT_ONCE}&conflicts=proceed`;
    while ((await this.count(home)) > 0) await this.client.call('POST', path, { query: { match_all: {} } });
  }

  async write(writes: Write[], state?: State): Promise<void> {
    const { homes, at } = this.#checked;
    if (writes.length > 0 && performance.now() - at > CHECK_AFTER_MS * homes.length) await this.check(homes);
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
    if (state) await this.#writeState({ ...this.state, ...state });
  }

  async read({ home, columns }: Shelf, ids: string[]): Promise<(Row | undefined)[]> {
    const { text } = await this.client.call('POST', `${pathOf(home)}/_mget`, { ids: ids.map(documentId) });
    const { docs } = parseExactly(text) as { docs: { _source?: Document; error?: Problem }[] };
    return docs.map(({ _source, error }) => {
      if (error) throw this.client.failure(500, error);
      return _source && rowOf(columns, _source);
    });
  }

  async count(home: string): Promise<number> {
    await this.#onAllShards(home, '_refresh');
    return (await this.#onAllShards<{ count: number }>(home, '_count')).count;
  }

  close(): Promise<void> {
    return Promise.resolve(this.client.close());
  }

  /** A write to an index that has been deleted would make a new one. A write that requires an alias fails. */
  #aliasOf(home: string): string {
    return `${STATE_HOME}-${this.pipeline}-${home}`;
  }

  #notes(): Map<string, IndexNote> {
    const { what, wayOut } = labelState(this.pipeline, this.describeState(this.pipeline), 'delete it');
    return new Map(parseStored(storedIndexNotes, this.state.indexes ?? '[]', `${what}, under "indexes",`, wayOut));
  }

  #note(home: string, note: IndexNote): Promise<void> {
    return this.#writeState({ ...this.state, indexes: JSON.stringify([...this.#notes().set(home, note)]) });
  }

  /** Undefined if there is no such index, or the account may not ask. */
  async #about<T>(index: string, what: string): Promise<T | undefined> {
    const { status, text } = await this.client.call('GET', `${pathOf(index)}/${what}`, undefined, [MISSING, FORBIDDEN]);
    return status < 300 ? Object.values(JSON.parse(text) as Record<string, T>)[0] : undefined;
  }

  /** A restored index has a new uuid. If it was restored over a closed one, it has a new history instead. */
  async #identityOf(home: string): Promise<string | undefined> {
    const what = '_settings/index.uuid,index.history.uuid?flat_settings=true';
    const found = await this.#about<{ settings: Record<string, string | undefined> }>(this.#aliasOf(home), what);
    return found && [found.settings['index.uuid'], found.settings['index.history.uuid']].join(' ');
  }

  #actionFor({ shelf: { home, columns }, id, row }: Write): string {
    // A request of a run that has died may still be on its way. Its lower version keeps it from undoing later ones.
    const version = this.#revision!._seq_no * VERSIONS_PER_STATE;
    const common = { _id: documentId(id), version, version_type: 'external_gte' };
    if (!row) return `${JSON.stringify({ delete: { _index: home, ...common } })}\n`;
    const index = { _index: this.#aliasOf(home), require_alias: true, ...common };
    return `${JSON.stringify({ index })}\n${documentOf(columns, row)}\n`;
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
      const failed = outcomes.filter(({ error }) => error);
      const refused = failed.find(({ status }) => status !== TOO_BUSY);
      if (refused) {
        const advice = `It is about the document ${quoted(refused._id)} of ${quoted(refused._index)}. Mend that and run again, or copy the table again with --recopy.`;
        throw client.failure(refused.status, refused.error!, advice);
      }
      actions = actions.filter((_, i) => outcomes[i].error);
      if (failed.length > 0) await pause(failed[0].error!);
    }
  }

  async #writeState(state: State): Promise<void> {
    const { client } = this;
    const last = this.#revision;
    if (!last) {
      // With one shard, sequence numbers only ever grow.
      const index = { settings: { number_of_shards: 1, auto_expand_replicas: '0-1' }, mappings: { enabled: false } };
      await client.call('PUT', `/${STATE_HOME}`, index).catch((error: unknown) => {
        if (!isRefusal(error, 'resource_already_exists_exception')) throw error;
      });
    }
    const condition = last ? `if_seq_no=${last._seq_no}&if_primary_term=${last._primary_term}` : 'op_type=create';
    const { status, text } = await client.call('PUT', `${this.#statePath}?${condition}`, state, [CONFLICT, MISSING]);
    if (status >= 300) throw stateChanged();
    this.#revision = JSON.parse(text) as Revision;
    this.state = state;
  }

  /** Such a request succeeds even if some shards have failed. */
  async #onAllShards<T>(index: string, action: string): Promise<T> {
    const result = await this.client.json<T & Shards>('POST', `${pathOf(index)}/${action}`);
    const { failed, failures } = result._shards;
    if (failed > 0) throw this.client.failure(503, failures?.[0].reason ?? { type: 'a shard has failed' });
    return result;
  }
}

export async function openStore(endpoint: Endpoint, pipeline: string, signal: AbortSignal): Promise<Store> {
  return new OpenSearchStore(await openClient(endpoint, signal), pipeline);
}
