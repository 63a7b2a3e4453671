import { type ByteSink, hexValue, MINUS } from '../batch/index.js';

/*
 * Each engine stores a UUID's 16 bytes in an order of its own. `order` gives the stored position of each byte of the
 * text.
 */

const HEX = Buffer.from('0123456789abcdef');
/** Where the digits of each byte are in the text. */
const DIGITS = Uint8Array.of(0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34);

export const TEXT_ORDER = Array.from({ length: 16 }, (_, i) => i);

/** `flipped` has the bits of the first byte that are stored inverted. */
export function printUuid(view: DataView, at: number, order: number[], sink: ByteSink, flipped = 0): void {
  sink.reserve(36);
  const { bytes, length: start } = sink;
  bytes[start + 8] = bytes[start + 13] = bytes[start + 18] = bytes[start + 23] = MINUS;
  for (let i = 0; i < 16; i++) {
    const byte = view.getUint8(at + order[i]) ^ (i === 0 ? flipped : 0);
    bytes[start + DIGITS[i]] = HEX[byte >> 4];
    bytes[start + DIGITS[i] + 1] = HEX[byte & 15];
  }
  sink.length += 36;
}

export function storeUuid(text: Buffer, start: number, order: number[], view: DataView, at: number): void {
  for (let i = 0; i < 16; i++) {
    const from = start + DIGITS[i];
    view.setUint8(at + order[i], (hexValue(text[from]) << 4) | hexValue(text[from + 1]));
  }
}
