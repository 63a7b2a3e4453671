import { ByteSink, isSpecialDecimal } from '../batch/index.js';
import { type ColumnType, type Printer, printerFor } from '../types/index.js';
import { type FileFormat, unbounded } from './format.js';

/*
 * Writes one object to a line. Numbers keep all their digits. In a JSON column, `null` is a value, so the key is left
 * out for an SQL NULL.
 */

const QUOTE = 0x22;
const SPACE = 0x20;
const ESCAPES = Array.from({ length: 256 }, (_, byte) =>
  byte < SPACE || byte === QUOTE || byte === 0x5c ? JSON.stringify(String.fromCharCode(byte)).slice(1, -1) : '',
);

const printString: Printer = ({ data, offsets }, row, sink) => {
  sink.byte(QUOTE);
  let start = offsets[row];
  for (let at = start; at < offsets[row + 1]; at++) {
    if (ESCAPES[data.bytes[at]] === '') continue;
    sink.copy(data, start, at);
    sink.ascii(ESCAPES[data.bytes[at]]);
    start = at + 1;
  }
  sink.copy(data, start, offsets[row + 1]);
  sink.byte(QUOTE);
};

/** In JSON a raw line break can only be white space, so it is replaced with a space. */
const printDocument: Printer = ({ data, offsets }, row, sink) => {
  const start = sink.length;
  sink.copy(data, offsets[row], offsets[row + 1]);
  const { bytes, length } = sink;
  for (let at = start; at < length; at++) if (bytes[at] === 0x0a || bytes[at] === 0x0d) bytes[at] = SPACE;
};

function printer(type: ColumnType): Printer {
  const print = printerFor(type);
  const opening = type.kind === 'binary' ? '"\\\\x' : '"';
  const inQuotes: Printer = (vector, row, sink) => {
    sink.ascii(opening);
    print(vector, row, sink);
    sink.byte(QUOTE);
  };
  switch (type.kind) {
    case 'boolean':
    case 'integer':
      return print;
    case 'decimal':
      return (vector, row, sink) =>
        (isSpecialDecimal(vector.data.bytes, vector.offsets[row + 1]) ? inQuotes : print)(vector, row, sink);
    case 'float':
      return (vector, row, sink) => (Number.isFinite(vector.numbers[row]) ? print : inQuotes)(vector, row, sink);
    case 'text':
      return printString;
    case 'json':
    case 'array':
      return printDocument;
    default:
      return inQuotes;
  }
}

export const format: FileFormat = {
  design: unbounded,
  encoder(_, columns) {
    const fields = columns.map(({ name, type }) => {
      const key = new ByteSink();
      key.utf8(`,${JSON.stringify(name)}:`);
      return { key, print: printer(type), omitsNull: type.kind === 'json' };
    });
    const sink = new ByteSink();
    return (vectors, rows) => {
      sink.length = 0;
      for (let row = 0; row < rows; row++) {
        sink.ascii('{');
        const start = sink.length;
        for (let column = 0; column < fields.length; column++) {
          const { key, print, omitsNull } = fields[column];
          const isNull = vectors[column].valid[row] === 0;
          if (isNull && omitsNull) continue;
          sink.copy(key, sink.length === start ? 1 : 0, key.length);
          if (isNull) sink.ascii('null');
          else print(vectors[column], row, sink);
        }
        sink.ascii('}\n');
      }
      return sink.written();
    };
  },
  async *file(_settings, _columns, payloads) {
    for await (const { bytes } of payloads) yield bytes;
  },
};
