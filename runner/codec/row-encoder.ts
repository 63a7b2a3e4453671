import { ByteSink, copyBytes, copyShort, LONG_COPY, type Vector } from '../batch/index.js';
import type { Printer } from '../types/index.js';
import type { Encoder } from './payload.js';

/*
 * A loop over a row's columns spends half its time finding each column's arrays. So we generate the loop's code for
 * each table, and it finds the arrays once for a batch. The code is made of constants and numbers alone, never of
 * users' text.
 */

/**
 * V8 takes too long to optimize the loop of a wider row. Such rows are encoded a column at a time, by loops that all
 * columns of a type share, and their fields are then joined.
 */
const MOST_LOOP_COLUMNS = 24;
/** The fields of this many rows are joined while they are still in the processor's cache. */
const BLOCK_ROWS = 64;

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

/** Appends some rows to a sink that has `room` for them. */
interface Run {
  vectors: Vector[];
  printers: Printer[];
  first: number;
  end: number;
  sink: ByteSink;
  room: number;
  /** Gets the position in the sink at which each row ends, from the index `marked` on. */
  ends: Int32Array;
  marked: number;
}

/** `column` is the one that the loop's first field takes. */
type Loop = (run: Run, column: number) => void;

function compile(fields: string[], given: RowCode['helpers']): Loop {
  const helpers = { copyShort, copyBytes, ...given };
  const ofColumn = (code: string, column: number): string => code.replace(OF_COLUMN, `$1${column}`);
  const lookups = fields.map(
    (_, column) =>
      ofColumn(`const vector = run.vectors[column + ${column}], print = run.printers[column + ${column}];`, column) +
      ['valid', 'words', 'numbers', 'offsets', 'data']
        .map((part) => `const ${part}${column} = vector${column}.${part};`)
        .join('') +
      ofColumn('const input = data.view;', column),
  );
  const source = `'use strict'; return (run, column) => {
    const { first, end, sink, room, ends } = run;
    ${lookups.join('\n')}
    let view = sink.view, at = sink.length, marked = run.marked;
    for (let row = first; row < end; row++) {
      ${fields.map((code, column) => `{ ${ofColumn(code, column)} }`).join('\n')}
      ends[marked++] = at;
    }
    sink.length = at;
    run.marked = marked;
  }`;
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- see the top of this file
  const make = new Function(...Object.keys(helpers), source) as (...values: unknown[]) => Loop;
  return make(...Object.values(helpers));
}

/** Empties the sink, and makes room for the rows. */
function startRun(run: Run, first: number, end: number, overhead: number): void {
  const { vectors, sink } = run;
  let room = 0;
  for (const { offsets } of vectors) room += Math.max(offsets[end] - offsets[first], 0) + (end - first) * overhead;
  run.first = first;
  run.end = end;
  run.room = room;
  run.marked = 1;
  sink.length = 0;
  sink.reserve(room);
}

/** The run's sink holds one column after another. */
function join({ sink, ends, first, end, marked }: Run, joined: ByteSink): void {
  joined.reserve(sink.length);
  const input = sink.view;
  const output = joined.view;
  const rows = end - first;
  let at = joined.length;
  for (let row = 1; row <= rows; row++) {
    for (let field = row; field < marked; field += rows) {
      const start = ends[field - 1];
      const size = ends[field] - start;
      if (size < LONG_COPY) copyShort(input, start, size, output, at);
      else copyBytes(sink, start, size, joined, at);
      at += size;
    }
  }
  joined.length = at;
}

type RunEncoder = (run: Run, rows: number) => ByteSink;

function byRows({ fields, helpers, overhead }: RowCode): RunEncoder {
  const loop = compile(fields, helpers);
  return (run, rows) => {
    if (run.ends.length <= rows) run.ends = new Int32Array(rows + 1);
    startRun(run, 0, rows, overhead);
    loop(run, 0);
    return run.sink;
  };
}

function byColumns({ fields, helpers, overhead }: RowCode): RunEncoder {
  const shared = new Map<string, Loop>();
  const loops = fields.map((field) => {
    const loop = shared.get(field) ?? compile([field], helpers);
    shared.set(field, loop);
    return loop;
  });
  const ends = new Int32Array(fields.length * BLOCK_ROWS + 1);
  const joined = new ByteSink();
  return (run, rows) => {
    run.ends = ends;
    joined.length = 0;
    for (let first = 0; first < rows; first += BLOCK_ROWS) {
      startRun(run, first, Math.min(first + BLOCK_ROWS, rows), overhead);
      for (let column = 0; column < loops.length; column++) loops[column](run, column);
      join(run, joined);
    }
    return joined;
  };
}

export function rowEncoder(code: RowCode): Encoder {
  const encode = code.fields.length > MOST_LOOP_COLUMNS ? byColumns(code) : byRows(code);
  const [sink, ends] = [new ByteSink(), new Int32Array()];
  const run: Run = { vectors: [], printers: [], first: 0, end: 0, sink, room: 0, ends, marked: 0 };
  return (vectors, rows) => {
    run.vectors = vectors;
    run.printers = code.printersFor(vectors, rows);
    return encode(run, rows).written();
  };
}
