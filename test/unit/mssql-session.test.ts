import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { Readable } from 'node:stream';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { MssqlSession } from '../../runner/engines/mssql/session.js';
import { createTable } from '../../runner/engines/mssql/shadow-table.js';
import { mssqlColumn } from '../../runner/engines/mssql/types.js';
import { bulkInsert } from '../../runner/engines/mssql/writer.js';
import { sourceAccess } from '../support/tds/access.js';
import { cut, decode } from '../support/tds/codec.js';
import { BULK_LOAD, LOGIN, SQL_BATCH, TRANSACTION_MANAGER, packet } from '../support/tds/packets.js';
import { type Behaviour, StandIn, TRANSACTION } from '../support/tds/stand-in.js';
import {
  COUNTED,
  FAILED,
  columns,
  done,
  envChange,
  error,
  info,
  loginAck,
  records,
  result,
  row,
} from '../support/tds/tokens.js';
import { bytes, hex, sqlType } from '../support/tds/types.js';

/* The contract with the private parts of the pinned tedious, against a stand-in server. */

const INT = [sqlType('int')];

async function open(answer?: Behaviour['answer']) {
  const standIn = await StandIn.start({ answer });
  onTestFinished(() => standIn.stop());
  const session = await MssqlSession.open(await sourceAccess({ source: standIn.url }), new AbortController());
  onTestFinished(() => session.close());
  return { standIn, session };
}

test('requests and replies of many packets arrive whole, and a refusal leaves the session usable', async () => {
  const echo = (sql: string) => result([sqlType('nvarchar(max)')], [[sql]]);
  const { session } = await open(({ sql }) =>
    sql.startsWith('echo')
      ? echo(sql)
      : sql === 'bad'
        ? bytes(error(102, 'Incorrect syntax'), done(FAILED))
        : undefined,
  );
  const long = `echo ${'語'.repeat(300_000)}`;
  expect((await session.value(long)) === long).toBe(true);
  await expect(session.run('bad')).rejects.toMatchObject({
    serverCode: '102',
    message: 'The source reports: Incorrect syntax.',
  });
  expect(await session.value('echo')).toBe('echo');
});

test('a transaction begins and ends by the manager, and each request inside names it', async () => {
  const { standIn, session } = await open();
  standIn.requests.length = 0;
  await session.begin();
  await session.run('a');
  await session.commit();
  await session.run('b');
  const headers = (id: Buffer) => `16000000120000000200${id.toString('hex')}01000000`;
  expect(standIn.requests.map(({ type, payload }) => [type, payload.toString('hex')])).toEqual([
    [TRANSACTION_MANAGER, `${headers(Buffer.alloc(8))}05000000`],
    [SQL_BATCH, `${headers(TRANSACTION)}6100`],
    [TRANSACTION_MANAGER, `${headers(TRANSACTION)}07000000`],
    [SQL_BATCH, `${headers(Buffer.alloc(8))}6200`],
  ]);
});

test('nothing is sent once the server has rolled the transaction back', async () => {
  const victim = bytes(error(1205, 'Deadlock'), envChange(10, bytes(), TRANSACTION), done(FAILED));
  const { standIn, session } = await open(({ sql }) => (sql === 'first' ? victim : undefined));
  await session.begin();
  await expect(session.run('first')).rejects.toThrow('Deadlock');
  await expect(session.run('second')).rejects.toThrow('rolled the transaction back');
  await expect(session.commit()).rejects.toThrow('rolled the transaction back');
  expect(standIn.requests.at(-1)!.sql).toBe('first');
});

test('a bulk load arrives whole from a buffer that is reused, and no timer of the driver runs meanwhile', async () => {
  let received!: Buffer;
  const { session } = await open(({ type, payload }) =>
    type === BULK_LOAD ? ((received = payload), done(COUNTED, 7)) : undefined,
  );
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const sent = Buffer.alloc(5_000_000, 'a pattern of 23 letters');
  const timers = new Set<number>();
  async function* slowly() {
    const reused = Buffer.alloc(70_001);
    for (const piece of cut(sent, reused.length, 5)) {
      yield reused.subarray(0, piece.copy(reused));
      timers.add(vi.getTimerCount());
      vi.advanceTimersByTime(3_600_000);
    }
  }
  expect(await session.bulkLoad(slowly())).toBe(7);
  expect(received.equals(sent)).toBe(true);
  expect([...timers]).toEqual([0]);
});

