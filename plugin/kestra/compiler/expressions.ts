import type { Expression } from '../../flow/expression.js';
import { comparison } from './comparisons.js';
import { formatted, moved, NOW } from './dates.js';
import { pathValue } from './paths.js';
import type { Site } from './site.js';
import {
  constant,
  decimal,
  either,
  joined,
  needsNoEscape,
  operand,
  piped,
  quote,
  textOf,
  textOrNull,
  truthOf,
  type Value,
  withoutTime,
} from './values.js';

/** Some conversions repeat their operand, so code can grow manifold with each level of an expression. */
const LONGEST_CODE = 100_000;

function withFallback(first: Value, otherwise: Value): Value {
  const sides = first.type === otherwise.type ? [first, otherwise] : [first, otherwise].map(withoutTime);
  const [a, b] = sides;
  const type = a.type === b.type ? a.type : sides.some((side) => side.type === 'any') ? 'any' : 'scalar';
  return {
    code: joined('??', a.code, b.code),
    type,
    nullable: b.nullable,
    isDate: a.isDate && b.isDate,
    isDecimal: sides.some((side) => side.isDecimal),
  };
}

export function inJsonString(of: Value): Value {
  if (needsNoEscape(of)) return of;
  return { code: piped(textOf(of), 'toJson', `substringAfter('"')`, `substringBeforeLast('"')`), type: 'text' };
}

export function urlEncoded(of: Value): Value {
  return { code: piped(textOf(of), 'urlencode'), type: 'text', ...(of.type === 'number' && { printed: of.code }) };
}

function asJson({ code, type, isDecimal, nullable }: Value): Value {
  const printed = nullable ? either(joined('==', code, 'null'), "'null'", code) : code;
  return { code: piped(code, 'toJson'), type: 'text', ...(type === 'number' && isDecimal && { printed }) };
}

function translated(expression: Expression, site: Site): Value {
  const value = (inner: Expression): Value => pebbleValue(inner, site);
  switch (expression.kind) {
    case 'literal':
      return constant(expression.value);
    case 'path':
      return pathValue(expression.root, expression.keys.map(value), site);
    case 'secret':
      return { code: `secret(${quote(expression.name)})`, type: 'text' };
    case 'now':
      return NOW;
    case 'date':
      return formatted(value(expression.of), expression.pattern, expression.zone);
    case 'dateAdd':
      return moved(value(expression.of), value(expression.amount), expression.unit, expression.zone);
    case 'default':
      return withFallback(
        pebbleValue(expression.first, { ...site, beforeFallback: true }),
        value(expression.otherwise),
      );
    case 'compare': {
      const sides = [expression.left, expression.right].map(value).map(withoutTime);
      return comparison(expression.operator, sides, site);
    }
    case 'concat': {
      const texts = expression.parts.map(value).map(textOf);
      return { code: joined('~', ...texts), type: 'text' };
    }
    case 'not':
      return { code: `not ${operand(truthOf(value(expression.of)))}`, type: 'boolean' };
    case 'and':
    case 'or': {
      const sides = [expression.left, expression.right].map(value).map(truthOf);
      return { code: joined(expression.kind, ...sides), type: 'boolean' };
    }
    case 'number': {
      const of = value(expression.of);
      return of.type === 'number'
        ? of
        : { code: decimal(textOrNull(of)), type: 'number', isDecimal: true, nullable: of.nullable };
    }
    case 'toJson':
      return asJson(withoutTime(value(expression.of)));
    case 'urlencode':
      return urlEncoded(value(expression.of));
    case 'inJson':
      return inJsonString(withoutTime(value(expression.of)));
  }
}

/** Pebble that gives on Kestra what the expression gives under `flow run`. */
export function pebbleValue(expression: Expression, site: Site): Value {
  const value = translated(expression, site);
  if (value.code.length > LONGEST_CODE)
    site.compilation.refuse(site.path, 'An expression here is nested too deeply for Kestra. Make it simpler.');
  return value;
}
