import { Failure, quoted } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import { addToDate, formatDate, timeNow } from './dates.js';
import { type Comparison, type Expression, mapStrings, type Template } from './expression.js';
import { Numeral, orderOf } from './numerals.js';
import { parseTemplate } from './parse-template.js';

export interface Scope {
  /** What expressions can read, by the first word of their path. */
  values: Record<string, unknown>;
  secrets: ReadonlyMap<string, string>;
}

class Missing extends Failure {}

/** Null is empty text, and a list or a mapping is its JSON. */
function textOf(value: unknown): string {
  return value instanceof Numeral ? value.toString() : asTyped(value ?? '');
}

function lookUp({ root, keys }: Extract<Expression, { kind: 'path' }>, scope: Scope): unknown {
  let value = scope.values[root];
  let path = root;
  for (const key of keys.map((expression) => textOf(evaluate(expression, scope)))) {
    path += `.${key}`;
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, key)) {
      throw new Missing(
        'INVALID_EXPRESSION',
        `${quoted(path)} has no value. Check the name, or give a fallback with ??.`,
      );
    }
    value = (value as Record<string, unknown>)[key];
  }
  return value;
}

/** Beside a number, true is 1 and false is 0, and the spaces that pad a CHAR column do not count. */
function counted(side: unknown): unknown {
  return typeof side === 'boolean' ? Number(side) : textOf(side).replace(/^ +|(?<! ) +$/g, '');
}

/**
 * A query's numbers arrive as text. Such text is compared as a number when the other side is a number, and two such
 * texts are ordered as numbers. Null equals only null, and a number equals nothing that does not spell one.
 */
function compare(operator: Comparison, left: unknown, right: unknown): boolean {
  const [a, b] = [textOf(left), textOf(right)];
  const equates = operator === '==' || operator === '!=';
  const numeric =
    [left, right].some((side) => typeof side === 'number' || side instanceof Numeral) ||
    (!equates && [a, b].every((side) => /^-?\d+(\.\d+)?$/.test(side)));
  const known = left !== null && right !== null;
  const order = !known ? undefined : numeric ? orderOf(counted(left), counted(right)) : Number(a > b) - Number(a < b);
  if (equates) return (known ? order === 0 : left === right) === (operator === '==');
  if (order !== undefined) return { '<': order < 0, '<=': order <= 0, '>': order > 0, '>=': order >= 0 }[operator];
  const shown = (side: unknown): string => quoted(textOf(side ?? 'null'));
  throw new Failure('INVALID_EXPRESSION', `Cannot order ${shown(left)} and ${shown(right)}.`);
}

function asNumber(value: unknown): Numeral | null {
  const number = value === null ? null : Numeral.of(value);
  if (number !== undefined) return number;
  throw new Failure('INVALID_EXPRESSION', `${quoted(textOf(value))} is not a number, so "number" cannot read it.`);
}

function evaluate(expression: Expression, scope: Scope): unknown {
  const value = (inner: Expression): unknown => evaluate(inner, scope);
  const text = (inner: Expression): string => textOf(value(inner));
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'path':
      return lookUp(expression, scope);
    case 'secret':
      return scope.secrets.get(expression.name);
    case 'compare':
      return compare(expression.operator, value(expression.left), value(expression.right));
    case 'concat':
      return expression.parts.map(text).join('');
    case 'not':
      return !isTrue(text(expression.of));
    case 'and':
      return isTrue(text(expression.left)) && isTrue(text(expression.right));
    case 'or':
      return isTrue(text(expression.left)) || isTrue(text(expression.right));
    case 'number':
      return asNumber(value(expression.of));
    case 'toJson': {
      const of = value(expression.of);
      return of instanceof Numeral ? of.toString() : JSON.stringify(of);
    }
    case 'inJson':
      return JSON.stringify(text(expression.of)).slice(1, -1);
    case 'urlencode':
      return new URLSearchParams({ '': text(expression.of) }).toString().slice(1);
    case 'now':
      return timeNow();
    case 'date':
      return formatDate(text(expression.of), expression.pattern, expression.zone);
    case 'dateAdd':
      return addToDate(text(expression.of), text(expression.amount), expression.unit, expression.zone);
    case 'default':
      try {
        return value(expression.first) ?? value(expression.otherwise);
      } catch (error) {
        if (error instanceof Missing) return value(expression.otherwise);
        throw error;
      }
  }
}

/** Renders in one pass. An expression's result stays text, even if it looks like another expression. */
export function render(template: string | Template, scope: Scope): string {
  const parts = typeof template === 'string' ? parseTemplate(template) : template;
  return parts.map((part) => (typeof part === 'string' ? part : textOf(evaluate(part, scope)))).join('');
}

export function renderDeep<T>(value: T, scope: Scope): T {
  return mapStrings(value, (text) => render(text, scope)) as T;
}

/** Whether a rendered condition is true. A query gives the zero of a decimal column as 0.00. */
export function isTrue(text: string): boolean {
  return !/^(|false|-?0(\.0+)?)$/i.test(text.trim());
}
