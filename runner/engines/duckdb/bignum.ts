import { type ByteSink, findPoint } from '../../batch/index.js';

/*
 * A BIGNUM is stored as a set bit, 23 bits of length, and then its magnitude in big-endian order. In a negative number,
 * every bit is flipped.
 */

export function printBignum(stored: Buffer, sink: ByteSink): void {
  const negative = stored[0] < 0x80;
  const size = Buffer.from(stored.subarray(3).map((byte) => (negative ? ~byte : byte)));
  const value = BigInt(`0x0${size.toString('hex')}`);
  sink.ascii(String(negative ? -value : value));
}

export function storeBignum(plain: Buffer, sink: ByteSink): void {
  const value = BigInt(plain.toString('latin1', 0, findPoint(plain, 0, plain.length)));
  const hex = (value < 0n ? -value : value).toString(16);
  const stored = Buffer.from(`${hex.length % 2 ? '0000000' : '000000'}${hex}`, 'hex');
  stored.writeUIntBE(0x800000 + stored.length - 3, 0, 3);
  sink.append(value < 0n ? stored.map((byte) => ~byte) : stored);
}
