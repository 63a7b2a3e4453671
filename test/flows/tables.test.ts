import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { freshDatabase, mysql, postgres, transfer } from '../support/index.js';
import { between, flowFile, outputsOf, runFlow, show, transferTask } from './support.js';

const empty = (...names: string[]) => names.map((name) => `CREATE TABLE ${name} (id INT);`).join('');
const filled = (...names: string[]) =>
  empty(...names) + names.map((name) => `INSERT INTO ${name} VALUES (1), (2), (3);`).join('');

test('patterns, exclusions and overrides choose the tables and their rows', async () => {
  const source = await freshDatabase(
    postgres,
    `CREATE SCHEMA old; ${filled('sales_a', 'sales_b', 'sales_c', 'stock', 'old.kept', 'old.dropped')} CREATE VIEW sales_v AS SELECT 1 AS id`,
  );
  const target = await freshDatabase(mysql);
  const tables = ['SALES_?', 'old.*', { name: 'sales_b', where: 'id > {{ vars.least }}', targetTable: 'renamed' }];
  const tasks = [
    transferTask('load', { tables, excludeTables: ['public.sales_c', 'dropped'], loadMode: 'Create', concurrency: 2 }),
    show('load'),
  ];
  const run = (await runFlow({ ...between(source, target), variables: { least: 2 }, tasks })).expectExit(0);
  expect(await target.tables()).toEqual(['kept', 'renamed', 'sales_a']);
  expect(await target.column('SELECT id FROM renamed')).toEqual(['3']);
  expect([await target.count('kept'), await target.count('sales_a')]).toEqual([3, 3]);
  expect(outputsOf(run, 'load')).toMatchObject({
    exitCode: 0,
    vars: { totalRows: 7, totalCells: 7, loadedTables: 3, failedTables: [], snapshot: 'single' },
  });
});

test('a failed table does not stop the others, and the advised --only redoes just that one', async () => {
  const odd = `it's -|- %`;
  const [broken, neighbour] = [postgres.quote(odd), postgres.quote(`${odd}2`)];
  const source = await freshDatabase(postgres, filled('first', broken, neighbour));
  const target = await freshDatabase(
    postgres,
    `${empty('first', broken, neighbour)} ALTER TABLE ${broken} ADD CONSTRAINT small CHECK (id < 3)`,
  );
  const counts = async () => [await target.count('first'), await target.count(broken), await target.count(neighbour)];
  const file = flowFile({
    ...between(source, target),
    tasks: [transferTask('load', { tables: ['*'], concurrency: 1 })],
    errors: [show('load')],
  });
  const run = (await runFlow(file)).expectExit(1);
  expect(outputsOf(run, 'load')).toMatchObject({
    exitCode: 40,
    vars: { failedTables: [odd], loadedTables: 2, totalRows: 6 },
  });
  expect(await counts()).toEqual([3, 0, 3]);

  await target.run(`ALTER TABLE ${broken} DROP CONSTRAINT small`);
  const asTheShellReadsIt = execFileSync('sh', ['-c', `printf %s ${run.error.split('add --only ')[1]}`], {
    encoding: 'utf8',
  });
  (await runFlow(file, ['--only', asTheShellReadsIt])).expectExit(0);
  expect(await counts()).toEqual([3, 3, 3]);
});

test('--tables tells some failures from all, and refuses a list that cannot be right', async () => {
  const source = await freshDatabase(postgres, filled('items', '"Items"'));
  const target = await freshDatabase(postgres);
  const run = (tables: string, flags = {}) => transfer(source, target, { tables, loadmode: 'Create', ...flags });
  const [all, none, clash, stray] = await Promise.all([
    run('x,y'),
    run('items,z*'),
    run('it*'),
    run('items', { onlytables: 'x' }),
  ]);
  expect(all.expectExit(41).field('Failed tables')).toBe('["x","y"]');
  expect(none.expectExit(1).error).toContain('matches "z*"');
  expect(clash.expectExit(1).error).toContain('would replace the same target table');
  expect(stray.expectExit(1).error).toContain('"x" is not among the tables');
  expect(await target.tables()).toEqual([]);

  expect((await run('absent.items,items')).expectExit(40).field('Failed tables')).toBe('["absent.items"]');
  expect(await target.count('items')).toBe(3);
});
