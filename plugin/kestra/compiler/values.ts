import { replacing } from './helpers.js';

/* Pebble code, with what is known of its value when compiling. The more is known, the shorter its conversions are. */

export type Constant = string | number | boolean | null;

export interface Value {
  code: string;
  /** A `time` is one of Java's objects for it, or its text. A `scalar` is anything but a list or a mapping. */
  type: 'text' | 'number' | 'boolean' | 'time' | 'scalar' | 'any';
  nullable?: boolean;
  constant?: Constant;
  /** It is an ISO 8601 date or time, so its text is no number. */
  isDate?: boolean;
  /** It is one of Kestra's own ids. */
  isId?: boolean;
  /** It is a number that may have more digits than a double holds. */
  isDecimal?: boolean;
  /** Better code, if the value is only to be printed. Pebble prints a decimal in plain digits, but its filters may not. */
  printed?: string;
}

const STRING = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/gs;
const INNERMOST_BRACKETS = /[([{][^()[\]{}]*[)\]}]/g;
/** Pebble reads these as operators, even after a dot. */
const OPERATORS = ['and', 'or', 'not', 'is', 'equals', 'contains', 'isIn'];

function outline(code: string): string {
  let rest = code.replace(STRING, '_');
  while (rest !== (rest = rest.replace(INNERMOST_BRACKETS, '_')));
  return rest;
}

/** The precedence of Pebble's operators differs between Kestra's versions, so no code relies on it. */
export const operand = (code: string): string => (outline(code).includes(' ') ? `(${code})` : code);

export function piped(code: string, ...filters: string[]): string {
  return [/^\S+( \| \S+)*$/.test(outline(code)) ? code : `(${code})`, ...filters].join(' | ');
}

export function joined(operator: string, ...codes: string[]): string {
  return codes.length === 1 ? codes[0] : codes.map(operand).join(` ${operator} `);
}

export const either = (test: string, yes: string, no: string): string =>
  `${operand(test)} ? ${operand(yes)} : ${operand(no)}`;

/** Pebble has no escape for a backslash, and Kestra takes raw tags out of a template before Pebble reads it. */
export function quote(text: string): string {
  if (!/\\(?:['\r\n]|$)|\{%/.test(text)) return `'${text.replaceAll("'", "\\'")}'`;
  const escaped = text.replace(/[^\w ]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `fromJson('"${escaped}"')`;
}

export function member(code: string, key: string): string {
  return /^[a-z_]\w*$/i.test(key) && !OPERATORS.includes(key) ? `${code}.${key}` : `${code}[${quote(key)}]`;
}

/** By itself, Kestra's `number` filter reads 010 as octal and makes 32-bit floats. */
export const decimal = (text: string): string => piped(text, "number('BIGDECIMAL')");

export function constant(value: Constant): Value {
  if (value === null) return { code: 'null', type: 'scalar', nullable: true, constant: value };
  if (typeof value === 'string') return { code: quote(value), type: 'text', constant: value };
  if (typeof value === 'boolean') return { code: String(value), type: 'boolean', constant: value };
  // Java would write any other number with an exponent, or compare it as a double.
  const isPlain = /^-?(\d{1,15}|[1-9]\d{0,6}\.\d+)$/.test(String(value));
  return {
    code: isPlain ? String(value) : decimal(quote(String(value))),
    type: 'number',
    isDecimal: !isPlain,
    constant: value,
  };
}

/** Whether its text is sure to hold no brace, quote or backslash. */
export const needsNoEscape = ({ type, isDate, isId }: Value): boolean =>
  type === 'number' || type === 'boolean' || isDate === true || isId === true;

/** Pebble's own conversions would write a list or a mapping as Java does, and not as JSON. */
function textBy(convert: (code: string) => string, { code, type }: Value): string {
  if (type === 'time') return piped(code, "date('iso_milli', timeZone='UTC')");
  if (type !== 'any') return convert(code);
  const value = operand(code);
  return `${value} is iterable or ${value} is map ? ${value} | toJson : ${convert(code)}`;
}

/** The value's text, which is empty for null. */
export function textOf(value: Value): string {
  if (value.constant !== undefined) return quote(String(value.constant ?? ''));
  return value.type === 'text' && !value.nullable ? value.code : textBy((code) => joined('~', "''", code), value);
}

/** The value's text, or null. */
export function textOrNull(value: Value): string {
  if (value.constant !== undefined && value.constant !== null) return textOf(value);
  return value.type === 'text' ? value.code : textBy((code) => piped(code, 'string'), value);
}

/** `flow run` has a time only as text. */
export function withoutTime(value: Value): Value {
  return value.type === 'time' ? { code: textOf(value), type: 'text', isDate: true } : value;
}

/** The value's text, spelled so that Kestra takes it for false where `flow run` does. */
export const asCondition = (value: Value): string => piped(textOf(value), 'lower', replacing('plainZero'));

export function truthOf(value: Value): string {
  if (value.type === 'boolean') return value.nullable ? joined('==', value.code, 'true') : value.code;
  return `not (['', 'false', '0', '-0'] contains (${piped(asCondition(value), 'trim')}))`;
}

/** What lies at the keys below `code`, when nothing is known of it. */
export function lookedUp(code: string, keys: Value[]): Value {
  let path = code;
  for (const key of keys) {
    const next = key.constant === undefined ? `${path}[${textOf(key)}]` : member(path, String(key.constant));
    // Under `flow run`, a list has a length as it has items.
    path = key.constant === 'length' ? `(${either(`${path} is iterable`, piped(path, 'length'), next)})` : next;
  }
  return { code: path, type: 'any', nullable: true };
}
