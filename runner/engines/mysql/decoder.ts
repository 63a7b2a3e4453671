import {
  type Batch,
  type ByteSink,
  copyBytes,
  copyShort,
  floatText,
  LONG_COPY,
  NANOS_PER_SECOND,
  parseDecimal,
  toDays,
  toEwkb,
  writeInteger,
  writeUnsigned,
  ZERO,
  ZERO_DATE,
} from '../../batch/index.js';
import { type ColumnDecoder, type QueuedRows, RowQueue } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { BitsType, Column } from '../../types/index.js';
import { lengthSize, readLength } from './packets.js';
import { FIELD } from './types.js';

/* Binary result rows: https://dev.mysql.com/doc/dev/mysql-server/latest/page_protocol_binary_resultset.html */

export interface WireType {
  code: number;
  unsigned: boolean;
}

const INTEGER_SIZES: Record<number, number> = {
  [FIELD.tiny]: 1,
  [FIELD.short]: 2,
  [FIELD.year]: 2,
  [FIELD.int24]: 4,
  [FIELD.long]: 4,
  [FIELD.longlong]: 8,
};
const DATES: number[] = [FIELD.date, FIELD.datetime, FIELD.timestamp];
const FIXED_LAYOUTS = [...Object.keys(INTEGER_SIZES).map(Number), ...DATES, FIELD.float, FIELD.double, FIELD.time];

const decodeInt64: ColumnDecoder = ({ wire: { view }, first, end, cursors }, { valid, words }) => {
  for (let row = first; row < end; row++) {
    if (valid[row] === 0) continue;
    const at = cursors[row];
    words[row * 2] = view.getInt32(at, true);
    words[row * 2 + 1] = view.getInt32(at + 4, true);
    cursors[row] = at + 8;
  }
};

function integerDecoder(size: number, unsigned: boolean): ColumnDecoder {
  if (size === 8) return decodeInt64;
  // Four bytes are read whatever the size, and the shift drops those of the next field.
  const shift = 32 - size * 8;
  return ({ wire: { view }, first, end, cursors }, { valid, words }) => {
    for (let row = first; row < end; row++) {
      if (valid[row] === 0) continue;
      const high = view.getInt32(cursors[row], true) << shift;
      words[row * 2] = unsigned ? high >>> shift : high >> shift;
      words[row * 2 + 1] = unsigned ? 0 : high >> 31;
      cursors[row] += size;
    }
  };
}

type IntegerWriter = (sink: ByteSink, low: number, high: number) => void;

function fromInteger({ type }: Column, size: number, unsigned: boolean): ColumnDecoder | undefined {
  const decode = integerDecoder(size, unsigned);
  const thenWrite =
    (write: IntegerWriter): ColumnDecoder =>
    (rows, vector) => {
      decode(rows, vector);
      for (let row = rows.first; row < rows.end; row++) {
        if (vector.valid[row]) write(vector.data, vector.words[row * 2], vector.words[row * 2 + 1]);
        vector.offsets[row + 1] = vector.data.length;
      }
    };
  if (type.kind === 'boolean' || (type.kind === 'integer' && !(size === 8 && unsigned))) return decode;
  if (type.kind === 'decimal')
    return thenWrite(unsigned ? (sink, low, high) => writeUnsigned(sink, low >>> 0, high >>> 0) : writeInteger);
  return type.kind === 'bits' ? thenWrite(bitsWriter(type)) : undefined;
}

function bitsWriter({ maxBits = 64 }: BitsType): IntegerWriter {
  return (sink, low, high) => {
    for (let bit = maxBits - 1; bit >= 0; bit--) sink.byte(ZERO + (((bit < 32 ? low : high) >>> (bit & 31)) & 1));
  };
}

function floatDecoder(size: 4 | 8): ColumnDecoder {
  return ({ wire: { view }, first, end, cursors }, { valid, numbers }) => {
    for (let row = first; row < end; row++) {
      if (valid[row] === 0) continue;
      numbers[row] = size === 4 ? view.getFloat32(cursors[row], true) : view.getFloat64(cursors[row], true);
      cursors[row] += size;
    }
  };
}

/** The server omits the trailing parts of a date or datetime that are zero. */
const decodeDates: ColumnDecoder = ({ wire: { bytes, view }, first, end, cursors }, { valid, words, numbers }) => {
  for (let row = first; row < end; row++) {
    if (valid[row] === 0) continue;
    const at = cursors[row];
    const length = bytes[at];
    words[row * 2] = length < 4 ? ZERO_DATE : toDays(view.getUint16(at + 1, true), bytes[at + 3], bytes[at + 4]);
    const seconds = length < 7 ? 0 : bytes[at + 5] * 3600 + bytes[at + 6] * 60 + bytes[at + 7];
    numbers[row] = seconds * NANOS_PER_SECOND + (length < 11 ? 0 : view.getUint32(at + 8, true) * 1000);
    cursors[row] = at + 1 + length;
  }
};

const decodeTimes: ColumnDecoder = ({ wire: { bytes, view }, first, end, cursors }, { valid, numbers }) => {
  for (let row = first; row < end; row++) {
    if (valid[row] === 0) continue;
    const at = cursors[row];
    const length = bytes[at];
    const seconds =
      length < 8 ? 0 : (view.getUint32(at + 2, true) * 24 + bytes[at + 6]) * 3600 + bytes[at + 7] * 60 + bytes[at + 8];
    const nanos = seconds * NANOS_PER_SECOND + (length < 12 ? 0 : view.getUint32(at + 9, true) * 1000);
    numbers[row] = length >= 8 && bytes[at + 1] === 1 ? 0 - nanos : nanos;
    cursors[row] = at + 1 + length;
  }
};

