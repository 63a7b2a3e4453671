import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { FlowDocument } from '../../plugin/flow/document.js';
import { flowJsonSchema } from '../../plugin/flow/json-schema.js';
import { InvalidFlow, readFlow } from '../../plugin/flow/read-flow.js';
import { writtenPasswords } from '../../plugin/flow/written-secrets.js';
import { CORE, folderWith } from '../flows/support.js';

const HEAD = 'id: f\nnamespace: n\n';
/** Seven lines, so what is added starts on line 8. */
const TRANSFER = `${HEAD}tasks:\n  - id: copy\n    type: rowferry.Transfer\n    source: mysql://a/b\n    target: postgres://c/d\n`;
const log = (id: string, message = 'm') => `{ id: ${id}, type: ${CORE}.log.Log, message: "${message}" }`;
/** Four lines. */
const LOG = `${HEAD}tasks:\n  - ${log('hello')}\n`;
const schedule = (fields: string) => `${LOG}triggers:\n  - id: t\n    type: ${CORE}.trigger.Schedule\n    ${fields}`;
const dag = (needs: string) =>
  `${HEAD}tasks:\n  - id: d\n    type: ${CORE}.flow.Dag\n    tasks:\n      - task: ${log('one')}\n        dependsOn: [two]\n      - task: ${log('two')}\n        dependsOn: [${needs}]`;

const read = (text: string) => readFlow(new FlowDocument('f.yaml', text));
const readSaved = async (content: string | Buffer) =>
  readFlow(await FlowDocument.read(join(folderWith({ 'f.yaml': content }), 'f.yaml')));

function problems(text: string): string[] {
  try {
    const flow = read(text);
    return flow.kestraOnly.map((problem) => flow.document.describe(problem));
  } catch (error) {
    return error instanceof InvalidFlow ? error.lines : [(error as Error).message];
  }
}

test.for([
  ['8:5: Unknown property "tabels". Did you mean "tables"?', `${TRANSFER}    tabels: [a]\n    sourceTable: a`],
  [
    '9:5: "loadMode" takes one of Append, Truncate, Create, Merge. Did you mean "Truncate"?',
    `${TRANSFER}    sourceTable: a\n    loadMode: Truncat`,
  ],
  ['8:5: "sourceTable" takes text.', `${TRANSFER}    sourceTable: [a, b]`],
  ['10:9: Unknown property "wher". Did you mean "where"?', `${TRANSFER}    tables:\n      - name: a\n        wher: b`],
  ['10:9: "degree" takes a whole number.', `${TRANSFER}    tables:\n      - name: a*\n        degree: many`],
  ['4:5: Say what to read: sourceTable, tables, query or fileInput.', TRANSFER],
  ['4:5: "target" is missing.', `${HEAD}tasks:\n  - { id: q, type: rowferry.Query, sql: x }`],
  [
    '5:5: Unknown task type "rowferry.Transfr". Did you mean "rowferry.Transfer"?',
    TRANSFER.replace('Transfer', 'Transfr'),
  ],
  [`5:14: Unknown task type "Log". Did you mean "${CORE}.log.Log"?`, `${LOG}  - { id: b, type: Log }`],
  [
    '9:5: "timeout" takes an ISO 8601 duration of up to 24 days, such as PT30S.',
    `${TRANSFER}    sourceTable: a\n    timeout: 30s`,
  ],
  ['8:5: "outputs.cpy" does not exist. Did you mean "copy"?', `${TRANSFER}    sourceTable: "{{ outputs.cpy.vars.x }}"`],
  ['8:5: taskrun.value exists only inside a ForEach.', `${TRANSFER}    sourceTable: "{{ taskrun.value }}"`],
  [
    '8:5: Unknown time zone "Europe/Pari". Did you mean "Europe/Paris"?',
    `${TRANSFER}    sourceTable: "{{ trigger.date | date('dd', timeZone='Europe/Pari') }}"`,
  ],
  ['8:18: Put a value that starts with {{ in quotes.', `${TRANSFER}    sourceTable: {{ inputs.a }}`],
  ['8:21: Put a value that starts with ! in quotes.', `${TRANSFER}    sourcePassword: !hunter2`],
  ['8:5: "source" is given twice.', `${TRANSFER}    source: mysql://e/f`],
  ['5:1: A file holds one flow. Remove this --- and what follows it.', `${LOG}---\n${LOG}`],
  ['1:4: This is a no-break space. Type a plain one.', LOG.replace(' ', '\u00a0')],
  ['1:1: Expected a mapping of names to values.', 'words'],
  ['5:7: Two tasks have the id "hello".', `${LOG}  - ${log('hello')}`],
  ['5:1: "errors" takes a list of tasks.', `${LOG}errors: none`],
  ['5:1: A constant retry needs "interval".', `${LOG}retry: { type: constant, maxAttempts: 2 }`],
  [
    '5:10: "minInterval" is longer than "maxInterval".',
    `${LOG}retry: { minInterval: PT2S, maxInterval: PT1S, type: random, maxAttempts: 2 }`,
  ],
  ['6:25: The input "n" takes a value of type INT.', `${LOG}inputs:\n  - { id: n, type: INT, defaults: x }`],
  ['7:7: Two inputs have the id "n".', `${LOG}inputs:\n  - { id: n, type: INT }\n  - { id: n, type: INT }`],
  [
    '6:7: A validator that is no JavaScript regular expression needs Kestra.',
    `${LOG}inputs:\n  - { validator: "(", id: n, type: STRING }`,
  ],
  [
    '7:15: Unknown property "sorce". Did you mean "source"?',
    `${LOG}pluginDefaults:\n  - type: rowferry\n    values: { sorce: x }`,
  ],
  [
    '6:5: Plugin defaults reach only tasks. Write these values in the trigger.',
    `${LOG}pluginDefaults:\n  - type: ${CORE}.trigger.Schedule\n    values: { timezone: UTC }`,
  ],
  ['8:5: Bad cron expression: it names no recurring time, as 30 2 * * * does.', schedule('cron: 0 0 31 2 *')],
  [
    '8:5: Unknown time zone "Asia/Tokio". Did you mean "Asia/Tokyo"?',
    schedule('timezone: Asia/Tokio\n    cron: "@daily"'),
  ],
  ['6:5: A cycle of dependencies holds up one, two.', dag('one')],
  ['10:9: This Dag has no task "onee". Did you mean "one"?', dag('onee')],
  ['5:1: "afterExecution" needs Kestra.', `${LOG}afterExecution: []`],
])('f.yaml:%s', ([problem, text]) => {
  expect(problems(text)).toEqual([`f.yaml:${problem}`]);
});

