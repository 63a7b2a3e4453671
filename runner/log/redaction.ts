import { patternFor } from '../patterns.js';
import { escapeField, jsonInLine } from './line.js';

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

/** Masks the first part of a secret, in a message that was cut short in the middle of that secret. */
function withoutStartOf(text: string, secret: string): string {
  const head = secret.slice(0, SHORTEST_MASKED_INSIDE_WORDS);
  for (let at = text.indexOf(head); at >= 0; at = text.indexOf(head, at + 1)) {
    let length = head.length;
    while (length < secret.length && text[at + length] === secret[length]) length++;
    // The secret itself may go on with dots, so the match may have run into the mark of the cut.
    const cut = text.lastIndexOf(CUT, at + length);
    if (cut >= at + SHORTEST_MASKED_INSIDE_WORDS) text = text.slice(0, at) + MASK + text.slice(cut);
  }
  return text;
}

/** Masks known secrets, plain or encoded. */
export class Redactor {
  readonly #spellings = new Set<string>();
  #pattern: RegExp | undefined;

  add(secret: string | undefined): void {
    if (!secret) return;
    for (const spelling of spellingsOf(secret)) this.#spellings.add(spelling);
    const alternatives = [...this.#spellings]
      .sort((a, b) => b.length - a.length)
      .map((spelling) => {
        const literal = patternFor(spelling);
        return spelling.length < SHORTEST_MASKED_INSIDE_WORDS ? `(?<!\\w)${literal}(?!\\w)` : literal;
      });
    this.#pattern = new RegExp(alternatives.join('|'), 'g');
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
    const masked = this.#pattern ? text.replace(this.#pattern, MASK) : text;
    return masked.includes(CUT) ? [...this.#spellings].reduce(withoutStartOf, masked) : masked;
  }
}
