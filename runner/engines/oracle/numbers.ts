/* A NUMBER is up to twenty digits in base 100, with an exponent. */

const BASE_100_DIGITS = 20;

export interface Digits {
  negative: boolean;
  /** The digits from the first nonzero one to the last. Empty for zero. */
  digits: string;
  /** The power of ten of the first digit. */
  exponent: number;
}

export function digitsOf(plain: string): Digits {
  const negative = plain.startsWith('-');
  const [whole, fraction = ''] = plain.slice(negative ? 1 : 0).split('.');
  const all = whole + fraction;
  const first = all.search(/[1-9]/);
  if (first < 0) return { negative: false, digits: '', exponent: 0 };
  let end = all.length;
  while (all[end - 1] === '0') end--;
  return { negative, digits: all.slice(first, end), exponent: whole.length - 1 - first };
}

/** Oracle stores digits in pairs that are aligned with the decimal point, so a lone first digit takes a whole pair. */
export function digitsKept(exponent: number): number {
  return BASE_100_DIGITS * 2 - (exponent % 2 === 0 ? 1 : 0);
}

export function isInRange({ exponent }: Digits): boolean {
  return exponent >= -130 && exponent < 126;
}

/** Uses an exponent for long numbers, so that zeros beside the decimal point do not count against a NUMBER's digits. */
export function numberText(plain: string): string {
  if (plain.length <= BASE_100_DIGITS * 2 - 2) return plain;
  const { negative, digits, exponent } = digitsOf(plain);
  return digits ? `${negative ? '-' : ''}${digits[0]}.${digits.slice(1) || '0'}E${exponent}` : '0';
}
