import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/activity.js';
import { type Database, freshDatabase, mysql, type NativeType, postgres } from '../support/index.js';
import { loggingServer, pipeline } from './support.js';

const logged = loggingServer(mysql, { max_allowed_packet: '64M' });

const rowsOf = (database: Database, table: string) => database.rows(`SELECT * FROM ${table} ORDER BY 1, 2`);

async function expectSame(source: Database, target: Database, ...tables: string[]): Promise<void> {
  for (const table of tables) expect(await rowsOf(target, table), table).toEqual(await rowsOf(source, table));
}

/** Sets variables of the server until the test ends. */
async function setGlobals(database: Database, values: Record<string, string>): Promise<void> {
  const session = await mysql.connect(database.url);
  const before = Object.keys(values).map((name) => `@${name} = @@GLOBAL.${name}`);
  await session.query(`SET ${before}, ${Object.entries(values).map(([name, value]) => `GLOBAL ${name} = ${value}`)}`);
  onTestFinished(async () => {
    await session.query(`SET ${Object.keys(values).map((name) => `GLOBAL ${name} = @${name}`)}`);
    await session.close();
  });
}

describe('values', () => {
  const hex = (type: string, ...values: string[]): NativeType => ({ type, values: values.map((v) => `x'${v}'`) });
  const text = (type: string, ...values: string[]): NativeType => ({ type, values: values.map((v) => `'${v}'`) });
  const members = Array.from({ length: 64 }, (_, i) => `m${i}`);
  const latin1 = Buffer.from(Array.from({ length: 128 }, (_, i) => 128 + i)).toString('hex');

  /** Where the log's own packing has its edges, or a library's reading of it goes wrong. */
  const EDGES: NativeType[] = [
    text('time', '-00:01:00', '-01:00:00', '-00:00:59'),
    text('time(1)', '-00:00:00.1', '-00:00:59.9', '-00:01:00'),
    text('time(4)', '-00:00:01.0001', '838:59:58.9999', '-838:59:59'),
    text('timestamp(1)', '1970-01-01 00:00:01.1', '2038-01-19 03:14:07.9'),
    text('timestamp(4)', '2001-02-03 04:05:06.0007'),
    text('datetime(5)', '0001-01-01 00:00:00.00001', '9999-12-31 23:59:59.99999'),
    text('decimal(4,4)', '-0.0001', '0.9999', '0'),
    text('decimal(18,9)', '-999999999.999999999', '0.000000001', '-1'),
    text('double', '5e-324', '-1.7976931348623157e308'),
    text(`set(${members.map((member) => `'${member}'`)})`, 'm31', 'm0,m32,m63', members.join()),
    text(`enum(${Array.from({ length: 300 }, (_, i) => `'e${i}'`)})`, 'e0', 'e255', 'e299'),
    text("enum('é','€') CHARACTER SET latin1", '€', 'é'),
    text("set('ж','я') CHARACTER SET ucs2", 'ж,я'),
    text('char(255)', `${'😀'.repeat(254)} `, ' a '),
    text('char(3) CHARACTER SET utf32', 'a😀', ''),
    text('char(3) CHARACTER SET utf16le', '\uFEFFa'),
    text('varchar(3)', '\uFEFFa', '\uFFFD'),
    text('varchar(9) CHARACTER SET ujis', 'a丂ｱ漢'),
    text('varchar(9) CHARACTER SET gbk', '汉a丂'),
    text('varchar(9) CHARACTER SET swe7', 'Åa'),
    hex('text CHARACTER SET latin1', latin1),
    hex('binary(255)', '00', '0100'),
  ];
  const MARIADB_EDGES: NativeType[] = [
    text('inet6', '::', '::1', '1::', '1:0:3:4:5:6:7:8', '1:0:0:4:0:0:0:8', '::1.2.3.4', '::0.0.1.2', '0:0:3::8:0:0'),
    text('inet4', '0.0.0.0', '10.0.0.0'),
    text('uuid', '00000000-0000-0000-0000-000000000000', '11223344-5566-1788-99aa-bbccdd000000'),
    text('text COMPRESSED', 'é'.repeat(999), 'a', ''),
    text('varchar(255) COMPRESSED CHARACTER SET latin1', 'é'.repeat(255), ''),
  ];
  const MYSQL_EDGES: NativeType[] = [
    text(
      'json',
      '{"b": [], "10": {}, "9": [1.0, -0.0, 1e15, 1e14, 1e-15, 1e-16, 1234567890123456.7, 0.25], "__proto__": "\\\\u0001\\\\n"}',
      '[true, false, null, -32768, 65535, -2147483648, 4294967295, -9223372036854775808]',
      `["${'x'.repeat(70_000)}", 70000, -70000, {"a": 70000}]`,
    ),
    {
      type: 'json',
      values: [
        "JSON_ARRAY(1.50, -0.001, DATE '2024-02-29', TIME '-838:00:00.5', TIMESTAMP '2024-01-02 03:04:05.678')",
        "JSON_ARRAY(x'00ff', CAST(REPEAT('a', 114) AS BINARY), b'101')",
      ],
    },
  ];

  test.for([mysql, postgres])('from the log equal those from the snapshot, in $name', async (to) => {
    const [source, target] = [await logged(), await freshDatabase(to)];
    const isMariaDb = (await source.value('SELECT VERSION()'))!.includes('MariaDB');
    const types = [...EDGES, ...(isMariaDb ? MARIADB_EDGES : to === postgres ? MYSQL_EDGES : [])];
    for (const { probe, setup, ownEngineOnly, types: group } of mysql.nativeTypes) {
      if ((ownEngineOnly && to !== mysql) || (probe && (await source.rows(probe)).length === 0)) continue;
      if (setup) await source.run(setup);
      types.push(...group);
    }
    const count = Math.max(...types.map(({ values }) => values.length)) + 1;
    const insert = (first: number) =>
      source.run(
        `INSERT INTO t VALUES ${Array.from(
          { length: count },
          (_, row) => `(${first + row}, ${types.map(({ values }) => values[row] ?? 'NULL')})`,
        )}`,
      );
    await source.run(`CREATE TABLE t (id INT PRIMARY KEY, ${types.map(({ type }, i) => `c${i} ${type} NULL`)})`);
    await insert(0);
    const { catchUp } = pipeline(source, target);
    await catchUp();
    await insert(100);
    await insert(200);
    await source.run('UPDATE t SET id = id + 100 WHERE id >= 200');
    expect((await catchUp()).field('Copied rows')).toBe('0');

    const reads = types.map(({ read }, i) => (to === mysql && read ? read(`c${i}`) : `c${i}`));
    const columnsIn = async (database: Database, first: number) => {
      const rows = await database.rows(
        `SELECT ${reads} FROM t WHERE id BETWEEN ${first} AND ${first + 99} ORDER BY id`,
      );
      return Object.fromEntries(types.map(({ type }, i) => [`c${i} ${type.slice(0, 40)}`, rows.map((row) => row[i])]));
    };
    const copied = await columnsIn(target, 0);
    expect(await target.count('t')).toBe(count * 3);
    expect(await columnsIn(target, 100)).toEqual(copied);
    expect(await columnsIn(target, 300)).toEqual(copied);
    if (to === mysql) expect(copied).toEqual(await columnsIn(source, 0));
  });

  test('bytes that a character set does not define stop the pipeline', async () => {
    const source = await logged('CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(5) CHARACTER SET cp1250)');
    const target = await freshDatabase(postgres);
    const { catchUp, drain } = pipeline(source, target);
    await catchUp();
    await source.run("SET sql_mode = ''; INSERT INTO t VALUES (1, _cp1250 x'6181')");
    expect((await drain()).expectExit(1).error).toMatch(/"v".*not valid text/);
    expect(await target.count('t')).toBe(0);
  });
});

