import { ByteSink } from '../../batch/index.js';
import type { Wire } from '../../connection/index.js';

/* Packet framing: https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_basic_packets.html */

export const HEADER = 4;
/** A packet of this length is continued by the next. */
export const FULL_PACKET = 0xffffff;

export const OK = 0x00;
export const WANTS_FILE = 0xfb;
export const END_OF_ROWS = 0xfe;
export const ERROR = 0xff;

/**
 * The server closes the connection after these errors: a shutdown, a kill, a packet that is too large, or a network
 * error.
 */
export const FATAL_CODES = [1053, 1152, 1153, 1156, 1158, 1159, 1160, 1161, 1927, 4031];

export const COM_QUERY = 0x03;
export const COM_STMT_PREPARE = 0x16;
export const COM_STMT_EXECUTE = 0x17;
export const COM_STMT_CLOSE = 0x19;

export function packetLength(view: DataView, at: number): number {
  return view.getUint32(at, true) & FULL_PACKET;
}

/** The size of a length-encoded integer, from its first byte. */
export function lengthSize(first: number): number {
  return first < 0xfb ? 1 : first === 0xfc ? 3 : first === 0xfd ? 4 : 9;
}

export function readLength(bytes: Buffer, at: number): number {
  return bytes[at] < 0xfb ? bytes[at] : bytes.readUIntLE(at + 1, Math.min(lengthSize(bytes[at]) - 1, 6));
}

/** An error packet, with the fields that the driver gives its own errors. */
export class ServerError extends Error {
  readonly errno: number;

  constructor(bytes: Buffer) {
    super(bytes.toString('utf8', 3).replace(/^#.{5}/, ''));
    this.errno = bytes.readUInt16LE(1);
  }
}

/** Reads the server's packets from the socket that is borrowed from the driver. */
export class PacketReader {
  /** The number of the packet that follows the last one sent or received. */
  protected sequence = 0;

  constructor(readonly wire: Wire) {}

  /** Waits for the next whole packet, and gives its length. */
  async arrive(): Promise<number> {
    await this.wire.need(HEADER);
    const length = packetLength(this.wire.inbox.view, this.wire.position);
    await this.wire.need(HEADER + length);
    return length;
  }

  /** Returns the next message, with its continuation packets joined. */
  protected async receiveAny(): Promise<ByteSink> {
    const { wire } = this;
    const message = new ByteSink();
    for (let length = FULL_PACKET; length === FULL_PACKET;) {
      length = await this.arrive();
      this.sequence = wire.inbox.bytes[wire.position + 3] + 1;
      message.copy(wire.inbox, wire.position + HEADER, wire.position + HEADER + length);
      wire.position += HEADER + length;
    }
    return message;
  }
}
