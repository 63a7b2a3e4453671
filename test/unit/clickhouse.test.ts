import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Batch, Vector } from '../../runner/batch/batch.js';
import { ByteSink } from '../../runner/batch/byte-sink.js';
import { fromUnits, toUnits } from '../../runner/batch/decimals.js';
import type { TlsMode } from '../../runner/connection/tls.js';
import { ROW_END } from '../../runner/engines/clickhouse/decoder.js';
import { entry } from '../../runner/engines/clickhouse/entry.js';
import { engine } from '../../runner/engines/clickhouse/index.js';
import { scalarReader } from '../../runner/engines/clickhouse/scalar-readers.js';
import { scalarWriter } from '../../runner/engines/clickhouse/scalar-writers.js';
import { createLike } from '../../runner/engines/clickhouse/shadow-table.js';
import { type Scalar, shapeOf, widthOf } from '../../runner/engines/clickhouse/shape.js';
import { clickhouseColumn } from '../../runner/engines/clickhouse/types.js';
import type { Endpoint } from '../support/rowferry.js';

const SEEDED = { seed: 20240229, numRuns: 300 };

const ACCESS: Endpoint = {
  ...{ side: 'source', engine: 'clickhouse', spelling: 'clickhouse', host: '127.0.0.1', port: 8123, portGiven: false },
  ...{ trusted: false, extras: {}, tls: { mode: 'off' }, lockMs: 5000, stallMs: 20_000 },
};

/** Decodes a number given in two's complement, and checks that encoding gives the same bytes. */
function decoded(type: string, value: bigint): Vector {
  const scalar = shapeOf(type) as Scalar;
  const width = widthOf(scalar)!;
  const [wire, back, vector] = [new ByteSink(), new ByteSink(), new Vector(1)];
  const hex = BigInt.asUintN(width * 8, value).toString(16);
  wire.append(Buffer.from(hex.padStart(width * 2, '0'), 'hex').reverse());
  expect(scalarReader(scalar)(wire, 0, vector, 0)).toBe(width);
  vector.offsets[1] = vector.data.length;
  scalarWriter(scalar)(vector, 0, back);
  expect(back.written()).toEqual(wire.written());
  return vector;
}

test('decimals of every size agree with exact arithmetic', () => {
  const cases = fc.integer({ min: 1, max: 76 }).chain((precision) => {
    const most = 10n ** BigInt(precision) - 1n;
    return fc.tuple(fc.constant(precision), fc.nat(precision), fc.bigInt(-most, most));
  });
  fc.assert(
    fc.property(cases, ([precision, scale, units]) => {
      const printed = decoded(`Decimal(${precision}, ${scale})`, units).bytesAt(0).toString();
      expect([printed, toUnits(printed, scale).units]).toEqual([fromUnits(units, scale), units]);
    }),
    SEEDED,
  );
});

test('DateTime64 of every precision agrees with exact arithmetic', () => {
  fc.assert(
    fc.property(fc.nat(9), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), (digits, drawn) => {
      const tick = 10n ** BigInt(9 - digits);
      const { words, numbers } = decoded(`DateTime64(${digits})`, drawn / tick);
      expect(numbers[0] >= 0 && numbers[0] < 864e11).toBe(true);
      expect(BigInt(words[0]) * 86_400_000_000_000n + BigInt(numbers[0])).toBe((drawn / tick) * tick);
    }),
    SEEDED,
  );
});

test.for<[TlsMode, Record<string, string>, number | undefined, TlsMode, number]>([
  ['verify', {}, undefined, 'verify', 8443],
  ['verify', {}, 8123, 'verify', 8123],
  ['verify', { protocol: 'http' }, undefined, 'off', 8123],
  ['offered', {}, undefined, 'off', 8123],
  ['offered', {}, 8443, 'offered', 8443],
  ['offered', { secure: 'true' }, undefined, 'verify', 8443],
])('TLS mode %s with %j and port %s', ([mode, extras, port, ...expected]) => {
  const endpoint = entry.complete!({
    ...ACCESS,
    tls: { mode },
    extras,
    port: port ?? 8123,
    portGiven: port !== undefined,
  });
  expect([endpoint.tls.mode, endpoint.port]).toEqual(expected);
});

