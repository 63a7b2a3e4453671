import { pickRows, rowsFrom, type Vector } from '../../batch/index.js';
import type { Column } from '../../types/index.js';

/*
 * An ENUM that is given an unknown label outside strict mode stores a blank value, which is none of its labels. The
 * only way to store that value again is to send an unknown label, for which the server gives one warning. The label
 * used here is easy to find among the encoded rows, so the writer knows how many warnings to expect.
 */

const UNKNOWN_LABEL = Buffer.from('rowferry:blank:6f1c2d9e');
const DATA_TRUNCATED = '1265';

/** Returns a vector with the unknown label in place of each blank value. The given vector is not changed. */
export function withoutBlanks(vector: Vector, rows: number): Vector {
  const { valid, offsets } = vector;
  const blanks = new Map<number, Uint8Array>();
  for (let row = 0; row < rows; row++)
    if (valid[row] && offsets[row] === offsets[row + 1]) blanks.set(row, UNKNOWN_LABEL);
  if (blanks.size === 0) return vector;
  const copy = pickRows(vector, rowsFrom(0, rows));
  copy.replace(blanks, rows);
  return copy;
}

export function countBlanks(columns: Column[], bytes: Uint8Array): number {
  if (!columns.some(({ holdsBlank }) => holdsBlank)) return 0;
  const encoded = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  let count = 0;
  for (let at = encoded.indexOf(UNKNOWN_LABEL); at >= 0; at = encoded.indexOf(UNKNOWN_LABEL, at + 1)) count++;
  return count;
}

export function isAboutBlank(columns: Column[], code: string, message: string): boolean {
  return code === DATA_TRUNCATED && columns.some(({ name, holdsBlank }) => holdsBlank && message.includes(`'${name}'`));
}
