import { ByteSink } from '../../batch/index.js';
import type { Wire } from '../../connection/index.js';
import type { MysqlSession } from './session.js';

/* Packet framing: https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_basic_packets.html */

export const HEADER = 4;
/** A packet of this length is continued by the next. */
export const FULL_PACKET = 0xffffff;

export const OK = 0x00;
export const WANTS_FILE = 0xfb;
export const END_OF_ROWS = 0xfe;
const ERROR = 0xff;

export const COM_QUERY = 0x03;
export const COM_STMT_EXECUTE = 0x17;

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

/** The exchange of packets for one command, on the socket that is borrowed from the driver. */
export class Exchange {
  readonly wire: Wire;
  #sequence = 0;

  constructor(private readonly session: MysqlSession) {
    this.wire = session.borrowWire();
  }

  async sendPacket(body: Uint8Array): Promise<void> {
    const header = Buffer.alloc(HEADER, this.#sequence++);
    header.writeUIntLE(body.length, 0, 3);
    await this.wire.send(header, body);
  }

  async sendCommand(command: number, ...parts: Uint8Array[]): Promise<void> {
    const body = Buffer.concat([Buffer.of(command), ...parts]);
    for (let at = 0; at <= body.length; at += FULL_PACKET) await this.sendPacket(body.subarray(at, at + FULL_PACKET));
  }

  /** Waits for the next whole packet, and gives its length. */
  async arrive(): Promise<number> {
    await this.wire.need(HEADER);
    const length = packetLength(this.wire.inbox.view, this.wire.position);
    await this.wire.need(HEADER + length);
    return length;
  }

  /**
   * Returns the next message, with its continuation packets joined. An error from the server ends the exchange and is
   * thrown.
   */
  async receive(): Promise<ByteSink> {
    const { wire } = this;
    const message = new ByteSink();
    for (let length = FULL_PACKET; length === FULL_PACKET;) {
      length = await this.arrive();
      this.#sequence = wire.inbox.bytes[wire.position + 3] + 1;
      message.copy(wire.inbox, wire.position + HEADER, wire.position + HEADER + length);
      wire.position += HEADER + length;
    }
    if (message.bytes[0] !== ERROR) return message;
    wire.giveBack();
    const said = message
      .written()
      .toString('utf8', 3)
      .replace(/^#.{5}/, '');
    throw this.session.explain(message.view.getUint16(1, true), said) ?? this.session.lost(new Error(said));
  }

  /** Reads the OK packet that ends a statement without rows. */
  async finish(): Promise<{ affectedRows: number; warnings: number }> {
    const { bytes } = await this.receive();
    if (bytes[0] !== OK) throw this.session.lost(new Error('its reply was not understood'));
    this.wire.giveBack();
    const insertIdAt = 1 + lengthSize(bytes[1]);
    const statusAt = insertIdAt + lengthSize(bytes[insertIdAt]);
    return { affectedRows: readLength(bytes, 1), warnings: bytes.readUInt16LE(statusAt + 2) };
  }
}