test('transactions arrive as they were committed, across files and formats', async () => {
  const source = await logged(`
    CREATE TABLE t (id INT PRIMARY KEY, v LONGTEXT, UNIQUE (v(9)));
    CREATE TABLE bag (a INT, b FLOAT);
    CREATE TABLE emptied (id INT PRIMARY KEY, v INT);
    CREATE TABLE aside (id INT) ENGINE = MyISAM;
    INSERT INTO bag VALUES (1, 0.5), (1, 0.5), (NULL, NULL); INSERT INTO emptied VALUES (1, 1)`);
  const target = await freshDatabase(postgres);
  const { catchUp } = pipeline(source, target, { tables: 't,bag,emptied' });
  await catchUp();
  // A rollback is logged only in a transaction that has changed what cannot be rolled back.
  await source.run(`
    BEGIN; SAVEPOINT early; INSERT INTO t VALUES (1, 'undone'); INSERT INTO aside VALUES (1); ROLLBACK TO early;
    INSERT INTO t VALUES (2, 'kept'); SAVEPOINT \`a b\`; INSERT INTO t VALUES (3, 'undone'); SAVEPOINT later;
    INSERT INTO aside VALUES (2); DELETE FROM t; ROLLBACK TO \`A B\`; INSERT INTO t VALUES (4, 'too'); COMMIT;
    BEGIN; INSERT INTO t VALUES (5, 'undone'); CREATE TEMPORARY TABLE emptied (id INT); INSERT INTO aside VALUES (3); ROLLBACK;
    TRUNCATE emptied; DROP TEMPORARY TABLE emptied; INSERT INTO emptied VALUES (2, 2);
    FLUSH BINARY LOGS;
    DELETE FROM bag WHERE a = 1 LIMIT 1; UPDATE bag SET a = 7 WHERE a IS NULL;
    INSERT INTO t VALUES (6, REPEAT('x', 17000000))`);
  await catchUp();
  await expectSame(source, target, 'bag', 'emptied');
  expect(await target.column('SELECT id FROM t ORDER BY id')).toEqual(['2', '4', '6']);
  expect(await target.checksum('t', ['id', 'v'])).toBe(await source.checksum('t', ['id', 'v']));

  await source.run("SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (7, 'unsummed')");
  await source.run('SET GLOBAL binlog_checksum = CRC32');
  if ((await source.rows("SHOW VARIABLES LIKE 'log_bin_compress'")).length > 0)
    await setGlobals(source, { log_bin_compress: 'ON', log_bin_compress_min_len: '10' });
  await source.run(`TRUNCATE TABLE emptied; INSERT INTO emptied VALUES (3, 3);
    UPDATE t SET v = REPEAT('y', 500) WHERE id = 2; UPDATE t, bag SET t.id = 8, bag.b = 2 WHERE t.id = 4 AND bag.a = 7`);
  expect((await catchUp()).field('Copied rows')).toBe('0');
  await expectSame(source, target, 'bag', 'emptied');
  expect(await target.checksum('t', ['id', 'v'])).toBe(await source.checksum('t', ['id', 'v']));
});

