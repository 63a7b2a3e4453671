import { ByteSink } from '../../batch/index.js';
import type { Payload } from '../../codec/index.js';
import type { Wire } from '../../connection/index.js';
import { Failure } from '../../errors.js';
import type { RowListener } from '../api/index.js';
import type { ErrorFields, PostgresSession } from './session.js';
import { requireAsciiLiterals } from './sql-ascii.js';

/* The COPY sub-protocol: https://www.postgresql.org/docs/current/protocol-flow.html#PROTOCOL-COPY */

export const HEADER = 5;
export const COPY_DATA = 0x64;
const BINARY_OPENING = Buffer.from('PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0', 'latin1');
const BINARY_TRAILER = Buffer.from([0xff, 0xff]);
const ERROR_FIELDS = {
  M: 'message',
  C: 'code',
  D: 'detail',
  H: 'hint',
  W: 'where',
  R: 'routine',
  s: 'schema',
  t: 'table',
  c: 'column',
} as const;

export interface RowTaker {
  /** Returns true when the rows taken so far should be handed on before the next row is taken. */
  take(inbox: ByteSink, start: number, end: number): boolean;
  /** This is the last call before the inbox changes, so the rows in it must be used by then. */
  settle?(inbox: ByteSink): void;
}

export function sendMessage(wire: Wire, type: string, body: Uint8Array = new Uint8Array()): Promise<void> {
  const header = Buffer.alloc(HEADER, type);
  header.writeUInt32BE(body.length + 4, 1);
  return wire.send(header, body);
}

export function parseError(body: Buffer): ErrorFields & { fatal: boolean } {
  const fields = new Map(
    body
      .toString()
      .split('\0')
      .map((field) => [field[0], field.slice(1)]),
  );
  const named = Object.entries(ERROR_FIELDS).map(([letter, name]) => [name, fields.get(letter)]);
  return { ...(Object.fromEntries(named) as ErrorFields), fatal: fields.get('V') !== 'ERROR' };
}

/**
 * The exchange of messages for one statement. It handles every message but the rows, until the server is ready again.
 */
class Exchange {
  readonly wire: Wire;
  state: 'sent' | 'copying' | 'ready' = 'sent';
  count: number | undefined;
  error: Error | undefined;

  constructor(private readonly session: PostgresSession) {
    this.wire = session.borrowWire();
  }

  /**
   * A SQL_ASCII database validates rows against the client's encoding. So that encoding is SQL_ASCII during the COPY,
   * which turns the validation off.
   */
  start(copy: string): Promise<void> {
    const encoding = (name: string): string => `SET LOCAL client_encoding = '${name}'`;
    const sql = this.session.byteEncoding ? `${encoding('SQL_ASCII')}; ${copy}; ${encoding('UTF8')}` : copy;
    return sendMessage(this.wire, 'Q', Buffer.from(`${sql}\0`));
  }

  /** Waits for the next whole message. */
  async arrive(): Promise<void> {
    await this.wire.need(HEADER);
    await this.wire.need(1 + this.wire.inbox.view.getUint32(this.wire.position + 1));
  }

  async follow(): Promise<void> {
    await this.arrive();
    const { inbox, position } = this.wire;
    this.wire.position += 1 + inbox.view.getUint32(position + 1);
    const body = inbox.bytes.subarray(position + HEADER, this.wire.position);
    const type = String.fromCharCode(inbox.bytes[position]);
    if (type === 'G') this.state = 'copying';
    if (type === 'Z') this.state = 'ready';
    const copied = type === 'C' && /^COPY (\d+)/.exec(body.toString());
    if (copied) this.count = Number(copied[1]);
    if (type === 'E') {
      const error = parseError(body);
      if (error.fatal) throw this.session.lost(new Error(error.message));
      this.error = this.session.explain(error);
    }
  }

