import { setMaxListeners } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import type { Captured, LogEvent } from '../../runner/engines/api/changes.js';
import { engine } from '../../runner/engines/mysql/index.js';
import { until, untilRunning, within } from '../support/activity.js';
import { type Database, freshDatabase, mysql } from '../support/index.js';
import { Proxy } from '../support/proxy.js';
import { sourceAccess } from '../support/tds/access.js';
import { loggingServer } from './support.js';

const logged = loggingServer(mysql);

/** The log without the rest of the program, for the cases that are too many for a run each. */
async function openLog(source: Database, settings = {}) {
  const run = new AbortController();
  setMaxListeners(0, run.signal);
  const endpoint = await sourceAccess({ source: source.url, ...settings });
  const log = await engine.openLog!(endpoint, 'direct', run);
  onTestFinished(() => log.close());

  async function capture(...names: string[]) {
    const reader = await engine.openSource(endpoint, run);
    const named = names.map((name) => ({ schema: source.name, name }));
    const { position } = await log.shareSnapshot(named, async () => {});
    const tables: Captured[] = [];
    for (const name of named) {
      const { columns, primaryKey: key } = await reader.describeTable(name);
      tables.push({ name, columns, allColumns: columns.map((column) => column.name), key, since: position, mark: '' });
    }
    await reader.close();
    return { tables, from: position };
  }

  async function read(following: { tables: Captured[]; from: string }): Promise<LogEvent[]> {
    const events: LogEvent[] = [];
    for await (const group of log.follow({ ...following, untilCaughtUp: true })) events.push(...group);
    return events;
  }
  return { log, run, capture, read };
}

/** Each statement, with what it means for the table `t`, whose twin `u` is not followed. */
const STATEMENTS: Record<string, string[]> = {
  nothing: [
    "ALTER TABLE t ADD INDEX i (v, id), COMMENT = 'DROP v, ADD w INT' AUTO_INCREMENT 50, ALGORITHM = INPLACE",
    'ALTER TABLE $db.t ADD CONSTRAINT c CHECK (v IN (1, 2)), ALTER v SET DEFAULT 1, ENGINE = InnoDB',
    'CREATE UNIQUE INDEX i ON t (v); ALTER TABLE t RENAME INDEX i TO j; DROP INDEX j ON t',
    'OPTIMIZE TABLE t; ANALYZE TABLE t; FLUSH TABLES t; /*!40000 ALTER TABLE `t` DISABLE KEYS */',
    'ALTER TABLE t PARTITION BY HASH (id); ALTER TABLE t ADD PARTITION PARTITIONS 2',
    'ALTER TABLE u ADD t INT, ADD FOREIGN KEY (v) REFERENCES t (id) ON DELETE CASCADE',
    'ALTER TABLE u RENAME COLUMN v TO t; TRUNCATE /* t */ u; DROP TABLE u; CREATE TABLE u LIKE t',
    'CREATE TABLE IF NOT EXISTS t (id INT); CREATE TABLE T AS SELECT * FROM t; DROP TABLE T',
    'CREATE DATABASE $db_2; USE $db_2; CREATE TABLE t (id INT); INSERT INTO t VALUES (1); TRUNCATE t; DROP DATABASE $db_2',
    'CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW DELETE FROM u',
  ],
  truncate: ['USE mysql; truncate /* u */ $db . `t`', 'SET sql_mode = ANSI_QUOTES; -- u\nTRUNCATE TABLE "t"'],
  altered: [
    "ALTER TABLE t COMMENT 'it''s \\\\', ADD w INT",
    "SET sql_mode = NO_BACKSLASH_ESCAPES; ALTER TABLE t COMMENT '\\', DROP v -- '",
    'USE mysql; ALTER TABLE $db.t ADD INDEX (v) /*!50100 , MODIFY v BIGINT */',
    'ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES u (id) ON DELETE SET NULL',
    'DROP INDEX `PRIMARY` ON t',
    'ALTER TABLE t ENGINE = MyISAM',
    'ALTER TABLE u PARTITION BY HASH (id); ALTER TABLE u EXCHANGE PARTITION p0 WITH TABLE t',
    'RENAME TABLE u TO w, t TO u',
    'DROP TABLE IF EXISTS u, t',
    'DROP DATABASE $db; CREATE DATABASE $db',
    'SET binlog_format = STATEMENT; INSERT INTO t VALUES (2, 2)',
    'CREATE VIEW w AS SELECT * FROM t; SET binlog_format = STATEMENT; USE mysql; DELETE FROM $db.w',
    'SET binlog_row_image = MINIMAL; UPDATE t SET v = 2',
    'SET sql_log_bin = 0; ALTER TABLE t MODIFY v BIGINT; SET sql_log_bin = 1; UPDATE t SET v = 2',
  ],
};
const IN_MARIADB = [
  'CREATE OR REPLACE TABLE t (id INT)',
  'ALTER IGNORE TABLE t ADD UNIQUE (v)',
  'SET STATEMENT max_statement_time = 60 FOR ALTER TABLE IF EXISTS t WAIT 5 ADD SYSTEM VERSIONING',
];
const IN_MYSQL = ['SET binlog_transaction_compression = ON; INSERT INTO t VALUES (2, 2), (3, 2), (4, 2), (5, 2)'];

