import { type ByteSink, Vector } from '../batch/index.js';
import type { ColumnStep, Judge } from './loss.js';

export function inTurn(steps: ColumnStep[]): ColumnStep {
  return (vector, rows) => steps.reduce((input, step) => step(input, rows), vector);
}

/** Makes a step that checks or changes each value in the vector that it is given. */
export function inPlace(visit: (vector: Vector, row: number) => void): ColumnStep {
  return (vector, rows) => {
    for (let row = 0; row < rows; row++) if (vector.valid[row]) visit(vector, row);
    return vector;
  };
}

/** Makes a step that fills a vector of its own. `convert` returns a reason when it refuses the value. */
export function mapping(
  judge: Judge,
  convert: (input: Vector, row: number, output: Vector) => string | void,
): ColumnStep {
  let output: Vector | undefined;
  return (input, rows) => {
    output ??= new Vector(input.capacity);
    output.clear();
    for (let row = 0; row < rows; row++) {
      output.valid[row] = input.valid[row];
      const refusal = input.valid[row] ? convert(input, row, output) : undefined;
      if (refusal) {
        judge.refuse(row, refusal);
        output.valid[row] = 0;
      }
      output.offsets[row + 1] = output.data.length;
    }
    return output;
  };
}

/**
 * Makes a step for values held as bytes, nearly all of which pass the quick test `fits`. `repair` sees the rest, and
 * returns what to load in their place, or null for NULL.
 */
export function repairing(
  fits: (data: ByteSink, start: number, end: number) => boolean,
  repair: (value: Buffer, row: number) => Uint8Array | null,
): ColumnStep {
  return (vector, rows) => {
    const { valid, offsets, data } = vector;
    const changes = new Map<number, Uint8Array>();
    for (let row = 0; row < rows; row++) {
      if (!valid[row] || fits(data, offsets[row], offsets[row + 1])) continue;
      const value = vector.bytesAt(row);
      const repaired = repair(value, row);
      if (repaired === null) valid[row] = 0;
      else if (repaired !== value) changes.set(row, repaired);
    }
    vector.replace(changes, rows);
    return vector;
  };
}

/** Makes a step that refuses each value for which `objection` gives a reason. */
export function refusing(judge: Judge, objection: (value: Buffer) => string | undefined): ColumnStep {
  return inPlace((vector, row) => {
    const reason = objection(vector.bytesAt(row));
    if (reason === undefined) return;
    judge.refuse(row, reason);
    vector.valid[row] = 0;
  });
}