  async finish(): Promise<number> {
    while (this.state !== 'ready') await this.follow();
    this.wire.giveBack();
    if (this.error) throw this.error;
    return this.count!;
  }
}

/**
 * Runs COPY TO, and yields whenever the taker asks. It ends normally only if the server reports success and as many
 * rows as were taken.
 */
export async function* copyOut(
  session: PostgresSession,
  select: string,
  format: string,
  taker: RowTaker,
): AsyncGenerator<void> {
  requireAsciiLiterals(select, session.byteEncoding);
  const exchange = new Exchange(session);
  const { wire } = exchange;
  const { inbox } = wire;
  const binary = format === 'binary';
  let opening = binary ? BINARY_OPENING.length : 0;
  let rows = 0;

  // The server sends one message for each row. The first also carries the binary header, and the trailer comes alone.
  const takeRows = (): boolean => {
    let full = false;
    let at = wire.position;
    while (!full && at + HEADER <= inbox.length && inbox.bytes[at] === COPY_DATA) {
      const end = at + 1 + inbox.view.getUint32(at + 1);
      if (end > inbox.length) break;
      const start = at + HEADER + opening;
      opening = 0;
      at = end;
      if (binary && inbox.view.getInt16(start) === -1) continue;
      rows++;
      full = taker.take(inbox, start, end);
    }
    taker.settle?.(inbox);
    wire.position = at;
    return full;
  };

  await exchange.start(`COPY (${select}) TO STDOUT (FORMAT ${format})`);
  while (exchange.state !== 'ready') {
    await exchange.arrive();
    if (inbox.bytes[wire.position] !== COPY_DATA) await exchange.follow();
    else if (takeRows()) yield;
  }
  const sent = await exchange.finish();
  if (sent !== rows)
    throw new Failure('PROTOCOL_ERROR', `The source reports ${sent} rows sent, but ${rows} arrived.`, {
      side: session.endpoint.side,
    });
}

/**
 * Runs COPY FROM, and returns the server's row count. If `payloads` throws, the COPY is left open, so that the server
 * rolls it back when the session ends.
 */
export async function copyIn(
  session: PostgresSession,
  statement: string,
  format: string,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  const exchange = new Exchange(session);
  const { wire } = exchange;
  await exchange.start(statement);
  while (exchange.state === 'sent') await exchange.follow();
  if (exchange.error) return exchange.finish();

  if (format === 'binary') await sendMessage(wire, 'd', BINARY_OPENING);
  for await (const { bytes } of payloads) {
    await sendMessage(wire, 'd', bytes);
    while (wire.unread > 0 && !exchange.error) await exchange.follow();
    if (exchange.error) return exchange.finish();
  }
  if (format === 'binary') await sendMessage(wire, 'd', BINARY_TRAILER);
  await sendMessage(wire, 'c');
  return exchange.finish();
}

/** Rows that are passed on undecoded need not stay in the CPU cache, and larger writes wake both ends less often. */
const RAW_BYTES = 512 * 1024;
const RAW_ROWS = 65_536;

/** Yields the rows as the server sent them. With `crlf`, each line ends in CR LF instead of LF. */
export async function* copyOutRaw(
  session: PostgresSession,
  select: string,
  format: string,
  crlf: boolean,
  listener?: RowListener,
): AsyncIterable<Payload> {
  const sink = new ByteSink();
  let rows = 0;
  const fills = copyOut(session, select, format, {
    take(inbox, start, end) {
      if (!listener?.isAlone) sink.copy(inbox, start, crlf ? end - 1 : end);
      if (crlf) sink.ascii('\r\n');
      listener?.add(inbox.view, start, end);
      rows++;
      return sink.length >= RAW_BYTES || rows === RAW_ROWS;
    },
  });
  while (!(await fills.next()).done) {
    yield { bytes: sink.written(), rows };
    sink.length = rows = 0;
  }
  if (rows > 0) yield { bytes: sink.written(), rows };
}
