import { ByteSink } from '../../batch/byte-sink.js';
import { ZERO, fromUnits, toUnits } from '../../batch/decimals.js';
import { TWO_32 } from '../../batch/integers.js';
import type { Vector } from '../../batch/batch.js';
import type { Column, DecimalType } from '../../types/column.js';
import { type Printer, printBytes, printHex, printerFor } from '../../types/text-form.js';
import { TAB_ESCAPES, TAB_SEPARATED, delimitedEncoder, escapedBytes, escaper } from '../delimited.js';
import type { Encoder, WireFormat } from '../engine.js';
import { jsonToArray } from './arrays.js';
import { encodeNumeric } from './numeric.js';
import { DAYS_1970_TO_2000, encodeTimestamp, isInfinite } from './timestamps.js';

/** Writes a field's length, makes room for its bytes, and returns where they go. */
function openField(sink: ByteSink, size: number): number {
  sink.reserve(4 + size);
  sink.view.setInt32(sink.length, size);
  sink.length += 4 + size;
  return sink.length - size;
}

function copyField({ data, offsets }: Vector, row: number, sink: ByteSink, prefixSize: number): void {
  const size = offsets[row + 1] - offsets[row];
  openField(sink, prefixSize + size);
  sink.length -= size;
  sink.copy(data, offsets[row], offsets[row + 1]);
}

const int4: Printer = ({ words }, row, sink) => {
  const at = openField(sink, 4);
  sink.view.setInt32(at, words[row * 2]);
};

const bytes: Printer = (vector, row, sink) => copyField(vector, row, sink, 0);

const BINARY: Record<string, Printer> = {
  bool({ words }, row, sink) {
    const at = openField(sink, 1);
    sink.bytes[at] = words[row * 2];
  },
  int2({ words }, row, sink) {
    const at = openField(sink, 2);
    sink.view.setInt16(at, words[row * 2]);
  },
  int4,
  oid: int4,
  int8({ words }, row, sink) {
    const at = openField(sink, 8);
    sink.view.setInt32(at, words[row * 2 + 1]);
    sink.view.setInt32(at + 4, words[row * 2]);
  },
  float4({ numbers }, row, sink) {
    const at = openField(sink, 4);
    sink.view.setFloat32(at, numbers[row]);
  },
  float8({ numbers }, row, sink) {
    const at = openField(sink, 8);
    sink.view.setFloat64(at, numbers[row]);
  },
  numeric: ({ data, offsets }, row, sink) => encodeNumeric(data.bytes, offsets[row], offsets[row + 1], sink),
  date({ words }, row, sink) {
    const at = openField(sink, 4);
    sink.view.setInt32(at, isInfinite(words[row * 2]) ? words[row * 2] : words[row * 2] - DAYS_1970_TO_2000);
  },
  timestamp({ words, numbers }, row, sink) {
    const at = openField(sink, 8);
    encodeTimestamp(words[row * 2], numbers[row], sink.view, at);
  },
  time({ numbers }, row, sink) {
    const at = openField(sink, 8);
    sink.view.setUint32(at, numbers[row] / 1000 / TWO_32);
    sink.view.setUint32(at + 4, numbers[row] / 1000);
  },
  uuid({ data: { bytes }, offsets }, row, sink) {
    const at = openField(sink, 16);
    for (let i = 0, from = offsets[row]; i < 16; i++, from += 2) {
      if (i >= 4 && i <= 10 && i % 2 === 0) from++;
      sink.bytes[at + i] = (hexValue(bytes[from]) << 4) | hexValue(bytes[from + 1]);
    }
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
  jsonb(vector, row, sink) {
    const versionAt = sink.length + 4;
    copyField(vector, row, sink, 1);
    sink.bytes[versionAt] = 1;
  },
  bytes,
  padded: bytes,
};

function hexValue(digit: number): number {
  return (digit & 15) + (digit > 0x39 ? 9 : 0);
}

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

function binaryEncoder(columns: Column[]): Encoder {
  const printers = columns.map(binaryPrinter);
  const sink = new ByteSink();
  return (vectors, rows) => {
    sink.length = 0;
    for (let row = 0; row < rows; row++) {
      sink.reserve(2);
      sink.view.setInt16(sink.length, vectors.length);
      sink.length += 2;
      for (let column = 0; column < vectors.length; column++) {
        if (vectors[column].valid[row]) {
          printers[column](vectors[column], row, sink);
        } else {
          sink.reserve(4);
          sink.view.setInt32(sink.length, -1);
          sink.length += 4;
        }
      }
    }
    return sink.written();
  };
}

const escape = escaper(TAB_ESCAPES);

function textPrinter(column: Column): Printer {
  const { codec, type } = column;
  // The writer sets the C locale, whose money has two decimals.
  if (codec === 'money') return (vector, row, sink) => sink.ascii(fromUnits(moneyUnits(column, vector, row), 2));
  if (type.kind === 'array') {
    return (vector, row, sink) => {
      const array = Buffer.from(jsonToArray(vector.bytesAt(row).toString(), codec));
      escape(array, 0, array.length, sink);
    };
  }
  if (type.kind === 'binary') {
    return (vector, row, sink) => {
      sink.ascii('\\\\x');
      printHex(vector, row, sink);
    };
  }
  const print = printerFor(type);
  return print === printBytes ? escapedBytes(escape) : print;
}

export function encoder(format: WireFormat, columns: Column[]): Encoder {
  return format.name === 'binary' ? binaryEncoder(columns) : delimitedEncoder(TAB_SEPARATED, columns.map(textPrinter));
}
