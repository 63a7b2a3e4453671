import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loggingServer } from '../replicate/support.js';
import { freshDatabase, mysql, postgres } from '../support/index.js';
import { docker, DOCKER_HOST } from './support/docker.js';
import { type Fields, say, scratchFolder } from './support/flows.js';
import { type Execution, kestraWithPlugin, NO_KESTRA } from './support/kestra-engine/index.js';
import { mockRegistry } from './support/mock-registry.js';
import { IN_DOCKER, native, nativeFlow, onWorker } from './support/native.js';
import { echoes, echoSql, expectItems, expectNoPassword, ODD_TABLE, ODD_TEXT, PASSWORD, shop } from './support/shop.js';

const CORE = 'io.kestra.plugin.core';
const target = "{{ secret('TARGET') }}";
const sideBySide = (tasks: Fields[]) => [{ id: 'all', type: `${CORE}.flow.Parallel`, tasks }];
const linesOf = ({ logs }: Execution, id: string, level: string) =>
  logs.flatMap((line) => (line.taskId === id && line.level === level ? (line.message ?? []) : [])).join('\n');

describe.skipIf(NO_KESTRA || !DOCKER_HOST)("the native plugin on Kestra's engine, which needs Docker,", () => {
  const loggingDatabase = loggingServer(postgres);

  test.for(['Docker', 'Process'])('moves awkward rows behind an awkward password, by %s', async (runner) => {
    const kestra = await kestraWithPlugin();
    const made = await shop();
    const place = runner === 'Process' ? onWorker() : {};
    const { source } = made.pluginDefaults[0].values;
    const { hostname, port } = new URL(made.source.url);
    const flow = nativeFlow(
      [
        native('Transfer', 'copy', {
          ...{ source, target, loadMode: '{{ vars.mode }}', ...place },
          tables: ['{{ inputs.table }}', { name: 'items', where: 'id <= {{ vars.last }}' }],
        }),
        native('Query', 'read', { target, sql: 'SELECT note, NULL AS nothing FROM items WHERE id = 1', ...place }),
        native('Query', 'again', { target, sql: echoSql('again', '{{ outputs.read.vars.row.note }}'), ...place }),
        native('Diff', 'same', {
          ...{ target, tables: '{{ ["items"] }}', logLevel: 'DEBUG', sourceConnectionType: 'mysql', ...place },
          sourceConnectString: `Server=${hostname};Password={{ secret('PASSWORD') }};Port=${port};User Id=${made.user};Database=${made.source.name}`,
        }),
        say('keys', '{{ outputs.read.vars.row | keys }}'),
        say('said', '{{ outputs.copy.vars.totalRows + 1 }} and {{ outputs.copy.exitCode }}'),
      ],
      { variables: { mode: 'create', last: 500 }, inputs: [{ id: 'table', type: 'STRING' }] },
    );
    const run = await kestra.run(flow, { secrets: made.secrets, inputs: { table: ODD_TABLE } });

    expect(run.state, run.log).toBe('SUCCESS');
    await expectItems(made.source, made.target);
    expect(await made.target.count(postgres.quote(ODD_TABLE))).toBe(3);
    expect(await echoes(made.target)).toEqual({ again: ODD_TEXT });
    expect(run.task('copy').outputs.vars).toMatchObject({ status: 'loaded', totalRows: 503, loadedTables: 2 });
    expect(run.task('read').outputs.vars!.row).toMatchObject({ note: ODD_TEXT });
    // Kestra 1.3 stores no null.
    expect(linesOf(run, 'keys', 'INFO')).toBe(kestra.version === '2' ? '["note","nothing"]' : '["note"]');
    expect(run.task('same').outputs.vars).toMatchObject({ comparedTables: 1, differentTables: [] });
    expect(linesOf(run, 'said', 'INFO')).toBe('504 and 0');
    expect(linesOf(run, 'copy', 'INFO')).toContain('Total rows : 503');
    const metrics = run.metrics.filter(({ taskId }) => taskId === 'copy');
    expect(metrics).toContainEqual(expect.objectContaining({ name: 'rows', type: 'counter', value: 503 }));
    expect(metrics).toContainEqual(expect.objectContaining({ name: 'transfer', type: 'timer' }));
    expectNoPassword(JSON.stringify(run.stored));
  });

  test('migrates a database, and keeps a copy current', async () => {
    const kestra = await kestraWithPlugin();
    const source = await loggingDatabase(
      "CREATE TABLE items (id int PRIMARY KEY, note text); INSERT INTO items VALUES (1, 'a'), (2, 'b')",
    );
    const [migrated, followed] = await Promise.all([freshDatabase(mysql), freshDatabase(postgres)]);
    const follow = { name: 'native', source: source.url, target: followed.url, until: 'caught-up' };
    const run = await kestra.run(
      nativeFlow([
        native('Migrate', 'migrate', { source: source.url, target: migrated.url, nJobs: 1, logLevel: 'DEBUG' }),
        native('Replicate', 'first', follow),
        native('Query', 'change', { target: source.url, sql: "UPDATE items SET note = 'c' WHERE id = 2" }),
        native('Replicate', 'second', follow),
        native('Replicate', 'drop', { ...follow, until: undefined, action: 'drop' }),
      ]),
    );

    expect(run.state, run.log).toBe('SUCCESS');
    expect(await migrated.column('SELECT note FROM items ORDER BY id')).toEqual(['a', 'b']);
    expect(await migrated.primaryKey('items')).toEqual(['id']);
    expect(await followed.column('SELECT note FROM items ORDER BY id')).toEqual(['a', 'c']);
    expect(run.task('migrate').outputs.vars).toMatchObject({ loadedTables: 1, totalRows: 2, notMigrated: 0 });
    expect(run.task('second').outputs.vars).toMatchObject({ updatedRows: 1, copiedRows: 0, transactions: 1 });
    expect(linesOf(run, 'migrate', 'DEBUG')).toContain('Load Query 0 : SELECT');
  });

  test("reports a failed task's outputs, levels and metrics to its handler", async () => {
    const kestra = await kestraWithPlugin();
    const source = await freshDatabase(
      postgres,
      'CREATE TABLE good AS SELECT 1 AS n; CREATE TABLE bad AS SELECT 1.25::numeric(4, 2) AS n',
    );
    const narrow = await freshDatabase(postgres, 'CREATE TABLE good (n int); CREATE TABLE bad (n numeric(4, 1))');
    const run = await kestra.run(
      nativeFlow([native('Transfer', 'copy', { source: source.url, target: narrow.url, tables: 'good,bad' })], {
        errors: [say('alert', '{{ outputs.copy.exitCode }} {{ outputs.copy.vars.failedTables }}')],
      }),
    );

    expect(run.state).toBe('FAILED');
    expect([await narrow.count('good'), await narrow.count('bad')]).toEqual([1, 0]);
    expect(linesOf(run, 'alert', 'INFO'), run.log).toBe('40 ["bad"]');
    const { vars } = run.task('copy').outputs;
    expect(vars).toMatchObject({ loadedTables: 1, totalRows: 1, error: expect.stringContaining('bad') });
    expect(vars).not.toHaveProperty('status');
    expect(linesOf(run, 'copy', 'ERROR')).toContain('1.25');
    expect(linesOf(run, 'copy', 'WARN')).toContain('To load only the failed tables');
    expect(run.metrics).toContainEqual(expect.objectContaining({ name: 'rows', value: 1 }));
  });

  test.for(['Docker', 'Process'])("passes files in and out through Kestra's storage, by %s", async (runner) => {
    const kestra = await kestraWithPlugin();
    const database = await freshDatabase(
      postgres,
      `CREATE TABLE items (id int, note text); INSERT INTO items VALUES (1, 'a'), (2, 'é'), (3, 'long');
      CREATE TABLE narrow (id int, note varchar(1));
      CREATE TABLE scripts AS SELECT 'DELETE FROM items WHERE id = 3' AS sql`,
    );
    const place = runner === 'Process' ? onWorker() : {};
    const from = { source: target, ...place };
    const run = await kestra.run(
      nativeFlow([
        native('Export', 'dump', {
          ...{ ...from, directory: 'night/one', fileOutput: 'items.csv' },
          ...{ fileInput: 'rows.sql', inputFiles: { 'rows.sql': 'SELECT * FROM items ORDER BY {{ 0 + 1 }}' } },
        }),
        native('Transfer', 'back', {
          source: '{{ outputs.dump.outputFiles[outputs.dump.vars.files[0]] }}',
          ...{ target, targetTable: 'narrow', maxErrors: 1, rejects: 'bad.jsonl', ...place },
        }),
        native('Export', 'typed', { ...from, sourceTable: 'narrow', fileOutput: 'narrow.parquet' }),
        native('Transfer', 'made', {
          source: "{{ outputs.typed.outputFiles['narrow.parquet'] }}",
          ...{ target, targetTable: 'made', loadMode: 'Create', ...place },
        }),
        native('Export', 'script', { ...from, sourceTable: 'scripts', fileOutput: 'script.csv', noHeader: true }),
        native('Query', 'delete', { target, fileInput: "{{ outputs.script.outputFiles['script.csv'] }}", ...place }),
      ]),
      { secrets: { TARGET: database.url } },
    );

    expect(run.state, run.log).toBe('SUCCESS');
    const stored = async (id: string, path: string) => {
      const { outputFiles } = run.task(id).outputs;
      expect(Object.keys(outputFiles!)).toEqual([path]);
      return (await kestra.file(outputFiles![path])).toString();
    };
    expect(await stored('dump', 'night/one/items.csv')).toBe('id,note\r\n1,a\r\n2,é\r\n3,long\r\n');
    expect(await stored('back', 'bad.jsonl')).toContain('"long"');
    expect(await database.column('SELECT note FROM made ORDER BY id')).toEqual(['a', 'é']);
    expect(await database.count('items')).toBe(2);
  });

  test("reads a namespace's files, and gives the runner more variables", async () => {
    const kestra = await kestraWithPlugin();
    const database = await freshDatabase(postgres);
    const files = [
      { id: 'sql', name: 'sql/name.sql', content: "SELECT current_setting('work_mem') AS memory" },
      { id: 'csv', name: 'people.csv', content: 'id,name\n1,Ann\n' },
    ];
    const run = await kestra.run(
      nativeFlow([
        ...files.flatMap(({ id, name, content }) => [
          { id, type: `${CORE}.storage.Write`, content },
          {
            ...{ id: `${id}_up`, type: `${CORE}.namespace.UploadFiles`, namespace: '{{ flow.namespace }}' },
            filesMap: { [name]: `{{ outputs.${id}.uri }}` },
          },
        ]),
        native('Transfer', 'people', { source: 'nsfile:///people.csv', target: database.url, loadMode: 'Create' }),
        native('Query', 'ask', {
          ...{ target: database.url, fileInput: 'sql/name.sql', namespaceFiles: { enabled: true } },
          env: { PGOPTIONS: '-c work_mem={{ 3 + 4 }}MB' },
        }),
      ]),
    );

    expect(run.state, run.log).toBe('SUCCESS');
    expect(await database.rows('SELECT id, name FROM people')).toEqual([['1', 'Ann']]);
    expect(run.task('ask').outputs.vars!.row).toEqual({ memory: '7MB' });
  });

  test('passes only the settings that a task has, and none as an argument', async () => {
    const kestra = await kestraWithPlugin();
    const task = native('Export', 'shown', {
      ...{ sourceTable: 'items', columns: ['a', '{{ 1 + 1 }}'], merge: false },
      ...{ awsAccessKeyId: 'key', awsSecretAccessKey: "{{ 'hidden' }}" },
      ...onWorker(`echo "arguments=$*"; env | grep '^AWS_\\|^ROWFERRY_'`),
    });
    const run = await kestra.run(nativeFlow([task]));

    expect(linesOf(run, 'shown', 'INFO').split('\n').sort()).toEqual([
      ...['AWS_ACCESS_KEY_ID=key', 'AWS_EC2_METADATA_DISABLED=true', 'AWS_SECRET_ACCESS_KEY=hidden'],
      ...['ROWFERRY_COLUMNS=["a","2"]', 'ROWFERRY_FILES_LOST=relative', 'ROWFERRY_LOGFORMAT=kestra'],
      ...['ROWFERRY_MERGE=false', 'ROWFERRY_SOURCETABLE=items', 'arguments=export'],
    ]);
  });

  test('refuses to write what would be lost, and says what else is wrong', async () => {
    const kestra = await kestraWithPlugin();
    const folder = scratchFolder();
    const memory = { source: 'duckdb::memory:', query: 'SELECT 1 AS n' };
    const create = { sql: 'CREATE TABLE t AS SELECT 1' };
    const refused: [Fields, string][] = [
      [native('Query', 'duck', { target: "{{ secret('DUCK') }}", ...create }), 'would be lost'],
      [native('Query', 'near', { target: 'duckdb:here.duckdb', ...create, ...onWorker() }), 'would be lost'],
      [native('Export', 'absolute', { ...memory, fileOutput: '/tmp/rows.csv' }), '"fileOutput" leads out'],
      [native('Export', 'upward', { ...memory, directory: 'a', fileOutput: '../../b.csv' }), '"directory" leads out'],
      [native('Transfer', 'unnamed', { source: 'kestra:///a/b.csv', target: 'duckdb::memory:' }), 'Add "targetTable"'],
      [native('Query', 'gone', { target: 'duckdb::memory:', fileInput: 'kestra:///a/b.sql' }), 'cannot be read'],
      [native('Query', 'long', { target: 'duckdb::memory:', sql: '{{ range(1, 40000) }}' }), 'is longer than'],
      [native('Query', 'absent', { ...create, ...onWorker(), executable: join(folder, 'none') }), 'Install rowferry'],
      [native('Query', 'unknown', { target: '{{ vars.none }}', ...create }), 'Its log has the cause'],
      [native('Query', 'other', { ...create, ...onWorker(), executable: 'true' }), 'gave no report'],
      [native('Transfer', 'word', { ...memory, loadMode: "{{ 'Apend' }}", ...onWorker() }), 'takes one of Append'],
    ];
    const tasks = [
      ...refused.map(([task]) => ({ ...task, allowFailure: true })),
      native('Query', 'kept', { target: `duckdb:${folder}/kept.duckdb`, ...create, ...onWorker() }),
      native('Export', 'written', { ...memory, fileOutput: `${folder}/rows.csv`, ...onWorker() }),
    ];
    const run = await kestra.run(nativeFlow(sideBySide(tasks)), { secrets: { DUCK: 'duckdb:/tmp/lost.duckdb' } });

    for (const [{ id }, cause] of refused) {
      const { outputs } = run.task(id as string);
      expect(outputs.vars?.error, run.log).toContain(cause);
      expect(outputs.exitCode).not.toBe(0);
    }
    expect(['kept.duckdb', 'rows.csv'].map((name) => existsSync(join(folder, name)))).toEqual([true, true]);
  });

  test('masks in outputs and in the log each secret that a task uses, however it is escaped', async () => {
    const kestra = await kestraWithPlugin();
    const database = await freshDatabase(postgres);
    const select = (secret: string) =>
      `SELECT v AS plain, to_json(to_json(v)::text) AS json, ARRAY[v] AS list, ROW(v) AS pair, length(v) AS n
      FROM (SELECT $v$${secret}$v$::text AS v) AS given`;
    const call = "{{ secret('TOKEN') }}";
    const tasks = [
      native('Query', 'called', { target, sql: select(call) }),
      native('Query', 'input', { target, sql: select('{{ inputs.token }}') }),
      native('Query', 'file', { target, fileInput: 'q.sql', inputFiles: { 'q.sql': select(call) } }),
      native('Query', 'failed', { target, sql: `SELECT quote_ident($v$${call}$v$)::int`, allowFailure: true }),
    ];
    const run = await kestra.run(nativeFlow(sideBySide(tasks), { inputs: [{ id: 'token', type: 'SECRET' }] }), {
      secrets: { TARGET: database.url, TOKEN: PASSWORD },
      inputs: { token: PASSWORD },
    });

    for (const id of ['called', 'input', 'file'])
      expect(run.task(id).outputs.vars?.row, `${id}\n${run.log}`).toMatchObject({
        plain: 'xxxxx',
        n: String(PASSWORD.length),
      });
    expect(run.task('failed').outputs.vars!.error).toContain('xxxxx');
    expectNoPassword(JSON.stringify([run.tasks, run.logs]));
  });

  test("gives the task runner's credentials to the registry, which is a mock", async () => {
    const kestra = await kestraWithPlugin();
    const registry = await mockRegistry('etl', 'Pw-of-the-registry');
    const credentials = { registry: registry.host, username: 'etl', password: "{{ secret('REGISTRY') }}" };
    const task = native('Query', 'pull', {
      ...{ target: 'duckdb::memory:', sql: 'SELECT 1', containerImage: registry.image },
      taskRunner: { ...IN_DOCKER, pullPolicy: 'ALWAYS', credentials },
    });
    const run = await kestra.run(nativeFlow([task]), { secrets: { REGISTRY: 'Pw-of-the-registry' } });

    // The image is empty, so its container gets as far as looking for the runner.
    expect(run.log).toMatch(/"rowferry\\?": executable file not found/);
    expect(await docker.listImages({ filters: { reference: [registry.image] } })).toHaveLength(1);
  });
});
