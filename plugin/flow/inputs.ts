import { DateTime } from 'luxon';
import { Failure, quoted } from '../../runner/errors.js';
import { asTyped, didYouMean } from '../../runner/job/index.js';
import type { Data } from './checker.js';
import { readJson } from './json.js';
import type { Input } from './model.js';

const asIs = (text: string): string => text;
const toggle = (text: string): boolean | undefined => (/^(true|false)$/i.test(text) ? /^t/i.test(text) : undefined);
const list = (text: string): unknown => {
  const value = readJson(text);
  return Array.isArray(value) ? value : undefined;
};
const isoIf =
  (pattern: RegExp) =>
  (text: string): string | undefined =>
    pattern.test(text) && DateTime.fromISO(text).isValid ? text : undefined;

/** How each type of input is read from text. A reader returns undefined for text that is not of its type. */
export const INPUT_TYPES: Record<string, (text: string) => unknown> = {
  STRING: asIs,
  SECRET: asIs,
  SELECT: asIs,
  ENUM: asIs,
  INT: (text) => (/^-?\d{1,15}$/.test(text) ? Number(text) : undefined),
  FLOAT: (text) => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : undefined),
  BOOL: toggle,
  BOOLEAN: toggle,
  DATE: isoIf(/^\d{4}-\d\d-\d\d$/),
  DATETIME: isoIf(/^\d{4}-\d\d-\d\dT/),
  ARRAY: list,
  MULTISELECT: list,
  JSON: readJson,
};

/** The error does not quote the value, which may be a secret. */
export function readInput(
  { id, type, values, min = -Infinity, max = Infinity, validator }: Input,
  given: unknown,
): unknown {
  const text = asTyped(given);
  const value = INPUT_TYPES[type](text);
  const refuse = (expected: string): never => {
    throw new Failure('USAGE', `The input ${quoted(id)} takes ${expected}.`);
  };
  if (value === undefined) refuse(`a value of type ${type}${type.startsWith('DATE') ? ', in ISO 8601' : ''}`);
  if (values && ![value].flat().every((item) => values.includes(asTyped(item)))) refuse(`one of ${values.join(', ')}`);
  if (typeof value === 'number' && (value < min || value > max)) refuse(`a number from ${min} to ${max}`);
  if (validator && !new RegExp(`^(?:${validator})$`).test(text)) refuse(`text that matches ${validator}`);
  return value;
}

export function refuseUnknownInputs(inputs: Input[], given: Data): void {
  const ids = inputs.map(({ id }) => id);
  const unknown = Object.keys(given).find((id) => !ids.includes(id));
  if (unknown) throw new Failure('USAGE', `The flow has no input ${quoted(unknown)}.${didYouMean(unknown, ids)}`);
}

export function resolveInputs(inputs: Input[], given: Data): Data {
  refuseUnknownInputs(inputs, given);
  const values = inputs.map((input): [string, unknown] => {
    const value = Object.hasOwn(given, input.id) ? given[input.id] : input.defaults;
    if (value !== undefined) return [input.id, readInput(input, value)];
    if (input.required === false) return [input.id, null];
    throw new Failure('USAGE', `The input ${quoted(input.id)} is required. Add --input ${input.id}=VALUE.`);
  });
  return Object.fromEntries(values);
}
