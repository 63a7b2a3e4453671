/*
 * A hash has two 32-bit halves. It guards against accidents, not against an adversary. Every mixing step is reversible,
 * so a change to one word of the input always changes the result.
 */

const FIRST_ODD = 0x9e3779b1 | 0;
const SECOND_ODD = 0x85ebca77 | 0;

/** For each length below eight, the bits of two words that belong to a value. A branch on it would be mispredicted. */
const TAIL_MASKS = Int32Array.of(0, 0, 0xff, 0, 0xffff, 0, 0xffffff, 0, -1, 0, -1, 0xff, -1, 0xffff, -1, 0xffffff);

export function mixLow(low: number, word: number): number {
  const mixed = low ^ word;
  return Math.imul((mixed << 13) | (mixed >>> 19), FIRST_ODD);
}

/** The new low half is mixed in too, so that a change which cancels out in one half remains in the other. */
export function mixHigh(high: number, word: number, low: number): number {
  const mixed = high ^ word;
  return (Math.imul((mixed << 17) | (mixed >>> 15), SECOND_ODD) + low) | 0;
}

/** Makes every bit of the result depend on every bit of the word. Hashes need this before they are added up. */
export function avalanche(word: number): number {
  const first = Math.imul(word ^ (word >>> 16), SECOND_ODD);
  const second = Math.imul(first ^ (first >>> 13), FIRST_ODD);
  return second ^ (second >>> 16);
}

const fold = (low: number, high: number): number => avalanche((avalanche(low) + high) | 0);

/** Holds one hash for each row of a batch. */
export class Hashes {
  readonly low: Int32Array;
  readonly high: Int32Array;

  constructor(capacity: number) {
    this.low = new Int32Array(capacity);
    this.high = new Int32Array(capacity);
  }

  set(row: number, low: number, high: number): void {
    this.low[row] = low;
    this.high[row] = high;
  }

  /** This reads up to two words past `end`, so the view must belong to a `ByteSink`, which leaves room for that. */
  setBytes(row: number, view: DataView, start: number, end: number): void {
    // The length goes into both halves, since the bytes of a short value could cancel it out in one.
    let low = (end - start) | 0;
    let high = Math.imul(low, SECOND_ODD);
    let at = start | 0;
    for (const last = (end - 8) | 0; at <= last; at = (at + 8) | 0) {
      low = mixLow((low + high) | 0, view.getInt32(at, true));
      high = mixHigh(high, view.getInt32((at + 4) | 0, true), low);
    }
    const rest = end - at;
    low = mixLow((low + high) | 0, view.getInt32(at, true) & TAIL_MASKS[rest * 2]);
    high = mixHigh(high, view.getInt32(at + 4, true) & TAIL_MASKS[rest * 2 + 1], low);
    this.low[row] = low ^ avalanche(high);
    this.high[row] = high;
  }

  clear(): void {
    this.low.fill(0);
    this.high.fill(0);
  }

  /** Mixes the hashes of one more column into those of the rows. */
  absorb(column: Hashes, rows: number): void {
    const { low, high } = this;
    const { low: lowWords, high: highWords } = column;
    for (let row = 0; row < rows; row++) {
      const mixed = mixLow((low[row] + high[row]) | 0, lowWords[row]);
      high[row] = mixHigh(high[row], highWords[row], mixed);
      low[row] = mixed;
    }
  }

  finish(rows: number): void {
    const { low, high } = this;
    for (let row = 0; row < rows; row++) {
      low[row] = avalanche(low[row] ^ avalanche(high[row]));
      high[row] = avalanche((high[row] + low[row]) | 0);
    }
  }

  /** Both halves of a hash in one word. */
  folded(row: number): number {
    return fold(this.low[row], this.high[row]);
  }

  foldedSum(rows: number): number {
    const { low, high } = this;
    let sum = 0;
    for (let row = 0; row < rows; row++) sum = (sum + fold(low[row], high[row])) | 0;
    return sum;
  }
}
