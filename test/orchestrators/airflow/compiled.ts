import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'vitest';
import { compileForAirflow } from '../../../plugin/airflow/compile.js';
import { readFlowFile } from '../../../plugin/flow/subflows.js';
import { CHECKOUT, pageOf } from '../../docs/manual.js';
import { failure, shell, subflow } from '../../flows/meaning/case.js';
import { postgres } from '../../support/index.js';
import { compiled, connectedShop } from '../support/airflow/scene.js';
import type { Airflow } from '../support/airflow/server.js';
import { containersWith, DOCKER_HOST } from '../support/docker.js';
import { DOCKER_RUN, dump, type Fields, flowText, group, query, say, SCHEDULE, transfer } from '../support/flows.js';
import { BASE_IMAGE, IMAGE } from '../support/images.js';
import {
  echo,
  echoes,
  echoSql,
  expectItems,
  expectNoPassword,
  ODD_TABLE,
  ODD_TEXT,
  PASSWORD,
} from '../support/shop.js';

const RETRY = { type: 'constant', interval: 'PT0.1S', maxAttempts: 2 };
const APPEND = { sourceTable: 'items', loadMode: 'Append', degree: 1 };
const OTHER_IMAGE = `console.log('2024-01-01T00:00:00.000 +00:00 -|- FastTransfer -|- r -|- INFORMATION -|- t -|- Total rows : 7');
  console.log('::{"outputs":{"n":"framed"}}::')`;

/** Its secrets are Connections: one that holds just a password, and one to a database. */
async function shopWithSecrets(airflow: Airflow, context: TestContext) {
  const { source, target, user, ids } = await connectedShop(airflow, context);
  const password = `{{ secret('${await airflow.connect({ conn_type: 'generic', password: PASSWORD })}') }}`;
  const values = {
    source: `mysql://${user}:${password}@${new URL(source.url).host}/${source.name}`,
    target: `{{ secret('${ids.COPY}') }}`,
    loadMode: 'Create',
  };
  return { source, target, password, ids, pluginDefaults: [{ type: 'rowferry', values }] };
}

