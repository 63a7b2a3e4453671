import { floatText, NANOS_PER_SECOND, toDays, toEwkb } from '../../../batch/index.js';
import { type Cell, type CellParser, parserFor } from '../../../codec/index.js';
import type { Column } from '../../../types/index.js';
import { FIELD } from '../types.js';
import type { TextDecoder } from './charsets.js';
import { jsonText } from './json.js';
import { asBytes, type Layout, LOGGED, type LoggedColumn, type LoggedValue } from './parser-hook.js';
import { timestampText, timeText } from './times.js';

/* Converts the values in the binary log to those that a snapshot read gives. */

/** The returned cell shares no memory with the logged value. */
export type CellMaker = (value: LoggedValue) => Cell;

const INTEGERS: Record<string, number> = {
  tinyint: FIELD.tiny,
  smallint: FIELD.short,
  mediumint: FIELD.int24,
  int: FIELD.long,
  bigint: FIELD.longlong,
};
const STRINGS: number[] = [LOGGED.string, LOGGED.varchar, LOGGED.blob, LOGGED.compressedVarchar, LOGGED.compressedBlob];
const READ_EXACTLY: number[] = [
  ...Object.values(INTEGERS),
  ...STRINGS,
  ...[FIELD.float, FIELD.double, FIELD.decimal, FIELD.date, LOGGED.datetime, FIELD.bit],
];

/**
 * Says how zongji should read a column. Types of which it misreads some values are read as bytes. Returns undefined for
 * a type that it cannot read.
 */
export function layoutOf({ type, metadata }: LoggedColumn): Layout | undefined {
  const fractionSize = Math.ceil(metadata.decimals! / 2);
  switch (type) {
    case LOGGED.time:
      return asBytes(3 + fractionSize);
    case LOGGED.timestamp:
      return asBytes(4 + fractionSize);
    case FIELD.year:
      return asBytes(1);
    case LOGGED.enum:
    case LOGGED.set:
      return asBytes(metadata.size!);
    case FIELD.json:
    case FIELD.geometry:
      return { type: LOGGED.blob, metadata };
    default:
      return READ_EXACTLY.includes(type) ? { type, metadata } : undefined;
  }
}

const same: CellMaker = (value) => value;
const fromBytes = (make: (bytes: Buffer) => Cell): CellMaker => make as CellMaker;

/** The log leaves off the zeros that end a value of a fixed size. */
function padded(size: number, make: (bytes: Buffer) => Cell = same): CellMaker {
  return fromBytes((bytes) => make(Buffer.concat([bytes], size)));
}

const uuidText = (bytes: Buffer): string => bytes.toString('hex').replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');

/** Unlike RFC 5952, MariaDB shortens even a single group of zeros. */
function inet6Text(bytes: Buffer): string {
  const groups = Array.from({ length: 8 }, (_, i) => bytes.readUInt16BE(i * 2).toString(16));
  const zeros = groups.map((group) => (group === '0' ? '0' : '-')).join('');
  const gap = Math.max(...zeros.split('-').map(({ length }) => length));
  const at = zeros.indexOf('0'.repeat(gap));
  if (gap === 0) return groups.join(':');
  const holdsInet4 = at === 0 && (gap === 6 || (gap === 5 && groups[5] === 'ffff'));
  if (holdsInet4) groups.splice(6, 2, bytes.subarray(12).join('.'));
  return `${groups.slice(0, at).join(':')}::${groups.slice(at + gap).join(':')}`;
}

function bitsMaker(count: number): CellMaker {
  return fromBytes((bytes) =>
    [...bytes]
      .map((byte) => byte.toString(2).padStart(8, '0'))
      .join('')
      .slice(-count),
  );
}

/** A geometry is an SRID followed by WKB. A NOT NULL column that was given no value holds no bytes at all. */
const geometry = fromBytes((bytes) =>
  Buffer.from(bytes.length > 4 ? toEwkb(bytes.subarray(4), bytes.readUInt32LE()) : Buffer.of()),
);

const vector = fromBytes((bytes) => {
  const elements = Array.from({ length: bytes.length >> 2 }, (_, i) => floatText(bytes.readFloatLE(i * 4), 32));
  return `[${elements.join()}]`;
});

/** The log's labels are used, as the catalog's have "?" for some characters. */
function labelMaker(isSet: boolean, logged: Buffer[], decode: TextDecoder): CellMaker {
  const labels = logged.map(decode);
  // An ENUM stores an invalid value as zero, which reads as an empty string.
  if (!isSet) return fromBytes((bytes) => labels[bytes.readUIntLE(0, bytes.length) - 1] ?? '');
  return fromBytes((bytes) => {
    const members = labels.filter((_, i) => (bytes[i >> 3] >> (i & 7)) & 1);
    return members.find((member) => typeof member !== 'string') ?? members.join();
  });
}

/** Returns undefined if the column has another type in the log. */
export function cellMaker(column: Column, logged: LoggedColumn, decode: TextDecoder): CellMaker | undefined {
  const { type: code, metadata, labels } = logged;
  const [, base, first, second] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(column.native)!;
  const [size, scale] = [Number(first ?? 0), Number(second ?? 0)];
  const when = (matches: boolean, make: CellMaker): CellMaker | undefined => (matches ? make : undefined);
  if (base in INTEGERS) return when(code === INTEGERS[base], String);
  switch (base) {
    case 'float':
    case 'double':
    case 'date':
      return when(code === FIELD[base], same);
    case 'decimal':
      return when(code === FIELD.decimal && metadata.precision === size && metadata.decimals === scale, same);
    case 'datetime':
    case 'timestamp':
    case 'time': {
      const make = base === 'datetime' ? same : fromBytes(base === 'time' ? timeText : timestampText);
      return when(code === LOGGED[base] && metadata.decimals === size, make);
    }
    case 'year':
      return when(
        code === FIELD.year,
        fromBytes(([year]) => String(year && year + 1900)),
      );
    case 'bit':
      return when(metadata.bits === size, bitsMaker(size));
    case 'enum':
    case 'set':
      return labels && when(code === LOGGED[base], labelMaker(base === 'set', labels, decode));
    case 'binary':
      return when(code === LOGGED.string && metadata.max_length === size, padded(size));
    case 'uuid':
      return when(code === LOGGED.string, padded(16, uuidText));
    case 'inet6':
      return when(code === LOGGED.string, padded(16, inet6Text));
    case 'inet4':
      return when(
        code === LOGGED.string,
        padded(4, (bytes) => bytes.join('.')),
      );
  }
  const { kind } = column.type;
  if (kind === 'geometry') return when(code === FIELD.geometry, geometry);
  if (kind === 'json' && code === FIELD.json) return fromBytes(jsonText);
  const make = kind === 'array' ? vector : fromBytes(kind === 'binary' ? (bytes) => Buffer.from(bytes) : decode);
  return when(STRINGS.includes(code), make);
}

/** The shared parser refuses the dates that only MySQL has. */
const parseDate: CellParser = (cell, { words, numbers }, row) => {
  const text = cell as string;
  const part = (at: number, length = 2): number => Number(text.slice(at, at + length));
  words[row * 2] = toDays(part(0, 4), part(5), part(8));
  words[row * 2 + 1] = 0;
  const seconds = part(11) * 3600 + part(14) * 60 + part(17);
  numbers[row] = seconds * NANOS_PER_SECOND + Number(text.slice(20).padEnd(9, '0'));
  return true;
};

export function cellParser({ type }: Column): CellParser {
  return type.kind === 'date' || type.kind === 'timestamp' ? parseDate : parserFor(type);
}
