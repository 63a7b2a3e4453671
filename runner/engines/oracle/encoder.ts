import type { Encoder } from '../../codec/payload.js';
import { bindEncoder } from '../../codec/text-rows.js';
import type { Column } from '../../types/column.js';
import { printBytes, type Printer, printerFor } from '../../types/text-form.js';
import type { WireFormat } from '../api/target.js';
import { daysToSeconds, parseInterval, yearsToMonths } from './intervals.js';
import { numberText } from './numbers.js';
import { printDate, printTimestamp, printZoned } from './timestamps.js';
import { codecOf, isUnicode } from './types.js';

function respelled(respell: (text: string) => string): Printer {
  return (vector, row, sink) => sink.utf8(respell(vector.bytesAt(row).toString()));
}

/** An empty string would be NULL. One space is the same value once it is padded. */
const printPadded: Printer = (vector, row, sink) =>
  vector.offsets[row + 1] > vector.offsets[row] ? printBytes(vector, row, sink) : sink.ascii(' ');

/** A document's text passes through the database's character set, although the JSON type holds any character. */
const escapeJson = (text: string): string =>
  text.replace(/[\u0080-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Prints what the column's expression in the INSERT reads. */
function printerOf(column: Column): Printer {
  const { type } = column;
  switch (codecOf(column)) {
    case 'number':
      return type.kind === 'decimal' ? respelled(numberText) : printerFor(type);
    case 'float':
      // As a double, so that no second rounding comes between the text and a 32-bit float.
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
