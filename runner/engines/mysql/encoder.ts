import { fromEwkb, type Vector, ZERO } from '../../batch/index.js';
import { delimitedEncoder, type Encoder, type Field, type Layout, TAB_SEPARATED } from '../../codec/index.js';
import { type Column, datePrinter, printerFor } from '../../types/index.js';
import type { WireFormat } from '../api/index.js';
import { withoutBlanks } from './blank-enums.js';

const VALUES_LIST: Layout = {
  rowStart: '(',
  separator: ',',
  rowEnd: '),',
  null: 'NULL',
  escapes: { '\\': '\\', "'": "'", '\0': '0' },
};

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
function packVector(json: Buffer): Buffer {
  const elements: unknown = JSON.parse(json.toString());
  const isNumbers = Array.isArray(elements) && elements.every((element) => typeof element === 'number');
  return isNumbers ? Buffer.from(new Float32Array(elements).buffer) : Buffer.of(0);
}

function fieldOf({ type, codec }: Column): Field {
  // A YEAR column reads the text "0" as 2000 and "0000" as zero, so four digits are always written.
  if (codec === 'year') return { print: ({ words }, row, sink) => sink.digits(words[row * 2], 4) };
  switch (type.kind) {
    // A boolean is one byte, and both layouts have the same escape for a zero byte.
    case 'boolean':
      return { print: ({ words }, row, sink) => sink.ascii(words[row * 2] ? '\x01' : '\\0') };
    case 'bits':
      return { bytes: packBits };
    case 'geometry':
      return { bytes: storedGeometry };
    case 'array':
      return { bytes: (vector, row) => packVector(vector.bytesAt(row)) };
    case 'date':
    case 'timestamp':
      return { print: datePrinter(type.kind, 'year zero') };
    // The server reads a double and narrows it, so a float32's shortest form could be rounded twice.
    case 'float':
      return { print: printerFor({ ...type, bits: 64 }) };
    case 'integer':
    case 'decimal':
    case 'time':
      return { print: printerFor(type) };
    default:
      return {};
  }
}

function literalOf(column: Column): Field {
  const isBytes = ['boolean', 'bits', 'geometry', 'array', 'binary'].includes(column.type.kind);
  return { ...fieldOf(column), opening: isBytes ? "_binary'" : "'", closing: "'" };
}

export function encoder(format: WireFormat, columns: Column[]): Encoder {
  const encode =
    format.name === 'load'
      ? delimitedEncoder(TAB_SEPARATED, columns.map(fieldOf))
      : delimitedEncoder(VALUES_LIST, columns.map(literalOf));
  return (vectors, rows) =>
    encode(
      vectors.map((vector, i) => (columns[i].holdsBlank ? withoutBlanks(vector, rows) : vector)),
      rows,
    );
}
