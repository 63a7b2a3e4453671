import { bindEncoder, type Encoder } from '../../codec/index.js';
import { type Column, printBytes, type Printer, printerFor } from '../../types/index.js';
import type { WireFormat } from '../api/index.js';
import { daysToSeconds, parseInterval, yearsToMonths } from './intervals.js';
import { numberText } from './numbers.js';
import { printDate, printTimestamp, printZoned } from './timestamps.js';
import { codecOf, isUnicode } from './types.js';

function respelled(respell: (text: string) => string): Printer {
  return (vector, row, sink) => sink.utf8(respell(vector.bytesAt(row).toString()));
}

/** Oracle stores an empty string as NULL, so one space is sent, which is the same value after padding. */
const printPadded: Printer = (vector, row, sink) =>
  vector.offsets[row + 1] > vector.offsets[row] ? printBytes(vector, row, sink) : sink.ascii(' ');

/**
 * The JSON type holds any character, but a document's text passes through the database's character set, so characters
 * outside ASCII are escaped.
 */
const escapeJson = (text: string): string =>
  text.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Returns a printer for the text that the column's expression in the INSERT expects. */
function printerOf(column: Column): Printer {
  const { type } = column;
  switch (codecOf(column)) {
    case 'number':
      return type.kind === 'decimal' ? respelled(numberText) : printerFor(type);
    case 'float':
      // The value is printed as a double, so that a 32-bit float is not rounded a second time on the way from the text.
      return printerFor({ kind: 'float', bits: 64 });
    case 'boolean':
      return printerFor(type);
    case 'date':
      return printDate;
    case 'timestamp':
    case 'local':
      return printTimestamp;
    case 'zoned':
      return printZoned;
    case 'months':
      return respelled((text) => yearsToMonths(parseInterval(text)!));
    case 'seconds':
      return respelled((text) => daysToSeconds(parseInterval(text)!));
    case 'json':
      return isUnicode(column.definition) ? printBytes : respelled(escapeJson);
    default:
      return type.kind === 'text' && type.padded ? printPadded : printBytes;
  }
}

export function encoder(_: WireFormat, columns: Column[]): Encoder {
  return bindEncoder(columns.map(printerOf));
}
