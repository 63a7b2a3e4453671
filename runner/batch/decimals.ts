import type { ByteSink } from './byte-sink.js';

/*
 * A decimal travels as plain ASCII: an optional minus, digits without leading zeros, and optional decimals; or one of
 * NaN, Infinity and -Infinity. That holds PostgreSQL's 147,455 digits as easily as two.
 */

export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;

/** This is past any engine's range. It keeps a few bytes of text from asking for gigabytes of zeros. */
const LARGEST_EXPONENT = 200_000;

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;

export function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= 0x39;
}

export function isSpecialDecimal(bytes: Uint8Array, end: number): boolean {
  return !isDigit(bytes[end - 1]);
}

/**
 * The position of the point, or `end`. A column's values mostly have the same number of decimals, so a search from the
 * end is one that the processor can predict.
 */
export function findPoint(bytes: Uint8Array, start: number, end: number): number {
  for (let at = end - 1; at >= start; at--) if (bytes[at] === POINT) return at;
  return end;
}

export function allZeros(bytes: Uint8Array, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] !== ZERO) return false;
  return true;
}

/** Turns any spelling of a number into the plain form. Undefined if the text is not a number. */
export function plainDecimal(text: string): string | undefined {
  const parts = NUMBER.exec(text);
  if (!parts) {
    if (/^nan$/i.test(text)) return 'NaN';
    if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith('-') ? '-Infinity' : 'Infinity';
    return undefined;
  }
  const [, sign, whole, fraction = '', exponent = '0'] = parts;
  if (Math.abs(Number(exponent)) > LARGEST_EXPONENT) return undefined;
  const point = whole.length + Number(exponent);
  const digits = point < 0 ? '0'.repeat(-point) + whole + fraction : (whole + fraction).padEnd(point, '0');
  const decimals = digits.slice(Math.max(point, 0));
  const integer = digits.slice(0, Math.max(point, 0)).replace(/^0+/, '') || '0';
  return (sign === '-' && /[1-9]/.test(digits) ? '-' : '') + integer + (decimals && `.${decimals}`);
}

function isPlain(bytes: Uint8Array, start: number, end: number): boolean {
  let at = bytes[start] === MINUS ? start + 1 : start;
  if (at >= end || !isDigit(bytes[at]) || !isDigit(bytes[end - 1])) return false;
  if (bytes[at] === ZERO && (at > start || (at + 1 < end && bytes[at + 1] !== POINT))) return false;
  while (at < end && isDigit(bytes[at])) at++;
  if (at < end && bytes[at] === POINT) at++;
  while (at < end && isDigit(bytes[at])) at++;
  return at === end;
}

/** Appends the plain form of a number, or returns false if the text is not a number. */
export function parseDecimal(source: ByteSink, start: number, end: number, sink: ByteSink): boolean {
  if (isPlain(source.bytes, start, end)) {
    sink.copy(source, start, end);
    return true;
  }
  const plain = plainDecimal(source.bytes.toString('latin1', start, end));
  if (plain !== undefined) sink.ascii(plain);
  return plain !== undefined;
}

/** Equal numbers give equal results. */
export function withoutTrailingZeros(plain: string): string {
  if (!plain.includes('.')) return plain;
  let end = plain.length;
  while (plain[end - 1] === '0') end--;
  return plain.slice(0, plain[end - 1] === '.' ? end - 1 : end);
}

/** A finite decimal as a count of 10^-scale, with halves rounded away from zero. */
export function toUnits(plain: string, scale: number): { units: bigint; exact: boolean } {
  const [whole, fraction = ''] = plain.replace('-', '').split('.');
  const excess = fraction.length - scale;
  const scaled = BigInt(whole + fraction) * 10n ** BigInt(Math.max(-excess, 0));
  const divisor = 10n ** BigInt(Math.max(excess, 0));
  const units = (scaled * 2n + divisor) / (divisor * 2n);
  return { units: plain.startsWith('-') ? -units : units, exact: scaled % divisor === 0n };
}

export function fromUnits(units: bigint, scale: number): string {
  return plainDecimal(`${units}e${-scale}`)!;
}

/** Every whole number of this many digits is below 2^53. */
export const SAFE_DIGITS = 15;

/**
 * The magnitude of a decimal in units of the scale, or NaN if a double might not hold it. Any decimals past the scale
 * must be zeros.
 */
export function safeUnits(bytes: Buffer, start: number, end: number, scale: number): number {
  const first = bytes[start] === MINUS ? start + 1 : start;
  const point = findPoint(bytes, first, end);
  if (point - first + scale > SAFE_DIGITS) return NaN;
  let units = 0;
  for (let at = first; at < point; at++) units = units * 10 + bytes[at] - ZERO;
  for (let at = point + 1; at <= point + scale; at++) units = units * 10 + (at < end ? bytes[at] - ZERO : 0);
  return units;
}
