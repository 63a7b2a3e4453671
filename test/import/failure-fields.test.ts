import { expect, test } from 'vitest';
import { Failure } from '../../runner/errors.js';
import { FEWEST_ROWS_FOR_THREADS } from '../../runner/read/readers.js';
import { transfer } from '../support/index.js';
import { run, workbench } from './support.js';

const bench = workbench();

async function fieldsOf(running: Promise<unknown>): Promise<object> {
  const error = await running.catch((thrown: unknown) => thrown);
  if (!(error instanceof Failure)) throw new Error('Expected a failure.', { cause: error });
  return { code: error.code, ...error.subject };
}

test('a malformed row names its file and its line', async () => {
  const path = bench.file('id,name\n1,a\n2,b,c\n3,d\n');
  expect(await fieldsOf(bench.load(path, 'id int, name text'))).toEqual({
    code: 'FILE_MALFORMED',
    side: 'source',
    table: path,
    row: '3',
  });
});

test('a value that does not fit names its table, column and row', async () => {
  const path = bench.file('id,size\n1,2\n2,70000\n');
  expect(await fieldsOf(bench.load(path, 'id int, size smallint'))).toEqual({
    code: 'VALUE_DOES_NOT_FIT',
    side: 'source',
    table: path,
    column: 'size',
    row: '2',
  });
});

test('those fields reach the JSON log from a worker thread', async () => {
  const folder = bench.folder({
    'a.csv': `id,size\n${'1,2\n'.repeat(FEWEST_ROWS_FOR_THREADS * 2)}`,
    'b.csv': 'id,size\n1,2\n2,70000\n',
  });
  await bench.database.run('CREATE TABLE sizes (id int, size smallint)');
  const flags = { targettable: 'sizes', degree: 2, logformat: 'json' };
  const { stdout } = (await transfer({ url: `${folder}/*.csv` }, bench.database, flags)).expectExit(1);
  const events = stdout
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(events.find((event) => 'code' in event)).toMatchObject({
    code: 'VALUE_DOES_NOT_FIT',
    side: 'source',
    table: `${folder}/*.csv`,
    column: 'size',
    row: `2 of the chunk ${folder}/b.csv`,
  });
});

test('files are refused as a target', async () => {
  const running = run({ source: bench.file('id\n1\n'), target: bench.file(''), targettable: 'items' });
  await expect(running).rejects.toMatchObject({ code: 'USAGE', message: expect.stringContaining('is no --target') });
});
