import { Redis } from 'ioredis';
import { connect, type Connector } from '../../connection/connect.js';
import { addressOf, type Endpoint } from '../../connection/endpoint.js';
import { Failure, messageOf, quoted } from '../../errors.js';
import { lost, refusal, stateChanged, tlsOptions, unavailable } from './network.js';
import { percentEncoded, type Row, type Shelf, type State, STATE_HOME, type Store, type Write } from './store.js';

type Command = [name: string, ...args: (string | Buffer)[]];

const KEYS_AT_ONCE = 5000;

const TO_THE_PRIMARY = 'Check that the address leads to the primary.';
/** The errors that a restart, a failover or a slow script brings about, and that end with it. */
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

const isReply = (error: unknown): error is Error => error instanceof Error && error.name === 'ReplyError';

const connector: Connector<Redis> = {
  attempt(endpoint, first) {
    const { host, port, user, password, database, tls, stallMs } = endpoint;
    // A plain port never answers a TLS greeting, while a TLS port hangs up on plain text. So plain text is tried first.
    const encrypted = tls.mode === 'offered' ? !first : first;
    const client = new Redis({
      ...(host.startsWith('/') ? { path: host } : { host, port }),
      tls: encrypted ? tlsOptions(endpoint) : undefined,
      protocol: 2,
      lazyConnect: true,
      connectTimeout: 0,
      socketTimeout: stallMs,
      // A command that is sent again on a new connection would run outside its WATCH.
      retryStrategy: null,
      enableReadyCheck: false,
      disableClientInfo: true,
    });
    let cause: unknown;
    client.on('error', (error) => (cause ??= error));
    const hasLogin = Boolean(user) || password !== undefined;
    const logIn = async (): Promise<Redis> => {
      await client.connect();
      // No password is sent before the port has answered. The account needs no right to PING for that.
      await client.ping().catch((error: unknown) => {
        if (!isReply(error) || (!hasLogin && !error.message.startsWith('NOPERM'))) throw error;
      });
      if (hasLogin) await client.call('auth', ...(user ? [user] : []), password ?? '');
      // A connection starts in database 0, so the account needs no right to SELECT that one.
      if (database && Number(database) !== 0) await client.select(database);
      return client;
    };
    return {
      connected: logIn().catch((error: unknown) => Promise.reject((cause ?? error) as Error)),
      cancel: () => hangUp(client),
    };
  },
  classify(error) {
    if (isReply(error))
      return /DB index|^NOPERM/.test(error.message)
        ? 'database'
        : /AUTH|PASS/.test(error.message)
          ? 'login'
          : 'refused';
    return /ECONNRESET|Connection is closed|no answer/.test(messageOf(error)) ? 'no-tls' : undefined;
  },
  advise(error) {
    if (!isReply(error) || !error.message.startsWith('NOPERM')) return undefined;
    return 'A database other than 0 needs that right. Have it granted with ACL SETUSER name +select.';
  },
};

/** `disconnect` alone waits for a peer that may be dead. */
function hangUp(client: Redis): void {
  client.stream?.destroy();
}

const patternOf = (home: string): string => `${home.replace(/[\\*?[\]]/g, '\\$&')}:*`;

