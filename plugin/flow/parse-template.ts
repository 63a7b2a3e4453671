import {
  type Comparison,
  DATE_FIELDS,
  DATE_PATTERN_PART,
  DATE_UNITS,
  type Expression,
  keyOf,
  type Template,
  Unsupported,
} from './expression.js';
import { orderOf } from './numerals.js';

const LONGEST_EXPRESSION = 2000;
const MOST_OPEN_BRACKETS = 32;
const TOKEN = /\s*('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?|\w+|\?\?|[=!<>]=|\}\}|\S)/y;
const COMPARISONS = ['==', '!=', '<', '<=', '>', '>='];
const PLAIN_FILTERS = ['number', 'toJson', 'urlencode'] as const;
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
const CLOSING_BRACKETS = new Map([
  ['{', '}'],
  ['[', ']'],
]);
const ERROR_FIELDS = ['taskId', 'message'];

type Arguments = Partial<Record<string, Expression>>;

const literal = (value: string | number | boolean | null): Expression => ({ kind: 'literal', value });

const partsOf = (text: Expression): Expression[] => (text.kind === 'concat' ? text.parts : [text]);

/** A number that a double would change keeps its digits. */
function numberLiteral(digits: string): Expression {
  return orderOf(digits, Number(digits)) === 0 ? literal(Number(digits)) : { kind: 'number', of: literal(digits) };
}

/** The value of an argument that has to be written out, because the compilers translate it. */
function written(args: Arguments, name: string, otherwise?: string): string {
  const value = name in args ? keyOf(args[name]) : otherwise;
  if (value !== undefined) return value;
  throw new Unsupported(name in args ? `an expression as "${name}"` : `a call without "${name}"`);
}

function formatted(of: Expression, args: Arguments): Expression {
  const pattern = written(args, 'format');
  const unknown = pattern.match(DATE_PATTERN_PART)?.find((part) => !part.startsWith("'") && !(part in DATE_FIELDS));
  if (unknown) throw new Unsupported(`"${unknown}" in a date format`);
  return { kind: 'date', of, pattern, zone: written(args, 'timeZone', 'UTC') };
}

function moved(of: Expression, args: Arguments): Expression {
  const unit = DATE_UNITS.find((known) => known === written(args, 'unit').toUpperCase());
  if (!unit) throw new Unsupported(`the unit "${written(args, 'unit')}"`);
  const amount = args.amount ?? literal(written(args, 'amount'));
  const sum: Expression = { kind: 'dateAdd', of, amount, unit, zone: written(args, 'timeZone', 'UTC') };
  return args.format ? formatted(sum, args) : sum;
}

function now(args: Arguments): Expression {
  if (args.format) return formatted({ kind: 'now' }, args);
  return args.timeZone
    ? moved({ kind: 'now' }, { ...args, amount: literal(0), unit: literal('SECONDS') })
    : { kind: 'now' };
}

/** From the loosest to the tightest: `or`, `and`, `not`, a comparison, a filter or `~`, and `??`. */
class Parser {
  token = '';
  at = 0;
  #openBrackets = 0;

  constructor(private readonly text: string) {
    this.#next();
  }

  #next(): string {
    const previous = this.token;
    TOKEN.lastIndex = this.at;
    const match = TOKEN.exec(this.text);
    this.token = match?.[1] ?? '';
    this.at += match?.[0].length ?? 0;
    this.#openBrackets += Number(/^[([{]$/.test(previous)) - Number(/^[)\]}]+$/.test(previous));
    if (this.#openBrackets > MOST_OPEN_BRACKETS) throw new Unsupported(`nesting deeper than ${MOST_OPEN_BRACKETS}`);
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

  expression(): Expression {
    let left = this.#conjunction();
    while (this.#take('or')) left = { kind: 'or', left, right: this.#conjunction() };
    return left;
  }

  #conjunction(): Expression {
    let left = this.#negation();
    while (this.#take('and')) left = { kind: 'and', left, right: this.#negation() };
    return left;
  }

  #negation(): Expression {
    if (this.#take('not')) return { kind: 'not', of: this.#negation() };
    const left = this.#filtered();
    if (!COMPARISONS.includes(this.token)) return left;
    return { kind: 'compare', operator: this.#next() as Comparison, left, right: this.#filtered() };
  }

  /** As in Kestra, a filter takes all that `~` has joined before it. */
  #filtered(): Expression {
    let value = this.#withFallbacks();
    for (;;) {
      if (this.#take('~')) value = { kind: 'concat', parts: [...partsOf(value), this.#withFallbacks()] };
      else if (this.#take('|')) value = this.#filter(value);
      else return value;
    }
  }

  #withFallbacks(): Expression {
    let value = this.#primary();
    while (this.#take('??')) value = { kind: 'default', first: value, otherwise: this.#primary() };
    return value;
  }

  /** Reads any value, and gives the parts of its JSON. */
  #json(): Expression[] {
    const closing = CLOSING_BRACKETS.get(this.token);
    if (!closing) return [{ kind: 'toJson', of: this.expression() }];
    const parts = [literal(this.#next())];
    while (!this.token.startsWith(closing)) {
      if (parts.length > 1) parts.push(this.#take(',') ? literal(',') : this.refuse());
      if (closing === '}') parts.push(literal(`${JSON.stringify(this.#string())}:`));
      if (closing === '}') this.#expect(':');
      parts.push(...this.#json());
    }
    // Two closing braces are one token, and only the first is this mapping's.
    this.at -= this.token.length - 1;
    this.#next();
    return [...parts, literal(closing)];
  }

  /** A mapping or a list can be written out only to be turned into JSON. */
  #writtenJson(): Expression {
    const parts = this.#json();
    if (this.#take('|') && this.#take('toJson')) return { kind: 'concat', parts, isJson: true };
    throw new Unsupported('a mapping or a list without "| toJson" after it');
  }

  #filter(of: Expression): Expression {
    if (this.#take('date')) return formatted(of, this.#arguments('format', 'timeZone'));
    if (this.#take('dateAdd')) return moved(of, this.#arguments('amount', 'unit', 'format', 'timeZone'));
    const kind = PLAIN_FILTERS.find((name) => this.#take(name));
    if (!kind) throw new Unsupported(`the filter "${this.token}"`);
    if (this.token === '(') this.#arguments();
    return { kind, of };
  }

  /** Reads arguments that are given by name, or in the order of `names`. */
  #arguments(...names: string[]): Arguments {
    const args: Arguments = {};
    this.#expect('(');
    for (let i = 0; !this.#take(')'); i++) {
      if (i > 0) this.#expect(',');
      const named = names.find((name) => this.#take(name));
      if (named) this.#expect('=');
      else if (i >= names.length) this.refuse();
      args[named ?? names[i]] = this.expression();
    }
    return args;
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
    if (/^-?\d+(\.\d+)?$/.test(this.token)) return numberLiteral(this.#next());
    if (WORDS.has(this.token)) return literal(WORDS.get(this.#next())!);
    if (this.#take('(')) return this.#closedBy(')', this.expression());
    if (this.token === '{' || this.token === '[') return this.#writtenJson();
    if (this.#take('toJson')) {
      this.#expect('(');
      return this.#closedBy(')', { kind: 'concat', parts: this.#json(), isJson: true });
    }
    if (this.#take('secret')) return { kind: 'secret', name: written(this.#arguments('key'), 'key') };
    if (this.#take('now')) return now(this.#arguments('format', 'timeZone'));
    if (this.#take('errorLogs')) return this.#errorLogs();
    return ROOTS.has(this.token) ? this.#path() : this.refuse();
  }

  #closedBy(bracket: string, expression: Expression): Expression {
    this.#expect(bracket);
    return expression;
  }

  #keys(): Expression[] {
    const keys: Expression[] = [];
    while (this.token === '.' || this.token === '[') {
      if (this.#next() === '[') keys.push(this.#closedBy(']', this.expression()));
      else keys.push(/^\w+$/.test(this.token) ? literal(this.#next()) : this.refuse());
    }
    return keys;
  }

  #errorLogs(): Expression {
    this.#arguments();
    const keys = this.#keys();
    if (keys.length > 1 && !ERROR_FIELDS.includes(keyOf(keys[1]) ?? ''))
      throw new Unsupported(`the field "${keyOf(keys[1]) ?? ''}" of errorLogs()`);
    return { kind: 'path', root: 'errorLogs', keys };
  }

  #path(): Expression {
    const root = this.#next();
    const keys = this.#keys();
    const fields = ROOTS.get(root);
    if (fields && !fields.includes(keyOf(keys[0]) ?? '')) throw new Unsupported(`"${root}.${keyOf(keys[0]) ?? ''}"`);
    return { kind: 'path', root, keys };
  }
}

/** Splits a template into its parts as they are written. A part that is not plain text has its expression. */
export function splitTemplate(text: string): { source: string; expression?: Expression }[] {
  const parts: { source: string; expression?: Expression }[] = [];
  const opening = /\{[{%#]/g;
  let at = 0;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    if (match[0] !== '{{') throw new Unsupported(`the tag ${match[0]}`);
    const start = match.index + 2;
    const parser = new Parser(text.slice(start, start + LONGEST_EXPRESSION));
    const expression = parser.expression();
    if (parser.token !== '}}') parser.refuse();
    parts.push({ source: text.slice(at, match.index) });
    opening.lastIndex = at = start + parser.at;
    parts.push({ source: text.slice(match.index, at), expression });
  }
  return [...parts, { source: text.slice(at) }].filter(({ source }) => source !== '');
}

export function parseTemplate(text: string): Template {
  return splitTemplate(text).map(({ source, expression }) => expression ?? source);
}