test.for([
  ["ReplicatedMergeTree('/t/{shard}', '{replica}') ORDER BY id", 'MergeTree() ORDER BY id'],
  ["SharedReplacingMergeTree('/t/it\\'s', 'r1', version) ORDER BY id", 'ReplacingMergeTree(version) ORDER BY id'],
])('a work table beside %s is no replica of it', ([storage, expected]) => {
  const facts = { engine: storage.split('(')[0], storage, definition: '', sortingKey: 'id', views: [] };
  const [table, work] = ['t', 'w'].map((name) => ({ schema: 'd', name }));
  expect(createLike(table, { ...facts, partitioned: false, needed: false }, work)).toBe(
    `CREATE TABLE \`d\`.\`w\` AS \`d\`.\`t\` ENGINE = ${expected}`,
  );
});

describe('from a stand-in for a server that sends one whole row', () => {
  const row = Buffer.alloc(12, 1);
  row.writeUInt32LE(ROW_END, 8);
  const ERROR = 'Code: 241. DB::Exception: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED) (version 25.11.1.1)\n';
  const FRAMED = `\r\n__exception__\r\nabcdefghijklmnop\r\n${ERROR}${ERROR.length} abcdefghijklmnop\r\n__exception__\r\n`;
  const thenCut = (bytes: Buffer | string) => (response: ServerResponse) =>
    response.write(bytes, () => response.destroy());

  async function read(finish: (response: ServerResponse) => unknown, typeAfter = 'Int64', framed = true) {
    const server = createServer(async (request, response) => {
      const sql = await text(request);
      if (sql.startsWith('DESCRIBE')) return response.end(`name\ttype\nid\t${typeAfter}\n`);
      if (!sql.endsWith('RowBinary'))
        return response.end(sql.includes('version()') ? 'names\n25.11\td\tUTC\th\tp\n' : 'name\n');
      if (!framed) response.removeHeader('Transfer-Encoding');
      response.write(row);
      finish(response);
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    const source = await engine.openSource(
      { ...ACCESS, port: (server.address() as AddressInfo).port },
      new AbortController(),
    );
    onTestFinished(() => source.close().then(() => void server.close()));
    let rows = 0;
    try {
      for await (const batch of source.read('SELECT', [clickhouseColumn('id', 'Int64')], new Batch(1, 1)))
        rows += batch.rows;
      return { rows };
    } catch (error) {
      return { rows, error: (error as Error).message };
    }
  }

  const reported = 'The source reports: Memory limit exceeded. (MEMORY_LIMIT_EXCEEDED).';
  const cutOff = expect.stringContaining('cut off');
  test.for<[string, (response: ServerResponse) => unknown, unknown]>([
    ['an orderly end', (response) => response.end(), undefined],
    ['an error and an orderly end', (response) => response.end(ERROR), reported],
    ['a framed error and a cut', thenCut(FRAMED), reported],
    ['half a row, an error and a cut', thenCut(Buffer.concat([row.subarray(0, 5), Buffer.from(FRAMED)])), reported],
    ['a cut between rows', thenCut(''), cutOff],
    ['half a row and an orderly end', (response) => response.end(row.subarray(0, 10)), cutOff],
  ])('and then %s', async ([, finish, error]) => {
    expect(await read(finish)).toEqual({ rows: 1, error });
  });

  test('of a column that has become another type of that size', async () => {
    expect((await read((response) => response.end(), 'Float64')).error).toContain('changed while it was read');
  });

  test('in a reply that only the closing connection ends', async () => {
    expect((await read((response) => response.end(), 'Int64', false)).error).toContain('HTTP/1.1');
  });
});
