import { createRequire } from 'node:module';
import { Socket } from 'node:net';
import oracledb from 'oracledb';
import { onTestFinished, vi } from 'vitest';
import { resolveEndpoint } from '../../runner/engines/resolve-endpoint.js';
import { parseTransferJob } from '../../runner/job/transfer.js';
import type { Log } from '../../runner/log/log.js';
import { Redactor } from '../../runner/log/redaction.js';
import { transferSpecOf } from '../../runner/cli/transfer-spec.js';
import { transferTable } from '../../runner/transfer/runs/transfer.js';

/*
 * A stand-in for the part of the driver that talks to a server. Above it runs the real driver: its checks of options
 * and binds, its parser of placeholders and its conversion of fetched values. It is not Oracle: it runs no SQL, and
 * answers each statement by its shape. What it models is that DDL commits, and that a lost session rolls back.
 */

export const internal = (file: string) => createRequire(import.meta.url)(`oracledb/lib/${file}.js`);

const [Connection, ConnectionImpl, ResultSetImpl, LobImpl] = [
  'connection',
  'impl/connection',
  'impl/resultset',
  'thin/lob',
].map(internal);
const { Statement } = internal('thin/statement');

/** As the driver has it from the wire: a NUMBER is text, and a LOB is wrapped by `lob`. */
type Fetched = unknown[][];
type Answer = Fetched | string | number | Error | undefined;

export interface StoredTable {
  /** Name, DATA_TYPE, and any other columns of ALL_TAB_COLS. */
  columns: [string, string, Partial<Record<CatalogColumn, string>>?][];
  /** What a SELECT of its values gives. */
  rows?: Fetched;
  primaryKey?: string;
}

const CATALOG = [
  'owner',
  'bytes',
  'chars',
  'semantics',
  'precision',
  'scale',
  'nullable',
  'virtual',
  'byDefault',
] as const;
type CatalogColumn = (typeof CATALOG)[number];

export function oraError(code: number, words = 'refused'): Error {
  return Object.assign(new Error(`ORA-${String(code).padStart(5, '0')}: ${words}`), { errorNum: code });
}

export const noSuchPackage = () => oraError(6550, "line 1, column 7:\nPLS-00201: identifier 'SYS.X' must be declared");

export function lob(data: string | Buffer, onRead = () => {}) {
  const type = typeof data === 'string' ? oracledb.DB_TYPE_CLOB : oracledb.DB_TYPE_BLOB;
  const locator = new LobImpl();
  locator.init({ _acquireLock() {}, _releaseLock() {} }, Buffer.alloc(40), type, data.length, 8192);
  return Object.assign(locator, { read: async () => (onRead(), data), close() {} });
}

const SELECTED_TYPES: Record<string, oracledb.DbType> = {
  NUMBER: oracledb.DB_TYPE_NUMBER,
  FLOAT: oracledb.DB_TYPE_NUMBER,
  BINARY_FLOAT: oracledb.DB_TYPE_BINARY_FLOAT,
  BINARY_DOUBLE: oracledb.DB_TYPE_BINARY_DOUBLE,
  RAW: oracledb.DB_TYPE_RAW,
  BLOB: oracledb.DB_TYPE_BLOB,
  CLOB: oracledb.DB_TYPE_CLOB,
  NCLOB: oracledb.DB_TYPE_NCLOB,
  JSON: oracledb.DB_TYPE_CLOB,
  XMLTYPE: oracledb.DB_TYPE_CLOB,
};

export class StandIn {
  /** Every statement that was run, with the number of its session. */
  readonly statements: { session: number; sql: string }[] = [];
  readonly parsed: string[] = [];
  /** The changes that have been committed, in order: DELETE, each INSERT's rows, and DDL. */
  readonly committed: { sql: string; rows: unknown[][]; types: string[] }[] = [];
  readonly fetchSizes: number[] = [];
  readonly sockets: Socket[] = [];
  charset = 'AL32UTF8';
  version = 19;
  /** What `getStatementInfo` says of a query. */
  described: object[] = [{ name: 'K', dbType: oracledb.DB_TYPE_NUMBER }];
  readonly #rules: [RegExp, (sql: string, binds: unknown[][]) => Answer][] = [];