/** Without DEL a field that is now NULL would stay, and HSET could fail after the rest of a MULTI had run. */
function commandsFor(writes: Write[]): Command[] {
  const keys = writes.map(({ shelf, id }) => `${shelf.home}:${id}`);
  const commands: Command[] = [];
  for (let at = 0; at < keys.length; at += KEYS_AT_ONCE) commands.push(['del', ...keys.slice(at, at + KEYS_AT_ONCE)]);
  writes.forEach(({ shelf: { columns }, row }, at) => {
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

class RedisStore implements Store {
  readonly isAtomic = true;
  state: State = {};
  readonly #stateKey: string;
  /** Counts the writes, so that a flush or a restore shows. */
  #revision: string | null = null;
  #cause: unknown;

  constructor(
    private readonly client: Redis,
    private readonly endpoint: Endpoint,
    pipeline: string,
    private readonly signal: AbortSignal,
  ) {
    this.#stateKey = `${STATE_HOME}:${pipeline}`;
    client.on('error', (error) => (this.#cause ??= error));
    signal.addEventListener('abort', () => hangUp(client));
  }

  homeOf(parts: string[]): string {
    return parts.map((part) => percentEncoded(part, /[%:.]/g)).join('.');
  }

  fieldOf(column: string): string {
    return column;
  }

  describe(home: string): string {
    return `the keys ${quoted(patternOf(home))}`;
  }

  describeState(pipeline: string): string {
    return `the key ${quoted(`${STATE_HOME}:${pipeline}`)}`;
  }

  async setting(name: string): Promise<string | undefined> {
    return new RegExp(`^${name}:(.*)`, 'm').exec(await this.#ask(this.client.info()))?.[1];
  }

  async readState(): Promise<State> {
    const { revision = null, ...state } = await this.#ask(this.client.hgetall(this.#stateKey));
    this.#revision = revision;
    return (this.state = state);
  }

  async allStates(): Promise<Map<string, State>> {
    const states = new Map<string, State>();
    for await (const keys of this.#scan(STATE_HOME))
      for (const key of keys)
        states.set(key.toString().slice(STATE_HOME.length + 1), await this.#ask(this.client.hgetall(key)));
    return states;
  }

  async dropState(): Promise<void> {
    await this.#ask(this.client.del(this.#stateKey));
  }

  async check(): Promise<void> {
    // The other policies evict only keys that expire, and ours never do.
    const policy = await this.setting('maxmemory_policy');
    if (!policy?.startsWith('allkeys')) return;
    throw new Failure(
      'CONFIGURATION',
      `The target's maxmemory-policy is ${policy}, so it may drop rows or the pipeline's position without a word. ` +
        'Run CONFIG SET maxmemory-policy noeviction there, or choose a volatile policy.',
    );
  }

  async isTaken(home: string): Promise<boolean> {
    return !(await this.#scan(home).next()).done;
  }

  make({ home }: Shelf): Promise<void> {
    return this.empty(home);
  }

  async empty(home: string): Promise<void> {
    for await (const keys of this.#scan(home)) await this.#ask(this.client.unlink(keys));
  }

  remove(home: string): Promise<void> {
    return this.empty(home);
  }

  async write(writes: Write[], state: State = {}): Promise<void> {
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

  async read({ home, columns }: Shelf, ids: string[]): Promise<(Row | undefined)[]> {
    const fields = columns.map(({ name }) => name);
    const found = await this.#ask(Promise.all(ids.map((id) => this.client.hmgetBuffer(`${home}:${id}`, ...fields))));
    return found.map((values) =>
      values.some(Boolean)
        ? values.map((value, i) => value?.toString(columns[i].type.kind === 'binary' ? 'hex' : 'utf8') ?? null)
        : undefined,
    );
  }

  /** A scan may give a key twice while Redis shrinks its table, so the lesser of two counts. */
  async count(home: string): Promise<number> {
    const counts = [0, 0];
    for (const i of counts.keys()) for await (const keys of this.#scan(home)) counts[i] += keys.length;
    return Math.min(...counts);
  }

  close(): Promise<void> {
    return Promise.resolve(hangUp(this.client));
  }

  /** A primary that becomes a replica loads the data of the new one, which ends a WATCH too. */
  async #whyChanged(): Promise<Failure> {
    const isReplica = (await this.setting('role')) === 'slave';
    return isReplica ? unavailable(this.endpoint, 'it has become a replica', TO_THE_PRIMARY) : stateChanged();
  }

  async *#scan(home: string): AsyncGenerator<Buffer[]> {
    let cursor = '0';
    do {
      const scanning = this.client.scanBuffer(cursor, 'MATCH', patternOf(home), 'COUNT', KEYS_AT_ONCE);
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
      // EXEC only says that an earlier command was refused.
      const { message } = (error as { previousErrors?: Error[] }).previousErrors?.[0] ?? error;
      // If EXEC itself is refused, its message ends with the reason.
      const said = message.replace(/^EXECABORT .*?because of: -?/, '');
      const [code] = said.split(' ');
      const outage = OUTAGES.get(code);
      throw outage ? unavailable(this.endpoint, said, outage) : refusal(said, code, ADVICE.get(code));
    }
  }
}

export async function openStore(endpoint: Endpoint, pipeline: string, signal: AbortSignal): Promise<Store> {
  if (!/^\d*$/.test(endpoint.database ?? ''))
    throw new Failure('CONFIGURATION', 'A Redis database is a number, as in redis://host:6379/0.');
  const store = new RedisStore(await connect(connector, endpoint, signal), endpoint, pipeline, signal);
  try {
    if ((await store.setting('cluster_enabled')) !== '1') return store;
    const advice = 'Use a Redis without cluster mode.';
    throw new Failure('USAGE', `${addressOf(endpoint)} is part of a Redis Cluster, which is not supported. ${advice}`);
  } catch (error) {
    await store.close();
    throw error;
  }
}
