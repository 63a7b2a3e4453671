import { BATCH_BYTES } from '../../batch/index.js';
import type { BindValue, Cell } from '../../codec/index.js';
import type { Link } from '../../connection/index.js';
import type { Cells, Driver, Field, Reply } from '../generic-sql/driver.js';
import {
  type Client,
  type Lob,
  type Metadata,
  promised,
  type ResultSet,
  socketOf,
  type Statement,
} from './driver-hook.js';
import { bindWriter, cellReader, fieldOf, isLob } from './values.js';

/**
 * The maximum size of one fetch, assuming that every value is as long as its column allows. The driver reads a few
 * fetches ahead.
 */
const FETCH_BYTES = 4 * 1024 * 1024;
const MOST_ROWS_PER_FETCH = 4096;
/** A LOB locator arrives with the start of its value. */
const LOCATOR_BYTES = 4096;

export function isServerError(error: unknown): error is Error & { code: number; fatal?: boolean } {
  return error instanceof Error && 'sqlState' in error;
}

function rowsPerFetch(columns: Metadata[]): number {
  const width = columns.reduce(
    (sum, column) => sum + (isLob(column) ? LOCATOR_BYTES : 16 + 3 * Math.max(column.length, 0)),
    0,
  );
  return Math.max(Math.min(Math.floor(FETCH_BYTES / width), MOST_ROWS_PER_FETCH), 1);
}

const isResultSet = (result: unknown): result is ResultSet => result instanceof Object && 'createArrayStream' in result;

export class HanaDriver implements Driver {
  readonly link: Link;
  #prepared: { sql: string; statement: Statement } | undefined;

  constructor(private readonly client: Client) {
    this.link = socketOf(client);
  }

  async run(sql: string): Promise<Reply> {
    const whole: Reply = { rows: [], fields: [], count: 0 };
    for await (const { rows, fields, count } of this.stream(sql))
      Object.assign(whole, { rows: whole.rows.concat(rows), fields, count });
    return whole;
  }

  async *stream(sql: string): AsyncGenerator<Reply> {
    const result = await promised((done) => this.client.execute(sql, done));
    if (!isResultSet(result)) {
      yield { rows: [], fields: [], count: typeof result === 'number' ? result : 0 };
      return;
    }
    const { metadata } = result;
    const fields = metadata.map(fieldOf);
    const readers = metadata.map(cellReader);
    const lobs = metadata.flatMap((column, i) => (isLob(column) ? i : []));
    result.setFetchSize(rowsPerFetch(metadata));
    let rows: Cells[] = [];
    let lobBytes = 0;
    for await (const fetched of result.createArrayStream(true) as AsyncIterable<unknown[][]>) {
      for (const row of fetched) {
        const cells = [...row];
        for (const i of lobs.filter((at) => row[at] !== null)) {
          const content = await promised<Buffer>((done) => (row[i] as Lob).read(done));
          lobBytes += content.length;
          cells[i] = content;
        }
        rows.push(cells.map((value, i) => (value === null ? null : readers[i](value as Cell))));
        if (lobBytes < BATCH_BYTES && row !== fetched.at(-1)) continue;
        yield { rows, fields, count: 0 };
        [rows, lobBytes] = [[], 0];
      }
    }
    await promised<void>((done) => result.close(done));
    yield { rows, fields, count: 0 };
  }

  async #prepare(sql: string): Promise<Statement> {
    const last = this.#prepared;
    if (last?.sql === sql) return last.statement;
    this.#prepared = undefined;
    if (last) await promised<void>((done) => last.statement.drop(done));
    const statement = await promised<Statement>((done) => this.client.prepare(sql, done));
    this.#prepared = { sql, statement };
    return statement;
  }

  async describe(select: string): Promise<Field[]> {
    return ((await this.#prepare(select)).resultSetMetadata ?? []).map(fieldOf);
  }

  /**
   * Sends all the rows as one array bind. The driver splits it into packets, and streams large objects after their row.
   */
  async repeat(sql: string, lists: BindValue[][]): Promise<number> {
    const statement = await this.#prepare(sql);
    const writers = statement.parameterMetadata.map(bindWriter);
    const rows = lists.map((values) => values.map((value, i) => writers[i](value)));
    const counts = await promised<number | number[]>((done) => statement.exec(rows, done));
    // The server gives -2 for a row that succeeded without a count.
    return [counts ?? []].flat().reduce((sum, count) => sum + (count === -2 ? 1 : Math.max(count, 0)), 0);
  }

  begin(): Promise<void> {
    this.client.setAutoCommit(false);
    return Promise.resolve();
  }

  async end(how: 'commit' | 'rollback'): Promise<void> {
    await promised<void>((done) => this.client[how](done));
    this.client.setAutoCommit(true);
  }

  close(): Promise<void> {
    return promised<void>((done) => this.client.disconnect(done));
  }

  explain(error: unknown): { message: string; code: string } | undefined {
    if (isServerError(error)) return error.fatal ? undefined : { message: error.message, code: String(error.code) };
    // The driver's errors about a connection have a code, and those about a value have none.
    return error instanceof Error && !('code' in error) ? { message: error.message, code: '' } : undefined;
  }
}
