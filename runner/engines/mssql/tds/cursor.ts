import { Failure } from '../../../errors.js';

/** The reply breaks the protocol, so nothing more can be read from the connection. */
export class MalformedReply extends Failure {
  constructor(what: string) {
    super('PROTOCOL_ERROR', `its reply is not valid TDS (${what})`);
  }
}

/** A cursor throws this when it runs out of bytes. More bytes may still arrive. */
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

  /** Reads text that is preceded by its length in characters. The length takes `countSize` bytes. */
  text(countSize: 1 | 2): string {
    return this.take(this.number(countSize) * 2).toString('utf16le');
  }
}