test('an XA transaction arrives with its commit, even if a run ends while it is prepared', async () => {
  const source = await logged('CREATE TABLE t (id INT PRIMARY KEY, v INT)');
  const target = await freshDatabase(postgres);
  const { catchUp } = pipeline(source, target);
  await catchUp();
  const [kept, undone] = [await source.session(), await source.session()];
  await kept.run("XA START 'a', 'b', 7; INSERT INTO t VALUES (1, 1); XA END 'a', 'b', 7; XA PREPARE 'a', 'b', 7");
  await undone.run("XA START 'c'; INSERT INTO t VALUES (2, 2); XA END 'c'; XA PREPARE 'c'");
  await source.run(`FLUSH BINARY LOGS;
    XA START 'd'; INSERT INTO t VALUES (3, 3); XA END 'd'; XA COMMIT 'd' ONE PHASE;
    XA START 'e'; INSERT INTO t VALUES (4, 4); XA END 'e'; XA PREPARE 'e'; XA COMMIT 'e';
    INSERT INTO t VALUES (5, 5)`);
  await catchUp();
  expect(await target.column('SELECT id FROM t ORDER BY id')).toEqual(['3', '4', '5']);
  await kept.run("XA COMMIT 'a', 'b', 7");
  await undone.run("XA ROLLBACK 'c'");
  const run = await catchUp();
  expect([run.field('Copied rows'), run.field('Transactions')]).toEqual(['0', '1']);
  await expectSame(source, target, 't');
});

test.for([mysql, postgres])("foreign keys' actions are repeated in $name", async (to) => {
  const source = await logged(`
    CREATE TABLE parent (id INT PRIMARY KEY, v INT);
    CREATE TABLE child (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE loose (id INT PRIMARY KEY, c INT, FOREIGN KEY (c) REFERENCES child (id) ON DELETE SET NULL);
    INSERT INTO parent VALUES (1, 0), (2, 0), (3, 0); INSERT INTO child VALUES (1, 1), (2, 2), (3, 3);
    INSERT INTO loose VALUES (1, 1), (2, 2)`);
  const target = await freshDatabase(to);
  const { catchUp } = pipeline(source, target);
  await catchUp();
  await source.run(`DELETE FROM parent WHERE id = 1; UPDATE parent SET id = 20 WHERE id = 2;
    INSERT INTO child VALUES (4, 3); INSERT INTO loose VALUES (4, 4); REPLACE INTO parent VALUES (3, 1)`);
  expect((await catchUp()).field('Copied rows')).toBe('0');
  expect(await rowsOf(target, 'child')).toEqual([['2', '20']]);
  await expectSame(source, target, 'parent', 'child', 'loose');
});

test('a table is copied again after a change that the log does not spell out', async () => {
  const source = await logged(`CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY RANGE (id)
    (PARTITION low VALUES LESS THAN (10), PARTITION high VALUES LESS THAN MAXVALUE); INSERT INTO t VALUES (1, 1), (11, 1)`);
  const target = await freshDatabase(postgres);
  const { catchUp } = pipeline(source, target);
  await catchUp();
  await source.run('INSERT INTO t VALUES (2, 2); ALTER TABLE t TRUNCATE PARTITION low; INSERT INTO t VALUES (3, 3)');
  expect((await catchUp()).output).toContain('t was altered, so it is copied again');
  await expectSame(source, target, 't');
});

