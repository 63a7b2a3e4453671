import { BATCH_BYTES, ByteSink } from '../../batch/index.js';
import type { Encoder } from '../../codec/index.js';
import { type Column, type ColumnStep, type Judge, printBytes } from '../../types/index.js';
import type { WireFormat } from '../api/index.js';
import { packJson } from './from-json.js';
import { checkScalar, scalarWriter } from './scalar-writers.js';
import { shapeOf } from './shape.js';
import type { Limits } from './types.js';

export function valueChecks({ native, definition }: Column, judge: Judge): ColumnStep[] {
  const shape = shapeOf(native);
  return shape.form === 'scalar'
    ? checkScalar(shape, judge)
    : [packJson(shape, JSON.parse(definition!) as Limits, judge)];
}

/** RowBinary, which the server stores as it comes: it parses nothing, rounds nothing, and checks nothing. */
export function encoder(_: WireFormat, columns: Column[]): Encoder {
  const shapes = columns.map(({ native }) => shapeOf(native));
  const writers = shapes.map((shape) => (shape.form === 'scalar' ? scalarWriter(shape) : printBytes));
  const nullable = shapes.map((shape) => shape.nullable === true);
  let sink = new ByteSink(BATCH_BYTES);
  return (vectors, rows) => {
    if (sink.bytes.length > 16 * BATCH_BYTES) sink = new ByteSink(BATCH_BYTES);
    sink.length = 0;
    for (let row = 0; row < rows; row++) {
      for (let column = 0; column < writers.length; column++) {
        const vector = vectors[column];
        const isNull = vector.valid[row] === 0;
        if (nullable[column]) sink.byte(isNull ? 1 : 0);
        if (!isNull) writers[column](vector, row, sink);
      }
    }
    return sink.written();
  };
}
