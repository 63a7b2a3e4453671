import { ByteSink, Vector } from '../../batch/index.js';
import { printerFor } from '../../types/index.js';
import { lengthAt, pastLength } from './lengths.js';
import { scalarReader } from './scalar-readers.js';
import type { Scalar, Shape } from './shape.js';
import { scalarType } from './types.js';

/** Prints the value at `at` as JSON, and gives where it ends. */
type JsonPrinter = (wire: ByteSink, at: number, sink: ByteSink) => number;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

function printString({ bytes, length }: ByteSink, sink: ByteSink): void {
  sink.byte(QUOTE);
  for (let at = 0; at < length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE || byte === BACKSLASH) sink.byte(BACKSLASH);
    if (byte < 0x20) sink.ascii(`\\u${byte.toString(16).padStart(4, '0')}`);
    else sink.byte(byte);
  }
  sink.byte(QUOTE);
}

/** Numbers keep all their digits. NaN and the infinities, which JSON lacks, are strings. */
function scalarPrinter(scalar: Scalar, asKey: boolean): JsonPrinter {
  const type = scalarType(scalar);
  const [read, print] = [scalarReader(scalar), printerFor(type)];
  const bare = !asKey && ['boolean', 'integer', 'decimal', 'float'].includes(type.kind);
  const [item, text] = [new Vector(1), new ByteSink()];
  return (wire, at, sink) => {
    item.clear();
    const end = read(wire, at, item, 0);
    item.offsets[1] = item.data.length;
    if (bare && Number.isFinite(item.numbers[0])) {
      print(item, 0, sink);
    } else {
      text.length = 0;
      print(item, 0, text);
      printString(text, sink);
    }
    return end;
  };
}

function listPrinter(open: string, printItem: JsonPrinter, close: string): JsonPrinter {
  return (wire, at, sink) => {
    const count = lengthAt(wire.bytes, at);
    at = pastLength(wire.bytes, at);
    sink.ascii(open);
    for (let i = 0; i < count; i++) {
      if (i > 0) sink.ascii(',');
      at = printItem(wire, at, sink);
    }
    sink.ascii(close);
    return at;
  };
}

/** For a value that is not NULL. */
export function jsonPrinter(shape: Shape): JsonPrinter {
  switch (shape.form) {
    case 'scalar':
      return scalarPrinter(shape, false);
    case 'array':
      return listPrinter('[', itemPrinter(shape.item), ']');
    case 'map': {
      const [key, value] = [scalarPrinter(shape.key as Scalar, true), itemPrinter(shape.value)];
      const pair: JsonPrinter = (wire, at, sink) => {
        at = key(wire, at, sink);
        sink.ascii(':');
        return value(wire, at, sink);
      };
      return listPrinter('{', pair, '}');
    }
    case 'tuple': {
      const { items, names } = shape;
      const printers = items.map(itemPrinter);
      const leads = items.map((_, i) =>
        Buffer.from(names ? `${i ? ',' : '{'}${JSON.stringify(names[i])}:` : i ? ',' : '['),
      );
      return (wire, at, sink) => {
        for (let i = 0; i < printers.length; i++) {
          sink.append(leads[i]);
          at = printers[i](wire, at, sink);
        }
        sink.ascii(names ? '}' : ']');
        return at;
      };
    }
  }
}

function itemPrinter(shape: Shape): JsonPrinter {
  const print = jsonPrinter(shape);
  if (!shape.nullable) return print;
  return (wire, at, sink) => (wire.bytes[at] === 0 ? print(wire, at + 1, sink) : (sink.ascii('null'), at + 1));
}