test('several readers copy at the exact position under load, and a killed dump is resumed', async () => {
  const source = await logged(`CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE bag (a INT, b INT);
    INSERT INTO t SELECT n, 0 FROM ${mysql.series(1000)}`);
  const target = await freshDatabase(postgres);
  const writer = await source.session();
  let isWriting = true;
  // A row of a table without a key would show twice if both the copy and the log had it.
  const writing = (async () => {
    for (let n = 1; isWriting; n++)
      await writer.run(`BEGIN; UPDATE t SET v = v + 1 WHERE id = ${(n % 1000) + 1}; INSERT INTO bag VALUES (${n}, 0);
        COMMIT; DO SLEEP(0.003)`);
  })();
  onTestFinished(() => void (isWriting = false));
  const running = pipeline(source, target, { n_jobs: 2, degree: 2 }).start();
  await running.waitFor(/Applied : /);
  const dumps = await source.column("SELECT ID FROM information_schema.PROCESSLIST WHERE COMMAND = 'Binlog Dump'");
  await source.run(`KILL ${Math.max(...dumps.map(Number))}`);
  await running.waitFor(/Lost the connection/);
  isWriting = false;
  await writing;
  await source.run('INSERT INTO t VALUES (0, 0)');
  await until('the last row', async () => (await target.count('t WHERE id = 0')) === 1);
  running.kill('SIGTERM');
  (await running.done).expectExit(0);
  await expectSame(source, target, 't', 'bag');
});

test('all that stands in the way is named with its fix, and nothing is changed', async () => {
  const source = await logged(`CREATE TABLE heap (id INT PRIMARY KEY) ENGINE = MEMORY;
    CREATE TABLE history (id INT PRIMARY KEY) /*M! WITH SYSTEM VERSIONING */;
    CREATE TABLE t (id INT PRIMARY KEY, v INT, twice INT AS (v * 2) VIRTUAL, thrice INT AS (v * 3) STORED)`);
  const target = await freshDatabase(postgres);
  const account = await source.account({ '*': 'SELECT' });
  await setGlobals(source, {
    binlog_format: "'MIXED'",
    binlog_row_image: "'NOBLOB'",
    binlog_row_metadata: "'MINIMAL'",
  });
  const { catchUp, drain } = pipeline(account, target);
  const { error } = (await drain()).expectExit(1);
  const grants = error.match(/GRANT [^']*'\w+'@'%'/g)!;
  const settings = error.match(/SET GLOBAL \w+ = \w+/g)!;
  expect([grants.length, settings.length]).toEqual([2, 3]);
  expect(error).toContain('`heap` ENGINE = InnoDB');
  if ((await source.value('SELECT VERSION()'))!.includes('MariaDB')) expect(error).toContain('DROP SYSTEM VERSIONING');

  await source.run([...grants, ...settings].join(';'));
  expect((await drain({ tables: 't' })).expectExit(1).error).toMatch(/twice.*virtual/);
  expect(await target.tables()).toEqual([]);
  await catchUp({ tables: 't', excludecolumns: 'twice' });
  await source.run('INSERT INTO t (id, v) VALUES (1, 1); UPDATE t SET v = 2');
  await catchUp();
  expect(await rowsOf(target, 't')).toEqual([['1', '2', '6']]);
});

test('a log that was reset or purged is an error, and never a gap', async () => {
  const source = await logged('CREATE TABLE t (id INT PRIMARY KEY, v TEXT)');
  const target = await freshDatabase(postgres);
  const isMariaDb = (await source.value('SELECT VERSION()'))!.includes('MariaDB');
  const reset = async () => {
    const dumps = "information_schema.PROCESSLIST WHERE COMMAND = 'Binlog Dump'";
    await until('the dumps to end', async () => (await source.count(dumps)) === 0);
    await source.run(isMariaDb ? 'RESET MASTER' : 'RESET BINARY LOGS AND GTIDS');
  };
  const { catchUp, drain, act } = pipeline(source, target);
  await reset();
  await catchUp();
  await source.run("INSERT INTO t VALUES (1, 'lost')");
  await reset();
  // The file is back under the same name, and long enough.
  await source.run("INSERT INTO t VALUES (2, REPEAT('x', 5000))");
  expect((await drain()).expectExit(1).error).toMatch(/has been reset.*rowferry replicate drop/);

  await source.run('FLUSH BINARY LOGS');
  await until('the purge', async () => {
    await source.run("PURGE BINARY LOGS TO 'binlog.000002'");
    return (await source.column('SHOW BINARY LOGS')).length === 1;
  });
  expect((await act('status')).expectExit(1).error).toMatch(/has been purged.*rowferry replicate drop/);
  expect(await target.count('t')).toBe(0);
});
