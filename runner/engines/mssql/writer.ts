import { ByteSink } from '../../batch/index.js';
import type { Payload } from '../../codec/index.js';
import type { Column } from '../../types/index.js';
import type { Destination } from '../api/index.js';
import type { MssqlSession } from './session.js';
import { qualified, quote } from './sql.js';
import { DONE } from './tds/reply.js';
import { declaration, writeColumns } from './tds/type-info.js';
import { wireTypeOf } from './types.js';

export const END_OF_ROWS = Buffer.concat([Uint8Array.of(DONE)], 13);

/** Returns the column metadata that precedes the rows of a bulk load. */
export function openingOf(columns: Column[]): Buffer {
  const sink = new ByteSink();
  writeColumns(
    sink,
    columns.map((column) => ({
      name: column.name,
      type: wireTypeOf(column),
      nullable: column.nullable,
      identity: column.counter !== undefined,
    })),
  );
  return sink.written();
}

/**
 * By default, a bulk load replaces NULL with the column's default and skips constraints and triggers, so the options
 * turn that off. An identity column keeps the values sent if the statement lists it.
 */
function insertBulk({ table, columns }: Destination, locksTable: boolean): string {
  const declared = columns.map((column) => {
    const collation = / COLLATE \w+$/.exec(column.native)?.[0] ?? '';
    return `${quote(column.name)} ${column.native === 'xml' ? 'xml' : declaration(wireTypeOf(column))}${collation}`;
  });
  const options = `KEEP_NULLS, CHECK_CONSTRAINTS, FIRE_TRIGGERS${locksTable ? ', TABLOCK' : ''}`;
  return `INSERT BULK ${qualified(table)} (${declared.join(', ')}) WITH (${options})`;
}

/** Returns the number of rows that the server acknowledged. */
export async function bulkInsert(
  session: MssqlSession,
  destination: Destination,
  payloads: AsyncIterable<Payload>,
  locksTable: boolean,
): Promise<number> {
  const stream = payloads[Symbol.asyncIterator]();
  let next = await stream.next();
  async function* statementRows(): AsyncGenerator<Uint8Array> {
    yield openingOf(destination.columns);
    for (let rows = 0; !next.done && rows < destination.batchSize; next = await stream.next()) {
      rows += next.value.rows;
      yield next.value.bytes;
    }
    yield END_OF_ROWS;
  }
  let acknowledged = 0;
  while (!next.done) {
    await session.run(insertBulk(destination, locksTable));
    acknowledged += await session.bulkLoad(statementRows());
  }
  return acknowledged;
}
