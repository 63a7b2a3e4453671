import { Failure } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import { readJson } from './json.js';

export function loopValues(values: unknown, id: string): string[] {
  const list = Array.isArray(values) ? values : readJson(asTyped(values));
  if (!Array.isArray(list))
    throw new Failure('INVALID_EXPRESSION', `The "values" of ${id} must be a list, or the JSON of one.`);
  // As in Kestra, a repeated value runs once.
  return [...new Set(list.map(asTyped))];
}
