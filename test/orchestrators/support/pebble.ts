import { expect } from 'vitest';

const PRINT = /\{\{ ((?:'[^']*'|"[^"]*"|[^'"])*?) \}\}/g;
const AS_TEXT = /^\((.+) is iterable or \1 is map \? \1 \| toJson : '' ~ \1\)$/;
const UNQUOTED_JSON = ` | toJson | substringAfter('"') | substringBeforeLast('"')`;
const REPLACE = /^(.*) \| replace\(\{'(.*)': "(.*)"\}, regexp=true\)$/;

/** The values of expressions, by their text. */
export type Values = Record<string, unknown>;

function evaluate(expression: string, values: Values): string {
  const [, input, pattern, replacement] = REPLACE.exec(expression) ?? [];
  if (input) return evaluate(input, values).replace(new RegExp(pattern, 'g'), replacement);
  if (expression.endsWith(UNQUOTED_JSON))
    return JSON.stringify(evaluate(expression.slice(0, -UNQUOTED_JSON.length), values)).slice(1, -1);
  if (expression === "'{'") return '{';
  const name = AS_TEXT.exec(expression)?.[1] ?? expression;
  expect(Object.keys(values)).toContain(name);
  return typeof values[name] === 'string' ? values[name] : JSON.stringify(values[name]);
}

/** A stand-in for one pass of Kestra's renderer. It knows only the forms that the compiler writes. */
export function render(template: string, values: Values): string {
  expect(template.replace(PRINT, ' ')).not.toMatch(/\{[{%#]/);
  return template.replace(PRINT, (_, expression: string) => evaluate(expression, values));
}

/** Kestra renders a Docker task's `env` twice. */
export const renderVariable = (template: string, values: Values) => render(render(template, values), values);
