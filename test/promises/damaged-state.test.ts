import { describe, expect, test } from 'vitest';
import {
  freshDatabase,
  load,
  migrate,
  postgres,
  rowferry,
  type Run,
  startTransfer,
  transfer,
} from '../support/index.js';
import { asking, Proxy } from '../support/proxy.js';
import { workTables } from '../support/scene.js';

const TABLE = 'CREATE TABLE t (id int PRIMARY KEY, note text)';
const ROWS = "INSERT INTO t SELECT n, 'row ' || n FROM generate_series(1, 400) n";
const COLUMNS = ['id', 'note'];
const JSON_LOG = { logformat: 'json' };

/** Gives the message of a run that stopped on damaged state. Every run's output is also checked for stack traces. */
function unreadable(run: Run): string {
  const events = run
    .expectExit(1)
    .stdout.trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const failure = events.find(({ message }) => message?.startsWith('Message : '));
  expect(failure, run.output).toMatchObject({ code: 'STATE_UNREADABLE', side: 'target' });
  return failure.message;
}

describe('a damaged row of the tracking table', () => {
  test.for([
    { what: 'settings that are cut off', set: 'detail = left(detail, 20)', task: 'run', fault: 'not valid JSON' },
    { what: 'settings without a field', set: `detail = '{"flags":{}}'`, task: 'run', fault: 'field source' },
    { what: 'a wrong count of rows', set: `detail = '{"rows":"many"}'`, task: 'transfer', fault: 'field rows' },
    { what: 'an unknown task', set: "task = 'selec'", task: 'select', fault: 'field task' },
  ])('with $what stops --resume before it writes, and a new run works', async ({ set, task, fault }) => {
    const [source, target] = [await freshDatabase(postgres, `${TABLE}; ${ROWS}`), await freshDatabase(postgres)];
    (await migrate(source, target, { runid: 'night' })).expectExit(0);
    await target.run(`UPDATE _rowferry._rowferry_migrations SET ${set} WHERE task = '${task}';
      ALTER TABLE t DROP CONSTRAINT t_pkey`);
    await source.run("INSERT INTO t VALUES (401, 'later')");

    const message = unreadable(await migrate(source, target, { resume: 'night', ...JSON_LOG }));
    expect(message).toMatch(new RegExp(`is damaged, as .*${fault}.* Start a new run\\.`));
    expect([await target.count('t'), await target.primaryKey('t')]).toEqual([400, []]);

    // Under the same id, the new run's rows follow the damaged one, and the new run can be resumed in its turn.
    (await migrate(source, target, { runid: 'night' })).expectExit(0);
    (await migrate(source, target, { resume: 'night' })).expectExit(0);
    expect(await target.checksum('t', COLUMNS)).toBe(await source.checksum('t', COLUMNS));
    expect(await target.primaryKey('t')).toEqual(['id']);
  });

  test('of an append says to leave out the loaded tables, which then keep their rows once', async () => {
    const tables = 'CREATE TABLE a (n int); CREATE TABLE b (n int';
    const source = await freshDatabase(postgres, `${tables}); INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)`);
    const target = await freshDatabase(postgres, `${tables} CONSTRAINT small CHECK (n < 2))`);
    const flags = { loadmode: 'append', tasklist: 'transfer' };
    (await migrate(source, target, { ...flags, runid: 'night' })).expectExit(40);
    await target.run(`UPDATE _rowferry._rowferry_migrations SET detail = '{' WHERE task = 'run';
      ALTER TABLE b DROP CONSTRAINT small`);

    const message = unreadable(await migrate(source, target, { resume: 'night', ...JSON_LOG }));
    expect(message).toContain('leave out the tables that are loaded, with --excludetables');
    (await migrate(source, target, { ...flags, excludetables: 'a' })).expectExit(0);
    expect([await target.count('a'), await target.count('b')]).toEqual([1, 1]);
  });
});

describe('a damaged mark', () => {
  test.for([
    { loadmode: 'Merge', mark: '{"value":', fault: 'not valid JSON' },
    { loadmode: 'Append', mark: '{"value":400}', fault: 'field value' },
  ])('stops a $loadmode, which loads each row once after the mark is deleted', async ({ loadmode, mark, fault }) => {
    const [source, target] = [await freshDatabase(postgres, `${TABLE}; ${ROWS}`), await freshDatabase(postgres, TABLE)];
    const flags = { sourcetable: 't', watermark: 'id', loadmode };
    await load(source, target, flags);
    await target.run(`UPDATE _rowferry_marks SET mark = '${mark}'`);
    await source.run("INSERT INTO t VALUES (401, 'later')");

    const message = unreadable(await transfer(source, target, { ...flags, ...JSON_LOG }));
    expect(message).toContain(fault);
    expect(await target.count('t')).toBe(400);

    const jobKey = /Delete the row whose job_key is (\w+),/.exec(message)?.[1];
    await target.run(`DELETE FROM _rowferry_marks WHERE job_key = '${jobKey}'`);
    await load(source, target, flags);
    expect(await target.checksum('t', COLUMNS)).toBe(await source.checksum('t', COLUMNS));
    expect(await target.count('_rowferry_marks')).toBe(1);
  });
});

describe('a damaged note of a resumable run', () => {
  test.for([
    { what: 'plan', damage: 'UPDATE _rowferry_notes SET note = left(note, 20) WHERE chunk = -1' },
    { what: 'first chunk', damage: `UPDATE _rowferry_notes SET note = '{"rows":null}' WHERE chunk >= 0` },
  ])('about its $what stops the run, which starts again after clean', async ({ damage }) => {
    const source = await freshDatabase(postgres, `${TABLE}; ${ROWS}`);
    const target = await freshDatabase(postgres, `${TABLE}; INSERT INTO t VALUES (0, 'old')`);
    const flags = { sourcetable: 't', loadmode: 'Truncate', resumable: true as const, runid: 'night', degree: 1 };
    const proxy = await Proxy.before(target);
    const inSecondChunk = proxy.hold(asking(/INSERT INTO \S*_rowferry_chunks\S* VALUES \(1, \S+, 1,/));
    const running = startTransfer(source, proxy, flags);
    await Promise.race([inSecondChunk, running.done.then((run) => Promise.reject(new Error(String(run))))]);
    running.kill('SIGKILL');
    await running.done;
    proxy.cut();
    await target.run(damage);

    const message = unreadable(await transfer(source, target, { ...flags, ...JSON_LOG }));
    expect(message).toMatch(/_rowferry_notes is damaged.* rowferry clean and its --runid, and start it again\./);
    expect(await target.column('SELECT note FROM t')).toEqual(['old']);

    (await rowferry(['clean', '--target', target.url, '--runid', 'night'])).expectExit(0);
    expect([await workTables(target), await target.count('_rowferry_notes')]).toEqual([[], 0]);
    await load(source, target, flags);
    expect(await target.checksum('t', COLUMNS)).toBe(await source.checksum('t', COLUMNS));
  });
});
