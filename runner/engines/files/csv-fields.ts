import { type Batch, type ByteSink, Vector } from '../../batch/index.js';
import { Failure } from '../../errors.js';
import type { FileReading } from '../../job/index.js';
import { inSourceFile } from '../../storage/index.js';
import type { Layout } from './csv-layout.js';
import type { Piece } from './csv-rows.js';
import { QUOTE, SPACE } from './csv-scanner.js';
import { fillConstant, type Origin } from './origins.js';
import type { TextStream } from './text-stream.js';

function isAmong(words: Buffer[], bytes: Buffer, start: number, end: number): boolean {
  for (const word of words) {
    let at = word.length === end - start ? 0 : -1;
    while (at >= 0 && at < word.length && word[at] === bytes[start + at]) at++;
    if (at === word.length) return true;
  }
  return false;
}

/** As in PostgreSQL's COPY, an escape before any character but a quote or itself is ordinary text. */
function copyUnescaped(bytes: Buffer, start: number, end: number, escape: number, sink: ByteSink): void {
  sink.reserve(end - start);
  const output = sink.bytes;
  let to = sink.length;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (byte === QUOTE || (byte === escape && (bytes[at + 1] === QUOTE || bytes[at + 1] === escape))) at++;
    output[to++] = bytes[at];
  }
  sink.length = to;
}

/** Copies the fields of scanned rows into batches, a column at a time. */
export class FieldCopier {
  readonly #escape: number;
  /** Whether an empty field is the empty string and not NULL, without quotes and within them. */
  readonly #keepsBare: boolean;
  readonly #keepsQuoted: boolean;
  readonly #nullWords: Buffer[];
  readonly #unnamed: number[];
  readonly #spare: Vector;

  constructor(
    private readonly stream: TextStream,
    private readonly layout: Layout,
    { escape, nullString = [''], emptyStrings }: FileReading,
    private readonly origins: Origin[],
    private readonly batch: Batch,
  ) {
    this.#escape = escape?.charCodeAt(0) ?? -1;
    this.#keepsQuoted = emptyStrings !== 'null';
    this.#keepsBare = this.#keepsQuoted && layout.names.length > 1 && !nullString.includes('');
    this.#nullWords = nullString.filter(Boolean).map((word) => Buffer.from(word));
    this.#unnamed = layout.names.flatMap((name, place) => (name ? [] : place));
    this.#spare = new Vector(batch.capacity);
  }

  *batchesOf(piece: Piece): Iterable<Batch> {
    const { batch } = this;
    for (let first = 0; first < piece.rows; first += batch.capacity) {
      const rows = Math.min(piece.rows - first, batch.capacity);
      for (const place of this.#unnamed) this.#requireBlank(piece, first, rows, place);
      batch.clear();
      batch.rows = rows;
      for (const [column, origin] of this.origins.entries()) {
        if (typeof origin === 'number') this.#copy(piece, first, rows, origin, batch.vectors[column]);
        else fillConstant(batch.vectors[column], rows, origin.constant);
      }
      yield batch;
    }
  }

  #copy({ bounds, slots }: Piece, first: number, rows: number, place: number, { valid, offsets, data }: Vector): void {
    const { window } = this.stream;
    const { bytes } = window;
    const spaced = this.layout.spaced && place > 0;
    const words = this.#nullWords;
    const hasWords = words.length > 0;
    for (let row = 0; row < rows; row++) {
      const slot = slots[first + row] + place * 2;
      let start = bounds[slot];
      const end = bounds[slot + 1];
      let isValid: boolean;
      if (start < 0) {
        start = ~start;
        isValid = start !== end || this.#keepsQuoted;
      } else {
        if (spaced && start < end && bytes[start] === SPACE) start++;
        isValid = start === end ? this.#keepsBare : !(hasWords && isAmong(words, bytes, start, end));
      }
      if (end < 0) copyUnescaped(bytes, start, ~end, this.#escape, data);
      else if (isValid) data.copy(window, start, end);
      valid[row] = isValid ? 1 : 0;
      offsets[row + 1] = data.length;
    }
  }

  #requireBlank(piece: Piece, first: number, rows: number, place: number): void {
    const spare = this.#spare;
    spare.clear();
    this.#copy(piece, first, rows, place, spare);
    const { data, offsets } = spare;
    if (data.written().toString().trim() === '') return;
    const row = offsets.findIndex((start, i) => data.bytes.toString('utf8', start, offsets[i + 1]).trim() !== '');
    const { path } = this.stream;
    const line = piece.lines[first + row];
    throw new Failure(
      'FILE_MALFORMED',
      `Column ${place + 1} of ${path} has no name in the header, but holds a value in line ${line}. Give it a name.`,
      inSourceFile(path, line),
    );
  }
}
