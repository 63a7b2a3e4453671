import { type ColumnType, type DecimalType, integerOfBits } from '../types/index.js';

/* These are the parts that the engines' type tables have in common. */

/**
 * The neutral type for an integer of any width. If 64 signed bits do not hold it, that is a decimal with the integer's
 * bounds.
 */
export function anyInteger(bits: number, unsigned: boolean): ColumnType {
  if (bits < 64 || (bits === 64 && !unsigned)) return integerOfBits(bits, unsigned);
  const end = 2n ** BigInt(unsigned ? bits : bits - 1);
  const units: [string, string] = [unsigned ? '0' : String(-end), String(end - 1n)];
  return { kind: 'decimal', precision: units[1].length, scale: 0, unsigned, units };
}

/** The standard wants a scale between 0 and the precision. These are the smallest such sizes that hold the decimal. */
export function standardSizes(type: DecimalType): { precision: number; scale: number } {
  const scale = Math.max(type.scale, 0);
  return { precision: Math.max(type.precision - type.scale, 0) + scale, scale };
}
