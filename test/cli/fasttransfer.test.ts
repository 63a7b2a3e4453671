import { describe, expect, test } from 'vitest';
import { engines, freshDatabase, load, mysql, postgres, rowferry, transferArgs } from '../support/index.js';
import { adoString, connectionFlags, expectFruit, FILLED_FRUIT, fruit, parts, temporaryFile } from './support.js';

const TABLES = ['--sourcetable', 'fruit', '--targettable', 'fruit'];
const succeed = async (args: string[]) => (await rowferry(args)).expectExit(0);

test('every long flag', async () => {
  const { source, target } = await fruit(mysql, postgres);
  await target.run(`INSERT INTO fruit VALUES (9, 'old')`);
  const run = await succeed([
    ...connectionFlags('source', source),
    ...connectionFlags('target', target, { connectiontype: 'pgcopy' }),
    ...['--sourceschema', source.schema, '--targetschema', target.schema, ...TABLES],
    ...['--parallelmethod', 'RangeId', '--distributekeycolumn', 'id', '--degree', '2', '--loadmode', 'Truncate'],
    ...['--mapmethod', 'Name', '--batchsize', '2', '--useworktables', '--runid', 'long', '--loglevel', 'information'],
    '--nobanner',
  ]);
  expect(run.chunks.length).toBeGreaterThan(1);
  expect([run.word('Load Way'), run.log[0].runId]).toEqual(['staged', 'long']);
  await expectFruit(target);
});

test('every short flag', async () => {
  const source = await freshDatabase(postgres, `CREATE SCHEMA shop; SET search_path = shop; ${FILLED_FRUIT}`);
  const target = await freshDatabase(
    mysql,
    `CREATE TABLE basket (name TEXT, id INT); INSERT INTO basket VALUES ('old', 9)`,
  );
  const [from, to] = [parts(source), parts(target)];
  const run = await succeed([
    ...['-c', 'pgsql', '-i', `${from.host}:${from.port}`, '-u', from.user, '-x', from.password, '-d', from.database],
    ...['-C', 'mysqlbulk', '-I', `${to.host}:${to.port}`, '-U', to.user, '-X', to.password, '-D', to.database],
    ...['-s', 'shop', '-t', 'fruit', '-S', target.schema, '-T', 'basket', '-L', 'Truncate', '-N', 'Name'],
    ...['-M', 'DataDriven', '-K', 'id', '-Q', 'SELECT 1 UNION SELECT 3', '-P', '-1', '-B', '1', '-W', '-R', 'short'],
    ...['-O', 'FastTransfer_Settings.json'],
  ]);
  expect([run.word('Load Way'), run.log[0].runId]).toEqual(['staged', 'short']);
  await expectFruit(target, ['apple', 'quince'], 'basket');
});

test.for([
  { name: 'aliases', args: ['--method', 'Ntile', '--distributeKeyColumn', 'id', '--paralleldegree', '2'] },
  {
    name: 'any letter case',
    args: ['--METHOD', 'rangeid', '--DistributeKeyColumn', 'id', '--Degree', '2', '--LoadMode', 'APPEND'],
  },
  {
    name: 'values after =',
    args: ['--Method=RANDOM', '--distributekeycolumn=id', '--degree=2', '--mapmethod=position'],
  },
])('flags with $name', async ({ args }) => {
  const { source, target } = await fruit(postgres, postgres);
  const run = await succeed(['transfer', ...transferArgs(source, target, { sourcetable: 'fruit' }), ...args]);
  expect(run.chunks.length).toBeGreaterThan(1);
  await expectFruit(target);
});

test('a value that looks like a flag keeps its letter case', async () => {
  const { source, target } = await fruit(postgres, postgres);
  const query = '--Query: The First\nSELECT * FROM fruit WHERE id = 1';
  const run = await load(source, target, { query, targettable: 'fruit', runid: '--Night' });
  expect(run.log[0].runId).toBe('--Night');
  await expectFruit(target, ['apple']);
});

