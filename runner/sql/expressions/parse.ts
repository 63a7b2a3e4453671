import type { Expression, Spelling } from '../../engines/api/index.js';

/* Reads the defaults and checks that catalogs print, as far as they mean the same on every engine. */

const DEEPEST = 100;
const MOST_TOKENS = 5000;
const ESCAPES: Record<string, string> = { 0: '\0', b: '\b', n: '\n', r: '\r', t: '\t', Z: '\x1a' };
const COMPARISONS = ['=', '<>', '!=', '<', '<=', '>', '>='];
/** A cast to one of these, without a length, leaves a value as it is. Catalogs add them everywhere. */
const WIDE_TYPES = /^(text|character varying|varchar|bpchar|numeric|bigint|double precision)(\[\])?$/;
const NUMBER_TYPES = /^(numeric|decimal|smallint|integer|bigint|real|double precision)$/;
const TYPE_WORDS = ['varying', 'precision', 'with', 'without', 'time', 'zone'];

interface Token {
  kind: 'text' | 'bits' | 'name' | 'number' | 'word' | 'mark';
  text: string;
}

class Foreign extends Error {}

function tokenize(sql: string, { backslashEscapes, bracketedNames }: Spelling): Token[] {
  const patterns = [
    String.raw`(?:[nN]|_\w+ ?)?'(?<text>(?:''|${backslashEscapes ? String.raw`\\[^]|[^'\\]` : `[^']`})*)'`,
    `[bB]'(?<bits>[01]+)'`,
    `(?<name>"(?:""|[^"])*"|\`(?:\`\`|[^\`])*\`${bracketedNames ? String.raw`|\[(?:\]\]|[^\]])*\]` : ''})`,
    String.raw`(?<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?![\w.])`,
    String.raw`(?<word>[\p{L}_][\p{L}\d_$]*)(?!['\p{L}\d_$])`,
    String.raw`(?<mark>--|::|<>|!=|<=|>=|\S)`,
  ];
  return [...sql.matchAll(new RegExp(patterns.join('|'), 'gu'))].map(({ groups }) => {
    const [kind, text] = Object.entries(groups ?? {}).find(([, found]) => found !== undefined) as [
      Token['kind'],
      string,
    ];
    if (kind === 'name') return { kind, text: text.slice(1, -1).replaceAll(text.slice(-1).repeat(2), text.slice(-1)) };
    if (kind !== 'text') return { kind, text };
    const escape = backslashEscapes ? /''|\\([^])/g : /''/g;
    return { kind, text: text.replace(escape, (all, next: string) => (all === "''" ? "'" : (ESCAPES[next] ?? next))) };
  });
}

const negated = (of: Expression, isNegated: boolean): Expression => (isNegated ? { kind: 'not', of } : of);

class Parser {
  #at = 0;
  #depth = 0;

  constructor(
    private readonly tokens: Token[],
    private readonly spelling: Spelling,
  ) {}

