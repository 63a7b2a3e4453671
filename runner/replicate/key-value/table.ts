import { isUtf8 } from 'node:buffer';
import { type Batch, ByteSink } from '../../batch/index.js';
import {
  type Captured,
  type Collection,
  percentEncoded,
  type RowWrite,
  type TextRow,
} from '../../engines/api/index.js';
import { Failure, quoted, shorten } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import { type Column, printerFor } from '../../types/index.js';

/** Estimates the memory that a write takes. */
export function sizeOf({ id, row }: Pick<RowWrite, 'id' | 'row'>): number {
  return (row ?? []).reduce((size, value) => size + 16 + (value?.length ?? 0), 64 + id.length);
}

/** A source's table and its collection. The snapshot's rows and the log's both become text here, so they are equal. */
export class CollectionTable implements Collection {
  readonly label: string;
  readonly columns: Column[];
  readonly #keyPlaces: number[];

  constructor(
    readonly source: Pick<Captured, 'name' | 'columns' | 'key'>,
    readonly name: string,
    fieldName: (column: string) => string,
  ) {
    this.label = displayName(source.name);
    this.columns = source.columns.map((column) => ({ ...column, name: fieldName(column.name) }));
    this.#keyPlaces = source.key.map((name) => source.columns.findIndex((column) => column.name === name));
  }

  idOf(row: (string | null | undefined)[]): string {
    const parts = this.#keyPlaces.map((place) => row[place]);
    if (!parts.every((part) => typeof part === 'string'))
      throw new Failure(
        'PROTOCOL_ERROR',
        `A row of ${this.label} came without its key. Copy the table again with --recopy.`,
        { side: 'source', table: this.label },
      );
    return parts.length === 1 ? parts[0] : parts.map((part) => percentEncoded(part, /[%:]/g)).join(':');
  }

  /** Names a row by its key, as a failure's subject does. */
  rowName(row: (string | null | undefined)[]): string {
    return this.source.key.map((name, i) => `${name}=${shorten(row[this.#keyPlaces[i]] ?? '', 64)}`).join(', ');
  }

  print({ vectors, rows: count }: Batch): TextRow[] {
    const rows = Array.from({ length: count }, (): TextRow => []);
    const sink = new ByteSink();
    let garbled: [TextRow, string] | undefined;
    this.source.columns.forEach(({ name, type }, column) => {
      const print = printerFor(type);
      const vector = vectors[column];
      rows.forEach((row, i) => {
        if (!vector.valid[i]) return row.push(null);
        sink.length = 0;
        print(vector, i, sink);
        const text = sink.bytes.toString('utf8', 0, sink.length);
        if (text.includes('\ufffd') && !isUtf8(sink.written())) garbled ??= [row, name];
        row.push(text);
      });
    });
    if (!garbled) return rows;
    const [row, column] = garbled;
    throw new Failure(
      'VALUE_UNREADABLE',
      `In ${this.label}, column ${quoted(column)}, key ${quoted(this.idOf(row))}: the text is not valid ` +
        'Unicode. Correct the row, and copy the table again with --recopy.',
      { side: 'source', table: this.label, column, row: this.rowName(row) },
    );
  }
}
