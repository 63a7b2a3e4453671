import { isAscii } from 'node:buffer';
import { type ColumnStep, type Judge, repairing, type TextType, when } from '../types/index.js';

/* Some servers and drivers do not keep text as UTF-8. These checks find the characters that they would change. */

export const REPLACEMENT = '\ufffd';
const HALF_A_PAIR = '\udfff';
const CHARACTERS_PER_QUERY = 100;
const BEYOND_ASCII = /[\u{80}-\u{10ffff}]/gu;

/** Where a conversion gave up on a character, this puts half a surrogate pair, which the value checks then refuse. */
export function markReplacements(text: string): string {
  return text.replaceAll(REPLACEMENT, HALF_A_PAIR);
}

/** National text is measured in UTF-16, where a character past U+FFFF counts as two. */
export function checkUnits({ maxChars = Infinity }: TextType, judge: Judge): ColumnStep {
  const cut = repairing(
    (_, start, end) => end - start <= maxChars,
    (value, row) => {
      const text = value.toString();
      if (text.length <= maxChars) return value;
      judge.loss('truncate', row, 'is too long');
      return Buffer.from(text.slice(0, maxChars).replace(/\p{Cs}$/u, ''));
    },
  );
  return when((bytes) => !isAscii(bytes), cut);
}

/**
 * A server converts a bind character by character, so we ask about each character once, however long the values are.
 */
export class CharacterSet {
  readonly #stored = new Map<string, string>();

  constructor(private readonly ask: (characters: string[]) => Promise<(string | null)[]>) {}

  async stored(texts: string[]): Promise<string[]> {
    const unknown = new Set<string>();
    for (const text of texts) {
      for (const [character] of text.matchAll(BEYOND_ASCII)) if (!this.#stored.has(character)) unknown.add(character);
    }
    for (const waiting = [...unknown]; waiting.length > 0;) {
      const asked = waiting.splice(0, CHARACTERS_PER_QUERY);
      const answers = await this.ask(asked);
      asked.forEach((character, i) => this.#stored.set(character, answers[i] ?? '?'));
    }
    return texts.map((text) => text.replace(BEYOND_ASCII, (character) => this.#stored.get(character) ?? character));
  }
}
