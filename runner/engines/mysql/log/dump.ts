import { randomInt } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { type Endpoint, ReportedRefusal } from '../../../connection/index.js';
import { Failure, isRefusal } from '../../../errors.js';
import { Exchange } from '../exchange.js';
import { FULL_PACKET, HEADER, OK, packetLength } from '../packets.js';
import { MysqlSession } from '../session.js';
import { fileNumber, type Point } from './position.js';

/* The stream that a replica gets: https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_replication.html */

const COM_BINLOG_DUMP = 0x12;
const CANNOT_READ_LOG = '1236';
/** MariaDB may refuse a dump with the code of a failed login. */
export const WRONG_PASSWORD = '1045';
export const FIRST_EVENT = 4;

const EVENT_HEADER = 19;
const CHECKSUM = 4;
const ROTATE = 4;
export const FORMAT_DESCRIPTION = 15;
export const HEARTBEAT = 27;
const ARTIFICIAL = 0x20;
const LONGEST_HEARTBEAT_MS = 2000;

/** An event is valid only until the next one is read. */
export interface BinlogEvent {
  type: number;
  flags: number;
  /** The event's time, in seconds since 1970. */
  seconds: number;
  /** Without the header and the checksum. */
  body: Buffer;
  /** Where the event ends. */
  end: Point;
}

/** The changes that were committed after a position are no longer available. */
export class LogGone extends Failure {
  constructor(why: string) {
    super(
      'LOG_LOST',
      `The source's binary log no longer reaches back to the pipeline's position: ${why}. ` +
        'Changes would be missed. Run rowferry replicate drop, and start again.',
      { side: 'source' },
    );
  }
}

/** A separate connection, on which the server sends its binary log. */
export class Dump {
  #exchange!: Exchange;
  #checksumSize = 0;
  #at: Point = { file: -1, offset: 0, stamp: '' };
  /** A rotation names the next file, whose first event gives its stamp. */
  #next = { file: 0, offset: 0 };

  private constructor(
    private readonly session: MysqlSession,
    private readonly stop: () => void,
  ) {}

  static async open(endpoint: Endpoint, run: AbortSignal, fileName: string, offset: number): Promise<Dump> {
    run.throwIfAborted();
    // A dump can be ended only by closing its connection. It has its own controller, so that this does not end the run.
    const own = new AbortController();
    const stop = (): void => {
      run.removeEventListener('abort', stop);
      own.abort(run.reason ?? new Failure('STOPPED', 'The connection is closed.', { side: 'source' }));
    };
    run.addEventListener('abort', stop);
    try {
      const dump = new Dump(await MysqlSession.open(endpoint, own), stop);
      await dump.#request(fileName, offset);
      return dump;
    } catch (error) {
      stop();
      throw error;
    }
  }

  async #request(fileName: string, offset: number): Promise<void> {
    const heartbeatNanos = Math.ceil(Math.min(this.session.endpoint.stallMs / 5, LONGEST_HEARTBEAT_MS)) * 1e6;
    // NONE tells the server that this client understands checksums, and wants none on the event before the first format
    // description.
    await this.session.run(`SET @mariadb_slave_capability = 4,
      @master_binlog_checksum = 'NONE', @master_heartbeat_period = ${heartbeatNanos},
      @source_binlog_checksum = 'NONE', @source_heartbeat_period = ${heartbeatNanos}`);
    const request = Buffer.alloc(10);
    request.writeUInt32LE(offset);
    // The server ends any other dump with the same server id. Real replicas usually have low ids, so this one is high.
    request.writeUInt32LE(randomInt(2 ** 31, 2 ** 32), 6);
    this.#exchange = new Exchange(this.session);
    await this.#exchange.sendCommand(COM_BINLOG_DUMP, request, Buffer.from(fileName));
  }

  /** Waits for an event, and hands on all that have arrived, until `take` returns false. */
  async read(take: (event: BinlogEvent) => boolean): Promise<void> {
    const { wire } = this.#exchange;
    const { inbox } = wire;
    await this.#exchange.arrive();
    const first = wire.position;
    while (wire.unread > HEADER) {
      const start = wire.position + HEADER;
      const length = packetLength(inbox.view, wire.position);
      if (length === FULL_PACKET || start + length > inbox.length || inbox.bytes[start] !== OK) break;
      wire.position = start + length;
      if (!this.#pass(inbox.bytes, start + 1, start + length, take)) return;
    }
    if (wire.position > first) return;
    const message = await this.#exchange.receive().catch((error: unknown) => this.#fail(error));
    if (message.bytes[0] !== OK) throw this.session.lost(new Error('it stopped sending its log'));
    this.#pass(message.bytes, 1, message.length, take);
  }

  #fail(error: unknown): never {
    if (!(error instanceof ReportedRefusal) || error.code === 'PERMISSION_DENIED' || isRefusal(error, WRONG_PASSWORD))
      throw error;
    const { said } = error;
    throw isRefusal(error, CANNOT_READ_LOG) ? new LogGone(`it reports "${said}"`) : this.session.lost(new Error(said));
  }

  #pass(bytes: Buffer, start: number, end: number, take: (event: BinlogEvent) => boolean): boolean {
    const seconds = bytes.readUInt32LE(start);
    const type = bytes[start + 4];
    const flags = bytes.readUInt16LE(start + 17);
    if (type === FORMAT_DESCRIPTION) {
      this.#checksumSize = bytes[end - CHECKSUM - 1] === 1 ? CHECKSUM : 0;
      if (this.#next.file < this.#at.file) throw new LogGone('its files are numbered anew');
      this.#at = { ...this.#next, stamp: `${seconds}-${bytes.readUInt32LE(start + 5)}` };
    }
    const bodyEnd = end - this.#checksumSize;
    const body = bytes.subarray(start + EVENT_HEADER, bodyEnd);
    if (type === ROTATE) {
      this.#next = { file: fileNumber(body.toString('latin1', 8)), offset: body.readUInt32LE(0) };
      return true;
    }
    const loggedEnd = bytes.readUInt32LE(start + 13);
    // When reading begins in the middle of a file, the server sends a modified copy of the format description.
    const isInPlace = type === FORMAT_DESCRIPTION ? this.#at.offset === FIRST_EVENT : !(flags & ARTIFICIAL);
    if (isInPlace && type !== HEARTBEAT) {
      const isChecked = bodyEnd < end && type !== FORMAT_DESCRIPTION;
      if (isChecked && crc32(bytes.subarray(start, bodyEnd)) !== bytes.readUInt32LE(bodyEnd))
        throw new LogGone(`file ${this.#at.file} is damaged after byte ${this.#at.offset}`);
      // The server omits some events, so the offset comes from the header. That has only its low 32 bits, and from
      // MariaDB 11.4 on it may be zero.
      const least = this.#at.offset + end - start;
      const offset = loggedEnd === 0 ? least : least + ((loggedEnd - least) >>> 0);
      this.#at = { file: this.#at.file, offset, stamp: this.#at.stamp };
    }
    return take({ type, flags, seconds, body, end: this.#at });
  }

  async close(): Promise<void> {
    this.stop();
    await this.session.close();
  }
}
