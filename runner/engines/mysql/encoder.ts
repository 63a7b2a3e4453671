import type { Vector } from '../../batch/batch.js';
import type { ByteSink } from '../../batch/byte-sink.js';
import { ZERO } from '../../batch/decimals.js';
import { fromEwkb } from '../../batch/wkb.js';
import type { Column } from '../../types/column.js';
import { type Printer, datePrinter, printBytes, printerFor } from '../../types/text-form.js';
import {
  type Delimiters,
  type Escaper,
  TAB_ESCAPES,
  TAB_SEPARATED,
  delimitedEncoder,
  escapedBytes,
  escaper,
} from '../delimited.js';
import type { Encoder, WireFormat } from '../engine.js';

const VALUES_LIST: Delimiters = { rowStart: '(', separator: ',', rowEnd: '),', null: 'NULL' };

function packBits(vector: Vector, row: number): Buffer {
  const bits = vector.bytesAt(row);
  const packed = Buffer.alloc((bits.length + 7) >> 3);
  bits.forEach((digit, i) => {
    const place = bits.length - 1 - i;
    packed[packed.length - 1 - (place >> 3)] |= (digit - ZERO) << (place & 7);
  });
  return packed;
}

function storedGeometry(vector: Vector, row: number): Buffer {
  const { srid, wkb } = fromEwkb(vector.bytesAt(row))!;
  const stored = Buffer.concat([Buffer.alloc(4), wkb]);
  stored.writeUInt32LE(srid);
  return stored;
}

/** JSON that is not a list of numbers gives bytes that the server refuses. */
export function packVector(json: Buffer): Buffer {
  const elements: unknown = JSON.parse(json.toString());
  const isNumbers = Array.isArray(elements) && elements.every((element) => typeof element === 'number');
  return isNumbers ? Buffer.from(new Float32Array(elements).buffer) : Buffer.of(0);
}

function printerOf({ type, codec }: Column, escape: Escaper): Printer {
  const escaping =
    (bytesOf: (vector: Vector, row: number) => Buffer): Printer =>
    (vector, row, sink) => {
      const bytes = bytesOf(vector, row);
      escape(bytes, 0, bytes.length, sink);
    };
  // As text, "0" is the year 2000 and "0000" is zero.
  if (codec === 'year') return ({ words }, row, sink) => sink.digits(words[row * 2], 4);
  switch (type.kind) {
    case 'boolean':
      return escaping(({ words }, row) => Buffer.of(words[row * 2]));
    case 'bits':
      return escaping(packBits);
    case 'geometry':
      return escaping(storedGeometry);
    case 'array':
      return escaping((vector, row) => packVector(vector.bytesAt(row)));
    case 'binary':
      return escapedBytes(escape);
    case 'decimal':
      return printBytes;
    case 'timestamp':
      return datePrinter('timestamp');
    // The server reads a double and narrows it, so a float32's shortest form could be rounded twice.
    case 'float':
      return printerFor({ ...type, bits: 64 });
    default:
      return printerFor(type) === printBytes ? escapedBytes(escape) : printerFor(type);
  }
}

function asLiteral(column: Column, print: Printer): Printer {
  const isBytes = ['boolean', 'bits', 'geometry', 'array', 'binary'].includes(column.type.kind);
  const opening = isBytes ? "_binary'" : "'";
  return (vector: Vector, row: number, sink: ByteSink) => {
    sink.ascii(opening);
    print(vector, row, sink);
    sink.ascii("'");
  };
}

export function encoder(format: WireFormat, columns: Column[]): Encoder {
  if (format.name === 'load') {
    const escape = escaper(TAB_ESCAPES);
    return delimitedEncoder(
      TAB_SEPARATED,
      columns.map((column) => printerOf(column, escape)),
    );
  }
  const escape = escaper({ '\\': '\\', "'": "'", '\0': '0' });
  return delimitedEncoder(
    VALUES_LIST,
    columns.map((column) => asLiteral(column, printerOf(column, escape))),
  );
}
