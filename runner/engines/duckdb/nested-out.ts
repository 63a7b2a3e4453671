import duckdb from '@duckdb/node-bindings';
import { ByteSink } from '../../batch/index.js';
import { type ColumnType, printBytes, type Printer, printerFor } from '../../types/index.js';
import { isTuple, type Shape } from './shape.js';
import { dataOf, validityOf } from './vector-memory.js';

/* Prints nested values as JSON. DuckDB's own to_json is not used, because it passes decimals through doubles. */

export interface Nested {
  print: (index: number, sink: ByteSink) => void;
  sizeOf: (index: number) => number;
}

type Open = (shape: Shape, source: duckdb.Vector, count: number) => Nested;

const QUOTE = 0x22;
const COMMA = 0x2c;
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const escaped = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return escaped.length > 1 ? escaped : '';
});

function printString(text: ByteSink, start: number, end: number, sink: ByteSink): void {
  sink.byte(QUOTE);
  for (let at = start; at < end; at++) {
    if (ESCAPES[text.bytes[at]] === '') continue;
    sink.copy(text, start, at);
    sink.ascii(ESCAPES[text.bytes[at]]);
    start = at + 1;
  }
  sink.copy(text, start, end);
  sink.byte(QUOTE);
}

/**
 * Numbers and booleans are printed without quotes, and everything else as a string. That includes a JSON document, so
 * that its `null` differs from SQL's NULL.
 */
export function jsonPrinter(type: ColumnType): Printer {
  const print = printerFor(type);
  if (type.kind === 'boolean' || type.kind === 'integer' || type.kind === 'decimal') return print;
  if (print === printBytes)
    return ({ data, offsets }, row, sink) => printString(data, offsets[row], offsets[row + 1], sink);
  return (vector, row, sink) => {
    if (type.kind === 'float' && Number.isFinite(vector.numbers[row])) return print(vector, row, sink);
    sink.ascii(type.kind === 'binary' ? '"\\\\x' : '"');
    print(vector, row, sink);
    sink.byte(QUOTE);
  };
}

/** `span` returns the index of a value's first item, and the number of its items. */
function sequence(brackets: string, item: Nested, span: (index: number) => [number, number]): Nested {
  return {
    print(index, sink) {
      const [first, count] = span(index);
      sink.ascii(brackets[0]);
      for (let i = 0; i < count; i++) {
        if (i > 0) sink.byte(COMMA);
        item.print(first + i, sink);
      }
      sink.ascii(brackets[1]);
    },
    sizeOf(index) {
      const [first, count] = span(index);
      let size = 2;
      for (let i = 0; i < count; i++) size += item.sizeOf(first + i);
      return size;
    },
  };
}

/** JSON keys must be strings, so a key of another type is printed as a string that holds its JSON. */
function entry(key: Nested, value: Nested): Nested {
  const text = new ByteSink();
  return {
    print(index, sink) {
      text.length = 0;
      key.print(index, text);
      if (text.bytes[0] === QUOTE) sink.copy(text, 0, text.length);
      else printString(text, 0, text.length, sink);
      sink.ascii(':');
      value.print(index, sink);
    },
    sizeOf: (index) => key.sizeOf(index) + value.sizeOf(index),
  };
}

/** Opens a nested vector, for reading values that are not NULL. `openLeaf` opens the vectors of scalar types. */
export function openNested(shape: Shape, source: duckdb.Vector, count: number, openLeaf: Open): Nested {
  const open: Open = (inner, vector, length) => {
    const validity = validityOf(vector, length);
    const { print, sizeOf } = inner.children
      ? openNested(inner, vector, length, openLeaf)
      : openLeaf(inner, vector, length);
    const isNull = (index: number): boolean => validity !== null && ((validity[index >> 3] >> (index & 7)) & 1) === 0;
    return {
      print: (index, sink) => (isNull(index) ? sink.ascii('null') : print(index, sink)),
      sizeOf: (index) => (isNull(index) ? 5 : sizeOf(index) + 1),
    };
  };
  const { id, size = 0, names = [], children = [] } = shape;
  if (id === 'ARRAY') {
    const element = open(children[0], duckdb.array_vector_get_child(source), count * size);
    return sequence('[]', element, (index) => [index * size, size]);
  }
  if (id === 'LIST' || id === 'MAP') {
    const spans = dataOf(source, count * 16);
    const span = (i: number): [number, number] => [spans.getUint32(i * 16, true), spans.getUint32(i * 16 + 8, true)];
    const [items, length] = [duckdb.list_vector_get_child(source), duckdb.list_vector_get_size(source)];
    if (id === 'LIST') return sequence('[]', open(children[0], items, length), span);
    const [key, value] = children.map((child, i) => open(child, duckdb.struct_vector_get_child(items, i), length));
    return sequence('{}', entry(key, value), span);
  }

  // DuckDB stores a union as a struct whose first field says which of the other fields is in use.
  const tags = id === 'UNION' ? dataOf(duckdb.struct_vector_get_child(source, 0), count) : undefined;
  const fields = children.map((child, i) =>
    open(child, duckdb.struct_vector_get_child(source, tags ? i + 1 : i), count),
  );
  const keys = names.map((name) => Buffer.from(isTuple(shape) ? '' : `${JSON.stringify(name)}:`));
  const brackets = isTuple(shape) ? '[]' : '{}';
  const all = fields.map((_, i) => i);
  const inUse = (index: number): number[] => (tags ? [tags.getUint8(index)] : all);
  return {
    print(index, sink) {
      sink.ascii(brackets[0]);
      for (const field of inUse(index)) {
        if (field > 0 && !tags) sink.byte(COMMA);
        sink.append(keys[field]);
        fields[field].print(index, sink);
      }
      sink.ascii(brackets[1]);
    },
    sizeOf: (index) => inUse(index).reduce((sum, field) => sum + keys[field].length + fields[field].sizeOf(index), 2),
  };
}