export function testCompiledDags(airflow: Airflow): void {
  test('a compiled DAG moves rows in processes, and handles failures as the flow says', async (context) => {
    const { expect } = context;
    const { source, target, password, ids, pluginDefaults } = await shopWithSecrets(airflow, context);
    await target.run('CREATE TABLE wide (id int, note text); CREATE TABLE narrow (id int, note char(3))');
    const flow = {
      id: 'process',
      pluginDefaults,
      inputs: [
        { id: 'table', type: 'STRING' },
        { id: 'shards', type: 'INT', defaults: 2 },
        { id: 'least', type: 'INT', defaults: 100 },
        { id: 'since', type: 'DATETIME', defaults: '2024-12-31T23:30:00Z' },
      ],
      tasks: [
        transfer('copy', { tables: ['items', '{{ inputs.table }}', 'absent'], allowFailure: true }),
        transfer('wide', { ...APPEND, targetTable: 'wide', shards: '{{ inputs.shards }}', retry: RETRY }),
        transfer('narrow', { ...APPEND, targetTable: 'narrow', shards: 2, allowFailure: true }),
        echo('never', '', { runIf: '{{ outputs.copy.vars.totalRows < inputs.least }}' }),
        query('read', { sql: `SELECT note, $said$${password}$said$ AS leak FROM items WHERE id = 1` }),
        say('say', '{{ outputs.read.vars.row }}', { level: 'WARN' }),
        echo('leak', '{{ outputs.read.vars.row.leak }}'),
        echo(
          'cell',
          "{{ outputs.read.vars.row.note }}|{{ outputs.never.vars.totalRows ?? 'none' }}|{{ outputs.wide.vars.totalRows }}|{{ outputs.narrow.exitCode }}",
        ),
        echo('day', "{{ trigger.date ?? inputs.since | date('yyyy-MM-dd HH%', timeZone='Europe/Paris') }}"),
        query('stuck', { sql: 'SELECT pg_sleep(100)', timeout: 'PT1S', allowFailure: true }),
        transfer('fails', { tables: ['absent'] }),
        group('Sequential', 'later', [say('unreached', 'no')], { finally: [say('unneeded', 'no')] }),
      ],
      errors: [query('alert', { sql: echoSql('order', '{{ outputs.fails.vars.failedTables }}') })],
      finally: [query('last', { fileInput: 'last.sql' })],
    };
    const { dag } = await compiled(airflow, flow, ['--operator', 'bash'], { 'last.sql': echoSql('order', ODD_TEXT) });
    const { state, states, xcom, log, everything } = await airflow.run('company.data.process', dag, {
      table: ODD_TABLE,
    });

    expect(states, log).toMatchObject({
      copy: 'success',
      'wide.-load[0]': 'success',
      'wide.-load[1]': 'success',
      wide: 'success',
      narrow: 'upstream_failed',
      never: 'skipped',
      fails: 'failed',
      unreached: 'upstream_failed',
      unneeded: 'skipped',
    });
    expect(state).toBe('failed');
    await expectItems(source, target);
    expect(await target.count(postgres.quote(ODD_TABLE))).toBe(3);
    expect(await target.checksum('wide', ['id', 'note'])).toBe(await source.checksum('items', ['id', 'note']));
    expect(await target.count('narrow')).toBe(0);
    expect(xcom['wide.-load[1]']).toMatchObject({ runId: xcom.wide.runId, status: 'loaded' });
    expect(await echoes(target)).toEqual({
      leak: PASSWORD,
      cell: `${ODD_TEXT}|none|500|1`,
      day: '2025-01-01 00%',
      order: `["absent"]+${ODD_TEXT}`,
    });
    expect(xcom.copy).toMatchObject({ totalRows: 503, failedTables: ['absent'] });
    expect(xcom.stuck).toMatchObject({ error: expect.stringContaining('It timed out after PT1S.') });
    expect(xcom.read.return_value).toMatchObject({ row: { note: ODD_TEXT, leak: 'xxxxx' } });
    expect(log).toMatch(/^say warning .*"leak":"xxxxx"/m);
    expectNoPassword(everything);
    const events = "asset_event JOIN asset ON asset.id = asset_id WHERE source_dag_id = 'company.data.process'";
    expect(await airflow.column(`SELECT uri FROM ${events}`)).toEqual([`rowferry://${ids.COPY}/wide`]);
  });

  test.skipIf(!DOCKER_HOST)('a compiled DAG moves rows in containers, which needs Docker', async (context) => {
    const { expect } = context;
    const { source, target, password, pluginDefaults } = await shopWithSecrets(airflow, context);
    const flow = {
      id: 'docker',
      pluginDefaults,
      tasks: [
        transfer('copy', {
          sourceTable: 'items',
          loadMode: 'Create',
          shards: 2,
          maxErrors: 1,
          rejects: 'bad/rows.csv',
        }),
        dump('dump', { query: 'SELECT 1 AS n', directory: 'out', fileOutput: '{sourcetable}-{{ flow.id }}.csv' }),
        { id: 'other', type: DOCKER_RUN, containerImage: BASE_IMAGE, commands: ['node', '-e', OTHER_IMAGE] },
        shell('script', ['test ! -e /bin/ls'], { containerImage: BASE_IMAGE, taskRunner: undefined }),
        {
          id: 'own',
          type: DOCKER_RUN,
          containerImage: IMAGE,
          commands: [
            ...['query', '--target', pluginDefaults[0].values.target, '--sql'],
            echoSql(
              'own',
              '{{ outputs.copy.vars.totalRows }} {{ outputs.other.vars.totalRows }} {{ outputs.other.vars.n }} {{ outputs.script.exitCode }}',
            ) + `; SELECT $said$${password}$said$ AS leak`,
          ],
        },
      ],
      finally: [query('last', { fileInput: 'last.sql' })],
    };
    const flags = ['--network', 'host', '--memory', '512m', '--pull', 'NEVER'];
    const { dag, folder } = await compiled(airflow, flow, flags, { 'last.sql': echoSql('file', ODD_TEXT) });
    const { state, xcom, log, everything } = await airflow.run('company.data.docker', dag);

    expect(state, log).toBe('success');
    await expectItems(source, target);
    expect(readFileSync(join(folder, 'out/query-docker.csv'), 'utf8')).toBe('n\r\n1\r\n');
    expect(readFileSync(join(folder, 'bad/rows.csv'), 'utf8')).toBe('');
    expect(await echoes(target)).toEqual({ own: '500 7 framed 0', file: ODD_TEXT });
    expect(xcom.own).toMatchObject({ row: { leak: 'xxxxx' } });
    expectNoPassword(everything);
    expect(await containersWith(target.name)).toEqual([]);
  });

  test('a script keeps the digits of its outputs, and fails at its timeout whatever its exit code', async ({
    expect,
  }) => {
    const tasks = [
      shell('ids', [`echo '::{"outputs":{"id":9007199254740993,"price":1.50}}::'`]),
      say('say', '{{ outputs.ids.vars }}'),
      shell('traps', ["trap 'exit 0' TERM", 'sleep 600 & wait'], { timeout: 'PT2S' }),
    ];
    const { dag } = await compiled(airflow, { id: 'script', tasks }, []);
    const { xcom, log } = await airflow.run('company.data.script', dag);
    expect(log).toContain('say info {"id":"9007199254740993","price":"1.50"}');
    expect(xcom.traps.error).toBe('It timed out after PT2S.');
  });

  test("a script's secrets are masked by their variables' names, and its outputs may have any name", async (context) => {
    await airflow.api('POST', 'variables', { key: 'DSN', value: "Server=db;Password=it's me;" });
    const env = { DSN: "{{ secret('DSN') }}", API_TOKEN: '{{ flow.id }}-key' };
    const outputs = `printf '::{"outputs":{"_flow":"%s","return_value":1}}::\\n' "$API_TOKEN"`;
    const tasks = [
      shell('prints', ['echo "is $API_TOKEN"', 'rest=${DSN#*Password=}; echo "and ${rest%;}"', outputs], { env }),
      say('say', "{{ outputs.prints.vars['_flow'] == 'named-key' }}"),
    ];
    const { log } = await airflow.run('company.data.named', (await compiled(airflow, { id: 'named', tasks }, [])).dag);
    for (const line of ['prints info is xxxxx', 'prints info and xxxxx', 'say info true'])
      context.expect(log.split('\n')).toContain(line);
  });

  test('a run with an input that the flow does not have is stopped', async ({ expect }) => {
    const flow = { id: 'typo', inputs: [{ id: 'day', type: 'INT', defaults: 1 }], tasks: [say('say', 'hello')] };
    const { state, xcom } = await airflow.run('company.data.typo', (await compiled(airflow, flow, [])).dag, { dya: 2 });
    expect([state, xcom['_flow.-start'].error]).toEqual([
      'failed',
      expect.stringContaining('The flow has no input "dya"'),
    ]);
  });

  test("a subflow's state is WARNING after an allowed failure, unless the warning is allowed too", async (context) => {
    const child = (id: string, fields: Fields) =>
      flowText({ id, tasks: [failure('breaks', { allowFailure: true, ...fields })] });
    const files = { 'loud.yaml': child('loud', {}), 'quiet.yaml': child('quiet', { allowWarning: true }) };
    const calls = [subflow('loud', 'loud', { allowWarning: true }), subflow('quiet', 'quiet')];
    const { dag } = await compiled(airflow, { id: 'warns', tasks: [group('Parallel', 'both', calls)] }, [], files);
    const { xcom, log } = await airflow.run('company.data.warns', dag);
    context.expect([xcom.loud.state, xcom.quiet.state], log).toEqual(['WARNING', 'SUCCESS']);
  });

  test('a missed time runs no task and fails, unless the trigger asks for the last', async ({ expect }) => {
    const missed = new Date(Date.now() - 6 * 3600_000);
    missed.setUTCMinutes(0, 0, 0);
    const runAfterPause = async (id: string, recoverMissedSchedules?: string) => {
      const triggers = [
        { id: 'daily', type: SCHEDULE, cron: `0 ${missed.getUTCHours()} * * *`, recoverMissedSchedules },
      ];
      const { dag } = await compiled(
        airflow,
        { id, triggers, tasks: [say('say', 'for {{ trigger.date }} as {{ execution.id }}')] },
        [],
      );
      // With a start date, Airflow treats a new DAG like one that has been paused.
      await airflow.add(
        `company.data.${id}`,
        dag.replace('catchup=', 'start_date=__import__("pendulum").datetime(2020, 1, 1), $&'),
      );
      return airflow.result(`company.data.${id}`);
    };
    const [skipped, recovered] = await Promise.all([runAfterPause('skips'), runAfterPause('recovers', 'LAST')]);
    expect([skipped.state, skipped.states.say]).toEqual(['failed', 'upstream_failed']);
    expect(skipped.log).toContain(`The run for ${missed.toISOString().slice(0, 19)}Z was missed`);
    expect(recovered.log).toMatch(new RegExp(`for ${missed.toISOString()} as [\\da-f-]{36}$`, 'm'));
  });

  test("a DAG has the flow's settings and the flags', and a missing secret stops it", async ({ expect }) => {
    const retry = { type: 'exponential', interval: 'PT10S', maxInterval: 'PT5M', maxAttempts: 4 };
    const flow = {
      id: 'settings',
      triggers: [{ id: 'leap', type: SCHEDULE, cron: '30 2 29 2 *', timezone: 'Europe/Paris' }],
      concurrency: { limit: 1 },
      tasks: [say('first', 'hello'), say('second', "{{ secret('ABSENT') }}", { retry, timeout: 'PT1H' })],
    };
    await airflow.api('POST', 'pools', { name: 'loads', slots: 1, include_deferred: false });
    const flags = ['--pool', 'loads', '--queue', 'big', '--owner', 'data', '--on-failure', 'builtins.print'];
    const { states, log } = await airflow.run('company.data.settings', (await compiled(airflow, flow, flags)).dag);

    expect(states.first).toBe('upstream_failed');
    expect(log).toContain('The secret ABSENT is missing');
    const [stored] = await airflow.column("SELECT data FROM serialized_dag WHERE dag_id = 'company.data.settings'");
    expect(JSON.parse(stored).dag).toMatchObject({
      timetable: { __var: { expressions: ['30 2 29 2 *'], timezone: 'Europe/Paris' } },
      max_active_runs: 1,
      has_on_failure_callback: true,
    });
    expect(await airflow.api('GET', 'dags/company.data.settings/tasks/second')).toMatchObject({
      ...{ pool: 'loads', queue: 'big', owner: 'data', retries: 3, retry_exponential_backoff: 2 },
      execution_timeout: { seconds: 3600 },
    });
  });

  test("a flow's groups are task groups, also around and inside mapped tasks", async ({ expect }) => {
    const each = group('ForEach', 'each', [group('Sequential', 'inner', [say('say', 'x')])], {
      values: '{{ flow.id }}',
    });
    const { dag } = await compiled(airflow, { id: 'groups', tasks: [group('Parallel', 'outer', [each])] }, []);
    const program = `${dag}
node = dag.get_task("say.-each")
while (node := node.task_group).group_id: print("in", node.__class__.__name__, node.group_display_name)`;
    expect((await airflow.python('-c', program)).match(/^in .*/gm)).toEqual([
      'in TaskGroup inner.-each',
      'in MappedTaskGroup each',
      'in TaskGroup each',
      'in TaskGroup outer',
    ]);
  });

  test("the manual's DAGs and the example flows load", async ({ expect }) => {
    const written = pageOf('docs/airflow.md').blocks.filter(({ language }) => language === 'python');
    const sources = [written.map(({ text }) => text).join('\n')];
    for (const name of readdirSync(join(CHECKOUT, 'flows')).filter((file) => file.endsWith('.yaml')))
      sources.push(
        compileForAirflow(await readFlowFile(join(CHECKOUT, 'flows', name)), { image: IMAGE, operator: 'docker' }),
      );
    const program = 'import sys\nfor source in sys.argv[1:]: exec(source, {})\nprint("loaded", len(sys.argv) - 1)';
    expect(await airflow.python('-c', program, ...sources)).toContain(`loaded ${sources.length}`);
  });

  test('a DAG says so if the provider is too old for it', async ({ expect }) => {
    const { dag } = await compiled(airflow, { id: 'newer', tasks: [say('say', 'hello')] }, []);
    const newer = dag.replace(/require\("\d+/, 'require("1000');
    await expect(airflow.add('company.data.newer', newer)).rejects.toThrow('Upgrade the provider');
  });
}
