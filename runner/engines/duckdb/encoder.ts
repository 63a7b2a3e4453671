import { ByteSink } from '../../batch/index.js';
import type { Encoder } from '../../codec/index.js';
import type { Column, ColumnStep, Judge } from '../../types/index.js';
import type { WireFormat } from '../api/index.js';
import { writeCount, writeScalar } from './layout.js';
import { writeNested } from './nested-in.js';
import { CHUNK_ROWS, shapeOf } from './shape.js';
import { checkScalar } from './value-checks.js';

/** `valueChecks` has already reported these values to the real judge, so the encoder reports nothing. */
const ALREADY_JUDGED: Judge = { loss() {}, refuse() {} };

export function valueChecks(column: Column, judge: Judge): ColumnStep[] {
  const shape = shapeOf(column);
  if (!shape.children) return checkScalar(shape, judge);
  return [
    (vector, rows) => {
      writeNested(shape, vector, 0, rows, judge, new ByteSink());
      return vector;
    },
  ];
}

export function encoder(_: WireFormat, columns: Column[]): Encoder {
  const shapes = columns.map(shapeOf);
  const sink = new ByteSink();
  return (vectors, rows) => {
    sink.length = 0;
    for (let first = 0; first < rows; first += CHUNK_ROWS) {
      const count = Math.min(rows - first, CHUNK_ROWS);
      writeCount(count, sink);
      shapes.forEach((shape, column) => {
        if (shape.children) writeNested(shape, vectors[column], first, count, ALREADY_JUDGED, sink);
        else writeScalar(shape, vectors[column], first, count, sink);
      });
    }
    return sink.written();
  };
}
