import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until, untilRunning } from '../support/activity.js';
import { freshDatabase, postgres, startRowferry } from '../support/index.js';
import { type Link, Proxy } from '../support/proxy.js';
import { DOCKER_HOST, containersWith, docker, dockerCommand } from './support/docker.js';
import {
  DATA,
  DOCKER_RUN,
  type Fields,
  dump,
  flowFile,
  group,
  query,
  say,
  scratchFolder,
  secretVariables,
  transfer,
} from './support/flows.js';
import { BASE_IMAGE, IMAGE } from './support/images.js';
import { sakila } from '../support/sakila.js';
import {
  ODD_TABLE,
  ODD_TEXT,
  PASSWORD,
  echo,
  echoSql,
  echoes,
  expectItems,
  expectNoPassword,
  shop,
} from './support/shop.js';

const SLEEP = 'SELECT pg_sleep(100)';

function start(file: string, secrets: Record<string, string> = {}, ...flags: string[]) {
  const env = { DOCKER_HOST, ...secretVariables(secrets) };
  return startRowferry(['flow', 'run', file, '--executor', 'docker', '--network', 'host', ...flags], { env });
}

const script = (id: string, code: string, fields: Fields = {}) => ({
  id,
  type: DOCKER_RUN,
  containerImage: BASE_IMAGE,
  commands: ['node', '-e', code],
  ...fields,
});

