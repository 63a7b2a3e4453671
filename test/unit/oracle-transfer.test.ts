import oracledb from 'oracledb';
import { describe, expect, test } from 'vitest';
import { BATCH_BYTES } from '../../runner/batch/batch.js';
import { runQuery } from '../../runner/query/query.js';
import {
  accessTo,
  lob,
  noSuchPackage,
  oraError,
  recordingLog,
  serve,
  StandIn,
  type StoredTable,
  transferBetween,
} from './oracle-stand-in.js';

const ID: StoredTable['columns'][number] = ['ID', 'NUMBER', { precision: '9', scale: '0', nullable: 'N' }];
const NAME: StoredTable['columns'][number] = ['NAME', 'VARCHAR2', { chars: '20', semantics: 'C' }];

const items = (count: number): StoredTable => ({
  columns: [ID, NAME],
  primaryKey: 'ID',
  rows: Array.from({ length: count }, (_, i) => [String(i + 1), `item ${i + 1}`]),
});
const holding = (table: StoredTable) => new StandIn({ T: table });
const inserts = ({ committed }: StandIn) => committed.filter(({ sql }) => /^INSERT .*VALUES \(.*:1/.test(sql));
const verbs = ({ committed }: StandIn) => committed.map(({ sql }) => sql.split(' ')[0]);

describe('values', () => {
  test('every type is selected, created and bound exactly', async () => {
    const big = `-.${'3'.repeat(40)}`;
    const seconds = { days: -1, hours: -2, minutes: -3, seconds: -4, fseconds: -5 };
    const cases: [StoredTable['columns'][number], created: string, fetched: unknown, ...bound: unknown[]][] = [
      [
        ['A', 'NUMBER', { precision: '19', scale: '2' }],
        'NUMBER(19,2)',
        '98765432109876543.21',
        '98765432109876543.21',
      ],
      [['B', 'NUMBER'], 'NUMBER', big, `-3.${'3'.repeat(39)}E-1`],
      [['C', 'NUMBER', { precision: '18', scale: '0' }], 'NUMBER(18,0)', '9'.repeat(18), '9'.repeat(18)],
      [['D', 'FLOAT', { precision: '126' }], 'FLOAT(126)', '.5', '0.5'],
      [['E', 'BINARY_FLOAT'], 'BINARY_FLOAT', Math.fround(0.1), Math.fround(0.1)],
      [['F', 'BINARY_DOUBLE'], 'BINARY_DOUBLE', NaN, NaN],
      [['G', 'DATE'], 'DATE', ' 0001-01-01 02:30:00', '0001-01-01 02:30:00'],
      [['H', 'TIMESTAMP(9)'], 'TIMESTAMP(9)', '-4712-01-01 00:00:00.000000001', '-4712-01-01 00:00:00.000000001'],
      [
        ['I', 'TIMESTAMP(3) WITH TIME ZONE'],
        'TIMESTAMP(3) WITH TIME ZONE',
        ' 2024-10-27 00:30:00.500000000+02:00Europe/Berlin',
        '2024-10-27 00:30:00.500000000',
        'Europe/Berlin',
      ],
      [
        ['J', 'TIMESTAMP(0) WITH LOCAL TIME ZONE'],
        'TIMESTAMP(0) WITH LOCAL TIME ZONE',
        ' 2024-03-31 02:30:00.000000000',
        '2024-03-31 02:30:00.000000000',
      ],
      [
        ['K', 'INTERVAL YEAR(2) TO MONTH'],
        'INTERVAL YEAR(2) TO MONTH',
        new oracledb.IntervalYM({ months: -3 }),
        '-0-3',
      ],
      [
        ['L', 'INTERVAL DAY(2) TO SECOND(9)'],
        'INTERVAL DAY(2) TO SECOND(9)',
        new oracledb.IntervalDS(seconds),
        '-1 02:03:04.000000005',
      ],
      [['M', 'CHAR', { chars: '3', semantics: 'B' }], 'CHAR(3 BYTE)', '   ', ' '],
      [['N', 'NVARCHAR2', { chars: '4' }], 'NVARCHAR2(4)', '😀\0 ', '😀\0 '],
      [['O', 'RAW', { bytes: '2' }], 'RAW(2)', Buffer.from([0, 255]), Buffer.from([0, 255])],
      [['P', 'BOOLEAN'], 'BOOLEAN', false, false],
      [['Q', 'JSON'], 'JSON', lob('{"a":1.5}'), '{"a":1.5}'],
      [['R', 'XMLTYPE', { owner: 'SYS', virtual: 'YES' }], 'XMLTYPE', lob('<a/>'), '<a/>'],
      [['S', 'LONG'], 'CLOB', 'long', 'long'],
      [['U', 'ROWID'], 'ROWID', 'AAAR3sAAEAAAACXAAA', 'AAAR3sAAEAAAACXAAA'],
    ];
    const rows = [cases.map(([, , fetched]) => fetched), cases.map(() => null)];
    const target = Object.assign(new StandIn(), { version: 23 });
    await transferBetween(holding({ columns: cases.map(([column]) => column), rows }), target, { loadMode: 'Create' });

    expect(target.committed[0].sql).toContain(`(${cases.map(([[name], type]) => `"${name}" ${type}`).join(', ')})`);
    const [values, nulls] = inserts(target);
    // The binds for LOBs come last.
    const inOrder = [...cases.slice(0, -4), cases.at(-1)!, ...cases.slice(-4, -1)];
    expect(values.rows).toEqual([inOrder.flatMap(([, , , ...bound]) => bound)]);
    expect(nulls.rows[0].filter((value) => value !== null)).toEqual(['+00:00']);
    expect(nulls.sql).not.toMatch(/XMLTYPE|JSON/);
    expect(target.committed.at(-1)!.sql).toMatch(/^ALTER TABLE "APP"\."_rowferry_work_\w+" RENAME TO "T"$/);
  });

  test('a LOB is empty, NULL, small or large, and stays so', async () => {
    const columns: StoredTable['columns'] = [ID, ['TEXT', 'CLOB'], ['BYTES', 'BLOB']];
    const [text, bytes] = ['é'.repeat(2001), Buffer.alloc(2001, 1)];
    const rows = [
      ['1', lob(''), lob(Buffer.alloc(0))],
      ['2', null, lob(Buffer.from('b'))],
      ['3', lob(text), lob(bytes)],
      ['4', lob('a'), null],
    ];
    const target = holding({ columns });
    await transferBetween(holding({ columns, rows }), target);
    expect(inserts(target)).toMatchObject([
      { sql: expect.stringContaining('EMPTY_CLOB(), EMPTY_BLOB())'), rows: [['1']] },
      {
        types: ['VARCHAR2', 'VARCHAR2', 'RAW'],
        rows: [
          ['2', null, Buffer.from('b')],
          ['4', 'a', null],
        ],
      },
      { types: ['VARCHAR2', 'CLOB', 'BLOB'], rows: [['3', text, bytes]] },
    ]);
  });

  test('large values are read no further ahead than they are written, and a LONG one row at a time', async () => {
    let [read, ahead] = [0, 0];
    const columns: StoredTable['columns'] = [['BYTES', 'BLOB']];
    const rows = Array.from({ length: 20 }, () => [
      lob(Buffer.alloc(BATCH_BYTES), () => (ahead = Math.max(ahead, ++read))),
    ]);
    await transferBetween(
      holding({ columns, rows }),
      holding({ columns }).on(/^INSERT/, () => void read--),
    );
    expect(ahead).toBe(1);

    const long = holding({ columns: [['TEXT', 'LONG']], rows: [['a'], ['b']] });
    await transferBetween(long, holding({ columns: [['TEXT', 'CLOB']] }));
    expect(long.fetchSizes).toEqual([1, 1, 1]);
  });

  test('an empty string stops the load, unless NULL is allowed in its place', async () => {
    const source = () => holding({ columns: [ID, ['NAME', 'CLOB']], primaryKey: 'ID', rows: [['7', lob('')]] });
    const target = holding(items(0));
    await expect(transferBetween(source(), target)).rejects.toThrow(/"NAME", row ID=7.*--allow empty:NAME/);
    expect(target.committed).toEqual([]);
    const { summary } = await transferBetween(source(), target, { allow: ['empty'] });
    expect(summary!.allowed).toEqual([{ kind: 'empty', column: 'NAME', count: 1 }]);
    expect(inserts(target)[0].rows).toEqual([['7', null]]);
  });

  test("a character that the target's character set lacks stops the load", async () => {
    const source = holding({
      ...items(0),
      rows: [
        ['1', 'é'],
        ['2', 'é→'],
      ],
    });
    const target = Object.assign(holding(items(0)), { charset: 'WE8MSWIN1252' });
    target.on(/^SELECT :1/, (_, [asked]) => [asked.map((character) => (character === 'é' ? 'é' : '¿'))]);
    await expect(transferBetween(source, target)).rejects.toThrow(/row ID=2.*would be stored as "é¿"/);
  });

  test('text that is not Unicode is refused by its row', async () => {
    const source = holding({ ...items(0), rows: [['5', 'a\udfffb']] });
    await expect(transferBetween(source, holding(items(0)))).rejects.toThrow(/row ID=5.*not valid text/);
  });

  test('a type that is not supported is named, and can be left out', async () => {
    const source = () => holding({ columns: [ID, ['SHAPE', 'SDO_GEOMETRY', { owner: 'MDSYS' }]] });
    const target = holding({ columns: [ID] });
    await expect(transferBetween(source(), target)).rejects.toThrow(/"SHAPE".*MDSYS.SDO_GEOMETRY.*TO_WKBGEOMETRY/);
    await transferBetween(source(), target, { excludeColumns: ['SHAPE'] });
  });
});

describe('all or nothing', () => {
  test('rows are replaced under a lock, in one transaction', async () => {
    const target = holding(items(1));
    await transferBetween(holding(items(5000)), target, { loadMode: 'Truncate' });
    const steps = target.ran(/^(LOCK|DELETE|INSERT|COMMIT|TRUNCATE|ALTER TABLE|CREATE)/).join('\n');
    expect(steps).toMatch(/^LOCK .* IN EXCLUSIVE MODE WAIT \d+\nDELETE .*\nLOCK .*\n(INSERT .*\n)+COMMIT WRITE WAIT$/);
    expect(inserts(target).flatMap(({ rows }) => rows)).toEqual(items(5000).rows);
  });

  test.for([
    ['a refused row', oraError(1, 'unique constraint violated'), /ORA-00001/],
    ['a lost session', oraError(28, 'your session has been killed'), /Lost the connection/],
    ['a row that is not acknowledged', 1, /5000 rows were read/],
  ] as const)('%s commits nothing, whatever the spelling', async ([, fault, message]) => {
    let calls = 0;
    const target = holding(items(1)).on(/^INSERT/, () => (++calls === 2 ? fault : undefined));
    const run = transferBetween(holding(items(5000)), target, { loadMode: 'Truncate', retries: '0' }, 'oradirect');
    await expect(run).rejects.toThrow(message);
    expect(target.committed).toEqual([]);
  });

  test('a commit whose reply is lost is in doubt', async () => {
    const target = holding(items(0)).on(/^COMMIT/, oraError(3113, 'end-of-file on communication channel'));
    await expect(transferBetween(holding(items(1)), target)).rejects.toThrow('may have succeeded');
  });

  test('oradirect takes the direct path into a work table, and a failure never gives it the name', async () => {
    const target = new StandIn();
    await transferBetween(holding(items(10)), target, { loadMode: 'Create', batchSize: '5' }, 'oradirect');
    expect(target.ran(/^(INSERT|COMMIT$)/).join('\n')).toMatch(
      /^(INSERT \/\*\+ APPEND_VALUES \*\/ INTO "APP"\."_rowferry_work_.*\nCOMMIT\n?){2}$/,
    );
    const failing = new StandIn().on(/ADD PRIMARY KEY/, oraError(2437));
    await expect(transferBetween(holding(items(10)), failing, { loadMode: 'Create' }, 'oradirect')).rejects.toThrow();
    expect(failing.ran(/RENAME/)).toEqual([]);
  });

  test('a staged load publishes with its receipt in one commit, after all its DDL', async () => {
    const target = holding(items(1))
      .on(/AND state IN/, [['1', 'loading']])
      .on(/chunk, row_count FROM/, [['1', '0', '3']])
      .on(/^INSERT .* SELECT/, 3)
      .on(/INSTR\(table_name/, () => target.ran(/^CREATE TABLE/).map((sql) => [/_rowferry_\w+/.exec(sql)![0]]));
    const flags = { loadMode: 'Truncate', useWorkTables: true, idempotencyKey: 'k' };
    await transferBetween(holding(items(3)), target, flags);
    const steps = target.ran(/^(DELETE|INSERT|COMMIT|CREATE|BEGIN EXECUTE)/).join('\n');
    expect(steps).toMatch(/\nDELETE FROM "APP"."T"\nINSERT .* SELECT .*\nINSERT .*_receipts.*\nCOMMIT.*\n.*DROP TABLE/);
  });

  test.for([
    ['TRUNCATE', /^$/, undefined, { publish: 'truncate' }, 'does not roll back'],
    ['a swap', /^$/, undefined, { publish: 'swap' }, 'Use --publish delete'],
    ['a table that others refer to', /dba_constraints/, [['HR', 'CHILD']], {}, 'HR.CHILD'],
    ['a trigger on DELETE', /dba_triggers/, [['INSERT OR DELETE', 'AUDIT']], {}, 'trigger AUDIT'],
    ['a policy that hides rows', /all_policies/, [['TENANT']], {}, 'policy TENANT'],
    ['a missing right', /^PARSE DELETE/, oraError(1031), {}, 'GRANT DELETE ON "APP"."T" TO "APP"'],
    ['a busy table', /^LOCK TABLE/, oraError(54), {}, '--locktimeout'],
    ['an identity that takes no values', /identity_cols/, [['ID', 'ALWAYS', 'NO', '1', '1', '20']], {}, 'BY DEFAULT'],
  ] as const)('%s is refused before any change', async ([, pattern, answer, flags, message]) => {
    const target = holding(items(1)).on(pattern, answer as never);
    const run = transferBetween(holding(items(1)), target, { loadMode: 'Truncate', ...flags });
    await expect(run).rejects.toThrow(message);
    expect(target.ran(/^(DELETE|INSERT)/)).toEqual([]);
  });

  test('an account with no right beyond the table loads it', async () => {
    const bare = (standIn: StandIn) =>
      standIn
        .on(/DBMS_(LOCK|FLASHBACK)/, noSuchPackage)
        .on(/dba_|v\$/, () => oraError(942))
        .on(/DBMS_STATS/, () => oraError(20_000))
        .on(/FROM session_privs$/, []);
    const target = bare(holding(items(1)));
    const { lines } = await transferBetween(bare(holding(items(2))), target, { loadMode: 'Truncate', degree: '2' });
    expect(verbs(target)).toEqual(['DELETE', 'INSERT']);
    expect(lines.join('\n')).toMatch(/Using one reader.*GRANT EXECUTE ON SYS.DBMS_FLASHBACK TO "APP"/);
    expect(lines.join('\n')).not.toContain('did not finish');
  });

  test.for([
    ['holds the named lock', (target: StandIn) => target.on(/DBMS_LOCK/, '1')],
    [
      'is writing to a work table',
      (target: StandIn) =>
        target
          .on(/DBMS_LOCK/, noSuchPackage)
          .on(/table_name LIKE/, [['APP', '_rowferry_work_x']])
          .on(/NOWAIT/, () => oraError(54)),
    ],
  ] as const)('a run that %s keeps another out', async ([, occupy]) => {
    const target = occupy(holding(items(0)));
    await expect(transferBetween(holding(items(1)), target, { lockTimeout: '0.1' })).rejects.toThrow('Another run');
    expect(target.committed).toEqual([]);
  });

  test('a table is not copied onto itself, but is onto that of a clone', async () => {
    const server = holding(items(1)).on(/IS_SESSION_ALIVE/, '1');
    await expect(transferBetween(server, server)).rejects.toThrow('the same table');
    await transferBetween(server, holding(items(0)).on(/IS_SESSION_ALIVE/, '0'));
  });

  test.for([
    ['past the loaded ids', '21', '500', '500'],
    ['past its own cache', '41', '30', '41'],
    ['nowhere when it is ahead', '1000', '500', undefined],
  ])('an identity moves %s', async ([, limit, past, start]) => {
    const target = holding(items(0))
      .on(/identity_cols/, [['ID', 'BY DEFAULT', 'YES', limit, '1', '20']])
      .on(/FLOOR\(MAX/, [[past]]);
    await transferBetween(holding(items(1)), target);
    const moves = target.ran(/^ALTER TABLE/).map((sql) => /ON NULL AS IDENTITY \(START WITH (\d+)\)/.exec(sql)![1]);
    expect(moves).toEqual(start ? [start] : []);
  });
});

describe('parallel readers', () => {
  const conditions = (source: StandIn) =>
    source
      .ran(/^SELECT "ID".* WHERE/)
      .map((sql) => sql.split(' WHERE ')[1])
      .sort();
  const split = (source: StandIn, flags: object) =>
    transferBetween(source, holding(items(0)), { degree: '2', ...flags });

  test('all read at one SCN, in ROWID ranges that are open at both ends', async () => {
    const scn = '18446744073709551557';
    const source = holding(items(0))
      .on(/GET_SYSTEM_CHANGE_NUMBER/, scn)
      .on(/NTILE/, (sql) => (sql.includes('(0.020000)') ? [['AAA']] : [['AAA'], ['AAB']]));
    expect((await split(source, { method: 'Rowid' })).summary!.snapshot).toBe('shared');
    expect(conditions(source)).toEqual(["ROWID < CHARTOROWID('AAB')", "ROWID >= CHARTOROWID('AAB')"]);
    for (const read of source.statements.filter(({ sql }) => sql.startsWith('SELECT "ID"'))) {
      const before = source.statements.slice(0, source.statements.indexOf(read));
      const last = before.findLast(({ session, sql }) => session === read.session && /FLASHBACK|ROLLBACK/.test(sql));
      expect(last!.sql).toContain(`ENABLE_AT_SYSTEM_CHANGE_NUMBER(${scn})`);
    }
  });

  test('a table that was altered a moment ago is read at a later SCN', async () => {
    let [scn, probes] = [100, 0];
    const source = holding(items(0))
      .on(/GET_SYSTEM_CHANGE_NUMBER/, () => String(++scn))
      .on(/ROWNUM = 1/, () => (probes++ === 0 ? oraError(1466) : undefined));
    await split(source, { method: 'Random', distributeKeyColumn: 'ID' });
    expect(
      source
        .ran(/ENABLE_AT/)
        .slice(-2)
        .join(),
    ).toMatch(new RegExp(`\\(${scn}\\).*\\(${scn}\\)`));
  });

  test.for([
    ['RangeId', 'ID', /^SELECT MIN/, [['-.5', '10']], ['"ID" < 5', '"ID" >= 5']],
    [
      'Ntile',
      'NAME',
      /numbered/,
      [["é'\\"]],
      [`"NAME" < UNISTR('\\00e9''\\005c')`, `"NAME" >= UNISTR('\\00e9''\\005c')`, '"NAME" IS NULL'],
    ],
    [
      'DataDriven',
      'NAME',
      /keyed/,
      [
        ["o'", '0'],
        [null, '0'],
      ],
      [`"NAME" = 'o'''`, '"NAME" IS NULL'],
    ],
  ] as const)('%s cuts on %s', async ([method, distributeKeyColumn, pattern, answer, expected]) => {
    const source = holding(items(0)).on(pattern, answer as never);
    await split(source, { method, distributeKeyColumn });
    expect(conditions(source)).toEqual(expected);
  });

  test('DBPartition names each partition', async () => {
    const source = holding(items(0)).on(/all_tab_partitions/, [['P1'], ['p 2']]);
    await split(source, { method: 'DBPartition' });
    expect(source.ran(/^SELECT "ID"/).map((sql) => sql.split('"T" ')[1])).toEqual([
      'PARTITION ("P1")',
      'PARTITION ("p 2")',
    ]);
  });
});

describe('scripts', () => {
  async function run(server: StandIn, script: string, autocommit = false): Promise<string> {
    serve({ db: server });
    const log = recordingLog();
    await runQuery(script, autocommit, await accessTo('oracle://app:pw@db/s'), log, new AbortController().signal);
    return log.lines.join('\n');
  }

  test('a failure undoes the earlier statements, unless each commits', async () => {
    for (const autocommit of [false, true]) {
      const server = new StandIn().on(/^UPDATE/, () => oraError(904));
      await expect(run(server, 'DELETE FROM t; UPDATE t SET a = 1;', autocommit)).rejects.toThrow('ORA-00904');
      expect(verbs(server)).toEqual(autocommit ? ['DELETE'] : []);
    }
  });

  test("a query's first row is exact", async () => {
    const server = new StandIn().on(/^SELECT "N", TO_CHAR/, [
      ['-.10000000000000000001', ' 0001-01-01 00:00:00.000000001'],
    ]);
    server.described = [
      { name: 'N', dbType: oracledb.DB_TYPE_NUMBER, precision: 0, scale: -127 },
      { name: 'AT', dbType: oracledb.DB_TYPE_TIMESTAMP, precision: 9 },
    ];
    expect(await run(server, 'SELECT n, at FROM t')).toContain(
      '{"N":"-0.10000000000000000001","AT":"0001-01-01 00:00:00.000000001"}',
    );
  });

  test('a routine that does not compile is a failure', async () => {
    const server = new StandIn().on(/^CREATE/, { warning: new Error('NJS-700: compilation errors') } as never);
    await expect(run(server, 'CREATE PROCEDURE p AS BEGIN NULL; END;')).rejects.toThrow('USER_ERRORS');
  });
});

test('a server before 12.2 is turned away', async () => {
  const old = Object.assign(holding(items(0)), { version: 12 });
  await expect(transferBetween(old, holding(items(0)))).rejects.toThrow('needs 12.2');
});