test('a cron expression has five fields, or six with withSeconds', () => {
  for (const fields of ['cron: "@daily"', 'cron: 0 2 * * MON-FRI', 'cron: 0 0 2 * * *\n    withSeconds: true'])
    expect(problems(schedule(fields))).toEqual([]);
  for (const cron of ['0 0 2 * * *', '61 * * * *', '02:30', '2999-01-01T00:00:00'])
    expect(problems(schedule(`cron: ${cron}`))).toEqual([expect.stringMatching(/^f.yaml:8:5: Bad cron expression/)]);
});

test('an expression may stand for any setting, or for an item of one', () => {
  const x = '"{{ flow.id }}"';
  const settings = `    tables: [{ name: ${x}, degree: ${x} }]\n    allow: [${x}]\n    loadMode: ${x}`;
  expect(problems(TRANSFER + settings)).toEqual([]);
});

test('plugin defaults yield to the task and to a more exact type, unless forced', () => {
  const { tasks } = read(`${TRANSFER}    sourceTable: a
    degree: 1
    batchSize: 1
  - { id: sql, type: rowferry.Query, sql: x }
  - { id: box, type: io.kestra.plugin.docker.Run, containerImage: i, env: { B: own } }
pluginDefaults:
  - { type: rowferry.Transfer, values: { loadMode: Create } }
  - { type: rowferry, values: { target: 'postgres://e/f', loadMode: Truncate, degree: 2 } }
  - { type: rowferry, forced: true, values: { batchSize: 3 } }
  - { type: io.kestra.plugin.docker, values: { env: { A: default, B: default } } }`);
  expect(tasks[0].properties).toMatchObject({ target: 'postgres://c/d', loadMode: 'Create', degree: 1, batchSize: 3 });
  expect(tasks[1].properties).toEqual({ target: 'postgres://e/f', sql: 'x' });
  expect(tasks[2].properties).toMatchObject({ env: { A: 'default', B: 'own' } });
});

test('a default list of tables for all types reaches a transfer, and does not narrow a migration', () => {
  const { tasks } =
    read(`${TRANSFER}  - { id: all, type: rowferry.Migrate, source: 'mysql://a/b', target: 'postgres://c/d' }
pluginDefaults:
  - { type: rowferry, values: { tables: [a] } }`);
  expect(tasks.map(({ properties }) => properties.tables)).toEqual([['a'], undefined]);
});

test('a password in the text is found, and a reference to a secret is not one', () => {
  const found = (source: string) =>
    writtenPasswords(read(`${TRANSFER.replace('mysql://a/b', () => JSON.stringify(source))}    sourceTable: a`)).map(
      ({ password }) => password,
    );
  expect(['mysql://u:one@h/d', 'Host=h;Password=two;'].flatMap(found)).toEqual(['one', 'two']);
  expect(["mysql://u:{{ secret('P') }}@h/d", `Host=h;Password="{{ secret('P') }}"`].flatMap(found)).toEqual([]);
});

