import { type Batch, BATCH_BYTES } from '../../batch/index.js';
import { notNull } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import type { Column } from '../../types/index.js';
import { ROW_END, RowDecoder } from './decoder.js';
import { errorIn } from './http.js';
import type { ClickhouseSession } from './session.js';
import { shapeOf } from './shape.js';
import { clickhouseColumn } from './types.js';

/** No error message from the server is longer than this. */
const ERROR_BYTES = 64 * 1024;

export async function describe(session: ClickhouseSession, select: string): Promise<Column[]> {
  const rows = await session.query(`DESCRIBE TABLE (\n${select}\n)`);
  return notNull(rows.map((row) => row.slice(0, 2))).map(([name, type]) => clickhouseColumn(name, type));
}

/** RowBinary does not carry the types, so a column that was altered during the read would be misread. */
async function requireSameTypes(session: ClickhouseSession, select: string, columns: Column[]): Promise<void> {
  const layout = (list: Column[]): string => JSON.stringify(list.map(({ native }) => shapeOf(native)));
  if (layout(await describe(session, select)) === layout(columns)) return;
  throw new Failure(
    'SOURCE_CHANGED',
    "The types of the source's columns changed while it was read. Run the transfer again.",
    { side: 'source' },
  );
}

export async function* readRows(
  session: ClickhouseSession,
  select: string,
  columns: Column[],
  batch: Batch,
): AsyncIterable<Batch> {
  const { body } = await session.start(
    `SELECT *, toUInt32(${ROW_END}) AS _rowferry_row_end FROM (\n${select}\n) FORMAT RowBinary`,
  );
  const decoder = new RowDecoder(
    columns.map(({ native }) => shapeOf(native)),
    batch,
  );
  // Current servers close the connection after an error's text, and a stream that fails discards its buffer. So the
  // chunks are collected as they arrive.
  const arrived: Buffer[] = [];
  let ended = false;
  let cut: Error | undefined;
  let wake = (): void => {};
  body.on('data', (bytes: Buffer) => {
    if (arrived.push(bytes) > 1) body.pause();
    wake();
  });
  body.on('error', (error) => (cut = error));
  const finish = (): void => {
    ended = true;
    wake();
  };
  if (body.closed) finish();
  body.on('close', finish);
  const receive = async (): Promise<void> => {
    body.resume();
    if (arrived.length === 0 && !ended) await session.call(() => new Promise<void>((resolve) => (wake = resolve)));
    for (const bytes of arrived.splice(0)) decoder.add(bytes);
  };
  const more = (): boolean => !ended || arrived.length > 0;

  try {
    batch.clear();
    while (more() && !decoder.outOfSync) {
      // Each attempt scans an incomplete row from its start, so a long row must grow by a quarter before the next
      // attempt.
      const wanted = decoder.rest.length > BATCH_BYTES ? decoder.rest.length * 1.25 : 0;
      do await receive();
      while (more() && decoder.rest.length < wanted);
      while (decoder.fill()) {
        yield batch;
        batch.clear();
      }
    }
    while (more() && decoder.rest.length < ERROR_BYTES) await receive();
    const { rest } = decoder;
    const error = errorIn(rest.subarray(-ERROR_BYTES));
    if (error) throw session.refusal('SERVER_REFUSED', [error.message], error.code);
    if (!decoder.outOfSync && (rest.length > 0 || cut || !body.readableEnded))
      throw session.lost(new Error('its reply was cut off before the last row'));
    await requireSameTypes(session, select, columns);
    if (decoder.outOfSync)
      throw new Failure(
        'PROTOCOL_ERROR',
        'The source sent a row that does not match its columns. Run the transfer again.',
        { side: 'source' },
      );
    if (batch.rows > 0) yield batch;
  } finally {
    body.destroy();
  }
}
