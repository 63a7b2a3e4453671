import { asTyped } from '../../../runner/job/index.js';
import type { Data } from '../../flow/checker.js';
import { type Comparison, isTemplated, type Path, stringsIn } from '../../flow/expression.js';
import { INPUT_TYPES } from '../../flow/inputs.js';
import { type Flow, type Input, tasksIn } from '../../flow/model.js';
import { comparison } from './comparisons.js';
import { replacing } from './helpers.js';
import type { Node } from './outcomes.js';
import { type Compilation, CORE, isWithin, type Site } from './site.js';
import { constant, decimal, joined, lookedUp, member, piped, type Value } from './values.js';

const TYPES_IN_2: Record<string, string> = { BOOLEAN: 'BOOL', ENUM: 'SELECT' };
const VALUE_TYPES: Record<string, Value['type']> = {
  ...{ STRING: 'text', SECRET: 'text', SELECT: 'text', ENUM: 'text' },
  ...{ INT: 'number', BOOL: 'boolean', BOOLEAN: 'boolean' },
};

/** Kestra cuts a FLOAT to 32 bits and moves a DATETIME to UTC, so those become text of their form. */
const FORMS: Record<string, string> = {
  FLOAT: String.raw`-?\d+(\.\d+)?`,
  DATETIME: String.raw`\d{4}-\d\d-\d\dT\d\d[\d:.,]*(Z|[+-][\d:]+)?`,
};

/** What only Kestra can run may count on the input's own type, so an input that it mentions keeps that. */
function becomesText({ id, type, ...rest }: Input, flow: Flow): boolean {
  if (!Object.hasOwn(FORMS, type) || 'after' in rest || 'before' in rest) return false;
  const mention = new RegExp(String.raw`\binputs(\.|\[\s*['"])${id}\b`);
  const tasks = tasksIn(flow);
  const isKestras = (path: Path): boolean => {
    const task = tasks.findLast((candidate) => isWithin(path, candidate.path));
    const problems = flow.kestraOnly.filter((problem) => !task || isWithin(problem.path, task.path));
    return task?.kind === 'foreign' || problems.some((problem) => isWithin(path, problem.path));
  };
  return !stringsIn(flow.document.data).some(([text, path]) => mention.test(text) && isKestras(path));
}

export function inputValue(keys: Value[], flow: Flow): Value {
  const path = lookedUp('inputs', keys);
  const input = keys.length === 1 && flow.inputs.find(({ id }) => id === keys[0].constant);
  if (!input) return path;
  const { code } = path;
  const nullable = input.required === false && input.defaults === undefined;
  if (input.type === 'DATE') return { code: piped(code, 'string'), type: 'text', nullable, isDate: true };
  if (!becomesText(input, flow)) return { code, type: VALUE_TYPES[input.type] ?? 'any', nullable };
  if (input.type === 'DATETIME') return { code, type: 'text', nullable, isDate: true };
  return { code: decimal(piped(code, replacing('dropTrailingZeros'))), type: 'number', isDecimal: true, nullable };
}

/** The text in which Kestra takes a value. In JSON, a number that a double would change is quoted. */
export function inputText({ type }: Input, value: unknown): string {
  const text = asTyped(value);
  return ['JSON', 'ARRAY'].includes(type) ? JSON.stringify(INPUT_TYPES[type](text) ?? text) : text;
}

export function compileInput(input: Input, { flow, isVersion2 }: Compilation): Data {
  const { type, defaults, validator } = input;
  // Kestra takes a default only for an input that is required.
  const compiled: Data = { ...input, ...(defaults !== undefined && { required: undefined }) };
  const asText = defaults === undefined || isTemplated(defaults) ? defaults : inputText(input, defaults);
  if (becomesText(input, flow)) {
    const form = validator ? `(?=(?:${validator})$)${FORMS[type]}` : FORMS[type];
    return { ...compiled, type: 'STRING', defaults: asText, validator: form, min: undefined, max: undefined };
  }
  // Kestra's ARRAY needs a type for its items, and converts them to it.
  if (type === 'JSON' || (type === 'ARRAY' && !('itemType' in input)))
    return { ...compiled, type: 'JSON', defaults: asText };
  return { ...compiled, type: (isVersion2 && TYPES_IN_2[type]) || type };
}

/** Tasks that hold a FLOAT to its `min` and `max`, which text does not have. */
export function rangeChecks(site: Site): Node[] {
  const { compilation } = site;
  return compilation.flow.inputs.flatMap((input) => {
    const { id, min, max } = input;
    if ((min ?? max) === undefined || !becomesText(input, compilation.flow)) return [];
    const value = inputValue([constant(id)], compilation.flow);
    const beyond = (side: Comparison, bound?: number): string[] =>
      bound === undefined ? [] : [comparison(side, [value, constant(bound)], site).code];
    const isOutside = joined('or', ...beyond('<', min), ...beyond('>', max));
    return {
      id: compilation.freshId(`${id}-range`),
      type: `${CORE}.execution.Fail`,
      runIf: `{{ ${value.nullable ? joined('and', `${member('inputs', id)} != null`, isOutside) : isOutside} }}`,
      errorMessage: `The input "${id}" takes a number from ${min ?? -Infinity} to ${max ?? Infinity}.`,
    };
  });
}
