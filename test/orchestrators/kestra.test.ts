import { describe, expect, onTestFinished, test } from 'vitest';
import { shell } from '../flows/meaning/case.js';
import { startWebhook } from '../flows/meaning/webhook.js';
import { postgres } from '../support/index.js';
import { TIME_ZONE } from '../support/servers/sandbox.js';
import { DOCKER_HOST } from './support/docker.js';
import { DOCKER_RUN, dump, type Fields, flowFile, query, say, SCHEDULE, transfer } from './support/flows.js';
import { BASE_IMAGE } from './support/images.js';
import { freshNamespace, kestraEngine, kestraWithPlugin, NO_KESTRA } from './support/kestra-engine/index.js';
import { compileFor } from './support/on-kestra.js';
import {
  echo,
  echoes,
  echoSql,
  expectItems,
  expectNoPassword,
  ODD_TABLE,
  ODD_TEXT,
  PASSWORD,
  shop,
} from './support/shop.js';

const REQUEST = 'io.kestra.plugin.core.http.Request';

const ownFile = (flow: Fields, files?: Record<string, string>) =>
  flowFile({ namespace: freshNamespace(), ...flow }, files);

describe.skipIf(NO_KESTRA || !DOCKER_HOST)("on Kestra's engine, which needs Docker,", () => {
  test.for([
    ['stock', false],
    ['native', true],
  ] as const)('a flow of %s tasks moves rows, and keeps awkward text as it is', async ([, native]) => {
    const kestra = await (native ? kestraWithPlugin() : kestraEngine());
    const { source, target, secrets, pluginDefaults } = await shop();
    await target.run('CREATE TABLE narrow (id int PRIMARY KEY, note varchar(3))');
    const note = 'outputs.read.vars.row.note';
    const sharded = { sourceTable: 'items', targetTable: 'narrow', loadMode: 'Merge', shards: 2 };
    const flow = {
      pluginDefaults,
      inputs: [{ id: 'table', type: 'STRING' }],
      tasks: [
        transfer('copy', {
          tables: ['items', { name: '{{ inputs.table }}', where: 'id > 1' }, 'absent'],
          logLevel: 'debug',
          allowFailure: true,
        }),
        query('read', { sql: 'SELECT note FROM items WHERE id = 1' }),
        echo('cell', `{{ ${note} }}% {{ outputs.copy.vars.failedTables }}`),
        echo('tag', `{% if true %} {{- ${note} }}{% endif %}{# {{ #}`),
        echo('raw', '{% raw %}{{ 1 }}{% endraw %}'),
        query('script', { fileInput: 'script.sql' }),
        dump('dump', { query: 'SELECT 1 AS n', directory: 'out', fileOutput: '{sourcetable}{{ flow.id }}.csv' }),
        transfer('wide', { ...sharded, maxErrors: 1, rejects: 'bad.jsonl' }),
        transfer('too_wide', sharded),
      ],
      errors: [echo('cause', '{{ outputs.too_wide.vars.error }}')],
    };
    const file = ownFile(flow, { 'script.sql': echoSql('file', ODD_TEXT) });
    const yaml = await compileFor(kestra, file, { native, memory: '512m', cpus: 1.5 });
    const execution = await kestra.run(yaml, { secrets, inputs: { table: ODD_TABLE } });
    expect(execution.state).toBe('FAILED');
    expectNoPassword(yaml + JSON.stringify(execution.stored));

    const { exitCode, vars } = execution.task('copy').outputs;
    expect(exitCode).toBeGreaterThan(0);
    expect(vars, execution.log).toMatchObject({ totalRows: 502, loadedTables: 2, failedTables: ['absent'] });
    expect(execution.logs).toContainEqual(expect.objectContaining({ taskId: 'copy', level: 'ERROR' }));
    await expectItems(source, target);
    expect(await target.count(postgres.quote(ODD_TABLE))).toBe(2);
    expect(await echoes(target), execution.log).toEqual({
      cell: `${ODD_TEXT}% ["absent"]`,
      tag: ODD_TEXT,
      raw: '{{ 1 }}',
      file: ODD_TEXT,
      cause: expect.stringContaining('note'),
    });
    expect(execution.tasks.filter(({ outputs }) => outputs.vars?.forged)).toEqual([]);

    const stored = async (id: string, name: string) =>
      (await kestra.file(execution.task(id).outputs.outputFiles![`output/${name}`])).toString();
    expect(await stored('dump', 'querysample.csv')).toBe('n\r\n1\r\n');
    expect(JSON.parse(await stored('wide', 'bad.jsonl')).row.id).toBe('1');
    expect(execution.task('wide').outputs.vars).toMatchObject({ insertedRows: 499, rejectedRows: 1 });
    expect(await target.checksum('narrow', ['id', 'note'])).toBe(
      await source.checksum('items WHERE id > 1', ['id', 'note']),
    );
    const rows = execution.metrics.filter(({ taskId, name }) => taskId === 'copy' && name === 'rows');
    expect(rows).toMatchObject([{ type: 'counter', value: 502 }]);

    // One shard has the row that does not fit. The other ends well, and nothing is published.
    const steps = execution.tasks.filter(({ taskId }) => /^too_wide(-shard-\d)?$/.test(taskId));
    expect(steps.map(({ state }) => state).sort()).toEqual(['FAILED', 'SUCCESS']);
  });

  test("a value stays text in a container of the flow's own", async () => {
    const kestra = await kestraEngine();
    const print =
      '`::${JSON.stringify({ outputs: { hex: Buffer.from(process.env.A + process.argv[1]).toString("hex") } })}::`';
    const box = {
      id: 'box',
      type: DOCKER_RUN,
      containerImage: BASE_IMAGE,
      pullPolicy: 'NEVER',
      networkMode: 'host',
      memory: { memory: '0.25g' },
      env: { A: '{{ inputs.text }}' },
      commands: ['node', '-p', print, '{{ inputs.text }}'],
    };
    const file = ownFile({ inputs: [{ id: 'text', type: 'STRING' }], tasks: [box] });
    const execution = await kestra.run(await compileFor(kestra, file), { inputs: { text: ODD_TEXT } });
    const hex = Buffer.from(ODD_TEXT.repeat(2)).toString('hex');
    expect(execution.task('box').outputs.vars, execution.log).toEqual({ hex });
  });
});