describe('files as people save them', () => {
  const plain = `${TRANSFER}    query: |\n      SELECT 1\n      FROM a\n    targetTable: a\n    loadMode: Truncate\n    degree: 2\n    allowFailure: true
    retry: { type: constant, interval: PT1S, maxAttempts: 3 }\n`;

  async function meaning(content: string) {
    const [task] = (await readSaved(content)).tasks;
    const settings = Object.entries(task.properties).map(([name, value]) => [name, String(value)]);
    return { common: task.common, job: task.kind === 'job' && task.job.parse(Object.fromEntries(settings)) };
  }

  test.for(
    Object.entries({
      'a BOM and CRLF': `\uFEFF${plain.replaceAll('\n', '\r\n')}`,
      'CR alone': plain.replaceAll('\n', '\r'),
      'quoted numbers and switches': plain.replace(/: (\d|true)\b/g, ': "$1"'),
      'other letter cases': plain
        .replace('Truncate', 'truncate')
        .replace('constant', 'CONSTANT')
        .replace('PT1S', 'pt1s')
        .replace('true', 'True'),
      'anchors and merges': `variables:\n  two: &two 2\n  mode: &mode { loadMode: Truncate, degree: 9 }\n${plain.replace('loadMode: Truncate', '<<: *mode').replace('degree: 2', 'degree: *two')}`,
      'document marks and empty properties': `%YAML 1.1\n---\n${plain}    where:\nerrors:\n...\n`,
      JSON: JSON.stringify(parse(plain), null, '\t'),
    }),
  )('with %s mean the same', async ([, content]) => {
    expect(await meaning(content)).toEqual(await meaning(plain));
  });

  test('scalars keep their spelling', () => {
    const { variables } = read(
      `%YAML 1.1\n---\n${LOG}variables: { a: 007, b: 1.10, c: 9007199254740993, d: 1e3, e: no, f: 2024-01-02, g: 7 }`,
    );
    expect(Object.values(variables)).toEqual(['007', '1.10', '9007199254740993', '1e3', 'no', '2024-01-02', 7]);
  });
});

describe('a file is refused', () => {
  const repeated = (item: string, count: number) => `[${Array(count).fill(item).join()}]`;
  const levels = (count: number, line: (i: number) => string) =>
    `a0: &a0 { x: 1 }\n${Array.from({ length: count }, (_, i) => `a${i + 1}: &a${i + 1} ${line(i)}`).join('\n')}`;

  test.for<[string, string | Buffer, string]>([
    ['an alias bomb', levels(12, (i) => repeated(`*a${i}`, 9)), 'over 200000 values'],
    ['a merge bomb', levels(12, (i) => `{ <<: ${repeated(`*a${i}`, 9)} }`), 'over 200000 values'],
    [
      'a long text behind many aliases',
      `a: &a ${'x'.repeat(100_000)}\nb: ${repeated('*a', 1000)}`,
      'over 10000000 characters',
    ],
    ['a cycle', 'tasks: &a [*a]', ':1:12: The alias *a lies inside its own anchor'],
    ['deep nesting', `a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'nests deeper than 64'],
    ['deep nesting through aliases', levels(70, (i) => `[*a${i}]`), 'nests deeper than 64'],
    ['its size', `${LOG}#${'x'.repeat(2 ** 20)}`, 'larger than the limit of 1 MB'],
    ['its encoding', Buffer.from(`\uFEFF${LOG}`, 'utf16le'), 'Save it as UTF-8'],
  ])('for %s', async ([, content, message]) => {
    await expect(readSaved(content)).rejects.toThrow(message);
  });
});

describe('the JSON Schema', () => {
  const accepts = new Ajv({ allowUnionTypes: true, strictTypes: false }).compile(flowJsonSchema());
  const folder = new URL('../../flows/', import.meta.url);
  const example = (name: string) => readFileSync(new URL(name, folder), 'utf8');

  test.for(readdirSync(folder).filter((name) => name.endsWith('.yaml')))('accepts %s', (name) => {
    accepts(parse(example(name)));
    expect(accepts.errors).toBeNull();
  });

  test("accepts a Dag, and Kestra's other types", () => {
    expect(
      [dag(''), `${LOG}  - { id: get, type: ${CORE}.http.Request, uri: x }`].map((text) => accepts(parse(text))),
    ).toEqual([true, true]);
  });

  test("accepts a table's own merge settings, as validation does", () => {
    const text = example('many-tables.yaml').replace(
      /( +)where: .*/,
      ['loadMode: Merge', 'mergeKey: [id]', 'watermark: changed', 'lookback: 2h', 'minRows: 1']
        .map((line) => `$1${line}`)
        .join('\n'),
    );
    expect(accepts(parse(text))).toBe(true);
    expect(() => readFlow(new FlowDocument('f.yaml', text))).not.toThrow();
    expect(() => readFlow(new FlowDocument('f.yaml', text.replace('2h', 'soon')))).toThrow('"lookback" takes a time');
  });

  test.for([
    ['nightly.yaml', 'sourceTable', 'sourcetable'],
    ['nightly.yaml', 'maxAttempts', 'maxAttempt'],
    ['nightly.yaml', 'timezone', 'timeZone'],
    ['nightly.yaml', 'PT2H', '2h'],
    ['nightly.yaml', 'rowferry.Transfer', 'rowferry.Transfr'],
    ['many-tables.yaml', 'where', 'were'],
    ['many-tables.yaml', 'pluginDefaults', 'pluginDefault'],
    ['failures.yaml', 'sql:', 'query:'],
  ])('rejects %s with %s as %s', ([name, right, wrong]) => {
    expect(accepts(parse(example(name).replace(right, wrong)))).toBe(false);
  });
});
