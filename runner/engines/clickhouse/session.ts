import { createHash } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import type { Rows } from '../../codec/index.js';
import { connect, type Connector, type Endpoint, type Result, Session } from '../../connection/index.js';
import { ServerRefusal } from '../../errors.js';
import { literal, parseTabSeparated } from './escapes.js';
import { HttpLink, type Parameters, type Reply, type Request, ServerError, StatusError } from './http.js';
import { chooseSettings, type Role, settingsQuery } from './settings.js';

export const CODES = {
  login: ['192', '193', '194', '195', '516'],
  denied: ['164', '291', '497'],
  unknownDatabase: ['81'],
  unknownTable: ['60', '218'],
  syntax: ['62'],
  sessionLocked: ['373'],
};

const LISTS_TABLES = /^SELECT [^']*\sFROM system\.tables WHERE /;
/** The errors for a table that was dropped during a listing. Code 1000 is for the table's missing file. */
const DROPPED_MEANWHILE = [...CODES.unknownTable, '1000'];
const LISTING_TRIES = 20;

/** The server holds the result back until the statement has ended, so that an error cannot follow a 200. */
export const WHOLE_RESULT: Parameters = { wait_end_of_query: '1', default_format: 'TabSeparatedWithNames' };

export type NamedRow = Record<string, string | null>;

interface Handshake {
  link: HttpLink;
  facts: string[];
  settings: NamedRow[];
}

export function isRefusal(error: unknown, codes: string[]): boolean {
  return error instanceof ServerRefusal && codes.includes(error.serverCode);
}

export function recordsOf([names, ...rows]: Rows): NamedRow[] {
  return rows.map((row) => Object.fromEntries(row.map((cell, i) => [names[i]!, cell])));
}

async function fetchTable(link: HttpLink, request: Request): Promise<Rows> {
  const { body } = await link.send({ ...request, parameters: { ...request.parameters, ...WHOLE_RESULT } });
  return parseTabSeparated(await buffer(body));
}

async function handshake(link: HttpLink, role: Role): Promise<Handshake> {
  const ask = (sql: string): Promise<Rows> => fetchTable(link, { sql, id: '', parameters: {} });
  const [, facts] = await ask(`SELECT version(), currentDatabase(), timezone(), hostName(),
    (SELECT any(metadata_path) FROM system.databases WHERE name = 'system')`);
  if (facts?.length !== 5) throw new StatusError('what answers there is not ClickHouse');
  return { link, facts: facts as string[], settings: recordsOf(await ask(settingsQuery(role))) };
}

const connectorFor = (role: Role): Connector<Handshake> => ({
  attempt(endpoint, encrypted) {
    const link = new HttpLink(endpoint, encrypted);
    return { connected: handshake(link, role), cancel: () => link.destroy() };
  },
  classify(error) {
    if (error instanceof ServerError) {
      if (CODES.login.includes(error.code)) return 'login';
      return CODES.unknownDatabase.includes(error.code) ? 'database' : 'refused';
    }
    if (error instanceof StatusError) return 'refused';
    // OpenSSL gives these messages for a reply in plain HTTP.
    return /wrong version number|packet length too long/.test(String(error)) ? 'no-tls' : undefined;
  },
  advise: (error) =>
    error instanceof StatusError || /Parse Error/.test(String(error))
      ? "Check that the port is ClickHouse's for HTTP, often 8123 or 8443 and not 9000, and any proxy in front of it."
      : undefined,
});

/** HTTP has no sessions, so a session here is a series of requests whose query ids all start with its tag. */
export class ClickhouseSession extends Session {
  timeZone = '';
  /** The same for all sessions of one server, whatever proxy lies between. Like any tag, it is a 63-bit number. */
  serverId = '';
  /** Statements that are run when the session ends in any way but a kill. */
  cleanup: string[] = [];
  #settings: Parameters = {};
  #requests = 0;
  #publishing = false;

  private constructor(
    endpoint: Endpoint,
    run: AbortController,
    private readonly link: HttpLink,
    helper: boolean,
  ) {
    super(endpoint, run, link, helper);
  }

  static async open(endpoint: Endpoint, run: AbortController, role: Role): Promise<ClickhouseSession> {
    const { link, facts, settings } = await connect(connectorFor(role), endpoint, run.signal);
    try {
      const chosen = chooseSettings(role, settings, endpoint);
      const session = new ClickhouseSession(endpoint, run, link, false);
      [session.version, session.database, session.timeZone] = facts;
      session.serverId = String(createHash('sha256').update(facts.slice(3).join()).digest().readBigUInt64BE() >> 1n);
      session.#settings = chosen;
      return session;
    } catch (error) {
      link.destroy();
      throw error;
    }
  }

  #request(sql: string, parameters?: Parameters): Request {
    const id = `rowferry-${this.tag}-${this.#publishing ? 'publish' : 'work'}-${this.#requests++}`;
    return { sql, id, parameters: { ...this.#settings, ...parameters } };
  }

  /**
   * On an old server, a query of `system.tables` fails if a table of the database is dropped meanwhile. So it is tried
   * again.
   */
  async #fetch(sql: string): Promise<Rows> {
    for (let tries = 1; ; tries++) {
      try {
        return await fetchTable(this.link, this.#request(sql));
      } catch (error) {
        const raced = error instanceof ServerError && DROPPED_MEANWHILE.includes(error.code) && LISTS_TABLES.test(sql);
        if (!raced || tries === LISTING_TRIES) throw error;
      }
    }
  }

  protected async send(sql: string): Promise<Result> {
    const rows = (await this.#fetch(sql)).slice(1);
    return { rows, count: rows.length };
  }

  /** Rows by their columns' names, for system tables whose columns differ between versions. */
  async records(sql: string): Promise<NamedRow[]> {
    return recordsOf(await this.call(() => this.#fetch(sql)));
  }

  /** Undefined if the server refuses it with one of these codes. */
  async queryUnless(codes: string[], sql: string): Promise<Rows | undefined> {
    return this.query(sql).catch((error: unknown) => {
      if (isRefusal(error, codes)) return undefined;
      throw error;
    });
  }

  /** Starts a statement whose reply the caller reads, through `call`. */
  start(sql: string, parameters?: Parameters, data?: Uint8Array[]): Promise<Reply> {
    return this.call(() => this.link.send({ ...this.#request(sql, parameters), data }));
  }

  /**
   * Runs a statement that changes the target. If the run is stopped, the statement is left to finish and is not
   * cancelled.
   */
  async publish(sql: string): Promise<void> {
    const { cleanup } = this;
    // If the reply is lost, the statement may still be running. The cleanup is then skipped, so that the next run waits
    // for it.
    this.cleanup = [];
    this.#publishing = true;
    const committed = this.runCommit(sql);
    this.#publishing = false;
    try {
      await committed;
      this.cleanup = cleanup;
    } catch (error) {
      if (error instanceof ServerRefusal) this.cleanup = cleanup;
      throw error;
    }
  }

  protected refusalOf(error: unknown): ServerRefusal | undefined {
    if (!(error instanceof ServerError)) return undefined;
    return this.refusal(
      CODES.denied.includes(error.code) ? 'PERMISSION_DENIED' : 'SERVER_REFUSED',
      [error.message],
      error.code,
    );
  }

  protected async sayGoodbye(): Promise<void> {
    for (const statement of this.cleanup) await this.send(statement);
  }

  protected openHelper(run: AbortController): Promise<Session> {
    const helper = new ClickhouseSession(this.endpoint, run, new HttpLink(this.endpoint, this.link.encrypted), true);
    if (this.link.destroyed) helper.cleanup = this.cleanup;
    return Promise.resolve(helper);
  }

  async isWorking(tag: string): Promise<boolean> {
    return (
      (await this.query(`SELECT 1 FROM system.processes WHERE query_id LIKE ${literal(`rowferry-${tag}-%`)}`)).length >
      0
    );
  }

  protected async terminate(tag: string): Promise<void> {
    await this.run(`KILL QUERY WHERE query_id LIKE ${literal(`rowferry-${tag}-work-%`)} ASYNC`);
  }
}
