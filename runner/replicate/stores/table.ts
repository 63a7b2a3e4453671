import { isUtf8 } from 'node:buffer';
import type { Batch } from '../../batch/batch.js';
import { ByteSink } from '../../batch/byte-sink.js';
import type { Captured } from '../../engines/api/changes.js';
import { displayName } from '../../sql/names.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/column.js';
import { printerFor } from '../../types/text-form.js';
import { type Row, type Shelf, percentEncoded } from './store.js';

/** A source's table in a store. The snapshot's rows and the log's are both printed here, so they are equal. */
export class StoredTable implements Shelf {
  readonly label: string;
  readonly columns: Column[];
  readonly #keyPlaces: number[];

  constructor(
    readonly source: Pick<Captured, 'name' | 'columns' | 'key'>,
    readonly home: string,
    fieldOf: (column: string) => string,
  ) {
    this.label = displayName(source.name);
    this.columns = source.columns.map((column) => ({ ...column, name: fieldOf(column.name) }));
    this.#keyPlaces = source.key.map((name) => source.columns.findIndex((column) => column.name === name));
  }

  idOf(row: (string | null | undefined)[]): string {
    const parts = this.#keyPlaces.map((place) => row[place]);
    if (!parts.every((part) => typeof part === 'string'))
      throw new Failure(
        'PROTOCOL_ERROR',
        `A row of ${this.label} came without its key. Copy the table again with --recopy.`,
      );
    return parts.length === 1 ? parts[0] : parts.map((part) => percentEncoded(part, /[%:]/g)).join(':');
  }

  print({ vectors, rows: count }: Batch): Row[] {
    const rows = Array.from({ length: count }, (): Row => []);
    const sink = new ByteSink();
    let garbled: [Row, string] | undefined;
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
    throw new Failure(
      'VALUE_UNREADABLE',
      `In ${this.label}, column ${quoted(garbled[1])}, key ${quoted(this.idOf(garbled[0]))}: the text is not valid ` +
        'Unicode. Correct the row, and copy the table again with --recopy.',
    );
  }
}
