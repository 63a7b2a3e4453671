import { type ByteSink, putDigits } from './byte-sink.js';
import { putFraction } from './date-digits.js';
import { MINUS, plainDecimal, withoutTrailingZeros } from './decimals.js';

export type FloatBits = 32 | 64;

/** The shortest text that reads back as the same float. */
export function floatText(value: number, bits: FloatBits): string {
  if (Object.is(value, -0)) return '-0';
  if (bits === 32 && Number.isFinite(value)) {
    // A float32 that needs fewer than six digits prints them followed by zeros, unless it is subnormal.
    for (let precision = Math.abs(value) < 1e-37 ? 1 : 6; precision <= 9; precision++) {
      const short = Number(value.toPrecision(precision));
      if (Math.fround(short) === value) return String(short);
    }
  }
  return String(value);
}

/**
 * Writes `floatText`. No two decimals of at most 15 digits stand for the same double, so one that does stand for the
 * value is its shortest form. Most doubles in tables are such decimals, and need not become strings.
 */
export function writeFloat(sink: ByteSink, value: number, bits: FloatBits): void {
  const size = Math.abs(value);
  const millionths = Math.round(size * 1e6);
  if (bits === 32 || !(size > 0 && size < 1e9) || millionths / 1e6 !== size) return sink.ascii(floatText(value, bits));
  if (value < 0) sink.byte(MINUS);
  sink.reserve(20);
  const whole = size | 0;
  const fraction = (millionths - whole * 1e6) | 0;
  const point = putDigits(sink.view, sink.length, whole);
  sink.length = fraction === 0 ? point : putFraction(sink.view, point, fraction * 1000);
}

/** Whole numbers keep all their digits while they could be keys; other floats take their shortest form. */
export function floatToDecimal(value: number, bits: FloatBits): string {
  if (Number.isInteger(value) && Math.abs(value) <= 2 ** 64) return BigInt(value).toString();
  return plainDecimal(floatText(value, bits))!;
}

/** Whether the decimal is the float's shortest form, or its exact value. */
export function floatStandsFor(value: number, bits: FloatBits, plain: string): boolean {
  const wanted = withoutTrailingZeros(plain);
  if (floatToDecimal(value, bits) === wanted || floatToDecimal(value, 64) === wanted) return true;
  if (Number.isInteger(value)) return BigInt(value).toString() === wanted;
  return Math.abs(value) > 1e-14 && withoutTrailingZeros(value.toFixed(100)) === wanted;
}

/**
 * Whether a program could have printed the float as that decimal. C prints 0.1 as 0.10000000000000001, and PostgreSQL
 * prints 1e23 as 9.999999999999999e22.
 */
export function floatPrintsAs(value: number, bits: FloatBits, plain: string): boolean {
  const digits = plain.replace(/\D/g, '').replace(/^0+/, '');
  const most = bits === 32 ? 9 : 17;
  if (!Number.isFinite(value) || value === 0 || /[1-9]/.test(digits.slice(most))) return false;
  const precision = digits.slice(0, most).replace(/0+$/, '').length;
  return withoutTrailingZeros(plainDecimal(value.toPrecision(precision))!) === withoutTrailingZeros(plain);
}