test('the log tells the statements that change a table from those that do not', async () => {
  const source = await logged();
  const { capture, read } = await openLog(source);
  const isMariaDb = (await source.value('SELECT VERSION()'))!.includes('MariaDB');
  const cases = { ...STATEMENTS, altered: [...STATEMENTS.altered, ...(isMariaDb ? IN_MARIADB : IN_MYSQL)] };
  for (const [meaning, statements] of Object.entries(cases)) {
    for (const sql of statements) {
      await source.run(`DROP DATABASE ${source.name}; CREATE DATABASE ${source.name}; USE ${source.name};
          CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE u LIKE t;
          INSERT INTO t VALUES (1, 1); INSERT INTO u VALUES (1, 1)`);
      const captured = await capture('t');
      await (await source.session()).run(sql.replaceAll('$db', source.name));
      const kinds = (await read(captured)).map(({ kind }) => kind).filter((kind) => kind !== 'commit');
      expect.soft(kinds.join() || 'nothing', sql).toBe(meaning);
    }
  }
});

test("the log finds a name in the client's character set, and rows beside a hidden column", async () => {
  const source = await logged('CREATE TABLE `é``` (id INT PRIMARY KEY, v VARCHAR(700), UNIQUE (v) USING HASH)');
  const { capture, read } = await openLog(source);
  const captured = await capture('é`');
  await source.run("INSERT INTO `é``` VALUES (1, 'a')");
  const statement = Buffer.from('TRUNCATE `é```', 'latin1').toString('hex');
  await source.run(`SET NAMES latin1; SET @sql = _latin1 x'${statement}'; PREPARE s FROM @sql; EXECUTE s`);
  expect((await read(captured)).filter(({ kind }) => kind !== 'commit')).toEqual([
    { kind: 'insert', table: 0, after: ['1', 'a'], unchecked: false },
    { kind: 'truncate', table: 0 },
  ]);
});

test('the log is given a position only when no transaction is open in the tables, not even a prepared one', async () => {
  const source = await logged('CREATE TABLE t (id INT PRIMARY KEY)');
  const { capture } = await openLog(source, { lockTimeout: 1 });
  const writer = await source.session();
  const id = await writer.id();
  await writer.run("XA START 'a'; INSERT INTO t VALUES (1); XA END 'a'; XA PREPARE 'a'");
  await writer.close();
  await until('the writer to go', async () => !(await source.count(`information_schema.PROCESSLIST WHERE ID = ${id}`)));
  await expect(capture('t')).rejects.toThrow('XA RECOVER');
  await source.run("XA ROLLBACK 'a'");
});

