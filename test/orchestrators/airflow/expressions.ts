import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { templateCode } from '../../../plugin/airflow/expressions.js';
import { python } from '../../../plugin/airflow/python.js';
import { render } from '../../../plugin/flow/render.js';
import type { Airflow } from '../support/airflow/server.js';

const VALUES = [
  ...[null, true, false, 0, -1, 7, 1.5, 1e21, 1e-7, 0.000001, 123456789012345680000, [], ['a', 1], { b: 1, 2: [null] }],
  ...[
    '',
    ' ',
    '0',
    '-0',
    '-0.0',
    '007',
    '1.50',
    '7  ',
    '.5',
    '5.',
    '1e3',
    '1E-2',
    '+1',
    '1_0',
    '٣',
    'NaN',
    'False',
    'a b~*é',
  ],
  ...['9007199254740993', '0.1000000000000000000000000000000001', '😀', '\uffff', '"\\\n\u2028\u007f'],
];
const TIMES = [
  ...['2024', '2024-02', '2024-02-29', '2023-02-29', '20240229', '2024-W09-4', '2024-060', '0099-01-01', 'soon'],
  ...['12', '12:30', '2024-10-27 02:30:00.5+01'],
  ...['2024-01-31T10', '2024-01-31 10:00:00', '2024-01-31T10:00+0530', '2024-01-31T24:00:00', '2024-01-31T10:00:00,5Z'],
  ...['2024-03-30T02:30:00', '2024-03-31T02:30:00', '2024-10-26T02:30:00', '2024-10-27T02:30:00'],
  ...['2024-10-27T01:30:00.123456789Z', '2024-10-28T02:30:00', '9999-12-31T00:00:00Z'],
];

const value = (i: number) => `vars.values[${i}]`;
const EXPRESSIONS = [
  ...VALUES.map((_, i) => value(i)).flatMap((a) => [
    ...['', ' | number', ' | toJson', ' | urlencode', ' | number | toJson', '[0]', '.length', ' ?? 1'].map(
      (end) => a + end,
    ),
    `not ${a}`,
    `{'a': ${a}, 'b': ['c' ~ ${a}]} | toJson`,
    ...VALUES.flatMap((_, i) => [`${a} == ${value(i)}`, `${a} < ${value(i)}`, `(${a} | number) >= ${value(i)}`]),
  ]),
  ...TIMES.flatMap((time) =>
    ['UTC', 'Europe/Paris'].flatMap((zone) => [
      `'${time}' | date("yyyy yy MM dd 'at' HH:mm:ss '' %", timeZone='${zone}')`,
      ...["1, 'DAYS'", "-1, 'DAYS'", "1, 'HOURS'", "13, 'MONTHS'", "-1, 'YEARS'", "0, 'WEEKS'"].map(
        (step) => `'${time}' | dateAdd(${step}, timeZone='${zone}')`,
      ),
    ]),
  ),
].map((expression) => `{{ ${expression} }}`);

const PROGRAM = `import json
from rowferry_airflow import flow as rf
from rowferry_airflow.errors import RowferryError
from rowferry_airflow.flow.values import at
class Scope:
    def get(self, root, *keys):
        return at({"values": ${python(VALUES)}}, root, *keys)
def attempt(function):
    try:
        return function(Scope())
    except RowferryError:
        return None
print(json.dumps([attempt(function) for function in [${EXPRESSIONS.map((one) => python(templateCode(one))).join(',\n')}]]))`;

function underFlowRun(template: string): string | null {
  try {
    return render(template, { values: { vars: { values: VALUES } }, secrets: new Map() });
  } catch {
    return null;
  }
}

export function testExpressions(airflow: Airflow): void {
  test('the provider evaluates expressions on awkward values as flow run does, or fails as it does', async ({
    expect,
  }) => {
    const file = join(airflow.home, 'expressions.py');
    writeFileSync(file, PROGRAM);
    const results = JSON.parse((await airflow.python(file)).trim().split('\n').at(-1)!) as (string | null)[];
    const both = EXPRESSIONS.map((template, i) => [template, underFlowRun(template), results[i]]);
    expect(both.filter(([, ours, theirs]) => ours !== theirs)).toEqual([]);
  });
}
