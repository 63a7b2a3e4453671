import type { Redis } from 'ioredis';
import { addressOf, connect, type Endpoint } from '../../connection/index.js';
import { Failure, quoted } from '../../errors.js';
import {
  type Collection,
  percentEncoded,
  type RowSink,
  type RowWrite,
  STATE_COLLECTION,
  type StateFields,
  type TextRow,
} from '../api/index.js';
import { lost, refusal, stateChanged, unavailable } from '../key-value/failures.js';
import { connector, hangUp, isReply } from './connect.js';

type Command = [name: string, ...args: (string | Buffer)[]];

const KEYS_AT_ONCE = 5000;

const TO_THE_PRIMARY = 'Check that the address leads to the primary.';
/** These errors come from a restart, a failover or a slow script, and stop by themselves. Each has its advice. */
const OUTAGES = new Map([
  ['READONLY', TO_THE_PRIMARY],
  ['MASTERDOWN', TO_THE_PRIMARY],
  ['NOREPLICAS', 'Check its replicas.'],
  ['LOADING', 'Let it finish.'],
  ['BUSY', 'Let that finish.'],
]);
const ADVICE = new Map([
  ['OOM', 'Raise its maxmemory, and run again.'],
  ['NOPERM', 'Have that right granted to the account with ACL SETUSER.'],
]);

const patternOf = (prefix: string): string => `${prefix.replace(/[\\*?[\]]/g, '\\$&')}:*`;

/**
 * Each key is deleted before it is set. Otherwise a field that has become NULL would stay, and HSET could fail on a key
 * of another type after the rest of the MULTI had run.
 */
function commandsFor(writes: RowWrite[]): Command[] {
  const keys = writes.map(({ collection, id }) => `${collection.name}:${id}`);
  const commands: Command[] = [];
  for (let at = 0; at < keys.length; at += KEYS_AT_ONCE) commands.push(['del', ...keys.slice(at, at + KEYS_AT_ONCE)]);
  writes.forEach(({ collection: { columns }, row }, at) => {
    if (!row) return;
    const set: Command = ['hset', keys[at]];
    row.forEach((value, i) => {
      if (value !== null)
        set.push(columns[i].name, columns[i].type.kind === 'binary' ? Buffer.from(value, 'hex') : value);
    });
    commands.push(set);
  });
  return commands;
}

class RedisSink implements RowSink {
  readonly isAtomic = true;
  state: StateFields = {};
  readonly #stateKey: string;
  /** The state's `revision` field counts the writes, so that a flush or a restore of the database is noticed. */
  #revision: string | null = null;
  #cause: unknown;

