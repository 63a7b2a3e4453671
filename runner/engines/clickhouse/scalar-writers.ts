import { type ByteSink, NANOS_PER_SECOND, TWO_32, type Vector } from '../../batch/index.js';
import { storeUnits, storeUuid } from '../../codec/index.js';
import { type ColumnStep, type Judge, printBytes, repairing } from '../../types/index.js';
import { packAddresses } from './ip-addresses.js';
import { writeLength } from './lengths.js';
import { UUID_ORDER } from './scalar-readers.js';
import { labelsOf, type Scalar, widthOf } from './shape.js';

/** Appends a value that is not NULL, and is known to fit. */
export type ValueWriter = (vector: Vector, row: number, sink: ByteSink) => void;

const DAY = 86_400;

/** Eight bytes are written whatever the width, and the next value overwrites the excess. */
function put(sink: ByteSink, low: number, high: number, width: number): void {
  sink.reserve(8);
  sink.view.setInt32(sink.length, low, true);
  sink.view.setInt32(sink.length + 4, high, true);
  sink.length += width;
}

const PLAIN: Record<string, ValueWriter> = {
  Float32({ numbers }, row, sink) {
    sink.reserve(4);
    sink.view.setFloat32(sink.length, numbers[row], true);
    sink.length += 4;
  },
  Float64({ numbers }, row, sink) {
    sink.reserve(8);
    sink.view.setFloat64(sink.length, numbers[row], true);
    sink.length += 8;
  },
  DateTime: ({ words, numbers }, row, sink) => put(sink, words[row * 2] * DAY + numbers[row] / NANOS_PER_SECOND, 0, 4),
  String({ data, offsets }, row, sink) {
    writeLength(sink, offsets[row + 1] - offsets[row]);
    sink.copy(data, offsets[row], offsets[row + 1]);
  },
  UUID({ data: { bytes }, offsets }, row, sink) {
    sink.reserve(16);
    storeUuid(bytes, offsets[row], UUID_ORDER, sink.view, sink.length);
    sink.length += 16;
  },
  // `checkScalar` has made these the server's bytes.
  FixedString: printBytes,
  IPv4: printBytes,
  IPv6: printBytes,
};

function ticksWriter(digits: number): ValueWriter {
  const perSecond = 10 ** digits;
  const nanosPerTick = 10 ** (9 - digits);
  return ({ words, numbers }, row, sink) => {
    // Multiplying half by half keeps every intermediate value below 2^53.
    const scaled = words[row * 2] * perSecond;
    const upper = Math.floor(scaled / TWO_32);
    const low = (scaled - upper * TWO_32) * DAY + numbers[row] / nanosPerTick;
    put(sink, low, upper * DAY + Math.floor(low / TWO_32), 8);
  };
}

function hashOf(bytes: Buffer, start: number, end: number): number {
  let hash = 0;
  for (let at = start; at < end; at++) hash = (hash * 31 + bytes[at]) & 0xffffff;
  return hash;
}

function enumWriter(scalar: Scalar, width: number): ValueWriter {
  const byHash = new Map<number, { label: Buffer; number: number }[]>();
  for (const [text, number] of labelsOf(scalar)) {
    const label = Buffer.from(text);
    const hash = hashOf(label, 0, label.length);
    byHash.set(hash, [...(byHash.get(hash) ?? []), { label, number }]);
  }
  return (vector, row, sink) => {
    const alike = byHash.get(hashOf(vector.data.bytes, vector.offsets[row], vector.offsets[row + 1]))!;
    const { number } = alike.length === 1 ? alike[0] : alike.find(({ label }) => label.equals(vector.bytesAt(row)))!;
    put(sink, number, 0, width);
  };
}

export function scalarWriter(scalar: Scalar): ValueWriter {
  const { name, args } = scalar;
  if (name in PLAIN) return PLAIN[name];
  const width = widthOf(scalar)!;
  if (name === 'DateTime64') return ticksWriter(Number(args[0]));
  if (name.startsWith('Enum')) return enumWriter(scalar, width);
  if (name !== 'Decimal' && (width < 8 || name === 'Int64'))
    return ({ words }, row, sink) => put(sink, words[row * 2], words[row * 2 + 1], width);
  const scale = name === 'Decimal' ? Number(args[1]) : 0;
  return ({ data, offsets }, row, sink) => {
    sink.reserve(width);
    storeUnits(data.bytes, offsets[row], offsets[row + 1], scale, sink.view, sink.length, width);
    sink.length += width;
  };
}

/** The checks that follow those of the neutral type. */
export function checkScalar(scalar: Scalar, judge: Judge): ColumnStep[] {
  if (scalar.name === 'IPv4' || scalar.name === 'IPv6') return [packAddresses(scalar.name, judge)];
  if (scalar.name !== 'FixedString') return [];
  const width = widthOf(scalar)!;
  const pad = (value: Buffer, row: number): Buffer => {
    judge.loss('pad', row, 'is shorter than the column, which would add zero bytes');
    return Buffer.concat([value], width);
  };
  return [repairing((_, start, end) => end - start === width, pad)];
}
