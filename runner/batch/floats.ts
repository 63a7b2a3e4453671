import { plainDecimal, withoutTrailingZeros } from './decimals.js';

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

/** Whole numbers keep all their digits while they could be keys; other floats take their shortest form. */
export function floatToDecimal(value: number, bits: FloatBits): string {
  if (Number.isInteger(value) && Math.abs(value) <= 2 ** 64) return BigInt(value).toString();
  return plainDecimal(floatText(value, bits))!;
}

/** Whether a float stands for a decimal: the decimal is its shortest form, or its exact value. */
export function floatStandsFor(value: number, bits: FloatBits, plain: string): boolean {
  const wanted = withoutTrailingZeros(plain);
  if (floatToDecimal(value, bits) === wanted || floatToDecimal(value, 64) === wanted) return true;
  if (Number.isInteger(value)) return BigInt(value).toString() === wanted;
  return Math.abs(value) > 1e-14 && withoutTrailingZeros(value.toFixed(100)) === wanted;
}
