import {
  type Batch,
  ByteSink,
  plainDecimal,
  setBigInteger,
  setInteger,
  TimeParser,
  type Vector,
} from '../batch/index.js';
import { Failure, quoted } from '../errors.js';
import { carryDays, type Column, type ColumnType, type Printer } from '../types/index.js';
import type { Encoder, Payload } from './payload.js';

/* Some drivers give and take values one by one, as exact text. This file converts between such values and batches. */

/** A value from a driver. A number is only ever a binary float, which a double holds exactly. */
export type Cell = string | number | boolean | Uint8Array;

/** Stores a value, or returns false if it is not one of the column's type. */
export type CellParser = (cell: Cell, vector: Vector, row: number) => boolean;

/** A value for a driver. */
export type BindValue = string | Buffer | null;

const SPACE = 0x20;
const NULL_LENGTH = -1;
const HALF_A_PAIR = /\p{Cs}/u;
const BOOLEANS = new Map([
  ...['1', 't', 'true'].map((word) => [word, 1] as const),
  ...['0', 'f', 'false'].map((word) => [word, 0] as const),
]);
/** Stands for a broken character. UTF-8 never holds this byte, so a column marked `unverified` refuses the value. */
const NOT_TEXT = 0xff;

const parseBytes: CellParser = (cell, { data }) => {
  if (cell instanceof Uint8Array) data.append(cell);
  else if (typeof cell !== 'string') return false;
  else if (!HALF_A_PAIR.test(cell)) data.utf8(cell);
  else {
    for (const [i, piece] of cell.split(HALF_A_PAIR).entries()) {
      if (i > 0) data.byte(NOT_TEXT);
      data.utf8(piece);
    }
  }
  return true;
};

const parsePadded: CellParser = (cell, vector, row) => {
  const { data, offsets } = vector;
  const parsed = parseBytes(cell, vector, row);
  while (data.length > offsets[row] && data.bytes[data.length - 1] === SPACE) data.length--;
  return parsed;
};

const parseBoolean: CellParser = (cell, { words }, row) => {
  const value = BOOLEANS.get(String(cell).toLowerCase());
  setInteger(words, row, value ?? 0);
  return value !== undefined;
};

const parseInteger: CellParser = (cell, { words }, row) => {
  if (typeof cell !== 'string' || !/^-?\d+$/.test(cell)) return false;
  if (cell.length <= 15) {
    setInteger(words, row, Number(cell));
    return true;
  }
  const value = BigInt(cell);
  setBigInteger(words, row, value);
  return BigInt.asIntN(64, value) === value;
};

const parseDecimal: CellParser = (cell, { data }) => {
  const plain = typeof cell === 'string' ? plainDecimal(cell) : undefined;
  if (plain !== undefined) data.ascii(plain);
  return plain !== undefined;
};

function floatParser(bits: number): CellParser {
  return (cell, { numbers }, row) => {
    const plain = typeof cell === 'string' ? plainDecimal(cell) : undefined;
    if (typeof cell !== 'number' && plain === undefined) return false;
    // A plain decimal has no negative zero.
    const value = Number(plain === undefined || Number(plain) === 0 ? cell : plain);
    numbers[row] = bits === 32 ? Math.fround(value) : value;
    return true;
  };
}

function timeParser(): CellParser {
  const parser = new TimeParser();
  return (cell, { numbers }, row) => {
    const bytes = Buffer.from(String(cell));
    const parsed = parser.time(bytes, 0, bytes.length) && !parser.cut;
    numbers[row] = parser.nanos;
    return parsed;
  };
}

function timestampParser(keepsRegion: boolean): CellParser {
  const parser = new TimeParser();
  return (cell, vector, row) => {
    const [, time, region] = /^([^]*?)(?:\[(.+)\])?$/.exec(String(cell))!;
    const bytes = Buffer.from(time);
    if (!parser.timestamp(bytes, 0, bytes.length) || parser.cut || (region && !keepsRegion)) return false;
    const offset = parser.offsetSeconds ?? 0;
    vector.words[row * 2] = parser.days;
    vector.words[row * 2 + 1] = offset;
    vector.numbers[row] = parser.nanos - offset * 1e9;
    carryDays(vector, row);
    if (region) vector.data.utf8(region);
    return true;
  };
}

/** Reads the text form of a neutral type, and any spelling of a number. */
export function parserFor(type: ColumnType): CellParser {
  switch (type.kind) {
    case 'boolean':
      return parseBoolean;
    case 'integer':
      return parseInteger;
    case 'decimal':
      return parseDecimal;
    case 'float':
      return floatParser(type.bits);
    case 'time':
      return timeParser();
    case 'date':
    case 'timestamp':
      return timestampParser(type.kind === 'timestamp' && type.keeps === 'region');
    default:
      return type.kind === 'text' && type.padded ? parsePadded : parseBytes;
  }
}

/** Fills the one batch again and again, from rows that arrive in groups of any size. */
export async function* toBatches(
  groups: AsyncIterable<(Cell | null)[][]> | Iterable<(Cell | null)[][]>,
  columns: Column[],
  batch: Batch,
  parsers = columns.map(({ type }) => parserFor(type)),
): AsyncIterable<Batch> {
  let position = 0;
  const add = (cell: Cell | null, column: number): void => {
    const vector = batch.vectors[column];
    const row = batch.rows;
    vector.valid[row] = cell === null ? 0 : 1;
    if (cell !== null && !parsers[column](cell, vector, row)) {
      const { name, native } = columns[column];
      throw new Failure(
        'VALUE_UNREADABLE',
        `In column ${quoted(name)}, row ${position} of its chunk: the value ${quoted(String(cell))} cannot be read as ${native}. ` +
          'Correct or filter the row, or select the column as text with --query.',
        { side: 'source', column: name, row: String(position) },
      );
    }
    vector.offsets[row + 1] = vector.data.length;
    batch.bytes += Math.max(vector.data.length - vector.offsets[row], 8);
  };
  batch.clear();
  for await (const rows of groups) {
    for (const cells of rows) {
      position++;
      cells.forEach(add);
      batch.rows++;
      if (!batch.full) continue;
      yield batch;
      batch.clear();
    }
  }
  if (batch.rows > 0) yield batch;
}

/** Only bytes pass from a lane to its writer, so this lays out rows as values with their lengths before them. */
export function bindEncoder(printers: Printer[]): Encoder {
  return (vectors, rows) => {
    const sink = new ByteSink(rows * vectors.length * 16);
    for (let row = 0; row < rows; row++) {
      vectors.forEach((vector, column) => {
        sink.reserve(4);
        const start = (sink.length += 4);
        if (vector.valid[row]) printers[column](vector, row, sink);
        sink.view.setInt32(start - 4, vector.valid[row] ? sink.length - start : NULL_LENGTH, true);
      });
    }
    return sink.written();
  };
}

/** Reads the rows that `bindEncoder` laid out. They share no memory with the payload, so they may outlive it. */
export function toBindRows(payload: Payload, isBinary: boolean[]): BindValue[][] {
  const bytes = Buffer.from(payload.bytes.buffer, payload.bytes.byteOffset, payload.bytes.length);
  let at = 0;
  const next = (binary: boolean): BindValue => {
    const length = bytes.readInt32LE(at);
    at += 4;
    if (length === NULL_LENGTH) return null;
    at += length;
    return binary ? Buffer.from(bytes.subarray(at - length, at)) : bytes.toString('utf8', at - length, at);
  };
  return Array.from({ length: payload.rows }, () => isBinary.map(next));
}
