import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readTasks } from '../../runner/job/migration-tasks.js';
import { resumeCommand } from '../../runner/migrate/resume.js';
import { folderWith } from '../flows/support.js';
import { type Database, freshDatabase, postgres, rowferry } from '../support/index.js';

function entryFor({ url }: Database) {
  const { username, password, hostname: server, port, pathname } = new URL(url);
  return {
    ds_type: 'postgres',
    auth_mode: 'classic',
    info: { username, password, server, port: Number(port), database: pathname.slice(1) },
  };
}

test("MigratorXpress's command line and auth file work, with a tracking database and a log file", async () => {
  const source = await freshDatabase(
    postgres,
    'CREATE SCHEMA "Sales"; CREATE TABLE "Sales"."Orders" ("Id" int PRIMARY KEY); INSERT INTO "Sales"."Orders" VALUES (7)',
  );
  const [target, tracking] = [await freshDatabase(postgres), await freshDatabase(postgres)];
  const cwd = folderWith({
    'auth.json': JSON.stringify({ from: entryFor(source), to: entryFor(target), log: entryFor(tracking) }),
  });
  const places = '-a auth.json --source_db_auth_id from --target_db_auth_id to --migration_db_auth_id log';
  const run = await rowferry(
    `${places} --source_schema_name sales --task_list diff transfer create translate --n_jobs 2 --no_banner`.split(' '),
    { cwd },
  );
  expect(run.expectExit(0).field('sorted task list')).toBe("['translate', 'create', 'transfer', 'diff']");
  expect(await target.column('SELECT id FROM sales.orders')).toEqual(['7']);
  expect(await target.count("pg_class WHERE relname ~ 'orders_pkey|rowferry'")).toBe(0);
  expect(
    await tracking.column(
      "SELECT task FROM _rowferry_migrations WHERE source_table = 'Orders' AND status = 'DONE' ORDER BY seq",
    ),
  ).toEqual(['select', 'translate', 'create', 'transfer', 'diff']);
  const [file] = readdirSync(cwd).filter((name) =>
    new RegExp(`^mig_\\d{8}_\\d{6}_${run.log[0].runId}.log$`).test(name),
  );
  const written = readFileSync(join(cwd, file), 'utf8');
  expect(written).toContain('RUN SUMMARY: 1/1 tables succeeded');
  expect(written + run.output).not.toContain(entryFor(source).info.password);

  const unknown = await rowferry(`${places.replace('from', 'other')} --task_list all`.split(' '), { cwd });
  expect(unknown.expectExit(10).error).toContain('no entry "other"');
  const senseless = await rowferry(`${places.replace('from', 'other')} --task_list translate diff`.split(' '), { cwd });
  expect(senseless.expectExit(20).error).toMatch(/^TASK_BAD_SEQUENCE/);
});

test('task lists are sorted, and refused where they make no sense', () => {
  expect(readTasks(['COPY_FK', 'copy-pk', 'transfer'])).toEqual(['transfer', 'copy_pk', 'copy_fk']);
  for (const [list, label] of [
    ['transfer transfer', 'TASK_DUPLICATED'],
    ['all diff', 'TASK_DUPLICATED'],
    ['copy', 'TASK_UNKNOWN'],
    ['translate transfer', 'TASK_BAD_SEQUENCE'],
    ['create diff', 'TASK_BAD_SEQUENCE'],
    ['create copy_fk', 'TASK_BAD_SEQUENCE'],
  ])
    expect(() => readTasks(list.split(' ')), list).toThrow(label);
});

test('the command that resumes a run holds no password, however it was spelled', () => {
  const flags = { source: "postgres://me@db/shop?password=it's%39", target: 'mysql://me@corp:p@ss@db/dw' };
  expect(resumeCommand(flags, 'r')).toBe(
    'rowferry migrate --source "$ROWFERRY_SOURCE" --target mysql://me@corp@db/dw --resume r',
  );
  for (const sourceConnectString of [
    `Host=db;Password="it's"`,
    'Server=db;PWD={a}}b}',
    "uri=postgres://me:it's@db/shop",
  ])
    expect(resumeCommand({ sourceConnectString }, 'r')).toBe(
      'rowferry migrate --sourceconnectstring "$ROWFERRY_SOURCECONNECTSTRING" --resume r',
    );
});
