/* Numbers in expressions are exact decimals, since a query's ids and amounts are often more than a double holds. */

const NUMERAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,3}))?$/i;

export class Numeral {
  /** The value is `digits` divided by ten to the power of `scale`, which is never negative. */
  private constructor(
    readonly digits: bigint,
    readonly scale: number,
  ) {}

  /** Returns undefined unless the value is a number, or text that spells one in decimal digits. */
  static of(value: unknown): Numeral | undefined {
    if (value instanceof Numeral) return value;
    const match = (typeof value === 'string' || typeof value === 'number') && NUMERAL.exec(String(value));
    if (!match) return undefined;
    const [, sign, whole, fraction = '', exponent = 0] = match;
    const scale = fraction.length - Number(exponent);
    return new Numeral(BigInt(sign + whole + fraction + '0'.repeat(Math.max(-scale, 0))), Math.max(scale, 0));
  }

  /** Has no exponent and no leading zeros, and keeps the zeros at the end of a fraction. */
  toString(): string {
    const digits = String(this.digits < 0n ? -this.digits : this.digits).padStart(this.scale + 1, '0');
    const point = digits.length - this.scale;
    return `${this.digits < 0n ? '-' : ''}${digits.slice(0, point)}${this.scale > 0 ? '.' : ''}${digits.slice(point)}`;
  }
}

/** Negative, zero or positive, as `left` is below, at or above `right`. Undefined if either is no number. */
export function orderOf(left: unknown, right: unknown): number | undefined {
  const [a, b] = [Numeral.of(left), Numeral.of(right)];
  return a && b && Number(a.digits * 10n ** BigInt(b.scale) - b.digits * 10n ** BigInt(a.scale));
}
