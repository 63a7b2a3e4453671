/*
 * DuckDB's JSON accessors turn a number with decimals into a double, so valid objects are taken apart here, byte by
 * byte.
 */

export const QUOTE = 0x22;
const [COMMA, BACKSLASH, OPEN, CLOSE] = [0x2c, 0x5c, 0x7b, 0x7d];

/** `[` and `]` differ from the braces in one bit. */
export const opensDocument = (byte: number): boolean => (byte | 0x20) === OPEN;

function endOfString(bytes: Buffer, start: number): number {
  let at = start + 1;
  while (bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
  return at + 1;
}

function endOfValue(bytes: Buffer, start: number): number {
  if (bytes[start] === QUOTE) return endOfString(bytes, start);
  let at = start;
  if (!opensDocument(bytes[at])) {
    while (bytes[at] > 0x20 && bytes[at] !== COMMA && bytes[at] !== CLOSE) at++;
    return at;
  }
  for (let depth = 0; ;) {
    const byte = bytes[at];
    at = byte === QUOTE ? endOfString(bytes, at) : at + 1;
    if (opensDocument(byte)) depth++;
    else if ((byte | 0x20) === CLOSE && --depth === 0) return at;
  }
}

export function hasEscape(bytes: Buffer, start: number, end: number): boolean {
  for (let at = start; at < end; at++) if (bytes[at] === BACKSLASH) return true;
  return false;
}

/**
 * Walks the members of one object after another. Objects mostly have the same keys in the same order, so the decoded
 * keys are cached by position.
 */
export class Members {
  key = '';
  start = 0;
  end = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #limit = 0;
  #position = 0;
  readonly #lastKeys: { token: Buffer; key: string }[] = [];

  /** Returns false if the value is not an object. */
  open(bytes: Buffer, start: number, end: number): boolean {
    this.#bytes = bytes;
    this.#limit = end;
    this.#position = 0;
    for (this.end = start; bytes[this.end] <= 0x20;) this.end++;
    return bytes[this.end] === OPEN;
  }

  next(): boolean {
    const bytes = this.#bytes;
    let at = this.end;
    while (at < this.#limit && bytes[at] !== QUOTE) at++;
    if (at >= this.#limit) return false;
    const keyEnd = endOfString(bytes, at);
    this.key = this.#keyAt(at, keyEnd);
    for (at = keyEnd; bytes[at] <= 0x20 || bytes[at] === 0x3a;) at++;
    this.start = at;
    this.end = endOfValue(bytes, at);
    return true;
  }

  #keyAt(start: number, end: number): string {
    const bytes = this.#bytes;
    const last = this.#lastKeys[this.#position++];
    if (last?.token.length === end - start) {
      let same = 0;
      while (start + same < end && last.token[same] === bytes[start + same]) same++;
      if (start + same === end) return last.key;
    }
    const token = Buffer.from(bytes.subarray(start, end));
    const key = JSON.parse(token.toString()) as string;
    this.#lastKeys[this.#position - 1] = { token, key };
    return key;
  }
}
