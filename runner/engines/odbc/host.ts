import type { Cell } from '../../codec/index.js';
import { invoke, loadBinding, type NativeResult } from './driver-hook.js';
import type { Answer, Calls, Diagnostic, Request, Response } from './messages.js';

/*
 * The child process that holds one ODBC connection. A call into a driver cannot be interrupted, and would keep the
 * whole program from exiting. The odbc package also has a single lock for all connections, and cannot be loaded on two
 * threads.
 */

const FETCH_BYTES = 256 * 1024;
const ALIVE_MS = 100;
const SERIALIZABLE = 8;
/** The odbc package first allocates this many bytes for each long value, and more as needed. */
const FIRST_BUFFER = { run: 509, cursor: 120_011 };
/**
 * When it fetches a block of rows, the odbc package omits those that the driver marks as failed, and overruns its
 * buffers. Rows are therefore fetched one at a time.
 */
const CURSOR = { fetchSize: 1, initialBufferSize: FIRST_BUFFER.cursor };

let binding: object;
let connection: object;
let cursor: object;
let lastSent = 0;

function send(response: Response): void {
  lastSent = performance.now();
  process.send?.(response, undefined, undefined, () => {});
}

function showProgress(): void {
  if (performance.now() - lastSent > ALIVE_MS) send({ alive: true });
}

function answerOf(result: NativeResult, firstBuffer: number): Answer {
  const { columns, count } = result;
  const cellOf = (value: unknown, i: number): Cell | null => {
    if (!(value instanceof ArrayBuffer)) return typeof value === 'bigint' ? String(value) : (value as Cell | null);
    // After a long binary value that exactly fills its first buffer, the odbc package reads no further columns.
    if (value.byteLength !== firstBuffer || i === columns.length - 1) return new Uint8Array(value);
    const problem = `the odbc package loses the columns after a binary value of exactly ${firstBuffer} bytes`;
    throw new Error(`${problem}. Put ${columns[i].name} last, with --columns and --mapmethod Name`);
  };
  return { rows: Array.from(result, (row) => row.map(cellOf)), columns, count: Math.max(count, 0) };
}

const calls: Calls = {
  load: () => Promise.resolve().then(() => void (binding = loadBinding())),
  async connect(connectionString) {
    connection = await invoke(binding, 'connect', { connectionString, fetchArray: true });
  },
  async run(sql, values) {
    const options = { initialBufferSize: FIRST_BUFFER.run };
    return answerOf(await invoke(connection, 'query', sql, values ?? null, options), FIRST_BUFFER.run);
  },
  async repeat(sql, lists) {
    let count = 0;
    for (const values of lists) {
      count += (await calls.run(sql, values)).count;
      showProgress();
    }
    return count;
  },
  async open(sql) {
    cursor = await invoke(connection, 'query', sql, null, CURSOR);
  },
  async fetch() {
    const rows: Answer['rows'] = [];
    for (let bytes = 0; ; showProgress()) {
      const answer = answerOf(await invoke(cursor, 'fetch'), FIRST_BUFFER.cursor);
      const [row] = answer.rows;
      if (!row) {
        if (answer.columns.length > 0) await invoke(cursor, 'close');
        return { ...answer, rows, ended: true };
      }
      rows.push(row);
      for (const cell of row) bytes += 8 + ((cell as string | null)?.length ?? 0);
      if (bytes >= FETCH_BYTES) return { ...answer, rows };
    }
  },
  catalog: async (call, names) => answerOf(await invoke(connection, call, ...names), -1),
  control: (call) => invoke(connection, call),
  serialize: () => invoke(connection, 'setIsolationLevel', SERIALIZABLE),
};

function diagnose({ odbcErrors = [], message }: Error & { odbcErrors?: Diagnostic[] }): Diagnostic {
  // Warnings may come before the error.
  const state = (odbcErrors.find((record) => !record.state.startsWith('01')) ?? odbcErrors.at(0))?.state ?? '';
  return { state, message: odbcErrors.map((record) => record.message).join(' ') || message };
}

process.on('message', ({ call, args }: Request) => {
  (calls[call] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    (value) => send({ value }),
    (error: Error) => send({ error: diagnose(error) }),
  );
});
// A normal exit would wait for the driver, so the process kills itself. The server rolls back when the socket closes.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
// A terminal signals the whole process group. The signals are ignored here, because the parent may be in the middle of
// a commit and decides when to stop.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});