  constructor(
    private readonly client: Redis,
    private readonly endpoint: Endpoint,
    pipeline: string,
    private readonly signal: AbortSignal,
  ) {
    this.#stateKey = `${STATE_COLLECTION}:${pipeline}`;
    client.on('error', (error) => (this.#cause ??= error));
    signal.addEventListener('abort', () => hangUp(client));
  }

  collectionName(parts: string[]): string {
    return parts.map((part) => percentEncoded(part, /[%:.]/g)).join('.');
  }

  fieldName(column: string): string {
    return column;
  }

  describe(prefix: string): string {
    return `the keys ${quoted(patternOf(prefix))}`;
  }

  describeState(pipeline: string): string {
    return `the key ${quoted(`${STATE_COLLECTION}:${pipeline}`)}`;
  }

  async setting(name: string): Promise<string | undefined> {
    return new RegExp(`^${name}:(.*)`, 'm').exec(await this.#ask(this.client.info()))?.[1];
  }

  async readState(): Promise<void> {
    const { revision = null, ...state } = await this.#ask(this.client.hgetall(this.#stateKey));
    this.#revision = revision;
    this.state = state;
  }

  async readAllStates(field: string): Promise<Map<string, string | undefined>> {
    const values = new Map<string, string | undefined>();
    for await (const keys of this.#scan(STATE_COLLECTION)) {
      for (const key of keys) {
        const state: StateFields = await this.#ask(this.client.hgetall(key));
        values.set(key.toString().slice(STATE_COLLECTION.length + 1), state[field]);
      }
    }
    return values;
  }

  async dropState(): Promise<void> {
    await this.#ask(this.client.del(this.#stateKey));
  }

  async check(): Promise<void> {
    // Only the `allkeys` policies can evict our keys. The others evict keys that expire, and ours never do.
    const policy = await this.setting('maxmemory_policy');
    if (!policy?.startsWith('allkeys')) return;
    throw new Failure(
      'CONFIGURATION',
      `The target's maxmemory-policy is ${policy}, so it may drop rows or the pipeline's position without a word. ` +
        'Run CONFIG SET maxmemory-policy noeviction there, or choose a volatile policy.',
      { side: 'target' },
    );
  }

  async exists(prefix: string): Promise<boolean> {
    return !(await this.#scan(prefix).next()).done;
  }

  create({ name: prefix }: Collection): Promise<void> {
    return this.truncate(prefix);
  }

  async truncate(prefix: string): Promise<void> {
    for await (const keys of this.#scan(prefix)) await this.#ask(this.client.unlink(keys));
  }

  drop(prefix: string): Promise<void> {
    return this.truncate(prefix);
  }

  async write(writes: RowWrite[], state: StateFields = {}): Promise<void> {
    const { client } = this;
    const key = this.#stateKey;
    const [, found] = await this.#ask(Promise.all([client.watch(key), client.hget(key, 'revision')]));
    if (found !== this.#revision) throw await this.#whyChanged();
    const revision = String(Number(found) + 1);
    const commands = commandsFor(writes);
    commands.push(['hset', key, ...Object.entries({ ...state, revision }).flat()]);
    const replies = await this.#ask(client.multi(commands).exec());
    if (!replies) throw await this.#whyChanged();
    const refused = replies.find(([error]) => error)?.[0];
    if (refused) throw refusal(refused.message, 'EXEC', 'Rows may be missing: copy the tables again with --recopy.');
    this.#revision = revision;
    this.state = { ...this.state, ...state };
  }

  async read({ name: prefix, columns }: Collection, ids: string[]): Promise<(TextRow | undefined)[]> {
    const fields = columns.map(({ name }) => name);
    const found = await this.#ask(Promise.all(ids.map((id) => this.client.hmgetBuffer(`${prefix}:${id}`, ...fields))));
    return found.map((values) =>
      values.some(Boolean)
        ? values.map((value, i) => value?.toString(columns[i].type.kind === 'binary' ? 'hex' : 'utf8') ?? null)
        : undefined,
    );
  }

  /** SCAN may return a key twice while Redis shrinks its hash table, so this counts twice and takes the lower count. */
  async count(prefix: string): Promise<number> {
    const counts = [0, 0];
    for (const i of counts.keys()) for await (const keys of this.#scan(prefix)) counts[i] += keys.length;
    return Math.min(...counts);
  }

  close(): Promise<void> {
    return Promise.resolve(hangUp(this.client));
  }

  /**
   * A primary that becomes a replica loads the new primary's data, which aborts a WATCH just as a change of the state
   * does.
   */
  async #whyChanged(): Promise<Failure> {
    const isReplica = (await this.setting('role')) === 'slave';
    return isReplica ? unavailable(this.endpoint, 'it has become a replica', TO_THE_PRIMARY) : stateChanged();
  }

  async *#scan(prefix: string): AsyncGenerator<Buffer[]> {
    let cursor = '0';
    do {
      const scanning = this.client.scanBuffer(cursor, 'MATCH', patternOf(prefix), 'COUNT', KEYS_AT_ONCE);
      const [next, keys] = await this.#ask(scanning);
      if (keys.length > 0) yield keys;
      cursor = next.toString();
    } while (cursor !== '0');
  }

  async #ask<T>(reply: Promise<T>): Promise<T> {
    try {
      return await reply;
    } catch (error) {
      this.signal.throwIfAborted();
      if (!isReply(error)) throw lost(this.endpoint, this.#cause ?? error);
      // The error of EXEC only says that an earlier command was refused, so that command's error is reported.
      const { message } = (error as { previousErrors?: Error[] }).previousErrors?.[0] ?? error;
      // If EXEC itself is refused, its message ends with the reason.
      const said = message.replace(/^EXECABORT .*?because of: -?/, '');
      const [code] = said.split(' ');
      const outage = OUTAGES.get(code);
      throw outage ? unavailable(this.endpoint, said, outage) : refusal(said, code, ADVICE.get(code));
    }
  }
}

export async function openRowSink(endpoint: Endpoint, pipeline: string, signal: AbortSignal): Promise<RowSink> {
  if (!/^\d*$/.test(endpoint.database ?? ''))
    throw new Failure('CONFIGURATION', 'A Redis database is a number, as in redis://host:6379/0.', { side: 'target' });
  const sink = new RedisSink(await connect(connector, endpoint, signal), endpoint, pipeline, signal);
  try {
    if ((await sink.setting('cluster_enabled')) !== '1') return sink;
    const advice = 'Use a Redis without cluster mode.';
    throw new Failure('USAGE', `${addressOf(endpoint)} is part of a Redis Cluster, which is not supported. ${advice}`, {
      side: 'target',
    });
  } catch (error) {
    await sink.close();
    throw error;
  }
}
