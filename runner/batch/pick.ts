import { Vector } from './batch.js';

/** A vector's rows as plain arrays, which outlive the batch and can be sent to another thread. */
export interface VectorCopy extends Pick<Vector, 'valid' | 'words' | 'numbers' | 'offsets'> {
  data: { bytes: Uint8Array };
}

export function copyVector({ valid, words, numbers, offsets, data }: Vector, rows: number): VectorCopy {
  return {
    valid: valid.slice(0, rows),
    words: words.slice(0, rows * 2),
    numbers: numbers.slice(0, rows),
    offsets: offsets.slice(0, rows + 1),
    data: { bytes: new Uint8Array(data.written()) },
  };
}

export function pickRows({ valid, words, numbers, offsets, data }: VectorCopy, rows: number[]): Vector {
  const picked = new Vector(rows.length);
  rows.forEach((row, at) => {
    picked.valid[at] = valid[row];
    picked.words[at * 2] = words[row * 2];
    picked.words[at * 2 + 1] = words[row * 2 + 1];
    picked.numbers[at] = numbers[row];
    if (offsets[row + 1] > offsets[row]) picked.data.append(data.bytes.subarray(offsets[row], offsets[row + 1]));
    picked.offsets[at + 1] = picked.data.length;
  });
  return picked;
}

export function rowsFrom(first: number, end: number): number[] {
  return Array.from({ length: end - first }, (_, i) => first + i);
}
