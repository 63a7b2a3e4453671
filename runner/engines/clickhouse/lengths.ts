import type { ByteSink } from '../../batch/index.js';

/* RowBinary writes the length of a string or an array with seven bits in each byte, low bits first. */

export function writeLength(sink: ByteSink, length: number): void {
  sink.reserve(5);
  for (; length >= 0x80; length >>>= 7) sink.bytes[sink.length++] = length | 0x80;
  sink.bytes[sink.length++] = length;
}

export function lengthAt(bytes: Buffer, at: number): number {
  let length = 0;
  let unit = 1;
  for (; bytes[at] >= 0x80; unit *= 0x80) length += (bytes[at++] - 0x80) * unit;
  return length + bytes[at] * unit;
}

export function pastLength(bytes: Buffer, at: number): number {
  while (bytes[at] >= 0x80) at++;
  return at + 1;
}
