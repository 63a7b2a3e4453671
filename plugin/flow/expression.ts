/* The part of Kestra's template language that rowferry understands. */

export type Comparison = '==' | '!=' | '<' | '<=' | '>' | '>=';

export type Expression =
  | { kind: 'literal'; value: string | number | boolean | null }
  | { kind: 'path'; root: string; keys: Expression[] }
  | { kind: 'secret'; name: string }
  | { kind: 'date'; of: Expression; pattern: string; zone: string }
  | { kind: 'default'; first: Expression; otherwise: Expression }
  | { kind: 'compare'; operator: Comparison; left: Expression; right: Expression };

/** A template is a sequence of literal text and expressions. */
export type Template = (string | Expression)[];

/** The template may be valid for Kestra, but rowferry cannot evaluate it. */
export class Unsupported extends Error {}

const LONGEST_EXPRESSION = 2000;
const TOKEN = /\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?|\w+|\?\?|[=!<>]=|\}\}|\S)/y;
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='];
const WORDS = new Map([
  ['true', true],
  ['false', false],
  ['null', null],
]);

/** The words that a path can start with. Each has the list of its fields, if those are fixed. */
const ROOTS = new Map([
  ['inputs', undefined],
  ['vars', undefined],
  ['outputs', undefined],
  ['trigger', ['date']],
  ['taskrun', ['value']],
  ['execution', ['id', 'startDate']],
  ['flow', ['id', 'namespace']],
]);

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

const literal = (value: string | number | boolean | null): Expression => ({ kind: 'literal', value });

class Parser {
  token = '';

  constructor(
    private readonly text: string,
    public at: number,
  ) {
    this.#next();
  }

  #next(): string {
    const previous = this.token;
    TOKEN.lastIndex = this.at;
    const match = TOKEN.exec(this.text);
    this.token = match?.[1] ?? '';
    this.at += match?.[0].length ?? 0;
    return previous;
  }

  #take(token: string): boolean {
    return this.token === token && this.#next() === token;
  }

  #expect(token: string): void {
    if (!this.#take(token)) this.refuse();
  }

  refuse(): never {
    throw new Unsupported(this.token === '' ? 'an expression that is not closed' : `"${this.token}" in an expression`);
  }

  /** As in Kestra, `??` binds tighter than a filter, and a filter tighter than a comparison. */
  comparison(): Expression {
    const left = this.#filtered();
    if (!COMPARISONS.includes(this.token)) return left;
    return { kind: 'compare', operator: this.#next() as Comparison, left, right: this.#filtered() };
  }

  #filtered(): Expression {
    let value = this.#primary();
    while (this.#take('??')) value = { kind: 'default', first: value, otherwise: this.#primary() };
    while (this.#take('|')) value = this.#date(value);
    return value;
  }

  #date(of: Expression): Expression {
    if (!this.#take('date')) throw new Unsupported(`the filter "${this.token}"`);
    this.#expect('(');
    if (this.#take('format')) this.#expect('=');
    const pattern = this.#string();
    let zone = 'UTC';
    if (this.#take(',')) {
      this.#expect('timeZone');
      this.#expect('=');
      zone = this.#string();
    }
    this.#expect(')');
    const unknown = pattern.match(DATE_PATTERN_PART)?.find((part) => !part.startsWith("'") && !(part in DATE_FIELDS));
    if (unknown) throw new Unsupported(`"${unknown}" in a date format`);
    return { kind: 'date', of, pattern, zone };
  }

  #string(): string {
    if (!/^(['"]).*\1$/s.test(this.token)) this.refuse();
    if (this.token.startsWith('"') && this.token.includes('#{')) throw new Unsupported('#{ } inside a string');
    return this.#next()
      .slice(1, -1)
      .replace(/\\(['"])/g, '$1');
  }

  #primary(): Expression {
    if (/^['"]/.test(this.token)) return literal(this.#string());
    if (/^-?\d+(\.\d+)?$/.test(this.token)) return literal(Number(this.#next()));
    if (WORDS.has(this.token)) return literal(WORDS.get(this.#next())!);
    if (this.#take('(')) return this.#closedBy(')', this.comparison());
    if (this.#take('secret')) {
      this.#expect('(');
      if (this.#take('key')) this.#expect('=');
      return this.#closedBy(')', { kind: 'secret', name: this.#string() });
    }
    return ROOTS.has(this.token) ? this.#path() : this.refuse();
  }

  #closedBy(bracket: string, expression: Expression): Expression {
    this.#expect(bracket);
    return expression;
  }

  #path(): Expression {
    const root = this.#next();
    const keys: Expression[] = [];
    while (this.token === '.' || this.token === '[') {
      if (this.#next() === '[') keys.push(this.#closedBy(']', this.comparison()));
      else keys.push(/^\w+$/.test(this.token) ? literal(this.#next()) : this.refuse());
    }
    const fields = ROOTS.get(root);
    if (fields && !fields.includes(keyOf(keys[0]) ?? '')) throw new Unsupported(`"${root}.${keyOf(keys[0]) ?? ''}"`);
    return { kind: 'path', root, keys };
  }
}

/** Returns the key as it is written, or undefined if it is computed. */
export function keyOf(key: Expression | undefined): string | undefined {
  return key?.kind === 'literal' ? String(key.value) : undefined;
}

export function isTemplated(value: unknown): boolean {
  return stringsIn(value).some(([text]) => /\{[{%#]/.test(text));
}

export function parseTemplate(text: string): Template {
  const template: Template = [];
  const opening = /\{[{%#]/g;
  let at = 0;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    if (match[0] !== '{{') throw new Unsupported(`the tag ${match[0]}`);
    const start = match.index + 2;
    // The limit also bounds how deep an expression can nest.
    const parser = new Parser(text.slice(start, start + LONGEST_EXPRESSION), 0);
    template.push(text.slice(at, match.index), parser.comparison());
    if (parser.token !== '}}') parser.refuse();
    opening.lastIndex = at = start + parser.at;
  }
  return [...template, text.slice(at)].filter((part) => part !== '');
}

function within(expression: Expression): Expression[] {
  switch (expression.kind) {
    case 'path':
      return expression.keys;
    case 'date':
      return [expression.of];
    case 'default':
      return [expression.first, expression.otherwise];
    case 'compare':
      return [expression.left, expression.right];
    default:
      return [];
  }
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