const decodeBytes: ColumnDecoder = ({ wire, first, end, cursors, size }, { valid, offsets, data }) => {
  const { bytes, view } = wire;
  data.reserve(size);
  const output = data.view;
  let length = data.length;
  for (let row = first; row < end; row++) {
    if (valid[row] !== 0) {
      let start = cursors[row] + 1;
      let count = bytes[start - 1];
      if (count < LONG_COPY) {
        copyShort(view, start, count, output, length);
      } else {
        count = readLength(bytes, start - 1);
        start += lengthSize(bytes[start - 1]) - 1;
        copyBytes(wire, start, count, data, length);
      }
      cursors[row] = start + count;
      length += count;
    }
    offsets[row + 1] = length;
  }
  data.length = length;
};

function rewriting(rewrite: (wire: ByteSink, start: number, end: number, data: ByteSink) => void): ColumnDecoder {
  return ({ wire, first, end, cursors }, { valid, offsets, data }) => {
    for (let row = first; row < end; row++) {
      if (valid[row] !== 0) {
        const start = cursors[row] + lengthSize(wire.bytes[cursors[row]]);
        cursors[row] = start + readLength(wire.bytes, cursors[row]);
        rewrite(wire, start, cursors[row], data);
      }
      offsets[row + 1] = data.length;
    }
  };
}

/**
 * ZEROFILL pads with zeros and the server can send -0.00, so such values are normalized. A decimal's length always fits
 * in one byte.
 */
const decodeDecimals: ColumnDecoder = ({ wire, first, end, cursors }, { valid, offsets, data }) => {
  const { bytes } = wire;
  for (let row = first; row < end; row++) {
    if (valid[row] !== 0) {
      const start = cursors[row] + 1;
      const count = bytes[start - 1];
      cursors[row] = start + count;
      if (bytes[start] > ZERO) data.copy(wire, start, start + count);
      else if (!parseDecimal(wire, start, start + count, data))
        throw new Failure('PROTOCOL_ERROR', 'The source sent a decimal that is not a number.', { side: 'source' });
    }
    offsets[row + 1] = data.length;
  }
};

/** A geometry is an SRID followed by WKB. A NOT NULL column that was given no value holds no bytes at all. */
const decodeGeometries = rewriting(({ bytes, view }, start, end, data) => {
  if (end - start > 4) data.append(toEwkb(bytes.subarray(start + 4, end), view.getUint32(start, true)));
});

const decodeVectors = rewriting(({ view }, start, end, data) => {
  const elements = Array.from({ length: (end - start) >> 2 }, (_, i) =>
    floatText(view.getFloat32(start + i * 4, true), 32),
  );
  data.ascii(`[${elements.join()}]`);
});

function columnDecoder(column: Column, { code, unsigned }: WireType): ColumnDecoder | undefined {
  if (code === FIELD.null) return decodeBytes;
  if (code in INTEGER_SIZES) return fromInteger(column, INTEGER_SIZES[code], unsigned);
  switch (column.type.kind) {
    case 'float':
      return code === FIELD.float ? floatDecoder(4) : code === FIELD.double ? floatDecoder(8) : undefined;
    case 'date':
    case 'timestamp':
      return DATES.includes(code) ? decodeDates : undefined;
    case 'time':
      return code === FIELD.time ? decodeTimes : undefined;
    case 'decimal':
      return code === FIELD.decimal ? decodeDecimals : undefined;
    case 'geometry':
      return decodeGeometries;
    case 'array':
      return decodeVectors;
    case 'integer':
    case 'boolean':
    case 'bits':
      return undefined;
    default:
      return FIXED_LAYOUTS.includes(code) ? undefined : decodeBytes;
  }
}

/* A row opens with a header byte, then a bitmap of NULLs whose first two bits are unused. */

function anyBits({ wire: { bytes }, first, end, starts }: QueuedRows, byte: number): number {
  let bits = 0;
  for (let row = first; row < end; row++) bits |= bytes[starts[row] + byte];
  return bits;
}

function markNulls(
  { wire: { bytes }, first, end, starts }: QueuedRows,
  byte: number,
  bit: number,
  valid: Uint8Array,
): void {
  for (let row = first; row < end; row++) valid[row] = ((bytes[starts[row] + byte] >> bit) & 1) ^ 1;
}

/** Decodes by the types that the result itself declares. */
export function rowQueue(columns: Column[], wireTypes: WireType[], batch: Batch): RowQueue {
  // The bits say which of the current eight columns have any NULL. This relies on the columns being decoded in order.
  let nulls = 0;
  const decoders = columns.map((column, i): ColumnDecoder => {
    const decode = wireTypes.length === columns.length ? columnDecoder(column, wireTypes[i]) : undefined;
    if (!decode) {
      throw new Failure(
        'SOURCE_CHANGED',
        `Column ${quoted(column.name)} did not arrive as ${column.native}. If the table is unchanged, CAST it in --query.`,
        { side: 'source', column: column.name },
      );
    }
    const byte = 1 + ((i + 2) >> 3);
    const bit = (i + 2) & 7;
    return (rows, vector) => {
      if (bit === 0 || i === 0) nulls = anyBits(rows, byte);
      if ((nulls >> bit) & 1) markNulls(rows, byte, bit, vector.valid);
      else vector.valid.fill(1, rows.first, rows.end);
      decode(rows, vector);
    };
  });
  return new RowQueue(batch, decoders, 1 + ((columns.length + 9) >> 3));
}
