/*
 * The part of Kestra's template language that rowferry understands. render.ts defines what each expression means, and
 * the compilers keep that meaning.
 */

export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';

export const DATE_UNITS = ['SECONDS', 'MINUTES', 'HOURS', 'DAYS', 'WEEKS', 'MONTHS', 'YEARS'] as const;
export type DateUnit = (typeof DATE_UNITS)[number];

export type Expression =
  | { kind: 'literal'; value: string | number | boolean | null }
  /** The root `errorLogs` is written `errorLogs()`. It lists the `taskId` and `message` of each task that has failed. */
  | { kind: 'path'; root: string; keys: Expression[] }
  | { kind: 'secret'; name: string }
  | { kind: 'now' }
  | { kind: 'date'; of: Expression; pattern: string; zone: string }
  | { kind: 'dateAdd'; of: Expression; amount: Expression; unit: DateUnit; zone: string }
  /** Users cannot write `inJson`. It escapes a value's text for a place between the quotes of a JSON string. */
  | { kind: 'not' | 'number' | 'toJson' | 'urlencode' | 'inJson'; of: Expression }
  /** The text of its parts. The JSON of a mapping or a list that is written out is put together in this way too. */
  | { kind: 'concat'; parts: Expression[]; isJson?: boolean }
  | { kind: 'default'; first: Expression; otherwise: Expression }
  | { kind: 'and' | 'or'; left: Expression; right: Expression }
  | { kind: 'compare'; operator: Comparison; left: Expression; right: Expression };

/** A template is a sequence of literal text and expressions. */
export type Template = (string | Expression)[];

/** The template may be valid for Kestra, but rowferry cannot evaluate it. */
export class Unsupported extends Error {}

/** Java's pattern letters that we format, with their `strftime` codes. */
export const DATE_FIELDS: Record<string, string> = {
  yyyy: '%Y',
  yy: '%y',
  MM: '%m',
  dd: '%d',
  HH: '%H',
  mm: '%M',
  ss: '%S',
};
export const DATE_PATTERN_PART = /'[^']*'|([A-Za-z])\1*/g;

/** Returns the key as it is written, or undefined if it is computed. */
export function keyOf(key: Expression | undefined): string | undefined {
  return key?.kind === 'literal' ? String(key.value) : undefined;
}

export function isTemplated(value: unknown): boolean {
  return stringsIn(value).some(([text]) => /\{[{%#]/.test(text));
}

/** Whether the value is written in the flow itself, so that neither an input nor a database can change it. */
export function isFixedByFlow(expression: Expression): boolean {
  return expression.kind === 'literal' || (expression.kind === 'path' && ['vars', 'flow'].includes(expression.root));
}

function within(expression: Expression): Expression[] {
  if (expression.kind === 'path') return expression.keys;
  if (expression.kind === 'concat') return expression.parts;
  if (expression.kind === 'default') return [expression.first, expression.otherwise];
  if (expression.kind === 'dateAdd') return [expression.of, expression.amount];
  if ('of' in expression) return [expression.of];
  return 'left' in expression ? [expression.left, expression.right] : [];
}

/** Every expression of a template, at any depth. */
export function expressionsIn(template: Template): Expression[] {
  return template.flatMap((part) => (typeof part === 'string' ? [] : [part, ...expressionsIn(within(part))]));
}

export type Path = (string | number)[];

/** Every string in plain data, with its path. */
export function stringsIn(value: unknown, path: Path = []): [string, Path][] {
  if (typeof value === 'string') return [[value, path]];
  if (value === null || typeof value !== 'object') return [];
  return Object.entries(value).flatMap(([key, item]) =>
    stringsIn(item, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

export function mapStrings(value: unknown, change: (text: string) => unknown): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, change)]));
}
