import { type ByteSink, INFINITE_FUTURE, INFINITE_PAST, TWO_32, type Vector } from '../../batch/index.js';
import { printUnits, printUuid } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import { type Shape, UUID_FLIPPED, UUID_ORDER, widthOf } from './shape.js';
import { CLOCKS, decodeTimestamp, printInterval, printZonedTime } from './times.js';
import { FIRST_DAY } from './types.js';

/** Decodes `rows` values, starting at `first`, into the start of a vector whose `valid` array is already filled. */
export type Decode = (first: number, rows: number, vector: Vector) => void;

const labelBytes = new WeakMap<Shape, Buffer[]>();

export function printing(print: (index: number, sink: ByteSink) => void): Decode {
  return (first, rows, { valid, offsets, data }) => {
    for (let row = 0; row < rows; row++) {
      if (valid[row] !== 0) print(first + row, data);
      offsets[row + 1] = data.length;
    }
  };
}

function integers(view: DataView, width: number, signed: boolean): Decode {
  return (first, rows, { words }) => {
    for (let row = 0, at = first * width; row < rows; row++, at += width) {
      let low: number;
      if (width >= 4) low = view.getInt32(at, true);
      else if (width === 2) low = signed ? view.getInt16(at, true) : view.getUint16(at, true);
      else low = signed ? view.getInt8(at) : view.getUint8(at);
      words[row * 2] = low;
      words[row * 2 + 1] = width === 8 ? view.getInt32(at + 4, true) : signed ? low >> 31 : 0;
    }
  };
}

function dates(view: DataView): Decode {
  return (first, rows, { valid, words }) => {
    for (let row = 0; row < rows; row++) {
      const days = view.getInt32((first + row) * 4, true);
      words[row * 2] = days === -INFINITE_FUTURE ? INFINITE_PAST : days;
      if (days < FIRST_DAY && days !== -INFINITE_FUTURE && valid[row] !== 0) {
        throw new Failure(
          'VALUE_UNREADABLE',
          'The source has a date before 5800001 BC. Filter the row, or select the column as text.',
          { side: 'source' },
        );
      }
    }
  };
}

export function fixedWidth(shape: Shape, view: DataView): Decode {
  const { id, scale = 0, labels: names = [] } = shape;
  const width = widthOf(shape);
  const signed = !id.startsWith('U');
  switch (id) {
    case 'FLOAT':
    case 'DOUBLE':
      return (first, rows, { numbers }) => {
        for (let row = 0, at = first * width; row < rows; row++, at += width)
          numbers[row] = width === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true);
      };
    case 'DECIMAL':
    case 'UBIGINT':
    case 'HUGEINT':
    case 'UHUGEINT':
      return printing((index, sink) => printUnits(view, index * width, width, signed, scale, sink));
    case 'DATE':
      return dates(view);
    case 'TIME':
    case 'TIME_NS':
      return (first, rows, { numbers }) => {
        for (let row = 0, at = first * 8; row < rows; row++, at += 8)
          numbers[row] = (view.getInt32(at + 4, true) * TWO_32 + view.getUint32(at, true)) * (id === 'TIME' ? 1000 : 1);
      };
    case 'TIME_TZ':
      return printing((index, sink) => printZonedTime(view, index * 8, sink));
    case 'INTERVAL':
      return printing((index, sink) => printInterval(view, index * 16, sink));
    case 'UUID':
      return printing((index, sink) => printUuid(view, index * 16, UUID_ORDER, sink, UUID_FLIPPED));
    case 'ENUM': {
      const labels = labelBytes.get(shape) ?? names.map((label) => Buffer.from(label));
      labelBytes.set(shape, labels);
      const codes = Buffer.from(view.buffer, view.byteOffset, view.byteLength);
      return printing((index, sink) => sink.append(labels[codes.readUIntLE(index * width, width)]));
    }
  }
  const clock = CLOCKS[id];
  if (!clock) return integers(view, width, signed);
  return (first, rows, vector) => {
    for (let row = 0; row < rows; row++) decodeTimestamp(clock, view, (first + row) * 8, vector, row);
  };
}
