import { toDays } from '../../batch/index.js';
import { anyInteger } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Calendar, Column, ColumnType } from '../../types/index.js';
import { labelsOf, type Scalar, shapeOf, unsupportedIn } from './shape.js';

/**
 * ClickHouse's timestamps are all instants, and String holds both text and bytes. These column comments record the
 * difference.
 */
const WALL_CLOCK_COMMENT = 'rowferry: no time zone';
const BYTES_COMMENT = 'rowferry: bytes';

export function commentFor(type: ColumnType): string | undefined {
  if (type.kind === 'binary') return BYTES_COMMENT;
  return type.kind === 'timestamp' && type.zone !== 'utc' ? WALL_CLOCK_COMMENT : undefined;
}

/**
 * The ranges of a target's types. The server stores any number that it is sent, and shows a wrong date for one outside
 * them.
 */
export interface Limits {
  timeZone: string;
  date: Calendar;
  date32: Calendar;
  dateTime64: Calendar;
  lastDateTime: number;
}

const DAY = 86_400;
const UTC = /^(Etc\/)?(UTC|UCT|GMT|Universal|Zulu)$/;

export const years = (first: number, last: number): Calendar => ({
  minDay: toDays(first, 1, 1),
  maxDay: toDays(last, 12, 31),
});

/** A source is not asked for its limits, because they serve only to choose the types of a new table. */
const USUAL: Limits = {
  timeZone: '',
  date: { minDay: 0, maxDay: 0xffff },
  date32: years(1900, 2299),
  dateTime64: years(1900, 2299),
  lastDateTime: 0xffffffff,
};

function timestamp({ name, args }: Scalar, target: Limits | undefined): ColumnType {
  const limits = target ?? USUAL;
  const showsUtc = UTC.test(args[name === 'DateTime' ? 0 : 1]?.slice(1, -1) ?? limits.timeZone);
  const zone = 'utc';
  if (name === 'DateTime') {
    const range = { minDay: 0, maxDay: Math.floor(limits.lastDateTime / DAY), maxSecond: limits.lastDateTime };
    return { kind: 'timestamp', fractionDigits: 0, zone, ...range };
  }
  const fractionDigits = Number(args[0]);
  // The server's range applies to local dates, so a day is left out at each end unless the zone is UTC.
  const margin = showsUtc ? 0 : 1;
  const seconds = Math.floor(2 ** 63 / 10 ** fractionDigits);
  const [minDay, maxDay] = [limits.dateTime64.minDay + margin, limits.dateTime64.maxDay - margin];
  return { kind: 'timestamp', fractionDigits, zone, minDay, maxDay, minSecond: -seconds, maxSecond: seconds - 1 };
}

/**
 * With `target`, returns what a column of that server can hold. Without it, returns what a source's column delivers.
 */
export function scalarType(scalar: Scalar, target?: Limits): ColumnType {
  const { name, args } = scalar;
  const [, unsigned, bits] = /^(U?)Int(\d+)$/.exec(name) ?? [];
  if (bits) return anyInteger(Number(bits), unsigned === 'U');
  switch (name) {
    case 'Bool':
      return { kind: 'boolean' };
    case 'Float32':
    case 'Float64':
      return { kind: 'float', bits: name === 'Float32' ? 32 : 64, specials: true };
    case 'Decimal':
      return { kind: 'decimal', precision: Number(args[0]), scale: Number(args[1]) };
    case 'Date':
      return { kind: 'date', ...(target ?? USUAL).date };
    case 'Date32':
      return { kind: 'date', ...(target ?? USUAL).date32 };
    case 'DateTime':
    case 'DateTime64':
      return timestamp(scalar, target);
    case 'UUID':
      return { kind: 'uuid' };
    case 'Enum8':
    case 'Enum16':
      return { kind: 'text', holdsNul: true, labels: labelsOf(scalar).map(([label]) => label) };
    case 'IPv4':
    case 'IPv6':
      return { kind: 'text', holdsNul: true };
    default:
      return { kind: 'text', maxBytes: name === 'FixedString' ? Number(args[0]) : undefined, ...bytesOf(target) };
  }
}

function bytesOf(target: Limits | undefined): {
  holdsNul: true;
  holdsBytes?: true;
  unverified?: true;
  rawBytes?: true;
} {
  return target ? { holdsNul: true, holdsBytes: true } : { holdsNul: true, unverified: true, rawBytes: true };
}

/** A target's limits travel with its column, for the checks on the items of arrays, maps and tuples. */
export function clickhouseColumn(name: string, native: string, comment?: string | null, target?: Limits): Column {
  const shape = shapeOf(native);
  let type: ColumnType = shape.form === 'scalar' ? scalarType(shape, target) : { kind: 'json', ...bytesOf(target) };
  if (type.kind === 'timestamp' && comment === WALL_CLOCK_COMMENT) type.zone = 'none';
  if (shape.form === 'scalar' && shape.name === 'String' && comment === BYTES_COMMENT) type = { kind: 'binary' };
  const definition = target && shape.form !== 'scalar' ? JSON.stringify(target) : undefined;
  return {
    name,
    type,
    nullable: shape.nullable === true,
    engine: 'clickhouse',
    native,
    codec: 'RowBinary',
    definition,
  };
}

/** Only a column that is read or written is refused, so that it can be left out. */
export function requireSupported({ name, native }: Column, wayOut: string): void {
  const unsupported = unsupportedIn(shapeOf(native));
  if (unsupported)
    throw new Failure(
      'UNSUPPORTED_TYPE',
      `Column ${quoted(name)} has ClickHouse's type ${unsupported}, which is not supported. ${wayOut}`,
      { column: name },
    );
}
