import { ByteSink } from '../batch/byte-sink.js';
import type { Printer } from '../types/text-form.js';
import type { Encoder } from './engine.js';

const BACKSLASH = 0x5c;

export interface Delimiters {
  rowStart: string;
  separator: string;
  rowEnd: string;
  null: string;
}

/** The layout that PostgreSQL's text COPY and MySQL's LOAD DATA share. */
export const TAB_SEPARATED: Delimiters = { rowStart: '', separator: '\t', rowEnd: '\n', null: '\\N' };
export const TAB_ESCAPES = { '\\': '\\', '\t': 't', '\n': 'n', '\r': 'r' };

export type Escaper = (bytes: Uint8Array, start: number, end: number, sink: ByteSink) => void;

/** Copies bytes, writing each key of `escapes` as a backslash and its value. */
export function escaper(escapes: Record<string, string>): Escaper {
  const table = new Uint8Array(256);
  for (const [raw, escaped] of Object.entries(escapes)) table[raw.charCodeAt(0)] = escaped.charCodeAt(0);
  return (bytes, start, end, sink) => {
    sink.reserve((end - start) * 2);
    const output = sink.bytes;
    let to = sink.length;
    for (let at = start; at < end; at++) {
      const escaped = table[bytes[at]];
      if (escaped !== 0) output[to++] = BACKSLASH;
      output[to++] = escaped || bytes[at];
    }
    sink.length = to;
  };
}

export function escapedBytes(escape: Escaper): Printer {
  return ({ data, offsets }, row, sink) => escape(data.bytes, offsets[row], offsets[row + 1], sink);
}

export function delimitedEncoder(delimiters: Delimiters, printers: Printer[]): Encoder {
  const separator = delimiters.separator.charCodeAt(0);
  const sink = new ByteSink();
  return (vectors, rows) => {
    sink.length = 0;
    for (let row = 0; row < rows; row++) {
      sink.ascii(delimiters.rowStart);
      for (let column = 0; column < vectors.length; column++) {
        if (column > 0) sink.byte(separator);
        if (vectors[column].valid[row]) printers[column](vectors[column], row, sink);
        else sink.ascii(delimiters.null);
      }
      sink.ascii(delimiters.rowEnd);
    }
    return sink.written();
  };
}
