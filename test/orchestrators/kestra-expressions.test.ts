import { describe, expect, test } from 'vitest';
import { resolveInputs } from '../../plugin/flow/inputs.js';
import { isTrue, render } from '../../plugin/flow/render.js';
import { flowOf, forKestra } from './support/compilers.js';
import { type Fields, query, say } from './support/flows.js';
import { kestraEngine, NO_KESTRA } from './support/kestra-engine/index.js';

/* Compiled expressions on Kestra's own renderer, against what `flow run` gives for them. */

const FAILS = 'it fails';
const INPUTS = [
  { id: 'n', type: 'INT', defaults: 10 },
  { id: 'price', type: 'FLOAT', defaults: '10.50' },
  { id: 'word', type: 'STRING', defaults: ' FALSE ' },
  { id: 'on', type: 'BOOL', defaults: true },
  { id: 'day', type: 'DATE', defaults: '2024-01-31' },
  { id: 'moment', type: 'DATETIME', defaults: '2024-03-30T23:30:00-02:00' },
  { id: 'none', type: 'INT', required: false },
  { id: 'data', type: 'JSON', defaults: { n: 10, text: '10', list: [1, 'a'], nothing: null, and: 0 } },
];
const VARIABLES = { small: 0.0001, ten: 10, name: "it's {{ 1 }}", map: { 10: 'found' } };
const ROW = {
  padded: '010',
  near: '10.000000000000000001',
  exponent: '1e1',
  empty: '',
  nothing: null,
  word: 'abc',
  zero: '0.00',
  char: '1  ',
};
const START = '2024-03-01T23:30:00.120Z';

const OPERANDS = [
  ...[
    '0',
    '1',
    '10',
    '-1.5',
    '9007199254740993',
    "'-010.50'",
    "'10'",
    "'9'",
    "'true'",
    'true',
    'null',
    'execution.startDate',
  ],
  ...INPUTS.map(({ id }) => `inputs.${id}`).slice(0, -1),
  ...['n', 'text', 'list', 'nothing'].map((name) => `inputs.data.${name}`),
  ...Object.keys(ROW).map((column) => `outputs.q.vars.row.${column}`),
  ...['vars.small', 'vars.ten', 'outputs.q.vars.totalRows', 'outputs.q.vars.error', '(inputs.data.nothing | number)'],
];
const pairs = (operators: string[]) =>
  operators.flatMap((operator) => OPERANDS.flatMap((a) => OPERANDS.map((b) => `${a} ${operator} ${b}`)));
const each = (...forms: string[]) => forms.flatMap((form) => OPERANDS.map((operand) => form.replaceAll('X', operand)));

const KINDS = {
  equations: pairs(['==']).concat(each('X != 10', "X != 'abc'")),
  orderings: pairs(['<']).concat(each('X <= 10', "X >= '10'", "X > 'abc'")),
  fallbacks: each('X ?? 1', 'trigger.date ?? X', '(inputs.none ?? X) == 10', '(X | number) ?? 1', '(X == 10) ?? 1'),
  logic: each('not X', 'X and true', 'inputs.word or X', '(not X) ?? 1', '(X or false) ?? 1', '(X > 1) ?? 1'),
  filters: each('X', 'X | number', 'X | toJson', 'X | urlencode', 'X | number | toJson', 'vars.map[X]'),
  joins: each("X ~ '-' ~ 1", "'a' ~ X | toJson", "{'a': X, 'b': [X, {'c': 'd' ~ X}]} | toJson", 'toJson(X)'),
  paths: ['inputs.data.and', 'inputs.data.list.1', 'inputs.data.list.length', 'vars.name', String.raw`'a\'b\\'`],
  dates: [
    'inputs.day',
    'inputs.moment',
    'execution.startDate',
    "'2024-10-26T02:30:00'",
    "'2024-10-26 02:30:00.5+02'",
    "'12'",
    'inputs.none',
  ].flatMap((time) => [
    String.raw`${time} | date('yy[MM]#{dd} \'at\' HH:mm:ss')`,
    ...['UTC', 'europe/paris', 'UTC+5:30'].flatMap((zone) => [
      `${time} | date('yyyy-MM-dd HH:mm', timeZone='${zone}')`,
      ...['HOURS', 'DAYS', 'WEEKS', 'MONTHS', 'YEARS'].map(
        (unit) => `${time} | dateAdd(1, '${unit}', timeZone='${zone}')`,
      ),
      `${time} | dateAdd(inputs.data.text, 'DAYS', timeZone='${zone}')`,
    ]),
  ]),
};

function orFailure(work: () => string): string {
  try {
    return work();
  } catch {
    return FAILS;
  }
}

/** Gives each expression that has two results, with both. `read` turns a rendered text into the result. */
async function differences(
  expressions: string[],
  property: string,
  read: ((text: string) => string)[] = [String, String],
) {
  const kestra = await kestraEngine();
  const templates = expressions.map((expression) => `{{ ${expression} }}`);
  const tasks = templates.map((template, i) => say(`t${i}`, '', { [property]: template }));
  const first = query('q', { target: 'postgres://db/none', sql: 'SELECT 1' });
  const flow = flowOf({ inputs: INPUTS, variables: VARIABLES, tasks: [first, ...tasks] });
  const compiled = forKestra(flow, kestra.version);
  const inputs = resolveInputs(flow.inputs, {});
  const values = (more: Fields, row: Fields) => ({
    ...{ inputs, vars: VARIABLES, execution: { startDate: START }, trigger: {}, ...more },
    outputs: { q: { vars: { totalRows: 1, row, nullColumns: ['nothing'] } } },
  });
  const { nothing, ...withoutNull } = ROW;
  const onKestra = values(
    { vars: compiled.variables, inputs: { ...inputs, price: '10.50' } },
    kestra.version === '2' ? ROW : withoutNull,
  );
  const theirs = await kestra.render(
    compiled.tasks.slice(1).map((task) => task[property] as string),
    onKestra,
  );
  const scope = { values: values({}, { ...withoutNull, nothing }), secrets: new Map() };
  return expressions.flatMap((expression, i) => {
    const ours = orFailure(() => read[0](render(templates[i], scope)));
    const result = typeof theirs[i] === 'string' ? read[1](theirs[i]) : FAILS;
    return result === ours ? [] : `${expression} gives ${ours}, and on Kestra ${JSON.stringify(theirs[i])}`;
  });
}

describe.skipIf(NO_KESTRA)("on Kestra's engine,", () => {
  test.for(Object.entries(KINDS))('%s give what they give under flow run', async ([, expressions]) => {
    expect(await differences(expressions, 'message')).toEqual([]);
  });

  test('a condition is false where it is under flow run', async () => {
    const kestrasTruth = (text: string) => String(!['', 'false', '0', '-0'].includes(text.trim()));
    const read = [(text: string) => String(isTrue(text)), kestrasTruth];
    expect(await differences(OPERANDS, 'runIf', read)).toEqual([]);
  });
});
