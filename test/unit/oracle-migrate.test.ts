import { mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { ForeignKey } from '../../runner/engines/api/foreign-key.js';
import type { LinkedLoad } from '../../runner/engines/api/schema.js';
import { engine } from '../../runner/engines/oracle/index.js';
import { schemas } from '../../runner/engines/oracle/schemas.js';
import { parseMigrateJob } from '../../runner/job/migrate.js';
import { Log } from '../../runner/log/log.js';
import { migrate } from '../../runner/migrate/migrate.js';
import { duckdb } from '../support/engines/duckdb.js';
import { accessTo, serve, StandIn, type StoredTable } from './oracle-stand-in.js';

const ID: StoredTable['columns'][number] = ['ID', 'NUMBER', { precision: '9', scale: '0', nullable: 'N' }];

function standIn(tables: Record<string, StoredTable>): StandIn {
  return new StandIn(tables)
    .on(
      /^SELECT table_name FROM all_tables\s+WHERE owner = 'APP' AND nested/,
      Object.keys(tables).map((name) => [name]),
    )
    .on(/FROM all_indexes i/, []);
}

function scratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'rowferry-oracle-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Runs the real migration, and gives its log. */
async function migrated(flags: Record<string, unknown>): Promise<string[]> {
  const path = join(scratch(), 'log');
  const log = Log.to(openSync(path, 'w'));
  const all = { source: 'oracle://app:pw@from/s', logDir: 'none', ...flags };
  await migrate(parseMigrateJob(all), all, log, new AbortController().signal).catch((error: Error) =>
    log.error(`Failed : ${error.message}`),
  );
  log.close();
  return readFileSync(path, 'utf8')
    .split('\n')
    .map((line) => line.split(' -|- ').at(-1)!);
}

const after = (prefix: string, lines: string[]) =>
  lines.flatMap((line) => (line.startsWith(prefix) ? line.slice(prefix.length) : []));

test('the dictionary becomes DDL, and a cycle gets keys that can be deferred', async () => {
  const source = standIn({
    DEPT: { columns: [ID, ['HEAD', 'NUMBER', { precision: '9', scale: '0' }]], primaryKey: 'ID' },
    EMP: {
      columns: [
        ID,
        ['DEPT', 'NUMBER', { precision: '9', scale: '0' }],
        ['NAME', 'VARCHAR2', { chars: '9' }],
        ['PAY', 'FLOAT', { precision: '63' }],
      ],
      primaryKey: 'ID',
    },
    TOTALS: { columns: [ID] },
  });
  const immediate = ['NOT DEFERRABLE', 'IMMEDIATE'];
  source
    .on(/FROM all_objects/, [
      ['materialized view', 'TOTALS'],
      ['package', 'PAYROLL'],
    ])
    .on(/k.constraint_type = 'R'/, [
      ['APP', 'FK_HEAD', 'HEAD', 'ID', 'DEPT', 'APP', 'EMP', 'SET NULL', 'ENABLED', 'NOT VALIDATED', ...immediate],
      ['APP', 'SYS_C009', 'DEPT', 'ID', 'EMP', 'APP', 'DEPT', 'NO ACTION', 'ENABLED', 'VALIDATED', ...immediate],
    ])
    .on(/^SELECT k.table_name, k.constraint_name/, [
      ['DEPT', 'SYS_C001', 'ID', 'P', 'ENABLED', 'VALIDATED', ...immediate],
      ['EMP', 'PK_EMP', 'ID', 'P', 'ENABLED', 'VALIDATED', ...immediate],
      ['EMP', 'UQ_NAME', 'NAME', 'U', 'ENABLED', 'VALIDATED', 'DEFERRABLE', 'DEFERRED'],
      ['EMP', 'UQ_PAY', 'PAY', 'U', 'DISABLED', 'NOT VALIDATED', ...immediate],
    ])
    .on(/search_condition/, [
      ['EMP', 'CK_PAY', 'ENABLED', 'pay > 0'],
      ['EMP', 'SYS_C002', 'ENABLED', '"ID" IS NOT NULL'],
    ])
    .on(/nullable = 'N'/, [['EMP', 'ID']])
    .on(/FROM all_indexes i/, [
      ['APP', 'BY_NAME', 'EMP', 'FUNCTION-BASED NORMAL', 'NONUNIQUE', 'SYS_NC1$', 'ASC', 'UPPER("NAME")'],
      ['APP', 'BY_PAY', 'EMP', 'FUNCTION-BASED NORMAL', 'NONUNIQUE', 'DEPT', 'ASC', null],
      ['APP', 'BY_PAY', 'EMP', 'FUNCTION-BASED NORMAL', 'NONUNIQUE', 'SYS_NC2$', 'DESC', '"PAY"'],
    ])
    .on(/data_default/, [
      ['EMP', 'ID', 'NO', 'NO', '"APP"."IDS"."NEXTVAL"'],
      ['EMP', 'NAME', 'NO', 'NO', `'none' \n`],
      ['EMP', 'PAY', 'NO', 'NO', 'NULL'],
    ])
    .on(/FROM all_triggers WHERE table_owner/, [['EMP', 'trigger AUDIT']])
    .on(/^SELECT sequence_name/, [['IDS', '41', '1', '1', '9'.repeat(28), 'N']]);
  serve({ from: source, to: standIn({}) });

  const lines = await migrated({ target: 'oracle://app:pw@to/s', dryRun: true });
  expect(
    after('DDL : ', lines)
      .map((sql) => sql.replaceAll('"APP".', '').replaceAll('"', ''))
      .sort(),
  ).toEqual([
    'ALTER TABLE DEPT ADD CONSTRAINT C001 PRIMARY KEY (ID);',
    'ALTER TABLE DEPT ADD CONSTRAINT FK_HEAD FOREIGN KEY (HEAD) REFERENCES EMP (ID) ON DELETE SET NULL DEFERRABLE INITIALLY IMMEDIATE ENABLE NOVALIDATE;',
    'ALTER TABLE EMP ADD CONSTRAINT C009 FOREIGN KEY (DEPT) REFERENCES DEPT (ID) DEFERRABLE INITIALLY IMMEDIATE;',
    'ALTER TABLE EMP ADD CONSTRAINT CK_PAY CHECK (pay > 0);',
    'ALTER TABLE EMP ADD CONSTRAINT PK_EMP PRIMARY KEY (ID);',
    'ALTER TABLE EMP ADD CONSTRAINT UQ_NAME UNIQUE (NAME) DEFERRABLE INITIALLY DEFERRED;',
    'ALTER TABLE EMP MODIFY (ID DEFAULT IDS.NEXTVAL);',
    `ALTER TABLE EMP MODIFY (NAME DEFAULT 'none');`,
    'CREATE INDEX BY_NAME ON EMP (UPPER(NAME));',
    'CREATE INDEX BY_PAY ON EMP (DEPT, PAY DESC);',
    `CREATE SEQUENCE IDS START WITH 41 INCREMENT BY 1 MINVALUE 1 MAXVALUE ${'9'.repeat(28)};`,
    'CREATE TABLE DEPT (ID NUMBER(9,0) NOT NULL, HEAD NUMBER(9,0));',
    'CREATE TABLE EMP (ID NUMBER(9,0) NOT NULL, DEPT NUMBER(9,0), NAME VARCHAR2(9 BYTE), PAY FLOAT(63));',
  ]);
  expect(after('Not migrated : ', lines)).toEqual([
    'materialized view TOTALS',
    'package PAYROLL',
    'disabled key UQ_PAY of APP.EMP',
    'trigger AUDIT of APP.EMP',
  ]);
});

describe('profiling', () => {
  /** The stand-in's profile finds whole numbers in N, days in D, fractions in F and nothing in E, whatever the rows. */
  async function intoDuckdb(row: (string | null)[], flags: Record<string, unknown> = {}) {
    const columns: StoredTable['columns'] = [
      ['N', 'NUMBER'],
      ['D', 'DATE'],
      ['F', 'NUMBER'],
      ['E', 'NUMBER'],
    ];
    const ranks: Record<string, string | null> = { N: '0', D: '0', F: '2', E: null };
    const source = standIn({ T: { columns, rows: [row] } }).on(/^SELECT MAX\(CASE/, (sql) => [
      [...sql.matchAll(/MAX\(CASE WHEN "(\w)"/g)].map(([, name]) => ranks[name]),
    ]);
    serve({ from: source });
    const target = `duckdb:${join(scratch(), 'copy.duckdb')}`;
    const failures = after('Failed : ', await migrated({ target, ...flags }));
    const { query } = await duckdb.connect(target);
    return {
      failures,
      types: (await query(duckdb.columns('T'))).map(([, type]) => type),
      rows: await query('SELECT N::DOUBLE, D FROM T'),
      profiles: source.ran(/^SELECT MAX\(CASE/),
    };
  }

  test('a small table is read whole, and only whole numbers and plain days are narrowed', async () => {
    expect(await intoDuckdb(['7', ' 2020-01-02 00:00:00', '.5', null])).toEqual({
      failures: [],
      types: ['BIGINT', 'DATE', 'DECIMAL(38,18)', 'DECIMAL(38,18)'],
      rows: [['7.0', '2020-01-02']],
      profiles: [expect.stringMatching(/FROM "APP"."T"$/)],
    });
  });

  test.for([
    { row: ['7.5', ' 2020-01-02 00:00:00', null, null], column: 'N' },
    { row: ['7', ' 2020-01-02 03:00:00', null, null], column: 'D' },
  ])('a value of $column that the sample missed fails the table', async ({ row, column }) => {
    expect(await intoDuckdb(row, { minSamplePcProfile: '5', profilingSamplePc: '2.5' })).toMatchObject({
      failures: [expect.stringContaining(`column "${column}"`)],
      rows: [],
      profiles: [expect.stringMatching(/ SAMPLE \(2.5\)$/)],
    });
  });

  test('--allow does not let a profile change values', async () => {
    expect(
      await intoDuckdb(['7.5', ' 2020-01-02 03:00:00', null, null], { allow: ['round', 'timeofday'] }),
    ).toMatchObject({
      failures: [],
      rows: [['7.5', '2020-01-02 03:00:00']],
      profiles: [],
    });
  });
});

describe('tables in a cycle', () => {
  async function publish(deferrable: ForeignKey['deferrable']) {
    const server = new StandIn();
    serve({ to: server });
    const target = await engine.openTarget(await accessTo('oracle://app:pw@to/s'), new AbortController());
    onTestFinished(() => target.close());
    const named = (name: string) => ({ schema: 'APP', name });
    const layer = ['EMP', 'DEPT'].map(
      (name) =>
        ({ table: named(name), work: named(`W${name}`), columns: [{ name: 'ID' }], empties: true }) as LinkedLoad,
    );
    const keys = [
      { table: named('EMP'), parent: named('DEPT'), mode: 'trusted' },
      { table: named('DEPT'), parent: named('EMP'), mode: 'trusted', deferrable },
    ] as ForeignKey[];
    await target.begin();
    return { server, published: schemas.publishLinked(target, { layers: [layer], keys }) };
  }

  test('are replaced in the order of the keys that cannot wait, with nothing that commits', async () => {
    const { server, published } = await publish('immediate');
    await published;
    expect(server.ran(/^(SET CONSTRAINTS|DELETE|INSERT)/).map((sql) => sql.replace(/"APP".|"| \(.*/g, ''))).toEqual([
      'SET CONSTRAINTS ALL DEFERRED',
      'DELETE FROM EMP',
      'DELETE FROM DEPT',
      'INSERT INTO DEPT',
      'INSERT INTO EMP',
      'SET CONSTRAINTS ALL IMMEDIATE',
    ]);
    expect(server.committed).toEqual([]);
  });

  test('are refused untouched if no key can wait', async () => {
    const { server, published } = await publish(undefined);
    await expect(published).rejects.toThrow(/APP.EMP, APP.DEPT form a cycle.*DEFERRABLE/);
    expect(server.ran(/^(DELETE|INSERT)/)).toEqual([]);
  });
});

test('a target gets its tables, then their rows, then their keys, and each is committed', async () => {
  const tables: Record<string, StoredTable> = { T: { columns: [ID], primaryKey: 'ID', rows: [['1'], ['2']] } };
  const target = standIn({});
  target
    .on(/^CREATE TABLE "APP"."T"/, () => void (target.tables.T = { columns: [ID] }))
    .on(/^SELECT MAX\(seq\)/, [[null]]);
  serve({ from: standIn(tables), to: target });
  const lines = await migrated({ target: 'oracle://app:pw@to/s', taskList: ['create', 'transfer', 'copy_pk'] });
  expect(after('RUN SUMMARY: ', lines), lines.join('\n')).toEqual(['1/1 tables succeeded']);
  const changes = target.committed.filter(({ sql }) => !sql.includes('_rowferry_migrations'));
  expect(changes.map(({ sql }) => sql.replace(/ ?\(.*/s, ''))).toEqual([
    'CREATE TABLE "APP"."T"',
    'INSERT INTO "APP"."T"',
    'ALTER TABLE "APP"."T" ADD CONSTRAINT "T_pkey" PRIMARY KEY',
  ]);
  expect(changes[1].rows).toEqual([['1'], ['2']]);
});
