import { type Data, isData } from '../flow/checker.js';
import { DATE_FIELDS, DATE_PATTERN_PART, type Expression, Unsupported, keyOf } from '../flow/expression.js';
import { parseTemplate } from '../flow/parse-template.js';

const OPERATORS = { '==': 'eq', '!=': 'ne', '<': 'lt', '<=': 'le', '>': 'gt', '>=': 'ge' };

/** Python source, as opposed to a value that is to be written as Python. */
export class Code {
  constructor(readonly source: string) {}
}

/** Writes a value as Python. Strings are written as JSON, whose escapes mean the same in Python. */
export function python(value: unknown, indent?: string): string {
  if (value instanceof Code) return value.source;
  if (value === null || value === undefined) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map((item) => python(item)).join(', ')}]`;
  if (!isData(value)) return JSON.stringify(value);
  const items = Object.entries(value).flatMap(([key, item]) =>
    item === undefined ? [] : `${JSON.stringify(key)}: ${python(item)}`,
  );
  return indent === undefined || items.length < 2
    ? `{${items.join(', ')}}`
    : `{\n${items.map((item) => `${indent}    ${item},\n`).join('')}${indent}}`;
}

export function call(name: string, ...args: unknown[]): Code {
  return new Code(`${name}(${args.map((arg) => python(arg)).join(', ')})`);
}

/** Writes a call with one keyword argument on each line. Undefined arguments are left out. */
export function construct(name: string, args: Data, indent: string): string {
  const lines = Object.entries(args).flatMap(([key, value]) =>
    value === undefined ? [] : `${indent}    ${key}=${python(value, `${indent}    `)},\n`,
  );
  return `${name}(\n${lines.join('')}${indent})`;
}

export interface Surroundings {
  flow: { id: string; namespace: string };
  /** The values of the loops around the task. Loops are unrolled when the flow is compiled. */
  values: string[];
  /** How many loops lie around a task. */
  loopsAround(taskId: string): number;
  operatorId(taskId: string, values: string[]): string;
}

const CONTEXT = new Code('c');

function pathCode({ root, keys }: Extract<Expression, { kind: 'path' }>, around: Surroundings): unknown {
  const rest = (from: number): unknown[] => keys.slice(from).map((key) => expressionCode(key, around));
  if (root === 'taskrun') return around.values.at(-1);
  if (root === 'flow') return around.flow[keyOf(keys[0]) as 'id'];
  if (root !== 'outputs') {
    const source =
      root === 'inputs' ? new Code('c["params"]') : root === 'vars' ? new Code('VARIABLES') : call(root, CONTEXT);
    return call('at', source, ...rest(0));
  }
  const id = keyOf(keys[0]);
  const depth = id === undefined ? 0 : around.loopsAround(id);
  const values = rest(1).slice(0, depth);
  if (id === undefined || values.length < depth || values.some((value) => value instanceof Code)) {
    throw new Unsupported('outputs that are not those of one named task and iteration');
  }
  return call('at', call('outputs', CONTEXT, around.operatorId(id, values.map(String))), ...rest(1 + depth));
}

function expressionCode(expression: Expression, around: Surroundings): unknown {
  const code = (inner: Expression): unknown => expressionCode(inner, around);
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'path':
      return pathCode(expression, around);
    case 'secret':
      return call('secret', expression.name);
    case 'compare':
      return call('compare', OPERATORS[expression.operator], code(expression.left), code(expression.right));
    case 'default':
      return call(
        'fallback',
        ...[expression.first, expression.otherwise].map((side) => new Code(`lambda: ${python(code(side))}`)),
      );
    case 'date': {
      const pattern = expression.pattern
        .replaceAll('%', '%%')
        .replace(DATE_PATTERN_PART, (part) => DATE_FIELDS[part] ?? part.slice(1, -1));
      return call('date', code(expression.of), pattern, expression.zone);
    }
    default:
      throw new Unsupported(expression.kind);
  }
}

/** Turns a template into Python that computes its text from the task's context `c`. */
export function templateCode(template: string, around: Surroundings): unknown {
  const parts = parseTemplate(template).map((part) => (typeof part === 'string' ? part : expressionCode(part, around)));
  return parts.every((part) => typeof part === 'string') ? parts.join('') : call('text', ...parts);
}
