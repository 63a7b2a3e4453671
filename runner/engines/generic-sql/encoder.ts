import { bindEncoder, type Encoder } from '../../codec/index.js';
import { type Column, datePrinter, printBytes, type Printer, printerFor, printInteger } from '../../types/index.js';
import type { Typing } from './typing.js';

const printMoment = datePrinter('timestamp');

const printInstant: Printer = (vector, row, sink) => {
  printMoment(vector, row, sink);
  sink.ascii('+00:00');
};

function printerOf({ hex }: Typing, { type }: Column): Printer {
  if (type.kind === 'boolean') return printInteger;
  if (type.kind === 'binary' && !hex) return printBytes;
  // A 32-bit float is printed as a double, so that the server's reading of the text does not round it a second time.
  if (type.kind === 'float') return printerFor({ kind: 'float', bits: 64 });
  return type.kind === 'timestamp' && type.zone === 'utc' && !type.holdsInfinity ? printInstant : printerFor(type);
}

export function encoderOf(typing: Typing, columns: Column[]): Encoder {
  return bindEncoder(columns.map((column) => printerOf(typing, column)));
}