test.for([
  { from: postgres, sourceType: 'pgcopy', to: postgres, targetType: 'pgsql', separator: ',' },
  { from: postgres, sourceType: 'adbc_pgsql', to: postgres, targetType: 'adbc_pgsql', separator: ':' },
  { from: postgres, sourceType: 'PgSql', to: mysql, targetType: 'MySqlBulk', separator: ',' },
  { from: mysql, sourceType: 'MYSQL', to: postgres, targetType: 'PGCOPY', separator: ',' },
])('$sourceType to $targetType, with $separator before the port', async ({ from, to, ...names }) => {
  const { source, target } = await fruit(from, to);
  const server = (side: typeof source) => parts(side).host + names.separator + parts(side).port;
  await succeed([
    ...connectionFlags('source', source, { connectiontype: names.sourceType, server: server(source) }),
    ...connectionFlags('target', target, { connectiontype: names.targetType, server: server(target) }),
    ...TABLES,
  ]);
  await expectFruit(target);
});

describe.for(engines)('connection strings for $name', (engine) => {
  type Parts = ReturnType<typeof parts>;
  const STRINGS: Record<string, (parts: Parts) => string> = {
    "FastTransfer's own keys": (p) =>
      `Host=${p.host};Port=${p.port};Database=${p.database};Trust Server Certificate=True;Application Name=FastTransfer;` +
      `Timeout=15;Command Timeout=10800;Username=${p.user};Password=${p.password}`,
    'synonyms, spaces and quotes': (p) =>
      ` server = ${p.host} ; PORT=${p.port}; Initial Catalog='${p.database}'; User ID="${p.user}"; Pwd=${p.password};`,
    'the port in the host': (p) =>
      `Server=${p.host},${p.port};Database=${p.database};Uid=${p.user};Password=${p.password}`,
  };

  test.for(Object.entries(STRINGS))('with %s', async ([, text]) => {
    const { source, target } = await fruit(engine, engine);
    const { type } = parts(source);
    await succeed(['-c', type, '-g', text(parts(source)), '-C', type, '-G', text(parts(target)), ...TABLES]);
    await expectFruit(target);
  });

  test('win over the other flags, which fill in the rest', async () => {
    const { source, target } = await fruit(engine, engine);
    const { host, port } = parts(target);
    await succeed([
      ...connectionFlags('source', source, { database: 'wrong', user: 'wrong', password: 'incorrect' }),
      ...['--sourceconnectstring', adoString(source)],
      ...connectionFlags('target', target),
      ...['--targetconnectionstring', `Host=${host};Port=${port}`, ...TABLES],
    ]);
    await expectFruit(target);
  });
});

describe.for(engines)('queries on $name', (engine) => {
  test('--query wins over the table', async () => {
    const { source, target } = await fruit(engine, postgres);
    await succeed([...transferArgs(source, target, {}), ...TABLES, '-q', 'SELECT * FROM fruit WHERE id > 2']);
    await expectFruit(target, ['quince']);
  });

  test.for(['--fileinput', '-f'])('%s reads a file saved on Windows', async (flag) => {
    const { source, target } = await fruit(engine, postgres);
    const file = temporaryFile("\ufeff-- one fruit\r\nSELECT *\r\nFROM fruit\r\nWHERE name = 'pêche'; -- the end\r\n");
    await succeed([...transferArgs(source, target, { targettable: 'fruit' }), flag, file]);
    await expectFruit(target, ['pêche']);
  });
});

test.for(['--license', '--licence', '--licenses', '--settingsfile', '--inferdatatype'])(
  '%s is accepted, with a note',
  async (flag) => {
    const { source, target } = await fruit(postgres, postgres);
    const value = flag === '--inferdatatype' ? 'best' : 'TheTextOfALicence';
    const run = await succeed([...transferArgs(source, target, { sourcetable: 'fruit' }), flag, value]);
    expect(run.output).toMatch(/no effect/);
    if (flag.startsWith('--licen')) expect(run.output).not.toContain(value);
    await expectFruit(target);
  },
);
