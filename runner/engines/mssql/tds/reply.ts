import { type Batch, ByteSink } from '../../../batch/index.js';
import { Cursor, MalformedReply, OutOfBytes } from './cursor.js';
import { NBCROW, ROW, type RowDecoder } from './rows.js';
import { COLMETADATA, readColumns, type WireColumn } from './type-info.js';

/* The token stream: section 2.2.7 of [MS-TDS]. */

export const DONE = 0xfd;
const DONEPROC = 0xfe;
const DONEINPROC = 0xff;
const ERROR = 0xaa;
const INFO = 0xab;
const ENVCHANGE = 0xe3;
const RETURNSTATUS = 0x79;
/**
 * TABNAME, COLINFO and ORDER start with a two-byte length, and hold nothing that is needed. INFO has the same form, and
 * is skipped unless the caller asks for notices.
 */
const SKIPPED = [0xa4, 0xa5, 0xa9, INFO];

const MORE = 0x01;
const FAILED = 0x02 | 0x100;
const COUNTED = 0x10;
const TRANSACTION_BEGAN = 8;
const TRANSACTION_ENDED = [9, 10, 17];

export const NO_TRANSACTION = Buffer.alloc(8);

/** Decoding has a fixed cost for each column, so it waits until this many bytes have arrived. */
const WORTH_DECODING = 64 * 1024;
const MOST_ERRORS = 4;
/**
 * Matches the only column of a FOR XML or FOR JSON result. For those, the server counts the input rows and not the
 * pieces that it sends.
 */
const DOCUMENT = /^(XML|JSON)_F52E2B61-18A1-11d1-B105-00805F49916B$/i;

export interface ServerError {
  number: number;
  severity: number;
  message: string;
}

/** The server's answer to one request. */
export class Reply {
  readonly errors: ServerError[] = [];
  /** The number of rows that the last statement returned or changed. */
  count = 0;
  /** The descriptor of the open transaction, if the request began or ended one. */
  transaction: Buffer | undefined;
  readonly #inbox = new ByteSink();
  #position = 0;
  #result: { decoder: RowDecoder; rows: number; isDocument: boolean } | undefined;
  #failed = false;
  #ended = false;

  /** `open` is called with each result's columns, and `notice` with each message that is not an error. */
  constructor(
    private readonly open: (columns: WireColumn[]) => RowDecoder,
    private readonly notice?: (message: string) => void,
  ) {}

  /**
   * Yields each result's batch every time it is refilled. The generator finishes normally only if the whole reply
   * arrived, but the reply may still hold `errors`.
   */
  async *read(
    pieces: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
    wanted = WORTH_DECODING,
  ): AsyncGenerator<Batch> {
    const inbox = this.#inbox;
    let enough = wanted;
    for await (const piece of pieces) {
      inbox.append(piece);
      if (inbox.length < enough) continue;
      for (const batch of this.#parse()) yield batch;
      inbox.bytes.copyWithin(0, this.#position, inbox.length);
      inbox.length -= this.#position;
      this.#position = 0;
      // An unfinished row is parsed from its start each time, so the attempts grow rarer as a huge row grows.
      enough = Math.max(wanted, inbox.length < WORTH_DECODING ? 0 : inbox.length * 1.25);
    }
    yield* this.#parse();
    if (this.#position < inbox.length) throw new OutOfBytes();
    if (!this.#ended) throw new MalformedReply('it lacks its last token');
    if (this.#failed && this.errors.length === 0) throw new MalformedReply('it reports a failure, and no error');
  }

  *#parse(): Generator<Batch> {
    const inbox = this.#inbox;
    while (this.#position < inbox.length) {
      if (this.#ended) throw new MalformedReply('it goes on after its last token');
      const result = this.#result;
      const batch = result?.decoder.batch;
      const token = inbox.bytes[this.#position];
      if (token === ROW || token === NBCROW) {
        if (!result) throw new MalformedReply('a row outside a result');
        const before = batch!.rows;
        this.#position = result.decoder.decode(inbox, this.#position);
        if (batch!.rows === before) return;
        result.rows += batch!.rows - before;
      } else if (!this.#followToken()) {
        return;
      }
      if (batch && batch.rows > 0 && (batch.full || this.#result !== result)) {
        yield batch;
        batch.clear();
      }
    }
  }

  /** Handles the next token. Returns false if only part of the token has arrived. */
  #followToken(): boolean {
    const cursor = new Cursor(this.#inbox.written(), this.#position);
    let act: () => void;
    try {
      act = this.#readToken(cursor);
    } catch (error) {
      if (error instanceof OutOfBytes) return false;
      throw error;
    }
    this.#position = cursor.at;
    act();
    return true;
  }

  #readToken(cursor: Cursor): () => void {
    const token = cursor.number(1);
    if (token === COLMETADATA) {
      const columns = readColumns(cursor);
      return () => this.#openResult(columns);
    }
    if (token === DONE || token === DONEPROC || token === DONEINPROC) {
      const done = cursor.take(12);
      return () => this.#finishStatement(token, done.readUInt16LE(0), Number(done.readBigUInt64LE(4)));
    }
    if (token !== ERROR && token !== ENVCHANGE && token !== RETURNSTATUS && !SKIPPED.includes(token)) {
      throw new MalformedReply(`a token with the code ${token}`);
    }
    const body = new Cursor(cursor.take(token === RETURNSTATUS ? 4 : cursor.number(2)));
    const { notice } = this;
    if (token === INFO && notice) {
      // The number, the state and the severity come first.
      body.take(6);
      return () => notice(body.text(2));
    }
    return () => (token === ERROR ? this.#noteError(body) : token === ENVCHANGE ? this.#noteChange(body) : undefined);
  }

  #openResult(columns: WireColumn[]): void {
    if (this.#result && this.errors.length === 0) throw new MalformedReply('a result inside another');
    this.#result = { decoder: this.open(columns), rows: 0, isDocument: DOCUMENT.test(columns[0].name) };
    this.#result.decoder.batch.clear();
  }

  #finishStatement(token: number, status: number, count: number): void {
    const { rows, isDocument } = this.#result ?? {};
    this.#result = undefined;
    this.#failed ||= (status & FAILED) !== 0;
    this.#ended = !(status & MORE) && token !== DONEINPROC;
    if (rows !== undefined && status & COUNTED && rows !== count && !isDocument && this.errors.length === 0) {
      throw new MalformedReply(`it reports ${count} rows sent, but ${rows} arrived`);
    }
    if (token !== DONEPROC) this.count = rows ?? (status & COUNTED ? count : 0);
  }

  #noteError(body: Cursor): void {
    const number = body.number(4);
    const [, severity] = body.take(2);
    if (this.errors.length < MOST_ERRORS) this.errors.push({ number, severity, message: body.text(2) });
  }

  #noteChange(body: Cursor): void {
    const change = body.number(1);
    if (change === TRANSACTION_BEGAN) this.transaction = Buffer.from(body.take(1 + 8).subarray(1));
    else if (TRANSACTION_ENDED.includes(change)) this.transaction = NO_TRANSACTION;
  }
}
