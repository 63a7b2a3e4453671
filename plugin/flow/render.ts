import { DateTime } from 'luxon';
import { Failure, quoted } from '../../runner/errors.js';
import { asTyped } from '../../runner/job/index.js';
import { type Comparison, type Expression, mapStrings, parseTemplate } from './expression.js';

export interface Scope {
  /** What expressions can read, by the first word of their path. */
  values: Record<string, unknown>;
  secrets: ReadonlyMap<string, string>;
}

class Missing extends Failure {}

function lookUp({ root, keys }: Extract<Expression, { kind: 'path' }>, scope: Scope): unknown {
  let value = scope.values[root];
  let path = root;
  for (const key of keys.map((expression) => asTyped(evaluate(expression, scope)))) {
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

/** A query's numbers arrive as text. Such text is compared as a number when the other side is a number. */
function compare(operator: Comparison, left: unknown, right: unknown): boolean {
  const ordersNumerals =
    !operator.match(/^[=!]=$/) && [left, right].every((side) => /^-?\d+(\.\d+)?$/.test(asTyped(side)));
  const numeric = ordersNumerals || [left, right].some((side) => typeof side === 'number');
  const [a, b] = [left, right].map((side) =>
    side === null ? null : numeric ? Number(side === '' ? NaN : side) : asTyped(side),
  );
  if (operator === '==' || operator === '!=') return (a === b) === (operator === '==');
  if (a === null || b === null || Number.isNaN(a) || Number.isNaN(b)) {
    throw new Failure('INVALID_EXPRESSION', `Cannot order ${quoted(asTyped(left))} and ${quoted(asTyped(right))}.`);
  }
  return { '<': a < b, '<=': a <= b, '>': a > b, '>=': a >= b }[operator];
}

function evaluate(expression: Expression, scope: Scope): unknown {
  switch (expression.kind) {
    case 'literal':
      return expression.value;
    case 'path':
      return lookUp(expression, scope);
    case 'secret':
      return scope.secrets.get(expression.name);
    case 'compare':
      return compare(expression.operator, evaluate(expression.left, scope), evaluate(expression.right, scope));
    case 'date': {
      const text = asTyped(evaluate(expression.of, scope));
      const date = DateTime.fromISO(text, { zone: expression.zone });
      if (date.isValid) return date.toFormat(expression.pattern, { locale: 'en-US' });
      throw new Failure(
        'INVALID_EXPRESSION',
        `Cannot format ${quoted(text)} as a date in ${expression.zone}. It must be ISO 8601, in a known zone.`,
      );
    }
    case 'default':
      try {
        return evaluate(expression.first, scope) ?? evaluate(expression.otherwise, scope);
      } catch (error) {
        if (error instanceof Missing) return evaluate(expression.otherwise, scope);
        throw error;
      }
  }
}

/** Renders in one pass. An expression's result stays text, even if it looks like another expression. */
export function render(text: string, scope: Scope): string {
  const parts = parseTemplate(text).map((part) => (typeof part === 'string' ? part : (evaluate(part, scope) ?? '')));
  return parts.map(asTyped).join('');
}

export function renderDeep<T>(value: T, scope: Scope): T {
  return mapStrings(value, (text) => render(text, scope)) as T;
}

/** Whether a rendered `runIf` is true, by Kestra's rule. */
export function isTrue(text: string): boolean {
  return !['', 'false', '0', '-0'].includes(text.trim().toLowerCase());
}
