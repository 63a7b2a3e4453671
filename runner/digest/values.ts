import { ByteSink, findPoint, INFINITE_FUTURE, INFINITE_PAST, type Vector, ZERO } from '../batch/index.js';
import { canonicalJson, type Column, type ColumnType, isJson, keptOf } from '../types/index.js';
import { type Hashes, mixHigh, mixLow } from './mix.js';

/** How the values of a pair of columns are compared, once both have the target's type. */
export interface ValueForm {
  type: ColumnType;
  /** The two servers may spell the same document differently, so it is hashed in a canonical form. */
  byMeaning: boolean;
  /** In that form, 1.5 and 1.50 stay apart. */
  keepsDigits?: boolean;
  /** Both columns keep the name of a timestamp's time zone, so that name is compared too. */
  withRegion: boolean;
}

/** Gives equal hashes to equal values. The caller overwrites the hashes of NULLs. */
export type ValueHasher = (vector: Vector, rows: number, hashes: Hashes) => void;

const isParsedDocument = (type: ColumnType): boolean =>
  type.kind === 'array' || (type.kind === 'json' && type.parsed === true);

export function formOf(from: Column, to: Column): ValueForm {
  const alike = from.engine === to.engine && from.native === to.native;
  const isDocument = to.type.kind === 'json' || to.type.kind === 'array';
  return {
    type: to.type,
    byMeaning: isDocument && !alike && (isParsedDocument(from.type) || isParsedDocument(to.type)),
    withRegion: keptOf(from.type) === 'region' && keptOf(to.type) === 'region',
  };
}

const hashIntegers: ValueHasher = ({ words }, rows, { low, high }) => {
  for (let row = 0; row < rows; row++) {
    low[row] = words[row * 2];
    high[row] = words[row * 2 + 1];
  }
};

const hashBytes: ValueHasher = ({ data: { view }, offsets }, rows, hashes) => {
  for (let row = 0; row < rows; row++) hashes.setBytes(row, view, offsets[row], offsets[row + 1]);
};

const hashDecimals: ValueHasher = ({ data: { bytes, view }, offsets }, rows, hashes) => {
  for (let row = 0; row < rows; row++) {
    let end = offsets[row + 1];
    const point = bytes[end - 1] === ZERO ? findPoint(bytes, offsets[row], end) : end;
    while (end > point && (bytes[end - 1] === ZERO || end - 1 === point)) end--;
    hashes.setBytes(row, view, offsets[row], end);
  }
};

const scratch = new DataView(new ArrayBuffer(8));

const hashFloats: ValueHasher = ({ numbers }, rows, hashes) => {
  for (let row = 0; row < rows; row++) {
    scratch.setFloat64(0, numbers[row]);
    // NaN has many bit patterns, which all count as one value.
    if (Number.isNaN(numbers[row])) hashes.set(row, -1, -1);
    else hashes.set(row, scratch.getInt32(4), scratch.getInt32(0));
  }
};

const hashTimes: ValueHasher = ({ numbers }, rows, hashes) => {
  for (let row = 0; row < rows; row++) hashes.set(row, numbers[row] | 0, Math.floor(numbers[row] / 2 ** 32));
};

const hashDates: ValueHasher = ({ words }, rows, hashes) => {
  for (let row = 0; row < rows; row++) hashes.set(row, words[row * 2], 0);
};

function timestampHasher({ type, withRegion }: ValueForm): ValueHasher {
  const withOffset = keptOf(type) !== undefined;
  return ({ words, numbers, data, offsets }, rows, hashes) => {
    for (let row = 0; row < rows; row++) {
      const days = words[row * 2];
      const nanos = days === INFINITE_FUTURE || days === INFINITE_PAST ? 0 : numbers[row];
      if (withRegion) hashes.setBytes(row, data.view, offsets[row], offsets[row + 1]);
      const zone = (withOffset ? words[row * 2 + 1] : 0) ^ (withRegion ? hashes.low[row] : 0);
      const low = mixLow(mixLow(0, zone), days);
      hashes.set(row, mixLow(low, Math.floor(nanos / 2 ** 32)), mixHigh(0, nanos | 0, low));
    }
  };
}

function canonicalHasher(toCanonical: (text: string) => string): ValueHasher {
  const sink = new ByteSink();
  return (vector, rows, hashes) => {
    for (let row = 0; row < rows; row++) {
      if (!vector.valid[row]) continue;
      sink.length = 0;
      sink.utf8(toCanonical(vector.bytesAt(row).toString()));
      hashes.setBytes(row, sink.view, 0, sink.length);
    }
  };
}

const DURATION =
  /^(-)?P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)W)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+)(?:\.(\d{1,9}))?S)?)?$/;

/** Some servers do not store an interval's days apart from its hours, so it is reduced to months and nanoseconds. */
function canonicalInterval(text: string): string {
  const parts = DURATION.exec(text);
  if (!parts) return text;
  const [years, months, weeks, days, hours, minutes, seconds] = parts.slice(2, 9).map((part) => BigInt(part ?? 0));
  const fraction = BigInt((parts[9] ?? '').padEnd(9, '0')) * (parts[8]?.startsWith('-') ? -1n : 1n);
  const nanos = ((((weeks * 7n + days) * 24n + hours) * 60n + minutes) * 60n + seconds) * 10n ** 9n + fraction;
  return [years * 12n + months, nanos].map((part) => (parts[1] ? -part : part)).join();
}

export function hasherFor(form: ValueForm): ValueHasher {
  const spell = form.keepsDigits ? String : undefined;
  if (form.byMeaning) return canonicalHasher((text) => (isJson(text) ? canonicalJson(text, spell) : text));
  switch (form.type.kind) {
    case 'boolean':
    case 'integer':
      return hashIntegers;
    case 'decimal':
      return hashDecimals;
    case 'float':
      return hashFloats;
    case 'time':
      return hashTimes;
    case 'date':
      return hashDates;
    case 'timestamp':
      return timestampHasher(form);
    case 'interval':
      return canonicalHasher(canonicalInterval);
    default:
      return hashBytes;
  }
}
