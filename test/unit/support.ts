import fc from 'fast-check';
import { Vector } from '../../runner/batch/batch.js';
import { ByteSink } from '../../runner/batch/byte-sink.js';
import type { ColumnType } from '../../runner/types/column.js';
import { conversion } from '../../runner/types/conversion.js';
import { textOf } from '../../runner/types/text-form.js';

fc.configureGlobal({ seed: 20_261_231, numRuns: 500 });

export { fc };

export const TEXT: ColumnType = { kind: 'text', holdsNul: true };

export const decimals = fc
  .tuple(fc.boolean(), fc.bigInt(0n, 10n ** 40n), fc.stringMatching(/^\d{0,40}$/))
  .map(([negative, whole, fraction]) => {
    const size = `${whole}${fraction && `.${fraction}`}`;
    return negative && /[1-9]/.test(size) ? `-${size}` : size;
  });

export function printed(write: (sink: ByteSink) => void): string {
  const sink = new ByteSink(1);
  write(sink);
  return sink.written().toString();
}

export function textVector(values: (string | Buffer | null)[]): Vector {
  const vector = new Vector(Math.max(values.length, 1));
  values.forEach((value, row) => {
    vector.valid[row] = value === null ? 0 : 1;
    vector.data.append(Buffer.from(value ?? ''));
    vector.offsets[row + 1] = vector.data.length;
  });
  return vector;
}

/** Takes a text through each type in turn. Gives what the last prints, after any losses that were judged on the way. */
export function through(value: string | Buffer, ...types: ColumnType[]): string {
  const verdicts: string[] = [];
  const judge = { loss: (kind) => verdicts.push(kind), refuse: () => verdicts.push('refused') };
  let vector = textVector([value]);
  types.forEach((to, i) => (vector = conversion(types[i - 1] ?? TEXT, to, judge)(vector, 1)));
  return [...verdicts, vector.valid[0] ? textOf(types.at(-1)!, vector, 0) : 'NULL'].join(': ');
}
