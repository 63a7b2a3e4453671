import { Failure } from '../../../errors.js';

/** Bytes that break the protocol. Nothing more can be read from that connection. */
export class MalformedReply extends Failure {
  constructor(what: string) {
    super('PROTOCOL_ERROR', `its reply is not valid TDS (${what})`);
  }
}

/** Thrown by a cursor that runs out of bytes. More may be on their way. */
export class OutOfBytes extends MalformedReply {
  constructor() {
    super('it ends inside a token');
  }
}

/** Reads the parts of a token that are not rows. Numbers are little-endian, and text is UTF-16. */
export class Cursor {
  constructor(
    private readonly bytes: Buffer,
    public at = 0,
  ) {}

  take(count: number): Buffer {
    if (this.at + count > this.bytes.length) throw new OutOfBytes();
    return this.bytes.subarray(this.at, (this.at += count));
  }

  number(size: 1 | 2 | 4): number {
    return this.take(size).readUIntLE(0, size);
  }

  /** Text after its count of characters, which has that size. */
  text(countSize: 1 | 2): string {
    return this.take(this.number(countSize) * 2).toString('utf16le');
  }
}
