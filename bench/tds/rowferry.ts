import { crc32 } from 'node:zlib';
import { Batch } from '../../runner/batch/batch.js';
import type { Payload } from '../../runner/codec/payload.js';
import type { Endpoint } from '../../runner/connection/endpoint.js';
import type { Reader } from '../../runner/engines/api/source.js';
import { MssqlSession } from '../../runner/engines/mssql/session.js';
import { rowDecoder } from '../../runner/engines/mssql/tds/decoder.js';
import { Reply } from '../../runner/engines/mssql/tds/reply.js';
import { mssqlColumn } from '../../runner/engines/mssql/types.js';
import { bulkInsert } from '../../runner/engines/mssql/writer.js';
import { neutralType } from '../../runner/engines/postgres/types.js';
import { loadEngine } from '../../runner/engines/registry.js';
import type { Lane } from '../../runner/read/lane.js';
import { LocalLane, openLocalLane } from '../../runner/read/local-lane.js';
import type { Column } from '../../runner/types/column.js';
import { sourceAccess } from '../../test/support/tds/access.js';
import { COLLATIONS } from '../../test/support/tds/types.js';
import { blocks, ORDERS, replyOf, rowTokens } from './orders.js';
import { runTask } from './timed.js';

/* The lane that a transfer uses, with all its checks, between the stand-in server and memory. */

/** The default of `--batchsize`. */
const BATCH_SIZE = 1_048_576;

const SQL_SERVER = Object.entries(ORDERS).map(([name, type]) =>
  mssqlColumn(name, { type, collation: COLLATIONS[1252] }),
);

function onPostgres({ name, native }: Column): Column {
  const [type, first, second] = native.split(/[(,)]/);
  const typmod = first ? 4 + (second ? Number(first) * 2 ** 16 + Number(second) : Number(first)) : -1;
  const internal = { bigint: 'int8', int: 'int4', char: 'bpchar', decimal: 'numeric' }[type] ?? type;
  const mapping = neutralType({ name: internal, builtIn: true, typmod, isLargeObject: false, moneyScale: 2 });
  return { name, native, nullable: true, engine: 'postgres', ...mapping };
}

async function* payloadsOf(lane: Lane, target: Endpoint, columns: Column[]): AsyncGenerator<Payload> {
  await lane.prepare({
    ...{ sourceLabel: 'orders', targetLabel: 'orders', primaryKey: [], checkOnly: false },
    pairs: SQL_SERVER.map((from, i) => ({ from, to: columns[i], allowed: [] })),
    sink: { target, format: { name: 'binary' } },
    batchSize: BATCH_SIZE,
  });
  await lane.start('SELECT * FROM orders', '');
  for (let payload; (payload = await lane.next());) yield payload;
}

/** Batches as a reader fills them, each in memory of its own. */
async function batchesOf(orders: string[][]): Promise<Batch[]> {
  const reply = new Reply((sent) =>
    rowDecoder(
      new Batch(sent.length),
      sent.map(({ type }) => type),
    ),
  );
  const batches: Batch[] = [];
  for await (const { rows, vectors } of reply.read(replyOf([rowTokens(orders)], orders.length))) {
    const copy = Object.assign(new Batch(vectors.length), { rows });
    copy.vectors.forEach((vector, i) => {
      for (const array of ['valid', 'words', 'numbers', 'offsets'] as const) vector[array].set(vectors[i][array]);
      vector.data.append(vectors[i].data.written());
    });
    batches.push(copy);
  }
  return batches;
}

await Promise.all(['mssql', 'postgres'].map(loadEngine));
await runTask({
  async read(source) {
    const endpoint = await sourceAccess({ source });
    return async () => {
      const lane = await openLocalLane(endpoint, new AbortController());
      const outcome = { rows: 0, checksum: 0 };
      for await (const { rows, bytes } of payloadsOf(
        lane,
        { ...endpoint, engine: 'postgres' },
        SQL_SERVER.map(onPostgres),
      )) {
        outcome.rows += rows;
        outcome.checksum = crc32(bytes, outcome.checksum);
      }
      await lane.close();
      return outcome;
    };
  },

  async load(source, rows) {
    const endpoint = await sourceAccess({ source });
    const batches = (await Promise.all(blocks(rows, batchesOf))).flat();
    const reader: Pick<Reader, 'read'> = {
      async *read(_select, _columns, own) {
        for (const batch of batches) {
          // The lane takes the number of rows from its own batch.
          own.rows = batch.rows;
          yield batch;
        }
      },
    };
    return async () => {
      const run = new AbortController();
      const session = await MssqlSession.open(endpoint, run);
      const table = { schema: 'dbo', name: 'orders' };
      const destination = {
        table,
        columns: SQL_SERVER,
        format: { name: 'binary' },
        isWork: false,
        batchSize: BATCH_SIZE,
      };
      const loaded = await bulkInsert(
        session,
        destination,
        payloadsOf(new LocalLane(reader as Reader, run), endpoint, SQL_SERVER),
        false,
      );
      await session.close();
      return { rows: loaded };
    };
  },
});
