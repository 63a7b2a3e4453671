import { isUtf8 } from 'node:buffer';
import type { Rows } from '../../codec/index.js';
import type { Outcome, Result, Wire } from '../../connection/index.js';
import {
  COM_QUERY,
  COM_STMT_CLOSE,
  COM_STMT_PREPARE,
  END_OF_ROWS,
  ERROR,
  FATAL_CODES,
  FULL_PACKET,
  HEADER,
  lengthSize,
  OK,
  PacketReader,
  readLength,
  ServerError,
} from './packets.js';

/* The driver waits for each reply before it sends the next command. This sends several at once, on its socket. */

const COM_RESET_CONNECTION = 0x1f;
const NULL = 0xfb;
/** A row may start with the byte that ends a result, but only a row of 16 MB or more. */
const LONGEST_END = 8;

/** The server prepares the statement of a `check`, and does not run it. A `reset` has no statement. */
export interface Command {
  sql: string;
  kind: 'query' | 'check' | 'reset';
}

const CODES = { query: COM_QUERY, check: COM_STMT_PREPARE, reset: COM_RESET_CONNECTION };

/**
 * Rolls back, and clears the session's variables, settings, temporary tables and named locks. The driver's own reset
 * would go on to adopt the server's default character set.
 */
export const RESET: Command = { sql: '', kind: 'reset' };

/** A longer command needs several packets. */
export const fitsOnePacket = ({ sql }: Command): boolean => Buffer.byteLength(sql) + 1 < FULL_PACKET;

/** Bytes that are not text are spelled in hexadecimal, as PostgreSQL spells them. */
export function textOf(bytes: Buffer | null): string | null {
  return bytes && (isUtf8(bytes) ? bytes.toString() : `\\x${bytes.toString('hex')}`);
}

export function packetOf(command: number, body: Buffer): Buffer {
  const header = Buffer.alloc(HEADER + 1);
  header.writeUIntLE(body.length + 1, 0, 3);
  header[HEADER] = command;
  return Buffer.concat([header, body]);
}

function rowOf(bytes: Buffer): Rows[number] {
  const row: Rows[number] = [];
  for (let at = 0; at < bytes.length;) {
    const start = at + lengthSize(bytes[at]);
    const end = bytes[at] === NULL ? at + 1 : start + readLength(bytes, at);
    row.push(bytes[at] === NULL ? null : textOf(bytes.subarray(start, end)));
    at = end;
  }
  return row;
}

class Replies extends PacketReader {
  /** The ids of the statements that the server has prepared. */
  readonly prepared: Buffer[] = [];

  async #next(): Promise<Buffer> {
    const bytes = (await this.receiveAny()).written();
    if (bytes[0] === ERROR) throw new ServerError(bytes);
    return bytes;
  }

  /** A list of definitions has a packet for each, and one that ends it. */
  async #skipDefinitions(count: number): Promise<void> {
    for (let i = 0; count > 0 && i <= count; i++) await this.#next();
  }

  async ofQuery(): Promise<Result> {
    const first = await this.#next();
    if (first[0] === OK) return { rows: [], count: readLength(first, 1) };
    await this.#skipDefinitions(readLength(first, 0));
    const rows: Rows = [];
    for (;;) {
      const bytes = await this.#next();
      if (bytes[0] === END_OF_ROWS && bytes.length <= LONGEST_END) return { rows, count: rows.length };
      rows.push(rowOf(bytes));
    }
  }

  /** The reply has the statement's id, and the numbers of its columns and of its parameters. */
  async ofPrepare(): Promise<Result> {
    const first = await this.#next();
    this.prepared.push(first.subarray(1, 5));
    await this.#skipDefinitions(first.readUInt16LE(7));
    await this.#skipDefinitions(first.readUInt16LE(5));
    return { rows: [], count: 0 };
  }
}

/** The server runs the commands in their order, and goes on after one that it refuses. */
export async function pipeline(wire: Wire, commands: Command[]): Promise<Outcome<Result>[]> {
  const packets = commands.map(({ sql, kind }) => packetOf(CODES[kind], Buffer.from(sql)));
  await wire.send(new Uint8Array(), Buffer.concat(packets));
  const replies = new Replies(wire);
  const outcomes: Outcome<Result>[] = [];
  for (const { kind } of commands) {
    try {
      outcomes.push({ status: 'fulfilled', value: await (kind === 'check' ? replies.ofPrepare() : replies.ofQuery()) });
    } catch (reason) {
      if (!(reason instanceof ServerError)) throw reason;
      // No more replies will come, so this is the answer to the rest.
      if (FATAL_CODES.includes(reason.errno))
        return commands.map((_, i) => outcomes[i] ?? { status: 'rejected', reason });
      outcomes.push({ status: 'rejected', reason });
    }
  }
  // The server does not reply to these.
  const closings = replies.prepared.map((id) => packetOf(COM_STMT_CLOSE, id));
  if (closings.length > 0) await wire.send(Buffer.concat(closings));
  wire.giveBack();
  return outcomes;
}

export async function resetConnection(wire: Wire): Promise<Result> {
  const [outcome] = await pipeline(wire, [RESET]);
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}
