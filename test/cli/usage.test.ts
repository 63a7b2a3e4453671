import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { type Endpoint, load, mysql, postgres, rowferry } from '../support/index.js';
import { expectFruit, fruit, parts, withUrl } from './support.js';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');

describe('help', () => {
  test.for([['--help'], ['-?'], ['transfer', '--help']])(
    '%s lists the documented flags, with examples',
    async (args) => {
      const { stdout } = (await rowferry(args)).expectExit(0);
      const [manual] = read('docs/transfer.md').split('## Coming from FastTransfer');
      const documented = (manual + read('docs/guarantees.md')).match(/(?<=[` ])--[a-z][a-z-]+/g)!;
      const helps = stdout + (await rowferry(['query', '--help'])).stdout;
      expect([...new Set(documented)].filter((flag) => flag !== '--help' && !helps.includes(flag))).toEqual([]);
      expect(stdout).toContain('rowferry replicate');
      expect(stdout).toMatch(/Examples?:[^]*rowferry .*--source/);
    },
  );

  test('clean has its own', async () => {
    const { stdout } = (await rowferry(['help', 'clean'])).expectExit(0);
    expect(stdout).toContain('--workschema');
    expect(stdout).not.toContain('--sourcetable');
  });

  test("--version prints the package's", async () => {
    const { stdout } = (await rowferry(['--version', '--nobanner'])).expectExit(0);
    expect(stdout).toContain(JSON.parse(read('package.json')).version);
  });

  test('is offered when there are no arguments', async () => {
    expect((await rowferry([])).expectExit(2).output).toMatch(/--help|Usage/);
  });
});

describe('URLs and the environment', () => {
  test('postgresql:// and mariadb:// are accepted', async () => {
    const { source, target } = await fruit(postgres, mysql);
    const renamed = ({ url }: Endpoint, scheme: string) => ({ url: url.replace(/^\w+/, scheme) });
    await load(renamed(source, 'postgresql'), renamed(target, 'mariadb'), { sourcetable: 'fruit' });
    await expectFruit(target);
  });

  test('a whole job comes from the environment', async () => {
    const { source, target } = await fruit(mysql, postgres);
    const env = {
      ROWFERRY_SOURCE: source.url,
      ROWFERRY_TARGET: withUrl(target, { password: '' }).url,
      ROWFERRY_TARGETPASSWORD: parts(target).password,
      ROWFERRY_SOURCETABLE: 'fruit',
      ROWFERRY_TARGETTABLE: 'short',
      ROWFERRY_LOADMODE: 'truncate',
      ROWFERRY_ALLOW: 'round,truncate:name',
      ROWFERRY_USEWORKTABLES: 'true',
    };
    await target.run('CREATE TABLE short (id INT, name VARCHAR(2))');
    expect((await rowferry([], { env })).expectExit(0).word('Load Way')).toBe('staged');
    await expectFruit(target, ['ap', 'pê', 'qu'], 'short');
  });

  test('the command line wins, and a switch set to false or nothing is off', async () => {
    const { source, target } = await fruit(postgres, postgres);
    const env = { ROWFERRY_WHERE: 'id = 1', ROWFERRY_USEWORKTABLES: 'false', ROWFERRY_CHECK: '0', ROWFERRY_QUERY: '' };
    const run = await load(source, target, { sourcetable: 'fruit', where: 'id = 3' }, { env });
    expect(run.word('Load Way')).toBe('direct');
    await expectFruit(target, ['quince']);
  });
});

test('a mistyped command is answered with the right one, in the format that was asked for', async () => {
  const { stdout } = (await rowferry(['migrat', '--logformat', 'json'])).expectExit(2);
  expect(JSON.parse(stdout.split('\n')[0]).message).toContain('Did you mean "migrate"?');
});