describe.skipIf(NO_KESTRA)("on Kestra's engine,", () => {
  test('the spellings that a flow may use are valid, and a FLOAT keeps its digits and its range', async () => {
    const kestra = await kestraEngine();
    const file = ownFile({
      inputs: [
        { id: 'share', type: 'FLOAT', defaults: 16777217.25, required: false, min: 0.5 },
        { id: 'full', type: 'BOOLEAN', defaults: 'TRUE' },
        { id: 'ids', type: 'ARRAY', defaults: [1, 'a'] },
      ],
      triggers: [{ id: 'at', type: SCHEDULE, cron: '0 3 * JAN mon-fri', timezone: 'europe/paris', disabled: true }],
      retry: { type: 'constant', interval: 'PT0.5M', maxDuration: 'P1W' },
      tasks: [
        say('say', '{{ inputs.share }} {{ inputs.full }} {{ inputs.ids }}', { level: 'warn', logLevel: 'warning' }),
      ],
    });
    const yaml = await compileFor(kestra, file);
    expect((await kestra.run(yaml)).log).toContain('WARN say 16777217.25 true [1,"a"]');
    const beyond = await kestra.run(yaml, { inputs: { share: '0.49999999999' } });
    expect([beyond.state, beyond.tasks.length]).toEqual(['FAILED', 1]);
    expect(beyond.log).toContain('takes a number from 0.5');
    await expect(kestra.run(yaml, { inputs: { share: '1; DROP' } })).rejects.toThrow('share');
  });

  test("a script runs on the worker without the server's secrets, and a request logs no encoded secret", async () => {
    const kestra = await kestraEngine();
    const { url, calls, stop } = await startWebhook();
    onTestFinished(stop);
    const script = shell('script', ['env | grep -e ^SECRET_ -e ^TZ='], { env: { SECRET_OWN: 'mine' } });
    const call = { id: 'call', type: REQUEST, uri: `${url}/take/call?token={{ secret('TOKEN') }}` };
    const yaml = await compileFor(kestra, ownFile({ tasks: [script, call] }));
    const { logs, log } = await kestra.run(yaml, { secrets: { TOKEN: PASSWORD } });
    const printed = logs.filter(({ level, message }) => level === 'INFO' && /^\w+=/.test(message ?? ''));
    expect(printed.map(({ message }) => message).sort(), log).toEqual(['SECRET_OWN=mine', `TZ=${TIME_ZONE}`]);
    expect(calls[0].query.get('token')).toBe(PASSWORD);
    expectNoPassword(log);
  });

  test("a command gets a file of Kestra's storage as a local one", async () => {
    const kestra = await kestraEngine();
    const tasks = [
      shell('write', ['echo kept > a.txt'], { outputFiles: ['a.txt'] }),
      shell('read', ["cat {{ outputs.write.outputFiles['a.txt'] }}"]),
    ];
    const { log } = await kestra.run(await compileFor(kestra, ownFile({ tasks })));
    expect(log).toContain('INFO read kept');
  });

  test('a schedule is in UTC, and the times that pass during a run do not pile up', async () => {
    const kestra = await kestraEngine();
    const { url, calls, stop } = await startWebhook();
    // The engine's own zone is an hour or two ahead of UTC, so that it would seldom be due there.
    const hours = new Set([0, 180_000].map((ms) => new Date(Date.now() + ms).getUTCHours()));
    const call = {
      id: 'call',
      type: REQUEST,
      uri: `${url}/take/call`,
      params: { at: '{{ trigger.date }}', day: "{{ trigger.date ?? execution.startDate | date('yyyy-MM-dd HH') }}" },
    };
    const pause = shell('pause', ['sleep 6']);
    const trigger = { id: 'often', type: SCHEDULE, cron: `*/2 * ${[...hours].join()} * * *`, withSeconds: true };
    const flow = { namespace: freshNamespace(), triggers: [trigger], tasks: [call, pause] };
    const disabled = await compileFor(kestra, flowFile({ ...flow, disabled: true }));
    onTestFinished(() => kestra.save(disabled).then(stop));
    await kestra.save(await compileFor(kestra, flowFile(flow)));

    await expect.poll(() => calls.length, { timeout: 120_000 }).toBeGreaterThan(2);
    const { at, day } = Object.fromEntries(calls[0].query);
    expect(at).toBe(new Date(at).toISOString());
    expect(day).toBe(at.slice(0, 13).replace('T', ' '));
    expect(Date.parse(calls[2].query.get('at')!) - Date.parse(at)).toBeGreaterThan(4000);
  });
});
