import { group, query } from '../support.js';
import { type Case, post } from './case.js';

const ROW = `SELECT 0 AS zero, 10 AS ten, '010' AS padded, 1234567.89 AS amount, 9007199254740993 AS id, 'abc' AS word,
  NULL AS nothing, '2024-03-30T23:30:00.123456Z' AS stamp, 0.00 AS balance, timestamp '2024-03-30 22:00' AS placed`;

/** Each expression with its text. `row` stands for the row above. */
const RESULTS = [
  ['row.zero != 0', 'false'],
  ['row.ten > 3', 'true'],
  ["row.ten > '9'", 'true'],
  ['row.ten < inputs.count', 'false'],
  ["row.padded == '10'", 'false'],
  ['row.padded == 10', 'true'],
  ['row.word == 0', 'false'],
  ["row.word < 'abd'", 'true'],
  ['row.id == 9007199254740992', 'false'],
  ['row.id > 9007199254740992', 'true'],
  ['row.amount == 1234567.89', 'true'],
  ['row.nothing == null', 'true'],
  ["row.nothing ?? 'none'", 'none'],
  ['outputs.cells.exitCode == 0', 'true'],
  ['row.padded | number', '10'],
  ['row.amount | number', '1234567.89'],
  ['row.id | number', '9007199254740993'],
  ['inputs.count | number', '7'],
  ['(row.ten | number) >= 10', 'true'],
  ['row.ten > 3 and row.zero == 0', 'true'],
  ['row.zero or inputs.off', 'false'],
  ['not row.zero', 'true'],
  ['not row.ten == 3', 'true'],
  ['true or false and false', 'true'],
  ['inputs.off and row.word > 1', 'false'],
  ['inputs.price', '1234567.89'],
  ['inputs.price > 1234567.885', 'true'],
  ['inputs.off == false', 'true'],
  ['inputs.moment', '2024-03-02T10:00:00+02:00'],
  ["inputs.day > '2024-01-01'", 'true'],
  ["inputs.day ?? inputs.moment | date('yyyy/MM/dd')", '2024/03/02'],
  ["trigger.date ?? inputs.moment | date('yyyy-MM-dd HH')", '2024-03-02 08'],
  ["inputs.day | date('yyyy-MM-dd HH:mm')", '2024-03-02 00:00'],
  ["row.stamp | date('dd HH:mm', timeZone='Europe/Paris')", '31 00:30'],
  ["inputs.day | dateAdd(-2, 'DAYS') | date('yyyy-MM-dd')", '2024-02-29'],
  ["'2024-01-31' | dateAdd(1, 'MONTHS', format='yyyy-MM-dd')", '2024-02-29'],
  ["row.stamp | dateAdd(inputs.count, 'MINUTES')", '2024-03-30T23:37:00.123456Z'],
  ["row.stamp | dateAdd(1, 'DAYS', timeZone='Europe/Paris')", '2024-04-01T00:30:00.123456+02:00'],
  ["row.stamp | dateAdd(24, 'HOURS', timeZone='Europe/Paris')", '2024-04-01T01:30:00.123456+02:00'],
  ["now() > '2025'", 'true'],
  ["now(format='yyyy') >= execution.startDate | date('yyyy')", 'true'],
  ['inputs.names', '["a","b"]'],
  ['inputs.names | toJson', '["a","b"]'],
  ['row.ten | toJson', '"10"'],
  ['row.ten | number | toJson', '10'],
  ['inputs.off | toJson', 'false'],
  ['not row.balance', 'true'],
  ["row.placed | dateAdd(1, 'HOURS') | date('MM-dd HH:mm')", '03-30 23:00'],
  ["'rows: ' ~ row.ten ~ row.nothing | toJson", '"rows: 10"'],
  [
    "{'text': 'of ' ~ inputs.count, 'more': {'n': [row.ten | number, null]}} | toJson",
    '{"text":"of 7","more":{"n":[10,null]}}',
  ],
  ["'a b&c/é' | urlencode", 'a+b%26c%2F%C3%A9'],
];

const inFlow = (expression: string) => `{{ ${expression.replaceAll('row.', 'outputs.cells.vars.row.')} }}`;

export const EXPRESSIONS: Case[] = [
  {
    name: 'each expression gives its text',
    database: '',
    inputs: { count: '7', price: '1234567.89', day: '2024-03-02', moment: '2024-03-02T10:00:00+02:00' },
    flow: {
      inputs: [
        { id: 'count', type: 'INT' },
        { id: 'price', type: 'FLOAT' },
        { id: 'day', type: 'DATE' },
        { id: 'moment', type: 'DATETIME' },
        { id: 'off', type: 'BOOL', defaults: false },
        { id: 'names', type: 'ARRAY', defaults: ['a', 'b'] },
      ],
      tasks: [
        query('cells', ROW),
        post('unwanted', undefined, { runIf: inFlow('row.zero != 0') }),
        post('results', RESULTS.map(([expression]) => inFlow(expression)).join('\n')),
      ],
    },
    state: 'SUCCESS',
    tasks: { unwanted: 'NOT RUN' },
    check({ calls: [{ body }], expect }) {
      expect(body.split('\n').map((text, i) => [RESULTS[i][0], text])).toEqual(RESULTS);
    },
  },
  {
    name: "a loop's value compares with a number, and an iteration reads its own outputs",
    flow: {
      tasks: [
        group(
          'ForEach',
          'each',
          [
            post('first', '{{ taskrun.value }}', { runIf: '{{ taskrun.value == 1 }}' }),
            post('second', "{{ taskrun.value }} {{ outputs.first[taskrun.value].body ?? 'skipped' }}"),
          ],
          { values: [1, 2] },
        ),
      ],
    },
    state: 'SUCCESS',
    heard: ['first: 1', 'second: 1 thanks', 'second: 2 skipped'],
  },
  {
    name: "a loop's values keep their digits",
    inputs: { ids: '[1.50, 9007199254740993, "a, 1", 12345678.5]' },
    flow: {
      inputs: [{ id: 'ids', type: 'STRING' }],
      tasks: [group('ForEach', 'each', [post('value', '{{ taskrun.value }}')], { values: '{{ inputs.ids }}' })],
    },
    state: 'SUCCESS',
    heard: ['value: 1.50', 'value: 9007199254740993', 'value: a, 1', 'value: 12345678.5'],
  },
  {
    name: 'a NULL has no order and a mistyped column no value, and such a failure can be allowed',
    database: '',
    flow: {
      tasks: [
        query('cells', 'SELECT NULL AS nothing'),
        post('empty', `[${inFlow('row.nothing')}]`),
        post('unsure', undefined, { runIf: inFlow('row.nothing < 1'), allowFailure: true }),
        post('mistyped', inFlow('row.noting')),
      ],
    },
    state: 'FAILED',
    tasks: { mistyped: 'FAILED' },
    heard: ['empty: []'],
  },
  {
    name: 'a comparison that has no answer fails its task',
    flow: {
      inputs: [{ id: 'word', type: 'STRING', defaults: 'abc' }],
      tasks: [post('unsure', undefined, { runIf: '{{ inputs.word > 1 }}' }), post('later')],
    },
    state: 'FAILED',
    heard: [],
  },
];
