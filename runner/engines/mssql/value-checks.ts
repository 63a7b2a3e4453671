import { isAscii } from 'node:buffer';
import { ByteSink, Vector } from '../../batch/index.js';
import { Failure } from '../../errors.js';
import {
  type Column,
  type ColumnStep,
  conversion,
  dropOutOfRange,
  inPlace,
  inTurn,
  type Judge,
  mapping,
  repairing,
  wallClock,
  when,
} from '../../types/index.js';
import { charsetOf } from './tds/charsets.js';
import { roomFor, valueEncoder } from './tds/encoder.js';
import { FIRST_DAY, LARGEST_OFFSET, LAST_DAY } from './tds/times.js';
import { isText, type TypeInfo } from './tds/type-info.js';
import { parseVariantText, writeVariantHead } from './tds/variant.js';
import { isTrimmed, neutralType, wireTypeOf } from './types.js';

/* Checks for the changes that SQL Server makes to values which their neutral types allow. */

/**
 * A column's length counts bytes or UTF-16 units, and a code page stores "?" for a character that it lacks. Neither
 * affects ASCII, so only other text is checked.
 */
function checkCharset(type: TypeInfo, judge: Judge): ColumnStep {
  const charset = charsetOf(type);
  const encoded = new ByteSink();
  const decoded = new ByteSink();
  const encode = (bytes: Buffer, start = 0, end = bytes.length): number => {
    encoded.reserve((end - start) * 2);
    return charset.encode(bytes, start, end, encoded.bytes, 0);
  };
  const stored = (size: number): Buffer => {
    decoded.length = 0;
    charset.decode(encoded.bytes, 0, size, decoded);
    return decoded.written();
  };
  const step = repairing(
    ({ bytes }, start, end) => {
      if (type.layout === 'utf16') return (end - start) * 2 <= type.size || encode(bytes, start, end) <= type.size;
      const size = encode(bytes, start, end);
      return size <= type.size && stored(size).compare(bytes, start, end) === 0;
    },
    (value, row) => {
      const kept = Buffer.from(stored(encode(value)));
      if (!kept.equals(value)) judge.loss('coerce', row, "holds a character that the column's code page lacks");
      if (encode(kept) <= type.size) return kept;
      judge.loss('truncate', row, 'is too long');
      let size = 0;
      const characters = [...kept.toString()].filter(
        (character) => (size += encode(Buffer.from(character))) <= type.size,
      );
      return Buffer.from(characters.join(''));
    },
  );
  return when((bytes) => !isAscii(bytes), step);
}

function checkOffset(judge: Judge): ColumnStep {
  return inPlace((vector, row) => {
    const offset = vector.words[row * 2 + 1];
    if (offset % 60 !== 0 || Math.abs(offset) > LARGEST_OFFSET) {
      judge.loss('offset', row, 'has an offset that is past 14 hours or not in whole minutes');
      vector.words[row * 2 + 1] = 0;
    }
    const { days } = wallClock(vector, row);
    if (days < FIRST_DAY || days > LAST_DAY) dropOutOfRange(judge, vector, row);
  });
}

function checkTrimmed(trimmed: number, judge: Judge): ColumnStep {
  return repairing(
    // The server keeps the first byte, even of a value that is all padding.
    ({ bytes }, start, end) => end - start < 2 || bytes[end - 1] !== trimmed,
    (value, row) => {
      judge.loss('pad', row, 'ends in padding, which a column made with ANSI_PADDING OFF drops');
      return value.subarray(
        0,
        Math.max(
          value.findLastIndex((byte) => byte !== trimmed),
          0,
        ) + 1,
      );
    },
  );
}

function checkType(type: TypeInfo, judge: Judge): ColumnStep[] {
  return isText(type) ? [checkCharset(type, judge)] : type.layout === 'datetimeoffset' ? [checkOffset(judge)] : [];
}

/** Appends a variant's wire bytes. Returns false unless the text is exactly a value of the variant's type. */
function encodeVariant(type: TypeInfo, value: string, sink: ByteSink): boolean {
  let exact = type.layout === 'bytes' ? /^([0-9a-f]{2})*$/i.test(value) : !/\p{Surrogate}/u.test(value);
  const object = (): void => void (exact = false);
  const judge = { loss: object, refuse: object };
  const text = new Vector(1);
  text.data.append(Buffer.from(value, type.layout === 'bytes' ? 'hex' : 'utf8'));
  text.valid[0] = 1;
  text.offsets[1] = text.data.length;
  const typed = inTurn([conversion({ kind: 'text' }, neutralType(type), judge), ...checkType(type, judge)])(text, 1);
  if (!exact) return false;
  writeVariantHead(sink, type);
  sink.reserve(roomFor(type, typed, 1));
  sink.length = valueEncoder(type)(typed, 0, sink, sink.length);
  return true;
}

function toVariants(judge: Judge): ColumnStep {
  return mapping(judge, (input, row, output) => {
    const variant = parseVariantText(input.bytesAt(row).toString());
    if (!variant) return 'is not a sql_variant, written as in {"type":"int","value":"5"}';
    try {
      return encodeVariant(variant.type, variant.value, output.data)
        ? undefined
        : 'does not fit the type that it names';
    } catch (error) {
      if (error instanceof Failure) return 'names a collation that is unknown';
      throw error;
    }
  });
}

export function valueChecks(column: Column, judge: Judge): ColumnStep[] {
  const type = wireTypeOf(column);
  if (type.layout === 'variant') return [toVariants(judge)];
  const trimming = isTrimmed(column) ? [checkTrimmed(type.layout === 'bytes' ? 0 : 0x20, judge)] : [];
  return [...checkType(type, judge), ...trimming];
}