test('the log is given no position for a table that was altered after it was checked', async () => {
  const source = await logged('CREATE TABLE t (id INT PRIMARY KEY)');
  const { log, capture } = await openLog(source);
  await log.check([{ schema: source.name, name: 't' }], true);
  await source.run('ALTER TABLE t MODIFY id INT UNSIGNED');
  await expect(capture('t')).rejects.toThrow('was altered while its copy was being prepared');
});

test('the log is given a position among writers that always overlap, and none of them is rolled back', async () => {
  const names = Array.from({ length: 18 }, (_, i) => `t${i}`);
  const source = await logged(names.map((name) => `CREATE TABLE ${name} (id INT)`).join(';'));
  const { capture } = await openLog(source);
  let isWriting = true;
  const write = async (delay: number) => {
    const writer = await source.session();
    await writer.run(`DO SLEEP(${delay})`);
    while (isWriting)
      await writer.run('BEGIN; INSERT INTO t9 VALUES (1); DO SLEEP(0.06); INSERT INTO t1 VALUES (1); COMMIT');
  };
  const writers = [0, 0.02, 0.04].map(write);
  await until('the writers', async () => (await source.count('t1')) > 3);
  const [{ from }] = await Promise.all([capture(...names).finally(() => (isWriting = false)), ...writers]);
  expect(from).toMatch(/^\d+:\d+/);
});

test('the log is given a position once a transaction ends that outlasted the first try at its lock', async () => {
  const source = await logged('CREATE TABLE t (id INT PRIMARY KEY)');
  const { capture } = await openLog(source);
  const writer = await source.session();
  await writer.run('BEGIN; INSERT INTO t VALUES (1)');
  const committing = untilRunning(source, /^FLUSH TABLES/).then(() => writer.run('COMMIT'));
  const [{ from }] = await Promise.all([capture('t'), committing]);
  expect(from).toMatch(/^\d+:\d+/);
});

test('the log moves on while idle, ends with its run, and notices a silent server', async () => {
  const source = await logged('CREATE TABLE t (id INT PRIMARY KEY)');
  const captured = await (await openLog(source)).capture('t');
  const follow = async (settings = {}) => {
    const { log, run } = await openLog(source, settings);
    const groups = log.follow({ ...captured, untilCaughtUp: false })[Symbol.asyncIterator]();
    const readUntil = async (isLast: (event: LogEvent) => boolean) => {
      while (!(await groups.next()).value.some(isLast));
    };
    return { run, readUntil };
  };

  const idle = await follow();
  await source.run('FLUSH BINARY LOGS');
  const file = Number((await source.column('SHOW BINARY LOGS')).at(-1)!.split('.')[1]);
  await idle.readUntil((event) => event.kind === 'commit' && event.position.startsWith(`${file}:`));
  const waiting = idle.readUntil(() => false);
  idle.run.abort(new Error('stopped'));
  await expect(waiting).rejects.toThrow('stopped');

  const proxy = await Proxy.before(source);
  const cutOff = await follow({ source: proxy.url, sourceTls: 'off', stallTimeout: 5 });
  await cutOff.readUntil(() => true);
  // Only the dump's connection, so that the server still answers on others.
  void proxy.hold(({ request }) => request[4] === '\x12');
  const reading = cutOff.readUntil(() => false);
  await expect(within(60_000, 'the stall', reading)).rejects.toMatchObject({
    kind: 'lost',
    message: expect.stringContaining('stalled'),
  });
});

test('a server without a binary log is refused', async ({ skip }) => {
  const source = await freshDatabase(mysql, 'CREATE TABLE t (id INT PRIMARY KEY)');
  const { log } = await openLog(source);
  if ((await source.value('SELECT @@log_bin')) === '1') skip('the given server has one');
  await expect(log.check([{ schema: source.name, name: 't' }], true)).rejects.toThrow('Restart it with log_bin');
});
