import { fromUnits, toUnits } from '../../batch/index.js';
import { type ColumnStep, type Judge, repairing } from '../../types/index.js';

export function significantDigits(plain: string): number {
  return plain.replace(/\D/g, '').replace(/^0+|0+$/g, '').length;
}

/** Checks the values for a decimal type that keeps so many digits, wherever the point is. */
export function checkDigits(most: number, judge: Judge): ColumnStep {
  return repairing(
    (_, start, end) => end - start <= most,
    (value, row) => {
      const plain = value.toString('latin1');
      if (significantDigits(plain) <= most) return value;
      judge.loss('round', row, 'would be rounded');
      const [whole, fraction = ''] = plain.replace('-', '').split('.');
      const scale = most + (whole === '0' ? fraction.search(/[1-9]/) : -whole.length);
      return Buffer.from(fromUnits(toUnits(plain, scale).units, scale));
    },
  );
}
