import { Batch } from '../../batch/index.js';
import type { Reader, RowWrite, TextRow } from '../../engines/api/index.js';
import type { Share } from '../../read/index.js';
import { openReadable } from '../../runtime/index.js';
import type { SinkContext } from '../sink.js';
import type { CollectionTable } from './table.js';

/** A table, and the query that reads all its rows from the source. */
export interface TableScan {
  table: CollectionTable;
  select: string;
}

/** Opens one reader whose snapshot covers all the tables. With `share`, that is the snapshot of the source's log. */
export async function openSnapshot({ source, scope }: SinkContext, scans: TableScan[], share?: Share): Promise<Reader> {
  const reader = (await openReadable(source.endpoint, scope)).session;
  const selects = scans.map(({ select }) => select);
  const join = async (token?: string): Promise<void> => reader.openSnapshot?.(token, selects);
  await (share ? share(join) : join());
  return reader;
}

/** Gives the table's rows a batch at a time, as the writes that would put them into the target. */
export async function* readRows(
  reader: Reader,
  { table, select }: TableScan,
): AsyncIterable<(RowWrite & { row: TextRow })[]> {
  const { columns } = table.source;
  for await (const batch of reader.read(select, columns, new Batch(columns.length)))
    yield table.print(batch).map((row) => ({ collection: table, id: table.idOf(row), row }));
}
