import { expect, test } from 'vitest';
import { Unsupported } from '../../plugin/flow/expression.js';
import { parseTemplate } from '../../plugin/flow/parse-template.js';
import { isTrue, render } from '../../plugin/flow/render.js';

const scope = {
  values: {
    inputs: { count: 10, nine: '9', nothing: null, empty: '', list: ['a', 'b'], again: "{{ secret('KEY') }}" },
    outputs: { 'my-task': { a: { vars: { totalRows: 0 } } } },
    taskrun: { value: 'a' },
    trigger: {},
    execution: { startDate: '2024-12-31T23:30:05Z' },
  },
  secrets: new Map([['KEY', 'hidden']]),
};

test.for([
  ['a {{inputs.count}} b {{ inputs.list[1] }}}', 'a 10 b b}'],
  ['{{ inputs.list }}', '["a","b"]'],
  ["{{ outputs['my-task'][taskrun.value].vars.totalRows ?? 5 }}", '0'],
  ['{{ inputs.nothing }}', ''],
  ["{{ inputs.nothing ?? trigger.date ?? 'last' }}", 'last'],
  ["{{ inputs.empty ?? 'unused' }}", ''],
  ["{{ inputs.constructor ?? 'none' }} {{ inputs.__proto__ ?? 'none' }}", 'none none'],
  ['{{ secret("KEY") }} {{ secret(key=\'KEY\') }}', 'hidden hidden'],
  ['{{ inputs.again }}', "{{ secret('KEY') }}"],
  ["{{ '{{' }} {{ 'it\\'s }}' }}", "{{ it's }}"],
  ["{{ trigger.date ?? execution.startDate | date('yyyy-MM-dd HH:mm:ss') }}", '2024-12-31 23:30:05'],
  [`{{ execution.startDate | date("yy'T'MMdd", timeZone='Europe/Paris') }}`, '25T0101'],
  ["{{ inputs.nine < inputs.count }} {{ inputs.nine < '10' }} {{ 'a9' < 'a10' }}", 'true true false'],
  ['{{ inputs.count >= 10 }} {{ inputs.count > 10 }} {{ -1.5 <= -2 }}', 'true false false'],
  ['{{ inputs.nothing == null }} {{ inputs.empty != 0 }} {{ (1 == 1) == true }}', 'true true true'],
  [
    "{{ '-.50' | number }} {{ '1e+3' | number }} {{ '15e-3' | number }} {{ inputs.nothing | number }}",
    '-0.50 1000 0.015 ',
  ],
  ["{{ true == 1 }} {{ '5  ' == 5 }} {{ '5  ' == '5' }}", 'true true false'],
  ["{{toJson({'a':{'b':[]}})}}{{ {'a':{}}|toJson}}", '{"a":{"b":[]}}{"a":{}}'],
  ["{{ '0.1' == 0.10000000000000000001 }} {{ '1e400' > 9007199254740993 }}", 'false true'],
])('%s gives %s', ([template, text]) => {
  expect(render(template, scope)).toBe(text);
});

test.for([
  ['{{ inputs.list.size }}', '"inputs.list.size" has no value'],
  ['{{ inputs.nothing > 1 }}', 'Cannot order "null" and "1"'],
  ["{{ inputs.again | date('yyyy') }}", 'It must be ISO 8601'],
  ["{{ '12' | date('yyyy') }}", 'It must be ISO 8601'],
  ["{{ '0x10' | number }}", '"0x10" is not a number'],
  ["{{ execution.startDate | dateAdd('1.5', 'DAYS') }}", 'Give a whole number'],
  ["{{ execution.startDate | dateAdd(999999999999, 'YEARS') }}", 'within 1 to 9999'],
])('%s fails with %s', ([template, message]) => {
  expect(() => render(template, scope)).toThrow(message);
});

test.for([
  ['{{ inputs.count + 1 }}', '"+"'],
  ['{{ uuid() }}', '"uuid"'],
  ["{{ now() | dateAdd(1, 'ERAS') }}", 'the unit "ERAS"'],
  ['{{ now() | dateAdd(1) }}', 'a call without "unit"'],
  ["{{ inputs.nine | number(type='INT') }}", '"type"'],
  ['{{ [1, 2] }}', 'without "| toJson"'],
  ["{{ {'a': 1 ", 'not closed'],
  [`{{ ${'['.repeat(100_000)} }}`, 'nesting deeper than 32'],
  ['{{ errorLogs()[0].level }}', '"level"'],
  ['{{ inputs.count | upper }}', 'the filter "upper"'],
  ['{{ secret(inputs.nine) }}', 'an expression as "key"'],
  ['{{ execution.state }}', '"execution.state"'],
  ["{{ trigger.date | date('EEE') }}", '"EEE"'],
  ['{{ "#{inputs.count}" }}', '#{ }'],
  ['{% if true %}', 'the tag {%'],
  ['{{ inputs.count', 'not closed'],
  [`{{ ${'('.repeat(100_000)} }}`, 'nesting deeper than 32'],
])('expression %# is left to Kestra', ([template, name]) => {
  expect(() => parseTemplate(template)).toThrow(Unsupported);
  expect(() => parseTemplate(template)).toThrow(name);
});

test('runIf is false for empty text, false and 0', () => {
  expect(['', ' False\n', '0', '-0.00', 'true', 'no', '00'].map(isTrue)).toEqual([
    false,
    false,
    false,
    false,
    true,
    true,
    true,
  ]);
});
