import { type ColumnType, type DecimalType, integerOfBits } from '../types/column.js';

/* What the engines' type tables have in common. */

/** An integer of any width. One that 64 signed bits do not hold is a decimal with its bounds. */
export function anyInteger(bits: number, unsigned: boolean): ColumnType {
  if (bits < 64 || (bits === 64 && !unsigned)) return integerOfBits(bits, unsigned);
  const end = 2n ** BigInt(unsigned ? bits : bits - 1);
  const units: [string, string] = [unsigned ? '0' : String(-end), String(end - 1n)];
  return { kind: 'decimal', precision: units[1].length, scale: 0, unsigned, units };
}

/** The smallest sizes that hold a decimal where the scale must lie between 0 and the precision. */
export function standardSizes(type: DecimalType): { precision: number; scale: number } {
  const scale = Math.max(type.scale, 0);
  return { precision: Math.max(type.precision - type.scale, 0) + scale, scale };
}