describe.skipIf(!DOCKER_HOST)('the image, which needs Docker,', () => {
  test('answers as FastTransfer, as a user who is not root, and ends cleanly on SIGTERM as process 1', async () => {
    const target = await freshDatabase(postgres);
    const flags = ['--target', target.url, '--sql', SLEEP];
    const { stdout } = await dockerCommand(
      'run',
      '-d',
      '--network=host',
      '--entrypoint=FastTransfer',
      IMAGE,
      'query',
      ...flags,
    );
    const container = docker.getContainer(stdout.trim());
    onTestFinished(() => container.remove({ force: true }));
    await untilRunning(target, /pg_sleep/);
    expect(readFileSync(`/proc/${(await container.inspect()).State.Pid}/status`, 'utf8')).toMatch(/^Uid:\s+1000\s/m);

    await container.stop({ t: 20 });
    expect((await container.inspect()).State.ExitCode).toBe(1);
    expect((await dockerCommand('logs', container.id)).stdout).toContain('Stopped by SIGTERM');
  });

  test("compiles a DAG, which needs the package's version", async () => {
    const flows = new URL('../../flows', import.meta.url).pathname;
    const args = ['flow', 'compile', '/flows/nightly.yaml', '--to', 'airflow'];
    const { stdout } = await dockerCommand('run', '--rm', '-v', `${flows}:/flows:ro`, IMAGE, ...args);
    expect(stdout).toMatch(/^rowferry_airflow.require\("\d/m);
  });
});

describe.skipIf(!DOCKER_HOST)('the Docker executor, which needs Docker,', () => {
  test.skipIf(!DATA)(
    'moves Sakila from ROWFERRY_TEST_DATA in parallel containers, and a later task uses their outputs',
    async () => {
      const [source, target] = [
        await sakila(),
        await freshDatabase(postgres, 'CREATE TABLE echo (id serial, task text, said text)'),
      ];
      const values = { source: "{{ secret('FROM') }}", target: "{{ secret('TO') }}", loadMode: 'Create' };
      const file = flowFile({
        pluginDefaults: [{ type: 'rowferry', values }],
        tasks: [
          group('Parallel', 'copy', [
            transfer('rentals', {
              sourceTable: 'rental',
              method: 'RangeId',
              distributeKeyColumn: 'rental_id',
              degree: 2,
            }),
            transfer('films', { tables: ['film*'], concurrency: 2 }),
            transfer('rest', { tables: ['*'], excludeTables: ['film*', 'rental'], concurrency: 2 }),
          ]),
          echo('sum', ['rentals', 'films', 'rest'].map((id) => `{{ outputs.${id}.vars.totalRows }}`).join()),
        ],
      });
      (await start(file, { FROM: source.url, TO: target.url }).done).expectExit(0);

      for (const table of await source.tables()) {
        const key = (await source.primaryKey(table)) as string[];
        expect(await target.checksum(table, key), table).toBe(await source.checksum(table, key));
      }
      const money = ['payment_id', 'amount'];
      expect(await target.checksum('payment', money)).toBe(await source.checksum('payment', money));
      const counts = (await echoes(target)).sum.split(',').map(Number);
      expect([counts[0], counts[0] + counts[1] + counts[2]]).toEqual([16_044, 47_273]);
      expect(await containersWith(target.name)).toEqual([]);
    },
  );

  test('mounts a private file, keeps awkward text as it is, and removes a failed container', async () => {
    const { source, target, secrets, pluginDefaults } = await shop();
    const tasks = [
      transfer('copy', { tables: ['items', ODD_TABLE.replace('{{ x }}', '*'), 'absent'], allowFailure: true }),
      query('read', { sql: 'SELECT note FROM items WHERE id = 1' }),
      echo('cell', '{{ outputs.read.vars.row.note }}'),
      echo('failed', '{{ outputs.copy.vars.failedTables }}'),
      query('script', { fileInput: 'a b.sql' }),
    ];
    const file = flowFile({ pluginDefaults, tasks }, { 'a b.sql': echoSql('file', '{{ as is }}') });
    const run = (await start(file, secrets).done).expectExit(0);

    await expectItems(source, target);
    expect(await target.count(postgres.quote(ODD_TABLE))).toBe(3);
    expect(await echoes(target)).toEqual({ cell: ODD_TEXT, failed: '["absent"]', file: '{{ as is }}' });
    expectNoPassword(run.output);
    expect(await containersWith(target.name)).toEqual([]);
  });

  test('loads each row once when the container of a shard is killed halfway, and keeps the rejects', async () => {
    const { source, target, secrets, pluginDefaults } = await shop();
    await target.run('CREATE TABLE items (id int, note varchar(3))');
    const proxy = await Proxy.before(target);
    // Each shard stops with one chunk committed, and the rows of its second written.
    const chunks: Link[] = [];
    void proxy.hold((link, direction) => {
      if (direction === 'up' && /INSERT INTO \S*_rowferry_chunks/.test(link.request)) chunks.push(link);
      return chunks.filter((other) => other === link).length === 2;
    });
    const retry = { type: 'constant', interval: 'PT0.1S', maxAttempts: 2 };
    const fields = { sourceTable: 'items', loadMode: 'Append', degree: 1, maxErrors: 1, rejects: 'bad/rows.jsonl' };
    const file = flowFile({ pluginDefaults, tasks: [transfer('wide', { ...fields, shards: 2, retry })] });
    const running = start(file, { ...secrets, TARGET: proxy.url });
    await until('both shards to be held', async () => proxy.links.filter(({ held }) => held).length === 2, 90_000);

    const shards = await containersWith(target.name);
    expect(shards.map(({ Config }) => Config.Cmd)).toEqual([['load'], ['load']]);
    await docker.getContainer(shards.find(({ Config }) => Config.Env.includes('ROWFERRY_SHARD=1'))!.Id).kill();
    await running.waitFor(/Attempt 1 failed.*exit code 137/);
    expect(await target.count('items')).toBe(0);
    proxy.release();
    const run = (await running.done).expectExit(0);

    expect(run.messages.filter((message) => message.startsWith('Shard ')).sort()).toEqual([
      'Shard 0 of 2 : 4 of its 4 chunks are to be loaded',
      'Shard 1 of 2 : 3 of its 4 chunks are to be loaded',
      'Shard 1 of 2 : 4 of its 4 chunks are to be loaded',
    ]);
    const columns = ['id', 'note'];
    expect(await target.checksum('items', columns)).toBe(await source.checksum('items WHERE id > 1', columns));
    expect(JSON.parse(readFileSync(join(file, '../bad/rows.jsonl'), 'utf8')).row).toEqual({ id: '1', note: ODD_TEXT });
    expectNoPassword(run.output);
    expect(await containersWith(target.name)).toEqual([]);
  });

  test('sets limits, shows lines as they come, and removes the container on Ctrl-C', async () => {
    const target = await freshDatabase(postgres);
    const file = flowFile({
      tasks: [script('wait', `console.log('${target.name} is up'); setInterval(() => {}, 1000)`)],
    });
    const running = start(file, {}, '--cpus', '0.5', '--memory', '256m');
    await running.waitFor(/ is up/);
    const [{ HostConfig }] = await containersWith(target.name);
    expect(HostConfig).toMatchObject({ NanoCpus: 5e8, Memory: 256 * 2 ** 20, NetworkMode: 'host' });
    running.kill('SIGINT');
    expect((await running.done).expectExit(1).error).toContain('SIGINT');
    expect(await containersWith(target.name)).toEqual([]);
  });

  test('removes the container on a timeout', async () => {
    const target = await freshDatabase(postgres);
    const file = flowFile({ tasks: [query('wait', { target: "{{ secret('TO') }}", sql: SLEEP, timeout: 'PT3S' })] });
    expect((await start(file, { TO: target.url }).done).expectExit(1).error).toMatch(/time/i);
    expect(await containersWith(target.name)).toEqual([]);
  });

  test('says so when a container runs out of memory', async () => {
    const hog = 'for (const all = []; ; ) all.push(Buffer.alloc(1e7, 1))';
    const file = flowFile({ tasks: [script('hog', hog, { memory: { memory: '64m' } })] });
    expect((await start(file).done).expectExit(1).error).toContain('ran out of memory');
  });

  test('pulls only as its policy says', async () => {
    let asked = 0;
    const registry = createServer((_, response) => response.writeHead(404).end()).on('connection', () => asked++);
    await once(registry.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void registry.close());
    const name = `127.0.0.1:${(registry.address() as AddressInfo).port}/base`;
    await docker.getImage(BASE_IMAGE).tag({ repo: name, tag: 'here' });
    const attempt = async (tag: string, pullPolicy?: string) => {
      asked = 0;
      const file = flowFile({ tasks: [script('try', '0', { containerImage: `${name}:${tag}`, pullPolicy })] });
      return [(await start(file).done).error, asked > 0];
    };
    expect(await attempt('here')).toEqual(['', false]);
    expect(await attempt('here', 'ALWAYS')).toEqual([expect.stringContaining('Cannot pull'), true]);
    expect(await attempt('absent')).toEqual([expect.stringContaining('Cannot pull'), true]);
    expect(await attempt('absent', 'NEVER')).toEqual([expect.stringContaining('pulling is off'), false]);
  });

  test('names DOCKER_HOST when no daemon answers', async () => {
    const file = flowFile({ tasks: [script('try', '0', { host: `unix://${scratchFolder()}/absent.sock` })] });
    expect((await start(file).done).expectExit(1).error).toContain('DOCKER_HOST');
  });

  test("keeps an export's files, in a folder that it makes beside the flow, and mounts them for an import", async () => {
    const source = await freshDatabase(postgres, 'CREATE TABLE items AS SELECT 1 AS id');
    const fields = { source: source.url, sourceTable: 'items', directory: 'new', fileOutput: '{sourcetable}/a.csv' };
    const file = flowFile({
      tasks: [
        dump('dump', fields),
        transfer('load', { source: 'new/*/a.csv', target: source.url, targetTable: 'items' }),
        say('say', 'kept {{ outputs.dump.vars.files[0] }}'),
      ],
    });
    const run = (await start(file).done).expectExit(0);
    const path = join(file, '../new/items/a.csv');
    expect(readFileSync(path, 'utf8')).toBe('id\r\n1\r\n');
    expect(await source.column('SELECT id FROM items')).toEqual(['1', '1']);
    expect(run.messages).toContain(`kept ${path}`);
  });

  test("runs a docker.Run task with FastTransfer's flags, its passwords moved out of the arguments", async () => {
    const { source, target, user } = await shop();
    await target.run('CREATE TABLE items (note text, id int); INSERT INTO items VALUES (NULL, -1)');
    const [from, to] = [new URL(source.url), new URL(target.url)];
    const commands = [
      ...['--sourceconnectiontype', 'mysql', '--sourceserver', `${from.hostname},${from.port}`],
      ...['--sourcedatabase', source.name, '--sourceschema', source.name, '--sourcetable', 'items'],
      ...['--sourceuser', "{{ secret('FROM_USER') }}", '--sourcepassword', "{{ secret('FROM_PASSWORD') }}"],
      ...['--targetconnectiontype', 'pgcopy', '--targetserver', to.host],
      ...['--targetdatabase', target.name, '--targetschema', 'public', '--targettable', 'items'],
      ...['--targetuser', "{{ secret('TO_USER') }}", '--targetpassword', "{{ secret('TO_PASSWORD') }}"],
      ...['--loadmode', 'Truncate', '--mapmethod', 'Name', '--method', 'Ntile', '--degree', '12'],
      ...['--distributekeycolumn', 'id', '--nobanner', '--licenses', 'unused'],
    ];
    const file = flowFile({
      tasks: [{ id: 'run', type: DOCKER_RUN, containerImage: IMAGE, host: DOCKER_HOST, commands }],
    });
    const secrets = { FROM_USER: user, FROM_PASSWORD: PASSWORD, TO_USER: to.username, TO_PASSWORD: to.password };
    // The lock keeps the container alive while it is looked at.
    const holder = await target.session();
    await holder.run('BEGIN; LOCK TABLE items');
    const env = { ...secretVariables(secrets), DOCKER_HOST: `unix://${scratchFolder()}/absent.sock` };
    const running = startRowferry(['flow', 'run', file, '--network', 'host'], { env });
    await expect.poll(() => containersWith(target.name), { timeout: 30_000 }).toHaveLength(1);
    const [{ Args }] = await containersWith(target.name);
    await holder.run('COMMIT');
    const run = (await running.done).expectExit(0);

    expect(Args).toContain('--sourcetable');
    expect(Args.join(' ')).not.toMatch(/password/);
    expectNoPassword(Args.join(' ') + run.output);
    await expectItems(source, target);
  });
});