  constructor(readonly tables: Record<string, StoredTable> = {}) {}

  /** The latest rule that matches and gives an answer wins. */
  on(pattern: RegExp, answer: Answer | ((sql: string, binds: unknown[][]) => Answer)): this {
    this.#rules.unshift([pattern, typeof answer === 'function' ? answer : () => answer]);
    return this;
  }

  ran(pattern: RegExp): string[] {
    return this.statements.map(({ sql }) => sql).filter((sql) => pattern.test(sql));
  }

  #ruled(sql: string, binds: unknown[][] = []): Answer {
    for (const [pattern, rule] of this.#rules) {
      const answer = pattern.test(sql) ? rule(sql, binds) : undefined;
      if (answer instanceof Error) throw answer;
      if (answer !== undefined) return answer;
    }
  }

  #select(sql: string, session: number): Fetched {
    const name = /(?:table_name = |table_name\) = UPPER\()'([^']+)'|FROM "APP"\."([^"]+)"/.exec(sql)?.slice(1).join('');
    const table = this.tables[name ?? ''];
    const answers: [RegExp, () => Fetched][] = [
      [/nls_database_parameters/, () => [['APP', 'APP', 'ORCL', 'PDB1', this.charset, '4000']]],
      [/UNIQUE_SESSION_ID/, () => [[`000${session}00010001`]]],
      [/FROM all_users/, () => (/'APP'/i.test(sql) ? [['APP']] : [])],
      [/UNION SELECT view_name/, () => (table ? [[name]] : [])],
      [/^SELECT num_rows/, () => [['10', 'N', null, '0']]],
      [/^SELECT MAX\(blocks\)/, () => [['1000000']]],
      [/FROM all_indexes/, () => [['0']]],
      [/FROM session_privs$/, () => [['CREATE TABLE'], ['CREATE SEQUENCE'], ['UNLIMITED TABLESPACE']]],
      [/constraint_type = 'P'/, () => (table.primaryKey ? [[table.primaryKey]] : [])],
      [/^SELECT column_name FROM/, () => table.columns.map(([column]) => [column])],
      [
        /^SELECT column_name, data_type/,
        () =>
          table.columns.map(([column, type, facts]) => [
            column,
            type,
            ...CATALOG.map((fact) => facts?.[fact] ?? (fact === 'nullable' ? 'Y' : null)),
          ]),
      ],
      [/^SELECT 1 FROM "APP"/, () => (table.rows?.length ? [['1']] : [])],
    ];
    return answers.find(([pattern]) => pattern.test(sql))?.[1]() ?? [];
  }

  connect(): oracledb.Connection {
    const socket = new Socket();
    const session = this.sockets.push(socket);
    let open: StandIn['committed'] = [];
    const commit = () => void this.committed.push(...open.splice(0));

    const query = (sql: string, given: Answer, options: { resultSet?: boolean }) => {
      const table = options.resultSet ? this.tables[/FROM "APP"\."([^"]+)"/.exec(sql)?.[1] ?? ''] : undefined;
      const rows = ((given as Fetched) ?? table?.rows ?? this.#select(sql, session)).map((row) => [...row]);
      const typeOf = (value: unknown, i: number) =>
        SELECTED_TYPES[table?.columns[i][1] ?? ''] ?? (value instanceof LobImpl ? oracledb.DB_TYPE_CLOB : undefined);
      const fields = (table?.columns ?? rows[0] ?? []).map((value, i) => ({
        name: `C${i}`,
        dbType: typeOf(value, i) ?? (/^SELECT MIN/.test(sql) ? oracledb.DB_TYPE_NUMBER : oracledb.DB_TYPE_VARCHAR),
      }));
      const resultSet = Object.assign(new ResultSetImpl(), {
        getRows: async (count: number) => (table && this.fetchSizes.push(count), rows.splice(0, count)),
        close() {},
      });
      resultSet._setup(options, fields);
      return { resultSet };
    };

    const execute = async (
      sql: string,
      count: number,
      binds: { values: unknown[]; type: oracledb.DbType }[],
      options: object,
    ) => {
      this.statements.push({ session, sql });
      const statement = new Statement();
      statement._prepare(sql);
      if (statement.bindInfoList.length !== binds.length) throw new Error(`NJS-098: wrong number of binds for ${sql}`);
      const isDdl = (statement.isDdl && !sql.startsWith('ALTER SESSION')) || sql.includes('EXECUTE IMMEDIATE');
      if (isDdl) commit();
      const rows = Array.from({ length: count }, (_, row) => binds.map(({ values }) => values[row] ?? null));
      const given = this.#ruled(sql, rows);
      if (statement.isQuery) return query(sql, given, options);
      if (statement.isDml || isDdl) open.push({ sql, rows, types: binds.map(({ type }) => type.columnTypeName) });
      if (isDdl || sql.startsWith('COMMIT')) commit();
      if (sql === 'ROLLBACK') open = [];
      if (sql.includes(':result')) return { outBinds: { result: given ?? '0' } };
      return typeof given === 'object' ? given : { rowsAffected: given ?? count };
    };

    const connection = new Connection();
    connection._impl = Object.assign(new ConnectionImpl(), {
      nscon: { ntAdapter: { stream: socket }, forceDisconnect: () => (open = []) },
      _protocol: { readBuf: { readStr() {} } },
      getOracleServerVersion: () => this.version * 1e8,
      getOracleServerVersionString: () => `${this.version}.0.0.0.0`,
      setModule() {},
      setAction() {},
      execute,
      getStatementInfo: async (sql: string) => {
        this.parsed.push(sql);
        this.#ruled(`PARSE ${sql}`);
        return { metaData: this.described.map((field) => ({ ...field })) };
      },
      rollback: async () => void (open = []),
      // As Oracle does at a logoff in good order.
      close: async () => commit(),
    });
    return connection;
  }
}

