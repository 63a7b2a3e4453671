import { expect, test } from 'vitest';
import { Graph } from '../../../plugin/airflow/graph.js';
import { python } from '../../../plugin/airflow/python.js';
import { dataPathsIn, mountFor } from '../../../plugin/flow/data-paths.js';
import { writtenPasswords } from '../../../plugin/flow/written-secrets.js';
import { flowOf, forKestra } from '../support/compilers.js';
import { type Fields, dump, say, transfer } from '../support/flows.js';
import { IMAGE } from '../support/images.js';

const SERVER = "{{ secret('URL') }}";
const exporting = (fields: Fields) =>
  flowOf({ tasks: [dump('dump', { source: SERVER, sourceTable: 't', fileOutput: 'a.csv', ...fields })] });
const loading = (source: string, target = SERVER) =>
  flowOf({ tasks: [transfer('load', { source, target, sourceTable: source === SERVER ? 't' : undefined })] });
const forAirflow = (flow: ReturnType<typeof flowOf>) =>
  new Graph(flow, { image: IMAGE, operator: 'docker' }).nodes[1].args;

test.for<[Fields, string[]]>([
  [{ fileOutput: 'a.csv' }, ['writes /flows']],
  [{ directory: '/data/{sourcetable}/x', fileOutput: 'a.csv' }, ['writes /data']],
  [{ directory: 'out', fileOutput: '../other/a.csv' }, ['writes /flows/other']],
  [{ source: 'in/year=2024/a.csv.gz' }, ['reads /flows/in/year=2024/a.csv.gz']],
  [{ source: 'in/*/a.parquet', target: 'duckdb:db/w.duckdb' }, ['reads /flows/in', 'writes /flows/db']],
  [{ sourceConnectionType: 'duckdbstream', sourceServer: '/db/w' }, ['writes /db']],
  [
    { targetConnectionType: 'duckdb', targetConnectString: 'Data Source=db/w;temp_directory=/x/y' },
    ['writes /flows/db'],
  ],
  [{ source: 's3://bucket/*.csv', directory: 's3://bucket', fileOutput: 'a.csv' }, []],
  [{ source: 'duckdb::memory:', targetConnectionType: 'pgcopy', targetServer: '/run/postgresql' }, []],
  [{ source: 'postgres://host/a.csv', target: 'Host=a;Password=b/c' }, []],
])('a container with %o is given %o', ([settings, mounts]) => {
  const flow = flowOf({ tasks: [say('say', '')] });
  const found = dataPathsIn(settings).map(
    (path) => `${path.writesFolder ? 'writes' : 'reads'} ${mountFor(flow, path)}`,
  );
  expect(found).toEqual(mounts);
});

test("Kestra stores an export's files, and their tokens stay for the runner", () => {
  const [task] = forKestra(
    exporting({ directory: 'out/{{ flow.id }}', fileOutput: '{sourcetable}{{ flow.id }}.csv' }),
  ).tasks;
  expect(task).toMatchObject({ outputFiles: ['output/**'], user: '0' });
  expect(task.env).not.toHaveProperty('ROWFERRY_DIRECTORY');
  expect(task.env.ROWFERRY_FILEOUTPUT).toBe('output/{{ flow.id }}/{sourcetable}{{ flow.id }}.csv');
});

test('an export to S3 needs no folder, and gets its key from a secret', () => {
  const key = { awsAccessKeyId: 'ID', awsSecretAccessKey: "{{ secret('KEY') }}" };
  const flow = exporting({ directory: 's3://{{ flow.id }}', ...key });
  const [task] = forKestra(flow).tasks;
  expect(task).not.toHaveProperty('outputFiles');
  expect(task.env.AWS_SECRET_ACCESS_KEY).toBe("{{ secret('KEY') | replace(vars.rowferry.escapeBraces, regexp=true) }}");
  expect(forAirflow(flow).writes).toBeUndefined();
  expect(python(forAirflow(flow).env)).toContain('"AWS_SECRET_ACCESS_KEY": rf.Secret("KEY")');

  expect(writtenPasswords(flow)).toEqual([]);
  expect(writtenPasswords(exporting({ ...key, awsSecretAccessKey: 'plain' }))).toMatchObject([{ password: 'plain' }]);
  expect(() => exporting({ awsAccessKeyId: 'ID' })).toThrow('Give both');
});

test('Kestra is refused the local paths that would not outlive a task', () => {
  expect(() => forKestra(loading('in/*.csv'))).toThrow(/"source" is a local path.*s3:/);
  expect(() => forKestra(loading(SERVER, 'duckdb:w.duckdb'))).toThrow('"target" is a local path');
  expect(() => forKestra(exporting({ directory: '/data' }))).toThrow(/"directory" is a local path.*relative/);
});

test('Airflow gets absolute paths, and mounts a source unless it lies in a writable folder', () => {
  const args = forAirflow(loading('in/{{ flow.id }}.csv', 'duckdb:db/w.duckdb'));
  expect(args).toMatchObject({ writes: ['/flows/db'], reads: ['/flows/in'] });
  expect(python(args.env)).toContain('rf.text("/flows/in/", c.get("flow", "id"), ".csv")');
  expect(python(args.env)).toContain('"ROWFERRY_TARGET": "duckdb:/flows/db/w.duckdb"');
  expect(forAirflow(loading('in/a.csv', 'duckdb:w.duckdb')).reads).toBeUndefined();
});

test.for([forKestra, forAirflow])('a directory that might be anywhere is refused by %o', (compile) => {
  expect(() => compile(exporting({ directory: '{{ flow.id }}' }))).toThrow('"directory" starts with an expression');
});
