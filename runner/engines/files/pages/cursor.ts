/** Ends the scan at something that this decoder does not handle. DuckDB then reads it, or refuses it. */
export class Unusual extends Error {}

export function expectUsual(condition: unknown): asserts condition {
  if (!condition) throw new Unusual();
}

/** Reads bytes in order, and never past their end. */
export class Cursor {
  constructor(
    readonly bytes: Buffer,
    public at: number,
    readonly end: number,
  ) {}

  /** Skips some bytes, and gives where they start. */
  take(count: number): number {
    expectUsual(count >= 0 && this.at + count <= this.end);
    return (this.at += count) - count;
  }

  /** Skips some bytes, and gives a cursor over them. */
  part(count: number): Cursor {
    const start = this.take(count);
    return new Cursor(this.bytes, start, start + count);
  }

  byte(): number {
    return this.bytes[this.take(1)];
  }

  int32(): number {
    return this.bytes.readInt32LE(this.take(4));
  }

  varint(): number {
    let value = 0;
    for (let factor = 1; ; factor *= 0x80) {
      const byte = this.byte();
      value += (byte & 0x7f) * factor;
      if (byte < 0x80) return value;
    }
  }

  rest(): Buffer {
    return this.bytes.subarray(this.at, this.end);
  }
}
