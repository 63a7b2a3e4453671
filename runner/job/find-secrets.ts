/*
 * Finds what looks like a secret in text that users typed, so that it is masked even if the text is misplaced or
 * mistyped.
 */

const NAME = String.raw`(?:pas+w[or]*d|passphrase|pwd|psw|token|secret|api_?key)`;
const QUOTED = String.raw`"((?:[^"]|"")+)"|'((?:[^']|'')+)'|\{((?:[^}]|\}\})+)\}`;

const IN_URL = /:\/\/[^:/@\s]*:([^/\s'"]+)@/g;
/** A setting inside a longer text ends at a space or at the quote around that text. */
const IN_SETTING = new RegExp(String.raw`${NAME}=([^\s;&'"()]{6,})`, 'gi');
/** These match the secrets in `CREATE USER`, `CREATE SERVER` and DuckDB's `CREATE SECRET`. */
const IN_SQL = [
  /[\s(,](?:password|secret|\w+_token|identified(?:\s+with\s+\w+)?\s+by)\s+N?'([^\s,'](?:[^']|''){3,})'/gi,
  /\sidentified\s+by\s+"([^"]{4,})"/gi,
  /\swith\s+password\s*=\s*N?'((?:[^']|''){4,})'/gi,
];

const IN_ADDRESS = [
  /^(?:[\w+]+:(?=[\w+]+:))*(?:[\w+]+:?\/+|\/+)?[^:/@=;]*:(?![/\\])([^]+)@/g,
  new RegExp(String.raw`${NAME}\s*[=:]\s*(?:${QUOTED}|([^;&]+))`, 'gi'),
  new RegExp(String.raw`${NAME}\s*[=:]\s*([^\s;&]+)`, 'gi'),
];

function matchesOf(patterns: RegExp[], text: string): string[] {
  return patterns.flatMap((pattern) =>
    [...text.matchAll(pattern)].flatMap((groups) => groups.slice(1).filter(Boolean)),
  );
}

/** This is applied to every setting, SQL included, so it takes only what can hardly be anything but a secret. */
export const secretsInText = (text: string): string[] => matchesOf([IN_URL, IN_SETTING, ...IN_SQL], text);

/**
 * This is applied to an address or a part of one. If it is unclear where a password ends, every reading is returned.
 */
export const secretsInAddress = (text: string): string[] => matchesOf([IN_URL, ...IN_ADDRESS], text);
