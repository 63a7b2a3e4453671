import oracledb from 'oracledb';
import { plainDecimal } from '../../batch/index.js';
import type { Rows } from '../../codec/index.js';
import { type Endpoint, type Result, Session } from '../../connection/index.js';
import { Failure, isRefusal, type ServerRefusal } from '../../errors.js';
import { driverMessage, openConnection } from './connect.js';
import { linkOf, markInvalidText } from './driver-hook.js';
import { fromDriver, toIso } from './intervals.js';
import { literal, quote } from './sql.js';
import { type Field, isUnicode, type Server } from './types.js';

export const BUSY = ['ORA-00054', 'ORA-30006', 'ORA-04021'];
const OBJECT_DEADLOCK = 'ORA-04020';
/** If an account has no right on a table, a view or a package, Oracle reports that the object does not exist. */
export const DENIED = ['ORA-00942', 'ORA-01031', 'ORA-41900', 'ORA-41904', 'ORA-01749', 'PLS-00201', 'PLS-00904'];

/** Work tables need names of 128 bytes, which Oracle allows from release 12.2. */
const OLDEST_VERSION = 12_02_00_00_00;
/** The longest timeout that DBMS_LOCK does not treat as infinite. */
const LONGEST_WAIT_SECONDS = 32_766;

const ADVICE: Record<string, string> = {
  'ORA-00942': 'Check the name, or else the account lacks a right on it',
  'ORA-01466': 'The table was altered after the snapshot was taken, or seconds before. Run it again',
  'ORA-01555': 'The snapshot outlived its undo. Raise UNDO_RETENTION, or read with more readers',
  'ORA-01882': "The server's time zone file lacks that region. Load the column as text, or update the file",
  'ORA-02291': 'If the key refers to the same table, add --useworktables, so that one statement inserts all rows',
  'ORA-32034': 'A query that starts with WITH needs distinct column names, and cannot be a --datadrivenquery',
};

/** These override whatever a logon trigger or the database sets for how values are printed, parsed and compared. */
const SETTINGS = `NLS_CALENDAR = 'GREGORIAN' NLS_NUMERIC_CHARACTERS = '.,' NLS_SORT = 'BINARY' NLS_COMP = 'BINARY'
  NLS_DATE_FORMAT = 'YYYY-MM-DD HH24:MI:SS' NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'
  NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZR' NLS_NCHAR_CONV_EXCP = 'TRUE'`;

/** The driver decodes a NUMBER to exact text and then converts it to a double. This option keeps the text. */
export const EXACT_NUMBERS: oracledb.ExecuteOptions = {
  fetchTypeHandler: ({ dbType }) => (dbType === oracledb.DB_TYPE_NUMBER ? { type: oracledb.STRING } : undefined),
};

/** Returns undefined if the server refuses with one of the codes. */
export async function unless<T>(codes: string[], attempt: Promise<T>): Promise<T | undefined> {
  try {
    return await attempt;
  } catch (error) {
    if (isRefusal(error, ...codes)) return undefined;
    throw error;
  }
}

function textOf(value: unknown, { dbType }: Field): string | null {
  if (value === null || value === undefined) return null;
  if (value instanceof oracledb.IntervalYM || value instanceof oracledb.IntervalDS) return toIso(fromDriver(value));
  const text = `${value as string | number | boolean}`;
  return dbType === oracledb.DB_TYPE_NUMBER ? plainDecimal(text)! : text;
}

export class OracleSession extends Session {
  server!: Server;
  user = '';
  schema = '';
  /** Distinguishes this database from others, but not from its clones. */
  place = '';
  /** Oracle's unique id for the session. It is empty if the account may not use DBMS_SESSION. */
  uniqueId = '';

  private constructor(
    private readonly connection: oracledb.Connection,
    endpoint: Endpoint,
    run: AbortController,
    helper: boolean,
  ) {
    super(endpoint, run, linkOf(connection), helper);
  }

  static async open(endpoint: Endpoint, run: AbortController): Promise<OracleSession> {
    const session = new OracleSession(await openConnection(endpoint, run.signal), endpoint, run, false);
    try {
      await session.#configure();
    } catch (error) {
      await session.close();
      throw error;
    }
    return session;
  }

  get lockSeconds(): number {
    return Math.min(Math.ceil(this.endpoint.lockMs / 1000), LONGEST_WAIT_SECONDS);
  }

  async #configure(): Promise<void> {
    const { connection, endpoint } = this;
    this.version = connection.oracleServerVersionString;
    if (connection.oracleServerVersion < OLDEST_VERSION)
      throw new Failure(
        'UNSUPPORTED',
        `The ${endpoint.side} is Oracle ${this.version}. rowferry needs 12.2 or later.`,
        { side: endpoint.side },
      );
    connection.module = 'rowferry';
    connection.action = this.tag;
    await this.run(`ALTER SESSION SET ${SETTINGS}`);
    await this.run("ALTER SESSION SET TIME_ZONE = '+00:00'");
    await this.run(`ALTER SESSION SET DDL_LOCK_TIMEOUT = ${this.lockSeconds}`);
    // A DELETE must see the rows committed by a run that held the table's lock before this one.
    await this.run('ALTER SESSION SET ISOLATION_LEVEL = READ COMMITTED');
    const { searchPath } = endpoint;
    if (searchPath) {
      const schema = /^"(.+)"$/.exec(searchPath)?.[1] ?? searchPath.toUpperCase();
      await this.run(`ALTER SESSION SET CURRENT_SCHEMA = ${quote(schema)}`);
    }

