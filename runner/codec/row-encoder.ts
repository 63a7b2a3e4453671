import { ByteSink, copyBytes, copyShort, LONG_COPY, type Vector } from '../batch/index.js';
import type { Printer } from '../types/index.js';
import type { Encoder } from './payload.js';

/*
 * A loop over a row's columns spends half its time finding each column's arrays. So we generate the loop's code for
 * each table, and it finds the arrays once for a batch. The code is made of constants and numbers alone, never of
 * users' text.
 */

/** V8 takes too long to optimize a longer function. A wider row is encoded in sections, which are then joined. */
const SECTION_COLUMNS = 16;

/** What a field's code may use of its own column: the vector, its parts, the view of its data, and its printer. */
const OF_COLUMN = /\b(vector|valid|words|numbers|offsets|data|input|print)\b/g;

export interface RowCode {
  /** For each column, statements that write the value of `row` into `view` at `at`, and move `at` past it. */
  fields: string[];
  /** The other functions and values that those statements use, by name. */
  helpers: Record<string, unknown>;
  /** Unless a field is `PRINTED`, it takes at most this many bytes more than it has in the batch. */
  overhead: number;
  printersFor(vectors: Vector[], rows: number): Printer[];
}

/** Copies a value's own bytes to `at`, and sets `size` to their number. */
export const COPIED = `
  if (size < ${LONG_COPY}) copyShort(input, offsets[row], size, view, at);
  else copyBytes(data, offsets[row], size, sink, at);
  at += size;`;

/** Has the column's printer write the value, which may take any room. */
export const PRINTED = `
  sink.length = at;
  print(vector, row, sink);
  sink.reserve(room);
  view = sink.view;
  at = sink.length;`;

type Loop = (
  vectors: Vector[],
  printers: Printer[],
  rows: number,
  sink: ByteSink,
  room: number,
  ends: Int32Array,
) => void;

function compile(fields: string[], given: RowCode['helpers']): Loop {
  const helpers = { copyShort, copyBytes, ...given };
  const ofColumn = (code: string, column: number): string => code.replace(OF_COLUMN, `$1${column}`);
  const lookups = fields.map(
    (_, column) =>
      ofColumn(`const vector = vectors[${column}], print = printers[${column}];`, column) +
      ['valid', 'words', 'numbers', 'offsets', 'data']
        .map((part) => `const ${part}${column} = vector${column}.${part};`)
        .join('') +
      ofColumn('const input = data.view;', column),
  );
  const source = `'use strict'; return (vectors, printers, rows, sink, room, ends) => {
    ${lookups.join('\n')}
    let view = sink.view, at = 0;
    for (let row = 0; row < rows; row++) {
      ${fields.map((code, column) => `{ ${ofColumn(code, column)} }`).join('\n')}
      ends[row + 1] = at;
    }
    sink.length = at;
  }`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- see the top of this file
  const make = new Function(...Object.keys(helpers), source) as (...values: unknown[]) => Loop;
  return make(...Object.values(helpers));
}

/** Encodes some neighbouring columns of every row. */
class Section {
  readonly sink = new ByteSink();
  /** Holds a zero, and then the position in the sink at which each row ends. */
  ends = new Int32Array();
  readonly #loop: Loop;

  constructor(
    private readonly code: RowCode,
    private readonly first: number,
  ) {
    this.#loop = compile(this.#own(code.fields), code.helpers);
  }

  #own<T>(all: T[]): T[] {
    return all.slice(this.first, this.first + SECTION_COLUMNS);
  }

  encode(all: Vector[], printers: Printer[], rows: number): void {
    const vectors = this.#own(all);
    const room = vectors.reduce((size, { data }) => size + data.length + rows * this.code.overhead, 0);
    if (this.ends.length <= rows) this.ends = new Int32Array(rows + 1);
    this.sink.length = 0;
    this.sink.reserve(room);
    this.#loop(vectors, this.#own(printers), rows, this.sink, room, this.ends);
  }
}

function join(sections: Section[], rows: number, joined: ByteSink): ByteSink {
  joined.length = 0;
  for (let row = 0; row < rows; row++)
    for (const { sink, ends } of sections) joined.copy(sink, ends[row], ends[row + 1]);
  return joined;
}

export function rowEncoder(code: RowCode): Encoder {
  const sections = Array.from(
    { length: Math.ceil(code.fields.length / SECTION_COLUMNS) },
    (_, i) => new Section(code, i * SECTION_COLUMNS),
  );
  const joined = new ByteSink();
  return (vectors, rows) => {
    const printers = code.printersFor(vectors, rows);
    for (const section of sections) section.encode(vectors, printers, rows);
    return (sections.length === 1 ? sections[0].sink : join(sections, rows, joined)).written();
  };
}
