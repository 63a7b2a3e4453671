import type { ByteSink } from '../../batch/index.js';
import { ERROR, FULL_PACKET, HEADER, lengthSize, OK, PacketReader, readLength, ServerError } from './packets.js';
import type { MysqlSession } from './session.js';

/** The exchange of packets for one command, on the socket that is borrowed from the driver. */
export class Exchange extends PacketReader {
  constructor(private readonly session: MysqlSession) {
    super(session.borrowWire());
  }

  async sendPacket(body: Uint8Array): Promise<void> {
    const header = Buffer.alloc(HEADER, this.sequence++);
    header.writeUIntLE(body.length, 0, 3);
    await this.wire.send(header, body);
  }

  async sendCommand(command: number, ...parts: Uint8Array[]): Promise<void> {
    const body = Buffer.concat([Buffer.of(command), ...parts]);
    for (let at = 0; at <= body.length; at += FULL_PACKET) await this.sendPacket(body.subarray(at, at + FULL_PACKET));
  }

  /**
   * Returns the next message. An error from the server ends the exchange and is thrown. `dependents` counts the commands
   * that were sent behind this one, and whose own errors would then follow.
   */
  async receive(dependents = 0): Promise<ByteSink> {
    const message = await this.receiveAny();
    if (message.bytes[0] !== ERROR) return message;
    const error = new ServerError(message.written());
    const refusal = this.session.explain(error.errno, error.message);
    for (let i = 0; refusal && i < dependents; i++) {
      if ((await this.receiveAny()).bytes[0] !== ERROR) throw this.session.lost(error);
    }
    this.wire.giveBack();
    throw refusal ?? this.session.lost(error);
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
