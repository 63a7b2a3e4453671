import type { Query } from './query-event.js';

export interface Token {
  /** A bare word in upper case, a punctuation character, `?` for a quoted name, or `'` for a string. */
  shape: string;
  /** The token as a name, if it can be one. */
  name?: string;
}

/** A comment that the server runs is read as code, and only its brackets are skipped. */
const SKIPPED = String.raw`\s+|(?:#|--(?=\s|$))[^\n]*|/\*M?!\d*|/\*[^]*?\*/|\*/`;
const NEXT = new RegExp(String.raw`(${SKIPPED})|([\w$\u0080-\uffff]+)|[^]`, 'y');

/** This is a loop because a regular expression would overflow the stack on a long string. */
function closingQuote(text: string, open: number, backslashEscapes: boolean): number {
  let at = open + 1;
  for (; at < text.length; at++) {
    if (text[at] === '\\' && backslashEscapes) at++;
    else if (text[at] === text[open] && text[++at] !== text[open]) return at - 1;
  }
  return at;
}

export function tokenize(text: string, { ansiQuotes, backslashEscapes }: Query): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; at < text.length;) {
    NEXT.lastIndex = at;
    const [found, skipped, word] = NEXT.exec(text)!;
    if (found === '`' || found === '"' || found === "'") {
      const isName = found === '`' || (found === '"' && ansiQuotes);
      const end = closingQuote(text, at, backslashEscapes && !isName);
      tokens.push(
        isName ? { shape: '?', name: text.slice(at + 1, end).replaceAll(found + found, found) } : { shape: "'" },
      );
      at = end + 1;
    } else {
      if (!skipped) tokens.push({ shape: found.toUpperCase(), name: word });
      at += found.length;
    }
  }
  return tokens;
}
