/** Up to this length, a loop beats the cost of calling into the runtime's memcpy. */
const SHORT_COPY = 128;

/** A growing byte buffer. Hot loops call `reserve`, write through `bytes` or `view`, and then set `length`. */
export class ByteSink {
  bytes: Buffer;
  view: DataView;
  length = 0;

  constructor(capacity = 256) {
    // Never from the shared pool, so that the memory can be handed to another thread.
    this.bytes = Buffer.allocUnsafeSlow(capacity);
    this.view = new DataView(this.bytes.buffer);
  }

  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.#grow(this.length + count);
  }

  #grow(needed: number): void {
    const grown = Buffer.allocUnsafeSlow(Math.max(needed + 1024, this.bytes.length * 2));
    this.bytes.copy(grown, 0, 0, this.length);
    this.bytes = grown;
    this.view = new DataView(grown.buffer);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  copy(source: ByteSink, start: number, end: number): void {
    const count = end - start;
    this.reserve(count);
    let to = this.length;
    this.length = to + count;
    if (count > SHORT_COPY) {
      source.bytes.copy(this.bytes, to, start, end);
      return;
    }
    const input = source.view;
    const output = this.view;
    let from = start;
    for (; from + 4 <= end; from += 4, to += 4) output.setInt32(to, input.getInt32(from, true), true);
    for (; from < end; from++, to++) output.setUint8(to, input.getUint8(from));
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.length);
    this.length += bytes.length;
  }

  /** For short text known to be ASCII. */
  ascii(text: string): void {
    this.reserve(text.length);
    for (let i = 0; i < text.length; i++) this.bytes[this.length++] = text.charCodeAt(i);
  }

  utf8(text: string): void {
    this.reserve(Buffer.byteLength(text));
    this.length += this.bytes.write(text, this.length);
  }

  /** Writes a whole number from 0 to 2^53, padded with zeros to `width` digits. */
  digits(value: number, width = 1): void {
    if (value > 0x7fffffff) {
      const high = Math.floor(value / 1e9);
      this.digits(high, width - 9);
      this.digits(value - high * 1e9, 9);
      return;
    }
    let rest = value | 0;
    let count = 1;
    for (let limit = 10; limit <= rest; limit *= 10) count++;
    if (count < width) count = width;
    this.reserve(count);
    const { bytes, length } = this;
    for (let at = length + count - 1; at >= length; at--) {
      const next = (rest / 10) | 0;
      bytes[at] = 0x30 + rest - next * 10;
      rest = next;
    }
    this.length = length + count;
  }

  hex(source: ByteSink, start: number, end: number): void {
    this.reserve((end - start) * 2);
    for (let at = start; at < end; at++) {
      this.bytes[this.length++] = '0123456789abcdef'.charCodeAt(source.bytes[at] >> 4);
      this.bytes[this.length++] = '0123456789abcdef'.charCodeAt(source.bytes[at] & 15);
    }
  }

  written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}