test.each([
  [{ nullable: false, counter: '1' }, 'int IDENTITY NOT NULL', { nullable: false, identity: true }],
  [{ nullable: true }, 'int NULL', { nullable: true, identity: false }],
])('a bulk load and its work table agree on a column that is %o', async (traits, declared, flags) => {
  let received!: Buffer;
  const { session } = await open(({ type, payload }) => {
    if (type === BULK_LOAD) received = payload;
    return undefined;
  });
  const key = { ...mssqlColumn('id', { type: 'int' }), ...traits };
  const destination = {
    table: { schema: 'dbo', name: 't' },
    columns: [key],
    format: { name: 'bulk' },
    isWork: true,
    batchSize: 9,
  };
  await bulkInsert(session, destination, Readable.from([{ bytes: row(INT, ['1']), rows: 1 }]), false);
  expect((await decode(received)).columns).toMatchObject([flags]);
  expect(createTable(destination.table, [key])).toBe(`CREATE TABLE [dbo].[t] ([id] ${declared})`);
});

describe('a broken reply ends the session at once', () => {
  const opening = packet(bytes(columns(INT), row(INT, ['1'])), false);
  const NO_PACKET = hex('0401000300000000');
  // So many that the message is being read by the time the bad packet comes.
  const afterManyPackets = (first: Buffer) =>
    bytes(packet(first, false), ...Array(100).fill(packet(info('note'.repeat(500)), false)), NO_PACKET);

  test.each([
    ['a closed socket', { raw: opening, close: true }],
    ['a socket closed inside a packet', { raw: opening.subarray(0, 20), close: true }],
    ['a first packet shorter than its header', { raw: NO_PACKET }],
    ['a later packet shorter than its header', { raw: afterManyPackets(columns(INT)) }],
    ['an unknown token', bytes(columns(INT), 7, done())],
    ['an empty message', bytes()],
    ['a fatal error', bytes(error(596, 'Killed', 21), done(FAILED))],
  ])('%s', { timeout: 5000 }, async (_, broken) => {
    const { session } = await open(({ sql }) => (sql === 'rows' ? broken : undefined));
    await expect(session.query('rows')).rejects.toThrow('Lost the connection');
    await expect(session.query('next')).rejects.toThrow('Lost the connection');
  });

  test.each([
    ['an unknown token', bytes(7, done())],
    ['a closed socket', { raw: packet(info('first'), false), close: true }],
    ['a cut token', loginAck(4096).subarray(0, 9)],
    ['a token out of place', records({ a: 1 })],
    ['a token out of place after many others', bytes(...Array(40).fill(done(1)), records({ a: 1 }))],
    ['a packet shorter than its header', { raw: afterManyPackets(info('first')) }],
  ])('at the login, %s', { timeout: 5000 }, async (_, broken) => {
    await expect(open(({ type }) => (type === LOGIN ? broken : undefined))).rejects.toThrow(
      'Cannot connect to the source',
    );
  });
});

test('a login that is given up leaves no timer to keep the process alive', async () => {
  const silent = createServer((socket) => socket.once('data', () => run.abort(new Error('stopped')))).listen(
    0,
    '127.0.0.1',
  );
  await once(silent, 'listening');
  onTestFinished(() => void silent.close());
  const run = new AbortController();
  const endpoint = await sourceAccess({
    source: `sqlserver://u:p@127.0.0.1:${(silent.address() as AddressInfo).port}/d`,
  });
  const [started, cleared] = [vi.spyOn(globalThis, 'setTimeout'), vi.spyOn(globalThis, 'clearTimeout')];
  onTestFinished(() => void vi.restoreAllMocks());
  await expect(MssqlSession.open(endpoint, run)).rejects.toThrow('stopped');
  const long = started.mock.results.filter((_, i) => started.mock.calls[i][1]! >= 15_000).map(({ value }) => value);
  expect(long).toHaveLength(2);
  await vi.waitFor(() => expect(cleared.mock.calls.flat()).toEqual(expect.arrayContaining(long)));
});

test("an address may name the user's default schema, and no other", async () => {
  const standIn = await StandIn.start({});
  onTestFinished(() => standIn.stop());
  const openIn = async (schema: string) => {
    const source = new URL(standIn.url);
    source.searchParams.set('schema', schema);
    return MssqlSession.open(await sourceAccess({ source: source.href }), new AbortController());
  };
  await (await openIn('dbo')).close();
  await expect(openIn('stage')).rejects.toThrow(/"dbo".*--sourceschema/);
});
