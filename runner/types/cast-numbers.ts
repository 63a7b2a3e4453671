import {
  findPoint,
  floatPrintsAs,
  floatStandsFor,
  floatToDecimal,
  MINUS,
  parseDecimal,
  POINT,
  setBigInteger,
  setInteger,
  ZERO,
} from '../batch/index.js';
import { checkDecimal } from './check-numbers.js';
import type { ColumnType, DecimalType, FloatType } from './column.js';
import { type ColumnStep, dropOutOfRange, type Judge } from './loss.js';
import { mapping } from './steps.js';
import { printInteger } from './text-form.js';

/* A number of one kind becomes another by way of a decimal, because a decimal can hold every number. */

const WHOLE_NUMBER: DecimalType = { kind: 'decimal', precision: 1000, scale: 0 };

export function toDecimal(from: ColumnType, judge: Judge): ColumnStep[] {
  switch (from.kind) {
    case 'decimal':
      return [];
    case 'boolean':
    case 'integer':
      return [mapping(judge, (input, row, output) => printInteger(input, row, output.data))];
    case 'float':
      return [mapping(judge, (input, row, output) => output.data.ascii(floatToDecimal(input.numbers[row], from.bits)))];
    case 'bits':
      return [
        mapping(judge, (input, row, output) =>
          output.data.ascii(BigInt(`0b0${input.bytesAt(row).toString()}`).toString()),
        ),
      ];
    default:
      return [
        mapping(judge, ({ data, offsets }, row, output) =>
          parseDecimal(data, offsets[row], offsets[row + 1], output.data) ? undefined : 'is not a number',
        ),
      ];
  }
}

function decimalToInteger(judge: Judge): ColumnStep {
  return mapping(judge, ({ data: { bytes }, offsets }, row, output) => {
    const start = offsets[row];
    const end = findPoint(bytes, start, offsets[row + 1]);
    if (end - start > 15) {
      const value = BigInt(bytes.toString('latin1', start, end));
      if (BigInt.asIntN(64, value) === value) setBigInteger(output.words, row, value);
      else dropOutOfRange(judge, output, row);
      return;
    }
    const negative = bytes[start] === MINUS;
    let value = 0;
    for (let at = negative ? start + 1 : start; at < end; at++) value = value * 10 + bytes[at] - ZERO;
    setInteger(output.words, row, negative ? -value : value);
  });
}

function decimalToBoolean(judge: Judge): ColumnStep {
  return mapping(judge, ({ data: { bytes }, offsets }, row, output) => {
    const digit = bytes[offsets[row]] - ZERO;
    let plain = digit === 0 || digit === 1;
    for (let at = offsets[row] + 1; at < offsets[row + 1]; at++) {
      plain &&= bytes[at] === (at === offsets[row] + 1 ? POINT : ZERO);
    }
    setInteger(output.words, row, digit);
    return plain ? undefined : 'is neither 0 nor 1';
  });
}

function decimalToFloat({ bits }: FloatType, judge: Judge, dumped: boolean): ColumnStep {
  // Every decimal of this many digits survives the trip to a float and back.
  const safeLength = bits === 32 ? 6 : 15;
  return mapping(judge, ({ data, offsets }, row, output) => {
    const text = data.bytes.toString('latin1', offsets[row], offsets[row + 1]);
    const value = bits === 32 ? Math.fround(Number(text)) : Number(text);
    output.numbers[row] = value;
    if (text.length <= safeLength || floatStandsFor(value, bits, text)) return;
    if (dumped && floatPrintsAs(value, bits, text)) return;
    if (Number.isFinite(value)) judge.loss('round', row, 'would be rounded');
    else dropOutOfRange(judge, output, row);
  });
}

export function fromDecimal(to: ColumnType, judge: Judge, dumped = false): ColumnStep[] {
  switch (to.kind) {
    case 'boolean':
      return [decimalToBoolean(judge)];
    case 'integer':
      return [checkDecimal(WHOLE_NUMBER, judge), decimalToInteger(judge)];
    case 'float':
      return [decimalToFloat(to, judge, dumped)];
    case 'bits':
      return [
        checkDecimal({ ...WHOLE_NUMBER, unsigned: true }, judge),
        mapping(judge, (input, row, output) =>
          output.data.ascii(BigInt(input.bytesAt(row).toString().split('.')[0]).toString(2)),
        ),
      ];
    default:
      return [];
  }
}