/** Until the test ends, a host's name leads to its stand-in. */
export function serve(hosts: Record<string, StandIn>): void {
  const connect = async ({ connectString }: oracledb.ConnectionAttributes) =>
    hosts[/HOST=(\w+)/.exec(connectString!)![1]].connect();
  const spy = vi.spyOn(oracledb, 'getConnection').mockImplementation(connect as never);
  onTestFinished(() => spy.mockRestore());
}

export function recordingLog(): Log & { lines: string[] } {
  const lines: string[] = [];
  const record = (line: string) => void lines.push(line);
  const levels = { info: record, warn: record, debug: record, summary: record, progress() {} };
  return { ...levels, lines, runId: 'run', redactor: new Redactor() } as never;
}

export function accessTo(url: string, flags: object = {}) {
  const job = parseTransferJob({ source: url, target: url, sourceTable: 'T', ...flags });
  return resolveEndpoint(job, 'source', { add() {} });
}

/** Runs the real transfer of the table T between two stand-ins. */
export async function transferBetween(source: StandIn, target: StandIn, flags: object = {}, scheme = 'oracle') {
  serve({ from: source, to: target });
  const urls = { source: 'oracle://app:pw@from/s', target: `${scheme}://app:pw@to/s` };
  const job = parseTransferJob({ ...urls, sourceTable: 'T', degree: '1', ...flags });
  const log = recordingLog();
  const ends = {
    source: await resolveEndpoint(job, 'source', log.redactor),
    target: await resolveEndpoint(job, 'target', log.redactor),
  };
  return {
    summary: await transferTable({
      spec: transferSpecOf(job),
      endpoints: ends,
      log,
      stop: new AbortController().signal,
    }),
    lines: log.lines,
  };
}
