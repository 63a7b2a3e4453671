import { readdirSync, readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { expectFruit, FILLED_FRUIT, parts } from '../cli/support.js';
import { freshDatabase, mysql, postgres } from '../support/index.js';
import {
  besideFlow,
  flowFile,
  folderWith,
  outputsOf,
  query,
  runFlow,
  said,
  say,
  secrets,
  show,
  states,
  transferTask,
} from './support.js';

/** No encoding or escaping changes these, so any piece of a secret that is printed shows one. */
const MARKS = /Zq7xK|Vw3mT|Hy9pL/;
const PASSWORD = `Zq7xK@:/?#%20&+;='Vw3mT"\\ $(x) {{ 7 }} *a: [é -|- <b>\`Hy9pL`;

/** Loaded into each process of a run, to note how it was started. */
const SPY = `import { writeFileSync } from 'node:fs';
writeFileSync(new URL(process.pid + '.json', import.meta.url), JSON.stringify({ args: process.argv, env: process.env }));`;

test('a password of metacharacters logs in, reaches only its own runner, and is shown nowhere', async () => {
  const source = await freshDatabase(mysql, FILLED_FRUIT);
  const target = await freshDatabase(postgres);
  const { user, host, port, database } = parts(await source.account({ fruit: 'SELECT' }, PASSWORD));
  const password = "{{ secret('PASSWORD') }}";
  const common = { target: "{{ secret('TARGET') }}", loadMode: 'Create' };
  const url = `mysql://${user}:${password}@${host}:${port}/${database}`;
  const file = flowFile(
    {
      inputs: [{ id: 'token', type: 'SECRET' }],
      pluginDefaults: [{ type: 'rowferry', values: { ...common, logLevel: 'DEBUG' } }],
      tasks: [
        transferTask('url', { source: url, sourceTable: 'fruit' }),
        transferTask('string', {
          sourceConnectionType: 'mysql',
          sourceConnectString: `Host=${host};Port=${port};Password="${password}";Database=${database};Uid=${user}`,
          sourceTable: 'fruit',
          targetTable: 'again',
        }),
        query('echo', "SELECT $$Hy9pL|\"$$ AS word, '{{ secret('LONG') }}' AS long"),
        query('refused', "SELECT '{{ secret('LONG') }}'::int", { allowFailure: true }),
        say('tell', `${password} {{ inputs.token }}`),
        show('echo'),
        show('refused'),
      ],
    },
    { 'spy.mjs': SPY },
  );
  const report = besideFlow(file, 'run.html');
  const run = await runFlow(file, ['--report', report, '--input', 'token=Hy9pL|"'], {
    ...secrets({ PASSWORD, TARGET: target.url, LONG: `Vw3mT${'-'.repeat(2500)}`, UNUSED: 'unused' }),
    ROWFERRY_WHERE: 'id < 0',
    NODE_OPTIONS: `--import=${pathToFileURL(besideFlow(file, 'spy.mjs'))}`,
  });
  run.expectExit(0);
  await expectFruit(target);
  await expectFruit(target, undefined, 'again');
  expect(said(run)[0]).toBe('xxxxx xxxxx');
  expect(outputsOf(run, 'echo').vars.row).toEqual({ word: 'xxxxx', long: 'xxxxx' });
  expect(outputsOf(run, 'refused').vars.error).toContain('"xxxxx...');
  expect(states(run).refused).toBe('WARNING');
  for (const text of [run.output, readFileSync(report, 'utf8')]) expect(text).not.toMatch(MARKS);

  const runners = readdirSync(besideFlow(file, '.'))
    .filter((name) => name.endsWith('.json'))
    .map((name) => JSON.parse(readFileSync(besideFlow(file, name), 'utf8')))
    .filter(({ args }) => args[2] !== 'flow' && args.length > 2);
  const seen = runners.map(({ args, env }) => [...args.slice(2), Object.values(env).includes(PASSWORD)].join(' '));
  expect(seen.sort()).toEqual(['query false', 'query false', 'transfer true', 'transfer true']);
  expect(runners.flatMap(({ env }) => Object.keys(env)).filter((name) => /^SECRET_|WHERE/.test(name))).toEqual([]);
});

test('the environment comes before the env file, and that before the directory', async () => {
  const names = ['A', 'B', 'C'];
  const file = flowFile(
    { tasks: [say('which', names.map((name) => `{{ secret('${name}') == 'right' }}`).join(' '))] },
    { '.env': 'A=wrong\nB=right\n' },
  );
  const directory = folderWith({ A: 'wrong', B: 'wrong', C: 'right\n' });
  const args = ['--secrets-file', besideFlow(file, '.env'), '--secrets-dir', directory];
  expect(said((await runFlow(file, args, secrets({ A: 'right' }))).expectExit(0))).toEqual(['true true true']);
});
