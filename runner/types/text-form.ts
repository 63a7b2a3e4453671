import {
  ByteSink,
  type DateStyle,
  type Era,
  type Vector,
  writeFloat,
  writeInteger,
  writeTime,
  writeTimestamp,
} from '../batch/index.js';
import type { ColumnType } from './column.js';
import { printZoned } from './offsets.js';

export interface Printer {
  (vector: Vector, row: number, sink: ByteSink): void;
  /** A printer of dates has this, so that an encoder can write ordinary dates in a loop of its own. */
  dateStyle?: DateStyle;
}

export const printBytes: Printer = ({ data, offsets }, row, sink) => sink.copy(data, offsets[row], offsets[row + 1]);

export const printHex: Printer = ({ data, offsets }, row, sink) => sink.hex(data, offsets[row], offsets[row + 1]);

export const printInteger: Printer = ({ words }, row, sink) => writeInteger(sink, words[row * 2], words[row * 2 + 1]);

export function datePrinter(style: DateStyle, era: Era = 'BC'): Printer {
  const print: Printer = ({ words, numbers }, row, sink) =>
    writeTimestamp(sink, words[row * 2], numbers[row], style, era);
  print.dateStyle = style;
  return print;
}

/** Prints a value in the one text form that its neutral type has. */
export function printerFor(type: ColumnType): Printer {
  switch (type.kind) {
    case 'boolean':
      return (vector, row, sink) => sink.ascii(vector.words[row * 2] ? 'true' : 'false');
    case 'integer':
      return printInteger;
    case 'float':
      return (vector, row, sink) => writeFloat(sink, vector.numbers[row], type.bits);
    case 'date':
      return datePrinter('date');
    case 'timestamp':
      if (type.keeps) return (vector, row, sink) => printZoned(vector, row, sink, type.keeps === 'region');
      return datePrinter(type.zone === 'utc' ? 'utc' : 'timestamp');
    case 'time':
      return (vector, row, sink) => writeTime(sink, vector.numbers[row]);
    case 'binary':
    case 'geometry':
      return printHex;
    default:
      return printBytes;
  }
}

export function textOf(type: ColumnType, vector: Vector, row: number): string {
  const sink = new ByteSink(64);
  printerFor(type)(vector, row, sink);
  return sink.written().toString();
}
