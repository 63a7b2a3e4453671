import type oracledb from 'oracledb';
import { type Batch, BATCH_BYTES } from '../../batch/index.js';
import { type Cell, markReplacements, parserFor, toBatches } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import { fromDriver, toIso } from './intervals.js';
import { EXACT_NUMBERS, type OracleSession } from './session.js';
import { parseTimestamp } from './timestamps.js';
import { isLob, isLong, isUnicode, sizesOf } from './types.js';

/** The maximum size of one fetch, assuming that every value is as long as its column allows. */
const FETCH_BYTES = 16 * 1024 * 1024;
const MOST_ROWS_PER_FETCH = 4096;
/** A LOB locator may arrive with the start of its value. */
const LOCATOR_BYTES = 8192;
const SMALL_VALUE_BYTES = 64;

function widthOf(column: Column): number {
  // A LONG has no locator, and arrives whole.
  if (isLong(column)) return FETCH_BYTES;
  if (isLob(column)) return LOCATOR_BYTES;
  const isString = ['text', 'ntext', 'raw'].includes(column.codec);
  return SMALL_VALUE_BYTES + (isString ? sizesOf(column.native)[0] * 4 : 0);
}

function rowsPerFetch(columns: Column[]): number {
  const width = columns.reduce((sum, column) => sum + widthOf(column), 0);
  return Math.max(Math.min(Math.floor(FETCH_BYTES / width), MOST_ROWS_PER_FETCH), 1);
}

/**
 * Reads a LOB through its locator. If LOBs were fetched inline, an empty one would arrive as NULL, and nothing would
 * limit the size of a fetch.
 */
export async function contentOf(session: OracleSession, lob: oracledb.Lob, column: Column): Promise<string | Buffer> {
  const { length } = lob;
  const data = length === 0 ? '' : ((await session.call(() => lob.getData())) ?? '');
  // Destroying the locator frees a temporary LOB on the server, as part of the next call.
  lob.on('error', () => {}).destroy();
  if (data.length < length) {
    throw new Failure(
      'PROTOCOL_ERROR',
      `A value of column ${quoted(column.name)} has the length ${length}, but ${data.length} arrived.`,
      { side: session.endpoint.side, column: column.name },
    );
  }
  const isConverted = typeof data === 'string' && column.definition !== undefined && !isUnicode(column.definition);
  return isConverted ? markReplacements(data) : data;
}

async function* fetchRows(session: OracleSession, select: string, columns: Column[]): AsyncIterable<(Cell | null)[][]> {
  const positionsOf = (test: (column: Column) => boolean): number[] => columns.flatMap((c, i) => (test(c) ? i : []));
  const lobs = positionsOf(isLob);
  const intervals = positionsOf(({ type }) => type.kind === 'interval');
  const count = rowsPerFetch(columns);
  const options = { ...EXACT_NUMBERS, resultSet: true, fetchArraySize: count, keepInStmtCache: false };
  const cursor = (await session.use((connection) => connection.execute<unknown[]>(select, [], options))).resultSet!;
  // A failure ends the session and its cursor, so the cursor is closed only on success.
  for (let rows; (rows = await session.call(() => cursor.getRows(count))).length > 0;) {
    let bytes = 0;
    let group: (Cell | null)[][] = [];
    for (const fetched of rows) {
      const row = fetched.map((value) => value ?? null);
      for (const i of intervals) row[i] &&= toIso(fromDriver(row[i]));
      for (const i of lobs) {
        if (row[i] === null) continue;
        const content = await contentOf(session, row[i] as oracledb.Lob, columns[i]);
        bytes += content.length;
        row[i] = content;
      }
      group.push(row as (Cell | null)[]);
      if (bytes < BATCH_BYTES) continue;
      yield group;
      [bytes, group] = [0, []];
    }
    yield group;
  }
  await session.call(() => cursor.close());
}

export function readRows(
  session: OracleSession,
  select: string,
  columns: Column[],
  batch: Batch,
): AsyncIterable<Batch> {
  const parsers = columns.map(({ type }) => (type.kind === 'timestamp' ? parseTimestamp : parserFor(type)));
  return toBatches(fetchRows(session, select, columns), columns, batch, parsers);
}
