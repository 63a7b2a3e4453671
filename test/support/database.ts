import { randomBytes } from 'node:crypto';
import type { Cell, Connection, Engine } from './engines/engine.js';

export interface Account {
  user: string;
  password: string;
  url: string;
}

export interface Column {
  name: string;
  type: string;
  nullable: boolean;
}

const randomName = () => `rf${randomBytes(6).toString('hex')}`;

/** One connection. Every value is the server's own text, so nothing passes through a number or a Date. */
export class Session {
  constructor(
    readonly engine: Engine,
    protected readonly connection: Connection,
  ) {}

  async run(sql: string): Promise<void> {
    await this.connection.query(sql);
  }

  rows(sql: string): Promise<Cell[][]> {
    return this.connection.query(sql);
  }

  async column(sql: string): Promise<Cell[]> {
    return (await this.rows(sql)).map(([first]) => first);
  }

  async value(sql: string): Promise<Cell> {
    const rows = await this.rows(sql);
    if (rows.length !== 1) throw new Error(`Expected one row, got ${rows.length}: ${sql}`);
    return rows[0][0];
  }

  /** `from` is SQL, so it may carry a WHERE. */
  async count(from: string): Promise<number> {
    return Number(await this.value(`SELECT COUNT(*) FROM ${from}`));
  }

  /** `ROWS:HASH` of the expressions over `from`. Comparable across engines for integers, decimals, text and dates. */
  async checksum(from: string, expressions: string[]): Promise<string> {
    const [row] = await this.rows(this.engine.checksum(from, expressions));
    return row.join(':');
  }

  async id(): Promise<number> {
    return Number(await this.value(this.engine.sessionId));
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}

/** A database of its own on a server, and an administrator's session in it. */
export class Database extends Session {
  readonly schema: string;
  private readonly sessions: Session[] = [];
  private readonly users: string[] = [];

  private constructor(
    engine: Engine,
    connection: Connection,
    readonly name: string,
    readonly url: string,
    private readonly serverUrl: string,
  ) {
    super(engine, connection);
    this.schema = engine.defaultSchema(name);
  }

  static async create(engine: Engine, serverUrl: string): Promise<Database> {
    const name = randomName();
    await runEach(engine, serverUrl, [engine.createDatabase(name)]);
    const url = new URL(serverUrl);
    url.pathname = name;
    return new Database(engine, await engine.connect(url.href), name, url.href, serverUrl);
  }

  /** Another connection, closed with the database. */
  async session(url = this.url): Promise<Session> {
    const session = new Session(this.engine, await this.engine.connect(url));
    this.sessions.push(session);
    return session;
  }

  /** An account that holds only the given rights, such as `{ orders: 'SELECT, INSERT' }`. Dropped with the database. */
  async account(grants: Record<string, string> = {}, password = randomName()): Promise<Account> {
    const user = randomName();
    this.users.push(user);
    await this.run(this.engine.createAccount(user, password, this.name));
    for (const [object, rights] of Object.entries(grants)) await this.run(`GRANT ${rights} ON ${object} TO ${user}`);
    const url = new URL(this.url);
    url.username = user;
    url.password = encodeURIComponent(password);
    return { user, password, url: url.href };
  }

  /** Base tables, sorted. */
  async tables(): Promise<string[]> {
    const names = await this.column(`SELECT table_name FROM information_schema.tables
      WHERE table_schema = ${this.engine.literal(this.schema)} AND table_type = 'BASE TABLE'`);
    return (names as string[]).sort();
  }

  async columns(table: string): Promise<Column[]> {
    const rows = await this.rows(this.engine.columns(table));
    return rows.map(([name, type, nullable]) => ({ name: name!, type: type!, nullable: nullable === 'YES' }));
  }

  primaryKey(table: string): Promise<Cell[]> {
    return this.column(this.engine.primaryKey(table));
  }

  async drop(): Promise<void> {
    const { engine } = this;
    await Promise.all([this, ...this.sessions].map((session) => session.close()));
    await runEach(engine, this.serverUrl, [engine.dropDatabase(this.name), ...this.users.map(engine.dropAccount)]);
  }
}

async function runEach(engine: Engine, url: string, statements: string[]): Promise<void> {
  const connection = await engine.connect(url);
  try {
    for (const sql of statements) await connection.query(sql);
  } finally {
    await connection.close();
  }
}
