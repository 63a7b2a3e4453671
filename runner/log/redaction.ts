import { patternFor } from '../patterns.js';
import { escapeField, jsonInLine } from './line.js';
import { DOUBLED, mayHoldEscapes, unescaped } from './unescaping.js';

export const MASK = 'xxxxx';
const CUT = '...';

/** A secret shorter than this is masked only as a whole word, since it would turn up inside many ordinary words. */
const SHORTEST_MASKED_INSIDE_WORDS = 6;

function spellingsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const percent = encodeURIComponent(bytes.toString());
  return [
    secret,
    percent,
    percent.replace(/%../g, (code) => code.toLowerCase()),
    new URLSearchParams({ s: secret }).toString().slice(2),
    JSON.stringify(secret).slice(1, -1),
    jsonInLine(secret).slice(1, -1),
    secret.replaceAll("'", "''"),
    bytes.toString('base64').replace(/=+$/, ''),
    bytes.toString('base64url'),
    bytes.toString('hex'),
    // A runner does not know a flow's other secrets, so they reach the flow in lines that the runner has already escaped.
  ].flatMap((spelling) => [spelling, escapeField(spelling)]);
}

export type Span = [start: number, end: number];

/** Finds the first part of a secret, in a message that was cut short in the middle of that secret. */
function startsOf(text: string, secret: string): Span[] {
  const spans: Span[] = [];
  const head = secret.slice(0, SHORTEST_MASKED_INSIDE_WORDS);
  for (let at = text.indexOf(head); at >= 0; at = text.indexOf(head, at + 1)) {
    let length = head.length;
    while (length < secret.length && text[at + length] === secret[length]) length++;
    // The secret itself may go on with dots, so the match may have run into the mark of the cut.
    const cut = text.lastIndexOf(CUT, at + length);
    if (cut >= at + SHORTEST_MASKED_INSIDE_WORDS) spans.push([at, cut]);
  }
  return spans;
}

/** Finds any of a set of texts, whole or cut short. */
class Finder {
  readonly #texts = new Set<string>();
  #pattern: RegExp | undefined;

  get isEmpty(): boolean {
    return this.#texts.size === 0;
  }

  add(texts: string[]): void {
    for (const text of texts) if (text !== '') this.#texts.add(text);
    this.#pattern = undefined;
  }

  spansIn(text: string): Span[] {
    if (this.isEmpty) return [];
    this.#pattern ??= this.#compile();
    const whole = [...text.matchAll(this.#pattern)].map(({ index, 0: found }): Span => [index, index + found.length]);
    return text.includes(CUT) ? [...whole, ...[...this.#texts].flatMap((secret) => startsOf(text, secret))] : whole;
  }

  #compile(): RegExp {
    const alternatives = [...this.#texts]
      .sort((a, b) => b.length - a.length)
      .map((text) => {
        const literal = patternFor(text);
        return text.length < SHORTEST_MASKED_INSIDE_WORDS ? `(?<!\\w)${literal}(?!\\w)` : literal;
      });
    return new RegExp(alternatives.join('|'), 'g');
  }
}

/** Spans that overlap get one mask. */
export function withMasks(text: string, spans: Span[]): string {
  let masked = '';
  let done = 0;
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

/**
 * Leaves out the spans that add only quotes to the `known` ones. The quote that closes a JSON string looks like the double
 * of a secret's last character, and has to stay.
 */
function addingMore(text: string, spans: Span[], known: Span[]): Span[] {
  if (spans.length === 0) return spans;
  const isKnown = new Uint8Array(text.length);
  for (const [start, end] of known) isKnown.fill(1, start, end);
  return spans.filter(([start, end]) =>
    isKnown.subarray(start, end).some((flag, i) => !flag && !DOUBLED.includes(text[start + i])),
  );
}

/** Masks known secrets, plain, encoded or escaped. */
export class Redactor {
  readonly #secrets = new Set<string>();
  readonly #spelled = new Finder();
  readonly #unescaped = new Finder();

  add(secret: string | undefined): void {
    // A secret from a file often ends in a line break, which a setting or a server may drop.
    for (const form of new Set(secret ? [secret, secret.trim()] : [])) {
      this.#secrets.add(form);
      this.#spelled.add(spellingsOf(form));
      // Nothing escapes a letter or a digit.
      if (/[^a-z\d]/i.test(form)) this.#unescaped.add([unescaped(form).text]);
    }
  }

  /** The secrets that a text holds as they are. */
  secretsIn(text: string): string[] {
    return [...this.#secrets].filter((secret) => text.includes(secret));
  }

  /** Masks the strings in plain data. Its numbers and the keys of its objects stay as they are. */
  maskDeep<T>(value: T): T {
    return this.#maskData(value, (key) => key) as T;
  }

  /** Masks the keys too, for data whose keys are users' text. A server may name a column after the value in it. */
  maskWithKeys<T>(value: T): T {
    return this.#maskData(value, (key) => this.mask(key)) as T;
  }

  #maskData(value: unknown, maskKey: (key: string) => string): unknown {
    if (typeof value === 'string') return this.mask(value);
    if (Array.isArray(value)) return value.map((item) => this.#maskData(item, maskKey));
    if (value === null || typeof value !== 'object') return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [maskKey(key), this.#maskData(item, maskKey)]),
    );
  }

  mask(text: string): string {
    return withMasks(text, this.spansIn(text));
  }

  spansIn(text: string): Span[] {
    const spelled = this.#spelled.spansIn(text);
    return [...spelled, ...addingMore(text, this.#escapedSpansIn(text), spelled)];
  }

  #escapedSpansIn(original: string): Span[] {
    if (this.#unescaped.isEmpty || !mayHoldEscapes(original)) return [];
    const { text, starts } = unescaped(original);
    return this.#unescaped.spansIn(text).map(([start, end]) => [starts[start], starts[end]]);
  }
}
