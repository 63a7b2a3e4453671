import { isDigit, MINUS, POINT, ZERO } from '../../batch/index.js';

const COMMA = 0x2c;
/**
 * This bounds the memory for each column. Two whole parts that are equal modulo half of this number share a slot, and
 * the later one takes it over.
 */
const SLOTS = 4096;

/**
 * A program prints a column's numbers either all with the same decimals, or all without zeros at the end. So `1.10`
 * beside `1.1` or `1.9` is a version, a section or a code, and as a decimal it would become another one.
 */
export class Padding {
  /** The first value that showed uneven decimals. */
  uneven: string | undefined;
  /**
   * Each slot holds a whole part with its decimal mark, the fewest decimals seen with it, and the most decimals that
   * ended in a zero.
   */
  #slots: { owners: Uint32Array; fewest: Uint8Array; padded: Uint8Array } | undefined;

  /** Takes a value that was read as a number. */
  add(bytes: Buffer, start: number, end: number): void {
    let at = start;
    while (at < end && (bytes[at] <= 0x20 || bytes[at] === MINUS)) at++;
    let owner = 0;
    for (; at < end && isDigit(bytes[at]); at++) owner = (owner * 10 + (bytes[at] - ZERO) * 2) >>> 0;
    if (at === end || (bytes[at] !== POINT && bytes[at] !== COMMA)) return;
    if (bytes[at] === COMMA) owner++;
    const first = ++at;
    while (at < end && isDigit(bytes[at])) at++;
    if (at < end && bytes[at] > 0x20) return;
    const decimals = Math.min(at - first, 0xff);
    const { owners, fewest, padded } = (this.#slots ??= {
      owners: new Uint32Array(SLOTS),
      fewest: new Uint8Array(SLOTS).fill(0xff),
      padded: new Uint8Array(SLOTS),
    });
    const slot = owner % SLOTS;
    if (owners[slot] !== owner) {
      owners[slot] = owner;
      fewest[slot] = 0xff;
      padded[slot] = 0;
    }
    if (decimals < fewest[slot]) fewest[slot] = decimals;
    if (decimals > padded[slot] && bytes[at - 1] === ZERO) padded[slot] = decimals;
    if (padded[slot] > fewest[slot]) this.uneven ??= bytes.toString('utf8', start, end);
  }
}
