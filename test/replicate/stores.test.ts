import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/activity.js';
import { Certificates } from '../support/certificates.js';
import { type Database, postgres, transfer } from '../support/index.js';
import { Proxy, asking } from '../support/proxy.js';
import { OPENSEARCH_HOME, startOpenSearch } from '../support/servers/opensearch.js';
import { hasRedis, REDIS_PASSWORD, startRedis } from '../support/servers/redis.js';
import { freePort } from '../support/servers/sandbox.js';
import { loggingServer, pipeline } from './support.js';

const newSource = loggingServer(postgres);

/** Column, type, literal, the field in Redis, and the JSON in OpenSearch where that is not the same as a string. */
const VALUES: [string, string, string, string | undefined, string?][] = [
  ['big', 'bigint', '9007199254740993', '9007199254740993', '9007199254740993'],
  [
    'price',
    'numeric(38,20)',
    '123456789012345678.1',
    '123456789012345678.10000000000000000000',
    '123456789012345678.10000000000000000000',
  ],
  ['nan', 'numeric', "'NaN'", 'NaN'],
  ['huge', 'numeric', '1e1100', `1${'0'.repeat(1100)}`],
  ['single', 'real', '0.1', '0.1', '0.1'],
  ['zero', 'float8', "'-0'", '-0', '-0'],
  ['far', 'float8', "'-Infinity'", '-Infinity'],
  ['yes', 'boolean', 'true', 'true', 'true'],
  ['empty', 'text', "''", ''],
  ['nothing', 'text', 'NULL', undefined, 'null'],
  ['words', 'text', `E'é😀 "1":2,\\n\\\\'`, 'é😀 "1":2,\n\\'],
  ['padded', 'char(4)', "'a'", 'a'],
  ['day', 'date', "'0044-03-15 BC'", '0044-03-15 BC'],
  ['never', 'timestamp', "'infinity'", 'infinity'],
  [
    'at',
    'timestamptz',
    "'2024-10-27 02:30:00.000001+01'",
    '2024-10-27 01:30:00.000001+00',
    '"2024-10-27T01:30:00.000001Z"',
  ],
  ['clock', 'time', "'24:00'", '24:00:00'],
  ['span', 'interval', "'1 day 2 hours'", 'P1DT2H'],
  ['uid', 'uuid', `'${'A'.repeat(32)}'`, 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa'],
  ['doc', 'jsonb', `'{"n": 12345678901234567890.10}'`, '{"n": 12345678901234567890.10}'],
  ['list', 'bigint[]', "'{9007199254740993,NULL}'", '[9007199254740993,null]'],
];
const BODY = 't'.repeat(9000);
const TYPED = `
  CREATE TABLE typed (id int PRIMARY KEY, ${VALUES.map(([name, type]) => `${name} ${type}`)}, bytes bytea, body text);
  ALTER TABLE typed ALTER body SET STORAGE EXTERNAL;`;
const typedRow = (id: number) =>
  `INSERT INTO typed VALUES (${id}, ${VALUES.map(([, , literal]) => literal)}, '\\x00ff80', '${BODY}');`;

const NOTES = `
  CREATE TABLE notes (id int PRIMARY KEY, n int, body text);
  ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
  INSERT INTO notes SELECT i, 0, repeat(i::text, 9000) FROM generate_series(1, 3) i;`;
/** Each move omits the body, and its old key is used again. */
const MOVES = `
  UPDATE notes SET n = 1 WHERE id = 1; UPDATE notes SET id = 11 WHERE id = 1;
  UPDATE notes SET id = 1 WHERE id = 2; INSERT INTO notes VALUES (2, NULL, repeat('x', 9000));
  DELETE FROM notes WHERE id = 3;`;

const md5 = (text: string) => createHash('md5').update(text).digest('hex');
const notesIn = async (source: Database) =>
  (await source.column("SELECT concat(id, ' ', n, ' ', md5(body)) FROM notes")).sort();
const noteLines = (rows: Record<string, string | null>[]) =>
  rows.map(({ id, n, body }) => `${id} ${n ?? ''} ${md5(body!)}`).sort();

describe.skipIf(!hasRedis)('Redis', () => {
  let redis: Awaited<ReturnType<typeof startRedis>>;
  beforeAll(async () => void (redis = await startRedis()));
  afterAll(() => redis?.stop());
  beforeEach(async () => void (await redis.client.flushall()));

  const keys = async (pattern = '*') => (await redis.client.keys(pattern)).sort();
  const notes = async () =>
    noteLines(await Promise.all((await keys('notes:*')).map((key) => redis.client.hgetall(key))));

  test('holds the same values from the snapshot and the log, under keys that never collide', async () => {
    const source = await newSource(`${TYPED} ${typedRow(1)} ${NOTES}
      CREATE TABLE pairs (a text, b text, v text, PRIMARY KEY (a, b));
      INSERT INTO pairs VALUES ('x:y', 'z', 'one'), ('x', 'y:z', 'two'), ('x%3Ay', 'z', 'three');
      CREATE TABLE "p*" (id int PRIMARY KEY); INSERT INTO "p*" VALUES (1), (2);
      CREATE TABLE "pairs:x" (id text PRIMARY KEY); INSERT INTO "pairs:x" VALUES ('a:b');
      CREATE SCHEMA other; CREATE TABLE other.pairs (id int PRIMARY KEY); INSERT INTO other.pairs VALUES (1);`);
    const { client } = redis;
    await client.set('private:1', 'not ours');
    const cache = pipeline(source, redis);
    expect((await cache.catchUp()).output).not.toContain(REDIS_PASSWORD);

    await source.run(`${typedRow(2)} ${MOVES} UPDATE pairs SET v = NULL WHERE v = 'one';
      INSERT INTO "p*" VALUES (3); TRUNCATE "p*"; INSERT INTO "p*" VALUES (4);`);
    await cache.catchUp();
    expect(await keys()).toEqual([
      ...['notes:1', 'notes:11', 'notes:2', 'other.pairs:1', 'p*:4', 'pairs%3Ax:a:b'],
      ...[
        'pairs:x%253Ay:z',
        'pairs:x%3Ay:z',
        'pairs:x:y%3Az',
        'private:1',
        `rowferry:${cache.name}`,
        'typed:1',
        'typed:2',
      ],
    ]);
    const fields = Object.fromEntries(VALUES.map(([name, , , text]) => [name, text]));
    for (const id of ['1', '2']) {
      expect(await client.hgetall(`typed:${id}`)).toEqual({ id, ...fields, bytes: expect.any(String), body: BODY });
      expect(await client.hgetBuffer(`typed:${id}`, 'bytes')).toEqual(Buffer.from('00ff80', 'hex'));
    }
    expect(await client.hgetall('pairs:x%3Ay:z')).toEqual({ a: 'x:y', b: 'z' });
    expect(await notes()).toEqual(await notesIn(source));

    await source.run('ALTER TABLE pairs ADD w int DEFAULT 7; UPDATE pairs SET v = a');
    expect((await cache.drain()).expectExit(1).error).toMatch(/new column "w".*--addcolumns/);
    (await cache.act('finish', { addcolumns: true })).expectExit(0);
    expect(await client.hgetall('pairs:x%3Ay:z')).toEqual({ a: 'x:y', b: 'z', v: 'x:y', w: '7' });

    await client.multi().hset('typed:1', 'nothing', '').del('notes:2').hset('p*:9', 'id', 9).exec();
    const { messages } = (await cache.act('finish')).expectExit(3);
    expect(messages).toContain('public.typed: the row with the key "1" differs in "nothing"');
    expect(messages).toContain('public.notes: the row with the key "2" is missing from the target');
    expect(messages).toContain('public.p*: 1 rows are only in the target');
    await cache.act('drop');
    expect(await keys('rowferry*')).toEqual([]);
    expect(await keys('typed:*')).toEqual(['typed:1', 'typed:2']);
  });

  test('converges after a kill in the middle of a large transaction, and stops when it is flushed or restored', async () => {
    const source = await newSource(NOTES);
    const proxy = await Proxy.before(redis);
    const cache = pipeline(source, proxy);
    await cache.catchUp();
    const backup = await redis.client.hgetall(`rowferry:${cache.name}`);
    // It is too large for one MULTI, so the moves are in Redis before its position is.
    await source.run(`${MOVES} INSERT INTO notes SELECT i, 0, repeat('y', 1000000) FROM generate_series(100, 109) i;
      UPDATE notes SET id = 12 WHERE id = 1;`);
    const held = proxy.hold(async (link, direction) => {
      return (
        direction === 'up' && /^\*2\r\n\$5\r\nwatch/.test(link.request) && (await redis.client.exists('notes:11')) === 1
      );
    });
    const doomed = cache.start();
    await held;
    doomed.kill('SIGKILL');
    await doomed.done;
    proxy.cut();
    expect(await keys('notes:12')).toEqual([]);

    const running = cache.start();
    await until('the replay is done', async () => (await keys('notes:12')).length > 0);
    expect(await notes()).toEqual(await notesIn(source));

    const { position } = JSON.parse((await redis.client.hget(`rowferry:${cache.name}`, 'progress'))!);
    const acknowledged = `pg_replication_slots WHERE database = current_database() AND confirmed_flush_lsn >= '${position}'`;
    await until('the source has been told', async () => (await source.count(acknowledged)) === 1);
    await redis.client.flushall();
    await source.run('UPDATE notes SET n = 5, body = NULL WHERE id = 2');
    expect((await running.done).expectExit(1).error).toMatch(/flushed or restored/);
    expect(await keys()).toEqual([]);
    await redis.client.hset(`rowferry:${cache.name}`, backup);
    expect((await cache.drain()).expectExit(1).error).toMatch(/slot/);
  });

  test('refuses what would lose data, and changes nothing', async () => {
    const source = await newSource(`${NOTES} CREATE TABLE heap (n int); ALTER TABLE heap REPLICA IDENTITY FULL;`);
    const { client } = redis;
    const cache = pipeline(source, redis, { tables: 'notes' });
    await client.set('notes:1', 'not ours');
    expect((await cache.drain()).expectExit(1).error).toMatch(
      /"notes:\*", which this pipeline did not make.*--targetschema/,
    );
    expect((await cache.drain({ tables: 'heap' })).expectExit(1).error).toMatch(/public\.heap has no key/);
    await client.config('SET', 'maxmemory-policy', 'allkeys-lru');
    const evicting = await cache.drain({ targetschema: 'mine' });
    await client.config('SET', 'maxmemory-policy', 'noeviction');
    expect(evicting.expectExit(10).error).toMatch(/CONFIG SET maxmemory-policy noeviction/);
    expect(await keys()).toEqual(['notes:1']);
    expect(await source.count('pg_replication_slots WHERE database = current_database()')).toBe(0);

    await client.hset(`rowferry:${cache.name}`, 'format', 2);
    expect((await cache.drain()).expectExit(1).error).toMatch(/newer rowferry/);
    expect((await transfer(source, redis, { sourcetable: 'notes' })).expectExit(2).error).toMatch(
      /only be the target of rowferry replicate/,
    );
  });

  test('verifies TLS, and refuses a cluster', async () => {
    const certificates = new Certificates();
    onTestFinished(() => certificates.remove());
    certificates.authority('ca');
    certificates.issue('server', 'ca', 'redis', 'IP:127.0.0.1');
    const secure = await startRedis({
      files: { 'server.crt': certificates.text('server.crt'), 'server.key': certificates.text('server.key') },
      settings: {
        ...{ 'tls-cert-file': 'server.crt', 'tls-key-file': 'server.key', 'tls-auth-clients': 'no' },
        ...{ 'cluster-enabled': 'yes', 'cluster-port': await freePort() },
      },
    });
    onTestFinished(secure.stop);
    const cache = pipeline(
      await newSource(NOTES),
      { url: `rediss://127.0.0.1:${secure.port}` },
      { targetpassword: REDIS_PASSWORD },
    );
    expect((await cache.drain({ retries: 0 })).expectExit(12).error).toMatch(/certificate.*--targetca/);
    // Only a client that has logged in can learn this.
    const verified = await cache.drain({ targetca: certificates.path('ca.crt') });
    expect(verified.expectExit(2).error).toMatch(/Redis Cluster, which is not supported/);
  });
});

describe.skipIf(!OPENSEARCH_HOME)('OpenSearch (needs ROWFERRY_TEST_OPENSEARCH)', () => {
  let server: Awaited<ReturnType<typeof startOpenSearch>>;
  beforeAll(async () => void (server = await startOpenSearch()));
  afterAll(() => server?.stop());
  beforeEach(async () => void (await ask('DELETE', '/_all')));

  async function ask(method: string, path: string, body?: string | object) {
    const response = await fetch(`http://127.0.0.1:${server.port}${path}`, {
      method,
      headers: { 'content-type': 'application/json' },
      body: typeof body === 'object' ? JSON.stringify(body) : body,
    });
    return { status: response.status, text: await response.text() };
  }

  async function search(index: string, query: object = { match_all: {} }) {
    await ask('POST', `/${index}/_refresh`);
    const { text } = await ask('POST', `/${index}/_search`, { size: 100, query });
    return JSON.parse(text).hits.hits as { _id: string; _source: Record<string, string | null> }[];
  }
  const ids = async (index: string, query?: object) => (await search(index, query)).map(({ _id }) => _id).sort();
  const notes = async () => noteLines((await search('notes')).map(({ _source }) => _source));

  test('holds the same exact values from the snapshot, the log and a move', async () => {
    const long = 'k'.repeat(600);
    const source = await newSource(`${TYPED} ${typedRow(1)} ${typedRow(3)} ${NOTES}
      CREATE TABLE "_Odd Name" (_id text PRIMARY KEY, "a.b" int);
      INSERT INTO "_Odd Name" VALUES ('gone', 0);`);
    const index = pipeline(source, server);
    await index.catchUp();
    await source.run(`${typedRow(2)} UPDATE typed SET id = 4 WHERE id = 3; ${MOVES}
      TRUNCATE "_Odd Name"; INSERT INTO "_Odd Name" VALUES ('', 1), ('${long}', 2), ('a/b', 3);`);
    await index.catchUp();

    const fields = VALUES.map(([name, , , text, json]) => `"${name}":${json ?? JSON.stringify(text)}`);
    for (const id of [1, 2, 4])
      expect((await ask('GET', `/typed/_source/${id}`)).text).toBe(
        `{"id":${id},${fields},"bytes":"AP+A","body":"${BODY}"}`,
      );
    const filter = [
      { term: { big: '9007199254740993' } },
      { range: { at: { gte: '2024-10-27T01:30:00Z' } } },
      { range: { price: { gt: 1 } } },
    ];
    expect(await ids('typed', { bool: { filter } })).toEqual(['1', '2', '4']);
    expect(await notes()).toEqual(await notesIn(source));
    const hashed = (key: string) => `sha256:${createHash('sha256').update(key).digest('hex')}`;
    expect(await ids('t_odd_name')).toEqual(['a/b', hashed(''), hashed(long)].sort());
    expect((await ask('GET', '/t_odd_name/_source/a%2Fb')).text).toBe('{"_id_":"a/b","a_b":3}');

    await ask('PUT', '/notes/_doc/99', { id: 99 });
    expect((await index.act('finish')).expectExit(3).error).toMatch(/differs from the source in public\.notes\./);
    await ask('DELETE', '/notes');
    expect((await index.drain()).expectExit(1).error).toMatch(/"notes" has been deleted.*--recopy/);
    await index.catchUp({ recopy: 'notes' });
    (await index.act('finish')).expectExit(0);
    await index.act('drop');
    expect((await ask('GET', '/_cat/aliases')).text).toBe('');
    expect((await index.drain()).expectExit(1).error).toMatch(/which this pipeline did not make/);
    expect(await notes()).toEqual(await notesIn(source));
  });

  test.each([
    ['moves that read from the index', MOVES],
    [
      'whole rows',
      `INSERT INTO notes VALUES (5, 0, repeat('z', 9000)); UPDATE notes SET id = 11 WHERE id = 5; INSERT INTO notes VALUES (5, 1, '')`,
    ],
  ])('converges when it is killed after writing %s', async (_, changes) => {
    const source = await newSource(NOTES);
    const proxy = await Proxy.before(server);
    const index = pipeline(source, proxy, { targettls: 'off' });
    await index.catchUp();
    await source.run(changes);
    const isState = asking(/^PUT \/rowferry\//);
    const held = proxy.hold(
      async (link, direction) =>
        direction === 'up' && (await isState(link, direction)) && (await ask('GET', '/notes/_doc/11')).status === 200,
    );
    const doomed = index.start();
    await held;
    doomed.kill('SIGKILL');
    await doomed.done;
    proxy.cut();
    await index.catchUp();
    expect(await notes()).toEqual(await notesIn(source));
  });

  test.each(['deleted', 'closed'])(
    'stops at an index that was %s and restored, and keeps its aliases in a new copy',
    async (how) => {
      const source = await newSource(NOTES);
      const index = pipeline(source, server);
      await index.catchUp();
      await ask('PUT', '/notes/_alias/first', { filter: { term: { id: 1 } } });
      await ask('PUT', '/_snapshot/backups', { type: 'fs', settings: { location: 'backups' } });
      await ask('PUT', `/_snapshot/backups/${how}?wait_for_completion=true`, { indices: 'notes' });
      await source.run('DELETE FROM notes WHERE id = 2');
      await index.catchUp();
      await (how === 'deleted' ? ask('DELETE', '/notes') : ask('POST', '/notes/_close'));
      await ask('POST', `/_snapshot/backups/${how}/_restore?wait_for_completion=true`);
      expect(await ids('notes')).toEqual(['1', '2', '3']);

      expect((await index.drain()).expectExit(1).error).toMatch(/"notes" has been .* restored.*--recopy/);
      await index.catchUp({ recopy: 'notes' });
      expect([await ids('notes'), await ids('first')]).toEqual([['1', '3'], ['1']]);
    },
  );

  test('names an alias that a new copy cannot have, and then goes on without it', async () => {
    const source = await newSource(NOTES);
    const index = pipeline(source, server);
    await index.catchUp();
    await ask('PUT', '/notes/_alias/counted', { filter: { term: { n: 1 } } });
    await source.run('ALTER TABLE notes ALTER n TYPE boolean USING n > 0');
    expect((await index.drain({ recopy: 'notes' })).expectExit(1).error).toContain('add them again: counted');
    await index.catchUp({ recopy: 'notes' });
    expect(await ids('notes')).toEqual(['1', '2', '3']);
  });

  test('names the document whose notes on the indexes are damaged', async () => {
    const index = pipeline(await newSource(NOTES), server);
    await index.catchUp();
    const path = `/rowferry/_doc/${index.name}`;
    const state = JSON.parse((await ask('GET', path)).text)._source;
    await ask('PUT', path, { ...state, indexes: '[["notes",{"identity":7}]]' });
    expect((await index.drain()).expectExit(1).error).toContain(
      `the document "${index.name}" of the index "rowferry", under "indexes", is damaged, as its field 0.1.identity`,
    );
    await ask('PUT', path, state);
    await index.catchUp();
    expect(await ids('notes')).toEqual(['1', '2', '3']);
  });

  test('removes the indexes of a first copy that has failed', async () => {
    const source = await newSource(
      `${NOTES} CREATE TABLE refused (id int PRIMARY KEY); INSERT INTO refused VALUES (1)`,
    );
    await ask('PUT', '/_template/refused', { index_patterns: ['refused'], settings: { 'index.blocks.write': true } });
    expect((await pipeline(source, server).drain()).expectExit(1).error).toContain('cluster_block_exception');
    expect([(await ask('GET', '/_cat/indices?h=index')).text.trim(), await ids('rowferry')]).toEqual(['rowferry', []]);
  });

  test('waits while a shard is unavailable', async () => {
    const source = await newSource(NOTES);
    let isDown = false;
    // A real cluster gives this answer only after it has waited a minute for the shard.
    const node = createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      const down = { status: 503, text: JSON.stringify({ error: { type: 'unavailable_shards_exception' } }) };
      const { status, text } =
        isDown && request.url === '/_bulk' ? down : await ask(request.method!, request.url!, body || undefined);
      response.writeHead(status).end(text);
    });
    await new Promise<void>((resolve) => node.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void node.close());
    const running = pipeline(source, { url: `opensearch://127.0.0.1:${(node.address() as AddressInfo).port}` }).start();
    await running.waitFor(/Following/);
    isDown = true;
    await source.run('DELETE FROM notes WHERE id = 1');
    await running.waitFor(/has waited [1-9]\d* s.*unavailable_shards/);
    isDown = false;
    await until('the delete', async () => (await ids('notes')).length === 2);
    running.kill('SIGTERM');
    (await running.done).expectExit(0);
  });

  test('repeats what a busy server turns away, and stops at an item that is refused', async () => {
    // A stand-in for a busy server: it turns away one whole request, and then the last item of the next.
    let bulks = 0;
    const busy = createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray()).toString();
      const turn = request.url === '/_bulk' ? ++bulks : 0;
      const error = { type: 'rejected_execution_exception' };
      if (turn === 1) return response.writeHead(429).end(JSON.stringify({ error }));
      const passed = turn === 2 ? body.replace(/.*\n.*\n$/, '') : body;
      const { status, text } = await ask(request.method!, request.url!, passed || undefined);
      response
        .writeHead(status)
        .end(
          turn === 2 ? JSON.stringify({ items: [...JSON.parse(text).items, { index: { status: 429, error } }] }) : text,
        );
    });
    await new Promise<void>((resolve) => busy.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void busy.close());
    const source = await newSource(NOTES);
    const index = pipeline(source, { url: `elasticsearch://127.0.0.1:${(busy.address() as AddressInfo).port}` });
    await index.catchUp();
    expect(bulks).toBe(3);
    expect(await notes()).toEqual(await notesIn(source));

    await ask('PUT', '/notes/_settings', { 'index.blocks.write': true });
    await source.run('DELETE FROM notes WHERE id = 1');
    expect((await index.drain()).expectExit(1).error).toMatch(/cluster_block_exception.*document "1" of "notes"/);
    await ask('PUT', '/notes/_settings', { 'index.blocks.write': false });
    await index.catchUp();
    expect(await ids('notes')).toEqual(['2', '3']);
  });
});
