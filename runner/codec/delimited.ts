import { type ByteSink, putDigits, type Vector } from '../batch/index.js';
import { printBytes, type Printer, printInteger } from '../types/index.js';
import type { Encoder } from './payload.js';
import { COPIED, PRINTED, rowEncoder } from './row-encoder.js';

const BACKSLASH = 0x5c;
const LONGEST_SMALL_INTEGER = 10;

export interface Layout {
  rowStart: string;
  separator: string;
  rowEnd: string;
  null: string;
  /** Each key is written as a backslash and its value. */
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

function escapeInto(sink: ByteSink, table: Uint8Array, bytes: Uint8Array, start: number, end: number): void {
  sink.reserve((end - start) * 2);
  const output = sink.bytes;
  let to = sink.length;
  for (let at = start; at < end; at++) {
    const escaped = table[bytes[at]];
    if (escaped !== 0) output[to++] = BACKSLASH;
    output[to++] = escaped || bytes[at];
  }
  sink.length = to;
}

/** Generates code that writes a text. Only the numeric values of its bytes go into the code. */
function constant(text: string): string {
  return [...Buffer.from(text)].map((byte) => `view.setUint8(at++, ${byte});`).join(' ');
}

/* Small integers are written in the row's loop itself, which spares a call for each value. */
const SMALL_INTEGER = `if (print === printInteger && words[row * 2 + 1] === 0 && words[row * 2] >= 0)
  at = putDigits(view, at, words[row * 2]);`;
const PLAIN_BYTES = `if (print === printBytes) { const size = offsets[row + 1] - offsets[row]; ${COPIED} }`;

export function delimitedEncoder(layout: Layout, fields: Field[]): Encoder {
  const special = Object.keys(layout.escapes).map((raw) => raw.charCodeAt(0));
  const table = new Uint8Array(256);
  for (const [raw, escaped] of Object.entries(layout.escapes)) table[raw.charCodeAt(0)] = escaped.charCodeAt(0);

  const escapeOwn: Printer = ({ data, offsets }, row, sink) =>
    escapeInto(sink, table, data.bytes, offsets[row], offsets[row + 1]);
  const barePrinter = ({ print, bytes }: Field, { data }: Vector): Printer => {
    if (print) return print;
    // Most columns need no escaping, which a few native scans of the whole column can show.
    if (!bytes) return special.some((byte) => data.written().includes(byte)) ? escapeOwn : printBytes;
    return (vector, row, sink) => {
      const value = bytes(vector, row);
      escapeInto(sink, table, value, 0, value.length);
    };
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
        else ${field.print === printInteger ? SMALL_INTEGER : PLAIN_BYTES} else { ${PRINTED} }
        ${constant(column === last ? layout.rowEnd : '')}`,
    ),
    helpers: { printBytes, printInteger, putDigits },
    overhead:
      LONGEST_SMALL_INTEGER + Buffer.byteLength(layout.rowStart + layout.separator + layout.null + layout.rowEnd),
    printersFor: (vectors, rows) =>
      fields.map((field, column) => field.choose?.(vectors[column], rows) ?? printer(field, vectors[column])),
  });
}
