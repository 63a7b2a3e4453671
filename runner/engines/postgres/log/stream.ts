import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ByteSink } from '../../../batch/index.js';
import type { Wire } from '../../../connection/index.js';
import { COPY_DATA, HEADER, parseError, sendMessage } from '../copy.js';
import type { PostgresSession } from '../session.js';
import { literal, quote } from '../sql.js';
import { type Lsn, toPosition } from './position.js';
import { gapFailure } from './slot.js';

/* The streaming sub-protocol: https://www.postgresql.org/docs/current/protocol-replication.html */

export const EPOCH_MS = Date.UTC(2000, 0);
const REPORT_MS = 250;
const REPORT_BYTES = 39;
/**
 * The server writes each message separately. After a read shorter than this, the next read waits for more to gather.
 */
const SHORT_READ = 32 * 1024;
const GATHER_MS = 3;
/** These SQLSTATEs mean that the slot or the publication is missing, the slot is invalid, or a log file is gone. */
const GAP_CODES = ['42704', '55000', '58P01'];

/** A replication connection from START_REPLICATION on. It reads only while `fill` is awaited. */
export class Stream {
  readonly inbox: ByteSink;
  /** The bounds, in the inbox, of the message that `next` has found. */
  start = 0;
  end = 0;
  readonly #wire: Wire;
  readonly #socket: Socket;
  #timer: NodeJS.Timeout | undefined;
  #acknowledged: Lsn;
  #isWaiting = false;
  #lastRead = SHORT_READ;
  #heardAtLastAsk = -1;

  constructor(
    private readonly session: PostgresSession,
    from: Lsn,
  ) {
    ({ wire: this.#wire, socket: this.#socket } = session.takeSocket());
    this.inbox = this.#wire.inbox;
    this.#acknowledged = from;
  }

  /** The slot and the publication share the name. */
  async open(name: string): Promise<void> {
    const options = `proto_version '1', publication_names ${literal(quote(name))}`;
    const command = `START_REPLICATION SLOT ${quote(name)} LOGICAL ${toPosition(this.#acknowledged)} (${options})`;
    await sendMessage(this.#wire, 'Q', Buffer.from(`${command}\0`));
    do await this.fill();
    while (this.#takeOther() !== 'W');
    this.#timer = setInterval(() => this.#tick(), REPORT_MS).unref();
  }

  /** Waits for a whole message. */
  async fill(): Promise<void> {
    const wire = this.#wire;
    if (this.#hasMessage()) return;
    if (this.#lastRead < SHORT_READ) await sleep(GATHER_MS);
    this.#isWaiting = true;
    await wire.need(HEADER);
    await wire.need(1 + this.inbox.view.getUint32(wire.position + 1));
    this.#isWaiting = false;
    this.#socket.pause();
    this.#lastRead = wire.unread;
  }

  /** Moves to the next message of the stream, if it has arrived. */
  next(): boolean {
    const wire = this.#wire;
    while (this.#hasMessage()) {
      if (this.inbox.bytes[wire.position] === COPY_DATA) {
        this.#step();
        return true;
      }
      this.#takeOther();
    }
    return false;
  }

  acknowledge(lsn: Lsn): void {
    this.#acknowledged = Math.max(this.#acknowledged, lsn);
  }

  /** Sends a status update, which tells the server the target's position and that this client is alive. */
  report(wantsAnswer = false): void {
    const message = Buffer.alloc(REPORT_BYTES);
    message[0] = COPY_DATA;
    message.writeUInt32BE(REPORT_BYTES - 1, 1);
    message.write('r', HEADER);
    // The message has three positions: written, flushed and applied.
    for (const at of [6, 14, 22]) message.writeBigUInt64BE(BigInt(this.#acknowledged), at);
    message.writeBigInt64BE(BigInt(Date.now() - EPOCH_MS) * 1000n, 30);
    message[38] = Number(wantsAnswer);
    if (this.#socket.writable) this.#socket.write(message);
  }

  /** Discards whatever is still arriving, so that the server gets as far as reading the last status update. */
  stop(): void {
    if (this.#timer) this.report();
    clearInterval(this.#timer);
    this.#socket.removeAllListeners('data').resume();
  }

  /** Stall detection counts sent bytes as activity too, so nothing more is sent while the server owes an answer. */
  #tick(): void {
    if (!this.#isWaiting) return this.report();
    if (this.#socket.bytesRead === this.#heardAtLastAsk) return;
    this.#heardAtLastAsk = this.#socket.bytesRead;
    this.report(true);
  }

  #hasMessage(): boolean {
    const { unread, position } = this.#wire;
    return unread >= HEADER && unread > this.inbox.view.getUint32(position + 1);
  }

  #step(): void {
    const { position } = this.#wire;
    this.start = position + HEADER;
    this.end = this.#wire.position = position + 1 + this.inbox.view.getUint32(position + 1);
  }

  /** Handles a message that is not part of the stream, and returns its type. */
  #takeOther(): string {
    const type = String.fromCharCode(this.inbox.bytes[this.#wire.position]);
    this.#step();
    if (type === 'c' || type === 'C') throw this.session.lost(new Error('the server is shutting down'));
    if (type !== 'E') return type;
    const error = parseError(this.inbox.bytes.subarray(this.start, this.end));
    if (error.fatal) throw this.session.lost(new Error(error.message));
    throw GAP_CODES.includes(error.code ?? '') ? gapFailure(error.message) : this.session.explain(error);
  }
}
