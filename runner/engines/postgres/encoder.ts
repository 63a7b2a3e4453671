import { type ByteSink, copyBytes, fromUnits, toUnits, TWO_32, type Vector, ZERO } from '../../batch/index.js';
import {
  COPIED,
  delimitedEncoder,
  type Encoder,
  type Field,
  PRINTED,
  rowEncoder,
  storeUuid,
  TAB_SEPARATED,
  TEXT_ORDER,
} from '../../codec/index.js';
import { type Column, type DecimalType, printBytes, type Printer, printerFor } from '../../types/index.js';
import type { WireFormat } from '../api/index.js';
import { jsonToArray } from './arrays.js';
import { encodeNumeric } from './numeric.js';
import { encodeDate, encodeTimestamp } from './timestamps.js';

/** Writes a field's length, and returns where its bytes go. */
function openField(sink: ByteSink, size: number): number {
  sink.reserve(4 + size);
  sink.view.setInt32(sink.length, size);
  sink.length += 4 + size;
  return sink.length - size;
}

const BINARY: Record<string, Printer> = {
  bool({ words }, row, sink) {
    const at = openField(sink, 1);
    sink.bytes[at] = words[row * 2];
  },
  time({ numbers }, row, sink) {
    const at = openField(sink, 8);
    sink.view.setUint32(at, numbers[row] / 1000 / TWO_32);
    sink.view.setUint32(at + 4, numbers[row] / 1000);
  },
  uuid({ data: { bytes }, offsets }, row, sink) {
    const at = openField(sink, 16);
    storeUuid(bytes, offsets[row], TEXT_ORDER, sink.view, at);
  },
  bits({ data: { bytes }, offsets }, row, sink) {
    const count = offsets[row + 1] - offsets[row];
    const at = openField(sink, 4 + ((count + 7) >> 3));
    sink.view.setInt32(at, count);
    sink.bytes.fill(0, at + 4, sink.length);
    for (let bit = 0; bit < count; bit++) {
      sink.bytes[at + 4 + (bit >> 3)] |= (bytes[offsets[row] + bit] - ZERO) << (7 - (bit & 7));
    }
  },
  jsonb({ data, offsets }, row, sink) {
    const size = offsets[row + 1] - offsets[row];
    const at = openField(sink, 1 + size);
    // A version byte comes first.
    sink.bytes[at] = 1;
    copyBytes(data, offsets[row], size, sink, at + 1);
  },
};

function moneyUnits({ type }: Column, vector: Vector, row: number): bigint {
  return toUnits(vector.bytesAt(row).toString('latin1'), (type as DecimalType).scale).units;
}

function binaryPrinter(column: Column): Printer {
  if (column.codec !== 'money') return BINARY[column.codec];
  return (vector, row, sink) => {
    const at = openField(sink, 8);
    sink.view.setBigInt64(at, moneyUnits(column, vector, row));
  };
}

const fixed = (size: number, statements: string): string =>
  `view.setInt32(at, ${size}); ${statements}; at += ${4 + size};`;
const INT4 = fixed(4, 'view.setInt32(at + 4, words[row * 2])');
const BYTES = `const size = offsets[row + 1] - offsets[row]; view.setInt32(at, size); at += 4; ${COPIED}`;

/** The most common types are written inside the row loop, which saves a call for each value. */
const INLINE: Record<string, string> = {
  int2: fixed(2, 'view.setInt16(at + 4, words[row * 2])'),
  int4: INT4,
  oid: INT4,
  int8: fixed(8, 'view.setInt32(at + 4, words[row * 2 + 1]); view.setInt32(at + 8, words[row * 2])'),
  float4: fixed(4, 'view.setFloat32(at + 4, numbers[row])'),
  float8: fixed(8, 'view.setFloat64(at + 4, numbers[row])'),
  date: fixed(4, 'view.setInt32(at + 4, encodeDate(words[row * 2]))'),
  timestamp: fixed(8, 'encodeTimestamp(words[row * 2], numbers[row], view, at + 4)'),
  numeric: `const size = encodeNumeric(data, offsets[row], offsets[row + 1], view, at + 4);
    view.setInt32(at, size); at += 4 + size;`,
  bytes: BYTES,
  padded: BYTES,
};

function binaryEncoder(columns: Column[]): Encoder {
  const printers = columns.map(binaryPrinter);
  const fields = columns.map(
    ({ codec }) => `if (valid[row] === 0) { view.setInt32(at, -1); at += 4; } else { ${INLINE[codec] ?? PRINTED} }`,
  );
  return rowEncoder({
    fields: fields.with(0, `view.setInt16(at, ${columns.length}); at += 2; ${fields[0]}`),
    helpers: { encodeDate, encodeTimestamp, encodeNumeric },
    overhead: 24,
    printersFor: () => printers,
  });
}

function textField(column: Column): Field {
  const { codec, type } = column;
  // The writer sets the C locale, whose money has two decimals.
  if (codec === 'money')
    return { print: (vector, row, sink) => sink.ascii(fromUnits(moneyUnits(column, vector, row), 2)) };
  if (type.kind === 'array')
    return { bytes: (vector, row) => Buffer.from(jsonToArray(vector.bytesAt(row).toString(), codec)) };
  const print = printerFor(type);
  return print === printBytes ? {} : { print, opening: type.kind === 'binary' ? '\\\\x' : '' };
}

export function encoder(format: WireFormat, columns: Column[]): Encoder {
  return format.name === 'binary' ? binaryEncoder(columns) : delimitedEncoder(TAB_SEPARATED, columns.map(textField));
}
