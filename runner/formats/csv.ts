import { type ByteSink, copyBytes, findPoint, Vector } from '../batch/index.js';
import { delimitedEncoder, type Encoder, type Field } from '../codec/index.js';
import type { FileSettings } from '../job/index.js';
import { type ColumnType, printBytes, type Printer, printerFor } from '../types/index.js';
import { type FileFormat, unbounded } from './format.js';

/* Writes CSV as in RFC 4180. NULL is an empty field, and the empty string is a pair of quotes. */

const QUOTE = 0x22;
const COMMA = 0x2c;
const QUOTED_KINDS = ['text', 'json', 'array', 'bits'];

/** Without quotes, a leading U+FEFF would be taken for a byte order mark, and `\.` would end PostgreSQL's COPY. */
function opensOddly({ bytes }: ByteSink, start: number): boolean {
  return bytes[start] === 0xef ? bytes[start + 1] === 0xbb : bytes[start] === 0x5c && bytes[start + 1] === 0x2e;
}

function textField({ delimiter, quotes }: FileSettings): Field {
  const special = Buffer.from(`"\r\n${delimiter}`);
  const isSpecial = new Uint8Array(256);
  for (const byte of special) isSpecial[byte] = 1;

  const printText: Printer = ({ data, offsets }, row, sink) => {
    const { bytes } = data;
    const start = offsets[row];
    const end = offsets[row + 1];
    let at = start;
    while (at < end && isSpecial[bytes[at]] === 0) at++;
    if (!quotes && at === end && end > start && !opensOddly(data, start)) return sink.copy(data, start, end);
    sink.reserve((end - start) * 2 + 2);
    const output = sink.bytes;
    let to = sink.length;
    output[to++] = QUOTE;
    copyBytes(data, start, at - start, sink, to);
    for (to += at - start; at < end; at++) if ((output[to++] = bytes[at]) === QUOTE) output[to++] = QUOTE;
    output[to++] = QUOTE;
    sink.length = to;
  };
  if (quotes) return { print: printText };
  return {
    choose({ valid, offsets, data }, rows) {
      for (let row = 0; row < rows; row++) {
        if (valid[row] !== 0 && (offsets[row] === offsets[row + 1] || opensOddly(data, offsets[row]))) return printText;
      }
      return special.some((byte) => data.written().includes(byte)) ? printText : printBytes;
    },
  };
}

function withComma(print: Printer): Printer {
  return (vector, row, sink) => {
    const start = sink.length;
    print(vector, row, sink);
    const point = findPoint(sink.bytes, start, sink.length);
    if (point < sink.length) sink.bytes[point] = COMMA;
  };
}

function fieldOf(settings: FileSettings, type: ColumnType): Field {
  if (QUOTED_KINDS.includes(type.kind)) return textField(settings);
  const hasComma = settings.decimalSeparator === ',' && (type.kind === 'decimal' || type.kind === 'float');
  const quote = settings.quotes || (hasComma && settings.delimiter === ',') ? '"' : '';
  const [yes, no] = settings.booleans.split('/');
  const print: Printer =
    type.kind === 'boolean' ? ({ words }, row, sink) => sink.ascii(words[row * 2] ? yes : no) : printerFor(type);
  return {
    print: hasComma ? withComma(print) : print,
    opening: quote + (type.kind === 'binary' ? '\\x' : ''),
    closing: quote,
  };
}

function encoderOf(settings: FileSettings, types: ColumnType[]): Encoder {
  return delimitedEncoder(
    { rowStart: '', separator: settings.delimiter, rowEnd: '\r\n', null: '', escapes: {} },
    types.map((type) => fieldOf(settings, type)),
  );
}

/** Builds a batch of one row that holds the names as text. */
export function namesRow(names: string[]): Vector[] {
  return names.map((name) => {
    const vector = new Vector(1);
    vector.data.utf8(name);
    vector.valid[0] = 1;
    vector.offsets[1] = vector.data.length;
    return vector;
  });
}

export const format: FileFormat = {
  design: unbounded,
  encoder: (settings, columns) =>
    encoderOf(
      settings,
      columns.map(({ type }) => type),
    ),
  async *file(settings, columns, payloads) {
    if (settings.header)
      yield encoderOf(
        settings,
        columns.map(() => ({ kind: 'text' })),
      )(namesRow(columns.map(({ name }) => name)), 1);
    for await (const { bytes } of payloads) yield bytes;
  },
};
