import type { Builtin, Expression, Spelling, Syntax } from '../../engines/api/index.js';
import { type Column, type ColumnType, isNumber } from '../../types/index.js';

/** The engine and the table for which an expression is printed. */
export interface Destination {
  syntax: Pick<Syntax, 'quote' | 'literal'>;
  spelling: Spelling;
  /** Finds a source column by its name, and the target column that it has become. */
  column(name: string): { from: Column; to: Column } | undefined;
}

type Typed = { from: ColumnType; to: ColumnType } | undefined;

const TEXT: ColumnType = { kind: 'text' };
const NUMBER: ColumnType = { kind: 'float', bits: 64 };
/** Only these kinds have portable literals. Each engine writes the values of other kinds in its own way. */
const LITERAL_KINDS: ColumnType['kind'][] = ['text', 'uuid', 'json', 'date', 'timestamp', 'time'];
const RESULTS: Record<Builtin, ColumnType['kind'][]> = {
  now: ['timestamp', 'date'],
  utcnow: ['timestamp'],
  today: ['timestamp', 'date'],
  uuid: ['uuid', 'text'],
  length: ['integer', 'decimal', 'float'],
  abs: ['integer', 'decimal', 'float'],
  lower: ['text'],
  upper: ['text'],
};

class Untranslatable extends Error {}

function must<T>(value: T | undefined | false): T {
  if (value === undefined || value === false) throw new Untranslatable();
  return value;
}

class Printer {
  constructor(private readonly destination: Destination) {}

  #typeOf(expression: Expression): Typed {
    if (expression.kind === 'column') {
      const { from, to } = must(this.destination.column(expression.name));
      return { from: from.type, to: to.type };
    }
    if (expression.kind === 'binary') return { from: NUMBER, to: NUMBER };
    if (expression.kind !== 'call' || !expression.of) return undefined;
    const type = RESULTS[expression.name].includes('text') ? TEXT : NUMBER;
    return { from: type, to: type };
  }

  #truth(value: boolean, { kind }: ColumnType): string {
    must(['boolean', 'integer', 'decimal'].includes(kind));
    return kind === 'boolean' && this.destination.spelling.hasBooleans ? String(value).toUpperCase() : String(+value);
  }

  #literal(text: string, { from, to }: NonNullable<Typed>): string {
    const { syntax, spelling } = this.destination;
    if (to.kind === 'boolean') return this.#truth(must(/^[01]$/.exec(text) ?? undefined)[0] === '1', to);
    if (isNumber(to)) return must(/^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.exec(text) ?? undefined)[0];
    must(LITERAL_KINDS.includes(from.kind) && LITERAL_KINDS.includes(to.kind));
    must(text !== '' || !spelling.emptyIsNull);
    if (from.kind === 'text' || from.kind === 'json' || from.kind === 'uuid')
      return spelling.literal?.(text, to) ?? syntax.literal(text);
    // An instant is written in the zone of whichever session prints or reads it, so its literal is not portable.
    must(from.kind !== 'timestamp' || from.zone !== 'utc');
    must(/^(\d{4}-(?!00)\d\d-(?!00)\d\d)? ?(\d\d:\d\d:\d\d(\.\d+)?)?$/.test(text));
    return spelling.literal?.(text, to) ?? syntax.literal(text);
  }

  value(expression: Expression, meets: Typed): string {
    const { syntax, spelling } = this.destination;
    switch (expression.kind) {
      case 'null':
        return 'NULL';
      case 'boolean':
        return this.#truth(expression.value, must(meets).to);
      case 'number':
      case 'text':
        return this.#literal(expression.text, must(meets));
      case 'column':
        return syntax.quote(must(this.destination.column(expression.name)).to.name);
      case 'call': {
        const { name, of } = expression;
        must(!meets || RESULTS[name].includes(meets.to.kind));
        must(!of || this.#typeOf(of)?.to.kind === 'text' || name === 'abs');
        return must(spelling.call(name, of && this.value(of, this.#typeOf(of)), meets?.to));
      }
      case 'binary': {
        must('+-*'.includes(expression.operator));
        const [left, right] = [expression.left, expression.right].map((side) => {
          must(side.kind === 'number' || isNumber(must(this.#typeOf(side)).to));
          return this.value(side, { from: NUMBER, to: NUMBER });
        });
        return `(${left} ${expression.operator} ${right})`;
      }
      default:
        throw new Untranslatable();
    }
  }

  condition(expression: Expression): string {
    switch (expression.kind) {
      case 'not':
        return this.#negation(expression.of);
      case 'isnull':
        return `${this.value(expression.of, undefined)} IS NULL`;
      case 'in': {
        const type = this.#typeOf(expression.of);
        return `${this.value(expression.of, type)} IN (${expression.list.map((item) => this.value(item, type)).join(', ')})`;
      }
      case 'column': {
        const type = must(this.#typeOf(expression));
        return `${this.value(expression, type)} <> ${this.#truth(false, type.to)}`;
      }
      case 'binary':
        return this.#binary(expression);
      default:
        throw new Untranslatable();
    }
  }

  /** The condition of a filtered index takes no NOT, so this avoids NOT where it can. */
  #negation(of: Expression): string {
    if (of.kind === 'isnull') return `${this.value(of.of, undefined)} IS NOT NULL`;
    if (of.kind !== 'column') return `NOT (${this.condition(of)})`;
    const type = must(this.#typeOf(of));
    return `${this.value(of, type)} = ${this.#truth(false, type.to)}`;
  }

  #binary({ operator, left, right }: Extract<Expression, { kind: 'binary' }>): string {
    if (operator === 'AND' || operator === 'OR')
      return `(${this.condition(left)}) ${operator} (${this.condition(right)})`;
    const type = must(this.#typeOf(left) ?? this.#typeOf(right));
    // The order of text depends on the collation, so text is compared only for equality.
    must(operator === '=' || operator === '<>' || (!'+-*'.includes(operator) && type.to.kind !== 'text'));
    return `${this.value(left, type)} ${operator} ${this.value(right, type)}`;
  }
}

function attempt(print: () => string): string | undefined {
  try {
    return print();
  } catch (error) {
    if (error instanceof Untranslatable) return undefined;
    throw error;
  }
}

/** Undefined where the target has nothing that is sure to mean the same. */
export function printCondition(expression: Expression, destination: Destination): string | undefined {
  return attempt(() => new Printer(destination).condition(expression));
}

export function printDefault(expression: Expression, column: string, destination: Destination): string | undefined {
  const pair = destination.column(column);
  if (!pair) return undefined;
  const { from, to } = pair;
  const printer = new Printer({ ...destination, column: () => undefined });
  return attempt(() => printer.value(expression, { from: from.type, to: to.type }));
}
