import { ByteSink } from '../../batch/index.js';
import type { Payload } from '../../codec/index.js';
import { Failure } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Destination } from '../api/index.js';
import { ChunkFiller } from './chunk-filler.js';
import { readShape, statementColumns } from './logical-types.js';
import type { DuckdbSession } from './session.js';
import { columnList, qualified } from './sql.js';
import { withTableFunction } from './table-function.js';

/** Each INSERT takes about this many bytes. The rows for the next one are gathered while it runs. */
const STATEMENT_BYTES = 8 * 2 ** 20;

/** Returns the number of rows that DuckDB reports as inserted. `beforeEach` runs before each INSERT. */
export async function insertRows(
  session: DuckdbSession,
  { table, columns, batchSize }: Destination,
  payloads: AsyncIterable<Payload>,
  beforeEach: () => Promise<void>,
): Promise<number> {
  const [described, release] = await session.prepare(`SELECT ${columnList(columns)} FROM ${qualified(table)}`);
  const types = statementColumns(described).map(({ type }) => type);
  release();
  const shapes = types.map(readShape);
  if (shapes.some((shape, i) => JSON.stringify(shape) !== columns[i].definition)) {
    throw new Failure(
      'TARGET_CHANGED',
      `The columns of ${displayName(table)} are not those that were planned for. Run it again.`,
      { side: 'target', table: displayName(table) },
    );
  }

  let acknowledged = 0;
  const insert = async (laidOut: ByteSink): Promise<void> => {
    const filler = new ChunkFiller(shapes, laidOut);
    await beforeEach();
    const { count } = await withTableFunction({ types, fill: (chunk) => filler.fill(chunk) }, (from) =>
      session.run(`INSERT INTO ${qualified(table)} (${columnList(columns)}) SELECT * FROM ${from}`),
    );
    acknowledged += count;
    laidOut.length = 0;
  };
  let [gathering, sent] = [new ByteSink(), new ByteSink()];
  let inserting = Promise.resolve();
  let gathered = 0;
  for await (const { bytes, rows } of payloads) {
    gathering.append(bytes);
    gathered += rows;
    if (gathering.length < STATEMENT_BYTES && gathered < batchSize) continue;
    await inserting;
    [gathering, sent, gathered] = [sent, gathering, 0];
    (inserting = insert(sent)).catch(() => {});
  }
  await inserting;
  if (gathered > 0) await insert(gathering);
  return acknowledged;
}