    const [[user, schema, uniqueName, container, charset, longestString]] = await this.query(`
      SELECT USER, SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA'), SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME'),
        SYS_CONTEXT('USERENV', 'CON_NAME'), value, LENGTHB(RPAD('x', 32767))
      FROM nls_database_parameters WHERE parameter = 'NLS_CHARACTERSET'`);
    this.user = user!;
    this.schema = schema!;
    this.database = container ?? uniqueName!;
    this.place = `${uniqueName}/${container}/`;
    this.server = {
      major: parseInt(this.version),
      charset: charset!,
      longestString: Number(longestString),
      isTarget: endpoint.side === 'target',
    };
    markInvalidText(connection, isUnicode(charset!));
    // In SQL, Oracle reports a package that the account may not use as an invalid identifier (ORA-00904).
    const id = await unless(
      ['ORA-00904', ...DENIED],
      this.value('SELECT SYS.DBMS_SESSION.UNIQUE_SESSION_ID FROM DUAL'),
    );
    this.uniqueId = id ?? '';
  }

  use<T>(work: (connection: oracledb.Connection) => Promise<T>): Promise<T> {
    return this.call(() => work(this.connection));
  }

  /** Checks a statement, and the rights that it needs, without running it. */
  async parse(sql: string): Promise<Field[]> {
    return (await this.use((connection) => connection.getStatementInfo(sql))).metaData ?? [];
  }

  /** Returns the value of a PL/SQL expression, or undefined if the account may not use a package that it names. */
  async evaluate(expression: string): Promise<string | undefined> {
    const result = { dir: oracledb.BIND_OUT, type: oracledb.STRING, maxSize: 100 };
    const evaluated = this.use((connection) =>
      connection.execute<{ result: string }>(`BEGIN :result := TO_CHAR(${expression}); END;`, { result }),
    );
    return (await unless(DENIED, evaluated))?.outBinds?.result;
  }

  /** Returns undefined if the account lacks a right that the statement needs. */
  queryIfAllowed(sql: string): Promise<Rows | undefined> {
    return unless(DENIED, this.query(sql));
  }

  protected override async send(sql: string): Promise<Result> {
    const { rows, metaData = [], rowsAffected } = await this.connection.execute<unknown[]>(sql, [], EXACT_NUMBERS);
    return {
      rows: rows?.map((row) => row.map((value, i) => textOf(value, metaData[i]))) ?? [],
      count: rowsAffected ?? rows?.length ?? 0,
    };
  }

  /**
   * The driver gives the code NJS-500 to every error that ends a connection, and uses the other NJS-5xx codes for
   * network errors. None of those is a refusal.
   */
  protected override refusalOf(error: unknown): ServerRefusal | undefined {
    const message = driverMessage(error);
    const first = /^(ORA|NJS)-\d+/.exec(message)?.[0];
    if (!first || /^NJS-(003|5)/.test(first)) return undefined;
    // ORA-06550 covers every PL/SQL compilation error, so the more specific PLS code that follows it is used.
    const code = (first === 'ORA-06550' && /PLS-\d+/.exec(message)?.[0]) || first;
    const reason = DENIED.includes(code)
      ? 'PERMISSION_DENIED'
      : BUSY.includes(code) || code === OBJECT_DEADLOCK
        ? 'LOCK_TIMEOUT'
        : 'SERVER_REFUSED';
    return this.refusal(reason, [message, ADVICE[code]], code);
  }

  /** Oracle commits an open transaction when a session logs off normally, so it is rolled back first. */
  protected override async sayGoodbye(): Promise<void> {
    await this.connection.rollback();
    await this.connection.close();
  }

  protected override async openHelper(run: AbortController): Promise<Session> {
    return new OracleSession(await openConnection(this.endpoint, run.signal), this.endpoint, run, true);
  }

  /** If the account may not see sessions, the query is refused, which at least shows that the server is alive. */
  protected override async isWorking(tag: string): Promise<boolean> {
    const working = await this.query(`SELECT 1 FROM gv$session WHERE ${isSession(tag)} AND status = 'ACTIVE'
      AND NOT (state = 'WAITING' AND (event LIKE 'SQL*Net%client'
        OR (event LIKE 'enq: T%' AND wait_time_micro > ${(this.lockSeconds + 1) * 1e6})))`);
    return working.length > 0;
  }

  protected override async terminate(tag: string): Promise<void> {
    const sessions = await this.values(
      `SELECT sid || ',' || serial# || ',@' || inst_id FROM gv$session WHERE ${isSession(tag)}`,
    );
    for (const session of sessions) await this.run(`ALTER SYSTEM KILL SESSION ${literal(session)} IMMEDIATE`);
  }
}

function isSession(tag: string): string {
  return `module = 'rowferry' AND action = ${literal(tag)} AND username = USER`;
}
