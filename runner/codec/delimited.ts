import {
  type DateStyle,
  isOrdinaryDate,
  isOrdinaryTime,
  putClock,
  putDate,
  putInteger,
  type Vector,
} from '../batch/index.js';
import { printBytes, type Printer, printInteger } from '../types/index.js';
import { Escapes } from './escapes.js';
import type { Encoder } from './payload.js';
import { COPIED, PRINTED, rowEncoder } from './row-encoder.js';

const LONGEST_TIMESTAMP = '2000-01-01 00:00:00.123456789+00'.length;

export interface Layout {
  rowStart: string;
  separator: string;
  rowEnd: string;
  null: string;
  /** Each key is written as a backslash and its value. There are at most four. */
  escapes: Record<string, string>;
}

/** The layout that PostgreSQL's text COPY and MySQL's LOAD DATA share. */
export const TAB_SEPARATED: Layout = {
  rowStart: '',
  separator: '\t',
  rowEnd: '\n',
  null: '\\N',
  escapes: { '\\': '\\', '\t': 't', '\n': 'n', '\r': 'r' },
};

/**
 * If a field has `print`, its output is written without escaping. Otherwise the result of `bytes` is escaped and
 * written, which by default is the vector's own bytes.
 */
export interface Field {
  print?: Printer;
  /** Picks the printer for each batch. */
  choose?: (vector: Vector, rows: number) => Printer;
  bytes?: (vector: Vector, row: number) => Uint8Array;
  opening?: string;
  closing?: string;
}

/** Generates code that writes a text. Only the numeric values of its bytes go into the code. */
function constant(text: string): string {
  return [...Buffer.from(text)].map((byte) => `view.setUint8(at++, ${byte});`).join(' ');
}

const PLAIN_BYTES = `if (print === printBytes) { const size = offsets[row + 1] - offsets[row]; ${COPIED} }
  else { ${PRINTED} }`;

function dateCode(style: DateStyle): string {
  const date = 'at = putDate(view, at, words[row * 2]);';
  if (style === 'date') return `if (isOrdinaryDate(words[row * 2])) { ${date} } else { ${PRINTED} }`;
  return `if (isOrdinaryDate(words[row * 2]) && isOrdinaryTime(numbers[row])) {
    ${date} ${constant(' ')} at = putClock(view, at, numbers[row]); ${constant(style === 'utc' ? '+00' : '')}
  } else { ${PRINTED} }`;
}

/** The most common types are written inside the loop, which saves a call for each value. */
function valueCode({ print, choose, opening, closing }: Field): string {
  if (choose || opening || closing) return PLAIN_BYTES;
  if (print === printInteger) return 'at = putInteger(view, at, words[row * 2], words[row * 2 + 1]);';
  return print?.dateStyle ? dateCode(print.dateStyle) : PLAIN_BYTES;
}

export function delimitedEncoder(layout: Layout, fields: Field[]): Encoder {
  const escapes = new Escapes(layout.escapes);
  const escapeOwn: Printer = ({ data, offsets }, row, sink) => escapes.copy(data, offsets[row], offsets[row + 1], sink);
  const barePrinter = ({ print, bytes }: Field, { data }: Vector): Printer => {
    if (print) return print;
    if (!bytes) return escapes.areNeededIn(data.written()) ? escapeOwn : printBytes;
    return (vector, row, sink) => escapes.append(bytes(vector, row), sink);
  };
  const printer = (field: Field, vector: Vector): Printer => {
    const print = barePrinter(field, vector);
    const { opening = '', closing = '' } = field;
    if (!opening && !closing) return print;
    return (_, row, sink) => {
      sink.ascii(opening);
      print(vector, row, sink);
      sink.ascii(closing);
    };
  };

  const last = fields.length - 1;
  return rowEncoder({
    fields: fields.map(
      (field, column) => `${constant(column === 0 ? layout.rowStart : layout.separator)}
        if (valid[row] === 0) { ${constant(layout.null)} }
        else { ${valueCode(field)} }
        ${constant(column === last ? layout.rowEnd : '')}`,
    ),
    helpers: { printBytes, putInteger, putDate, putClock, isOrdinaryDate, isOrdinaryTime },
    overhead: LONGEST_TIMESTAMP + Buffer.byteLength(layout.rowStart + layout.separator + layout.null + layout.rowEnd),
    printersFor: (vectors, rows) =>
      fields.map((field, column) => field.choose?.(vectors[column], rows) ?? printer(field, vectors[column])),
  });
}