  whole(): Expression {
    const expression = this.#condition();
    if (this.#at < this.tokens.length) throw new Foreign();
    return expression;
  }

  #take(...wanted: string[]): string | undefined {
    const { kind, text } = this.tokens.at(this.#at) ?? {};
    const found = (kind === 'word' || kind === 'mark') && wanted.find((word) => word === text?.toLowerCase());
    if (found) this.#at++;
    return found || undefined;
  }

  #need(wanted: string): void {
    if (!this.#take(wanted)) throw new Foreign();
  }

  #next(): Token {
    if (this.#at === this.tokens.length) throw new Foreign();
    return this.tokens[this.#at++];
  }

  #chain(operators: string[], operand: () => Expression): Expression {
    let left = operand();
    for (let operator; (operator = this.#take(...operators));)
      left = { kind: 'binary', operator: operator.toUpperCase(), left, right: operand() };
    return left;
  }

  #nested<T>(read: () => T): T {
    if (++this.#depth > DEEPEST) throw new Foreign();
    const inner = read();
    this.#depth--;
    return inner;
  }

  #condition(): Expression {
    return this.#nested(() => this.#chain(['or'], () => this.#chain(['and'], () => this.#negation())));
  }

  #negation(): Expression {
    return this.#take('not') ? { kind: 'not', of: this.#nested(() => this.#negation()) } : this.#comparison();
  }

  #comparison(): Expression {
    const left = this.#sum();
    const operator = this.#take(...COMPARISONS)?.replace('!=', '<>');
    if (operator) {
      const quantifier = (operator === '=' && this.#take('any')) || (operator === '<>' && this.#take('all'));
      if (quantifier) return negated({ kind: 'in', of: left, list: this.#array() }, quantifier === 'all');
      return { kind: 'binary', operator, left, right: this.#sum() };
    }
    if (this.#take('is')) {
      const not = this.#take('not');
      this.#need('null');
      return negated({ kind: 'isnull', of: left }, !!not);
    }
    const not = this.#take('not');
    if (this.#take('in')) return negated({ kind: 'in', of: left, list: this.#list('(', ')') }, !!not);
    if (this.#take('between')) {
      const from: Expression = { kind: 'binary', operator: '>=', left, right: this.#sum() };
      this.#need('and');
      const to: Expression = { kind: 'binary', operator: '<=', left, right: this.#sum() };
      return negated({ kind: 'binary', operator: 'AND', left: from, right: to }, !!not);
    }
    if (not) throw new Foreign();
    return left;
  }

  /** Division is left out: whether it keeps a fraction depends on the engine. */
  #sum(): Expression {
    return this.#chain(['+', '-'], () => this.#chain(['*'], () => this.#signed()));
  }

  #signed(): Expression {
    if (!this.#take('-')) return this.#casts(this.#primary());
    const of = this.#casts(this.#primary());
    if (of.kind !== 'number' || of.text.startsWith('-')) throw new Foreign();
    return { kind: 'number', text: `-${of.text}` };
  }

  #list(open: string, close: string): Expression[] {
    this.#need(open);
    const list = [this.#condition()];
    while (this.#take(',')) list.push(this.#condition());
    this.#need(close);
    return list;
  }

  #array(): Expression[] {
    let list: Expression[];
    if (this.#take('(')) {
      list = this.#nested(() => this.#array());
      this.#need(')');
    } else {
      this.#need('array');
      list = this.#list('[', ']');
    }
    while (this.#take('::')) if (!WIDE_TYPES.test(this.#type())) throw new Foreign();
    return list;
  }

  #type(): string {
    let type = this.#next().text.toLowerCase();
    if (this.#take('.')) type += `.${this.#next().text}`;
    for (let word; (word = this.#take(...TYPE_WORDS));) type += ` ${word}`;
    if (this.#take('[')) type += `[${this.#take(']') ?? ''}`;
    return type;
  }

  #cast(of: Expression, type: string): Expression {
    if (of.kind === 'text' && NUMBER_TYPES.test(type) && /^-?\d+(\.\d+)?$/.test(of.text))
      return { kind: 'number', text: of.text };
    if (of.kind === 'text' && type === 'boolean') return { kind: 'boolean', value: /^[t1y]/i.test(of.text) };
    if (of.kind === 'number' && type === 'bit') return { kind: 'boolean', value: Number(of.text) !== 0 };
    if (of.kind === 'null' || (of.kind === 'text' && !type.startsWith('reg')) || WIDE_TYPES.test(type)) return of;
    if (of.kind === 'call' && of.name === 'now' && type === 'date') return { kind: 'call', name: 'today' };
    throw new Foreign();
  }

  #casts(of: Expression): Expression {
    let result = of;
    while (this.#take('::')) result = this.#cast(result, this.#type());
    return result;
  }

  #primary(): Expression {
    if (this.#take('(')) {
      const inner = this.#condition();
      this.#need(')');
      return inner;
    }
    const { kind, text } = this.#next();
    if (kind === 'text' && text === '' && this.spelling.emptyIsNull) return { kind: 'null' };
    if (kind === 'text' || kind === 'number') return { kind, text };
    if (kind === 'bits' && text.length === 1) return { kind: 'boolean', value: text === '1' };
    if (kind === 'name') return { kind: 'column', name: text };
    if (kind !== 'word') throw new Foreign();
    return this.#word(text);
  }

  #word(text: string): Expression {
    const word = text.toLowerCase();
    if (word === 'null') return { kind: 'null' };
    if (word === 'true' || word === 'false') return { kind: 'boolean', value: word === 'true' };
    if (word === 'cast' && this.#take('(')) {
      const of = this.#condition();
      this.#need('as');
      const cast = this.#cast(of, this.#type());
      this.#need(')');
      return cast;
    }
    if (word === 'convert' && this.#take('(')) {
      const type = this.#type();
      this.#need(',');
      const cast = this.#cast(this.#condition(), type);
      this.#need(')');
      return cast;
    }
    if ((word === 'date' || word === 'timestamp') && this.tokens.at(this.#at)?.kind === 'text') return this.#primary();
    const name = Object.hasOwn(this.spelling.reads, word) ? this.spelling.reads[word] : undefined;
    const isCall = this.#take('(');
    const takesOne = name === 'length' || name === 'lower' || name === 'upper' || name === 'abs';
    if (!isCall && (!name || takesOne || !/^(current_|local|sys)/.test(word))) return { kind: 'column', name: text };
    if (!name) throw new Foreign();
    // A function that reads the clock may take a precision as its argument.
    const of = isCall && !this.#take(')') ? this.#condition() : undefined;
    if (of) this.#need(')');
    if (takesOne ? !of : of && of.kind !== 'number') throw new Foreign();
    return { kind: 'call', name, of: takesOne ? of : undefined };
  }
}

/** Undefined for SQL that has no neutral form. */
export function parseExpression(sql: string, spelling: Spelling): Expression | undefined {
  const tokens = tokenize(sql, spelling);
  try {
    return tokens.length > MOST_TOKENS ? undefined : new Parser(tokens, spelling).whole();
  } catch (error) {
    if (error instanceof Foreign) return undefined;
    throw error;
  }
}
