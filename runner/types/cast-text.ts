import { isRealDate, MINUS, NANOS_PER_SECOND, setInteger, TimeParser, type Vector } from '../batch/index.js';
import { fromDecimal, toDecimal } from './cast-numbers.js';
import { carryDays } from './check-times.js';
import type { ColumnType, DateType, TimestampType } from './column.js';
import { isJson } from './json-text.js';
import type { ColumnStep, Judge } from './loss.js';
import { keptOf } from './offsets.js';
import { isPlainJson } from './quick-json.js';
import { withQuickRead } from './quick-text.js';
import { inPlace, inTurn, mapping, refusing } from './steps.js';

const SPACE = 0x20;
const BOOLEANS = new Map([
  ...['1', 't', 'true', 'y', 'yes'].map((word) => [word, 1] as const),
  ...['0', 'f', 'false', 'n', 'no'].map((word) => [word, 0] as const),
]);
const UUID = /^\{?([0-9a-f]{8})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{4})-?([0-9a-f]{12})\}?$/;

const REGION = /^[A-Za-z][\w+/-]{0,63}$/;

export const ZONE_LOSS = {
  gained: 'has no time zone, and the column holds instants',
  dropped: 'has a time zone, which the column does not keep',
};

function trim(judge: Judge): ColumnStep {
  const trimEach = mapping(judge, ({ data, offsets }, row, output) => {
    let start = offsets[row];
    let end = offsets[row + 1];
    while (start < end && data.bytes[start] === SPACE) start++;
    while (start < end && data.bytes[end - 1] === SPACE) end--;
    output.data.copy(data, start, end);
  });
  return (vector, rows) => {
    const {
      offsets,
      data: { bytes },
    } = vector;
    for (let row = 0; row < rows; row++) {
      if (bytes[offsets[row]] === SPACE || bytes[offsets[row + 1] - 1] === SPACE) return trimEach(vector, rows);
    }
    return vector;
  };
}

function lowerCaseAt(vector: Vector, row: number): string {
  return vector.bytesAt(row).toString('latin1').toLowerCase();
}

function parseTimestamp(to: DateType | TimestampType, judge: Judge, dumped: boolean): ColumnStep {
  const parser = new TimeParser(dumped);
  const zone = to.kind === 'date' ? 'none' : to.zone;
  return mapping(judge, ({ data, offsets }, row, output) => {
    const bracket = data.bytes[offsets[row + 1] - 1] === 0x5d ? data.bytes.lastIndexOf('[', offsets[row + 1] - 1) : -1;
    const end = bracket > offsets[row] ? bracket : offsets[row + 1];
    if (!parser.timestamp(data.bytes, offsets[row], end)) return 'is not a date in the form YYYY-MM-DD';
    if (parser.cut) judge.loss('round', row, 'has more fractional seconds than the column keeps');
    if (isRealDate(parser.days) && zone === (parser.offsetSeconds === undefined ? 'utc' : 'none')) {
      judge.loss('timezone', row, zone === 'utc' ? ZONE_LOSS.gained : ZONE_LOSS.dropped);
    }
    if (end < offsets[row + 1]) {
      const region = data.bytes.toString('utf8', end + 1, offsets[row + 1] - 1);
      if (parser.offsetSeconds === undefined || !REGION.test(region)) return 'is not a time, an offset and a region';
      if (keptOf(to) === 'region') output.data.ascii(region);
      else if (region !== 'UTC') judge.loss('offset', row, 'names a region, which the column does not keep');
    }
    output.words[row * 2 + 1] = parser.offsetSeconds ?? 0;
    output.words[row * 2] = parser.days;
    output.numbers[row] = parser.nanos - (parser.offsetSeconds ?? 0) * NANOS_PER_SECOND;
    carryDays(output, row);
  });
}

function parseTime(judge: Judge): ColumnStep {
  const parser = new TimeParser();
  return mapping(judge, ({ data, offsets }, row, output) => {
    if (!parser.time(data.bytes, offsets[row], offsets[row + 1])) return 'is not a time of hours, minutes and seconds';
    if (parser.cut) judge.loss('round', row, 'has more fractional seconds than the column keeps');
    output.numbers[row] = parser.nanos;
  });
}

/**
 * Text is parsed as a decimal first. Decimals have no negative zero, so text such as `-0` gets its sign back
 * afterwards.
 */
function parseFloats(to: ColumnType, judge: Judge, dumped: boolean): ColumnStep {
  const parse = inTurn([...toDecimal({ kind: 'text' }, judge), ...fromDecimal(to, judge, dumped)]);
  return (text, rows) => {
    const floats = parse(text, rows);
    for (let row = 0; row < rows; row++) {
      if (floats.numbers[row] === 0 && text.data.bytes[text.offsets[row]] === MINUS) floats.numbers[row] = -0;
    }
    return floats;
  };
}

function parseTrimmed(to: ColumnType, judge: Judge, dumped: boolean): ColumnStep[] {
  switch (to.kind) {
    case 'boolean':
      return [
        mapping(judge, (input, row, output) => {
          const value = BOOLEANS.get(lowerCaseAt(input, row));
          return value === undefined ? 'is neither true nor false' : setInteger(output.words, row, value);
        }),
      ];
    case 'integer':
    case 'decimal':
      return [...toDecimal({ kind: 'text' }, judge), ...fromDecimal(to, judge)];
    case 'float':
      return [parseFloats(to, judge, dumped)];
    case 'date':
    case 'timestamp':
      return [parseTimestamp(to, judge, dumped)];
    case 'time':
      return [parseTime(judge)];
    case 'uuid':
      return [
        mapping(judge, (input, row, output) => {
          const groups = UUID.exec(lowerCaseAt(input, row));
          return groups ? output.data.ascii(groups.slice(1).join('-')) : 'is not a UUID';
        }),
      ];
    case 'bits':
      return [refusing(judge, (value) => (/^[01]*$/.test(value.toString()) ? undefined : 'is not a string of bits'))];
    case 'geometry':
      return [
        mapping(judge, (input, row, output) => {
          const hex = lowerCaseAt(input, row);
          const bytes = Buffer.from(hex, 'hex');
          return bytes.length * 2 === hex.length ? output.data.append(bytes) : 'is not WKB in hexadecimal';
        }),
      ];
    default:
      return [];
  }
}

/** Reads text as another kind. The target's type decides how; nothing is guessed from the values. */
export function fromText(to: ColumnType, judge: Judge, dumped = false): ColumnStep[] {
  if (to.kind === 'text' || to.kind === 'binary') return [];
  if (to.kind === 'json' || to.kind === 'array') {
    return [
      inPlace((vector, row) => {
        if (isPlainJson(vector, row) || isJson(vector.bytesAt(row).toString())) return;
        judge.refuse(row, 'is not JSON');
        vector.valid[row] = 0;
      }),
    ];
  }
  return [withQuickRead(to, inTurn([trim(judge), ...parseTrimmed(to, judge, dumped)]))];
}
