/*
 * Servers, JSON and shells each escape text in their own way, and one escapes what another has written. So there is no
 * list of all spellings of a secret. Instead, the secret and the text are both reduced to a form without escapes.
 */

const ENTITIES: Record<string, string> = { quot: '"', apos: "'", amp: '&', lt: '<', gt: '>' };
const CONTROLS: Record<string, string> = { n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' };

/** Each further layer of escaping doubles a backslash, so any number of them counts as one. */
const TOKEN = new RegExp(
  [
    String.raw`(?<hex>(?:(?:\\+x|%)[\da-fA-F]{2})+)`,
    String.raw`(?<octal>(?:\\+[0-3][0-7]{2})+)`,
    String.raw`\\+(?:u(?<unit>[\da-fA-F]{4})|(?<control>[nrtbf]))?`,
    String.raw`&(?:(?<entity>quot|apos|amp|lt|gt)|#(?<code>\d{1,4}|x[\da-fA-F]{1,4}));`,
    '(?<plain>[^])',
  ].join('|'),
  'g',
);

/** SQL, CSV and ODBC escape these by doubling them. */
export const DOUBLED = `'"\`]}`;

export const mayHoldEscapes = (text: string): boolean => /[\\%&]|(['"`\]}])\1/.test(text);

const fromBytes = (digits: string[], base: number): string =>
  Buffer.from(digits.map((byte) => parseInt(byte, base))).toString();

function decoded({ hex, octal, unit, control, entity, code, plain }: Partial<Record<string, string>>): string {
  if (hex) return fromBytes(hex.match(/[\da-f]{2}/gi)!, 16);
  if (octal) return fromBytes(octal.match(/\d{3}/g)!, 8);
  if (unit || code) return String.fromCharCode(Number(unit ? `0x${unit}` : `0${code}`));
  return plain ?? CONTROLS[control!] ?? ENTITIES[entity!] ?? '';
}

export interface Unescaped {
  text: string;
  /** Where each of its characters starts in the original text, and after these where the last one ends. */
  starts: number[];
}

/** Decodes escapes, drops backslashes, and keeps one of each run of equal quotes. */
export function unescaped(original: string): Unescaped {
  const characters: string[] = [];
  const starts = [0];
  for (const { groups, index, 0: token } of original.matchAll(TOKEN)) {
    for (const character of decoded(groups!).replaceAll('\\', '').split('')) {
      if (character === characters.at(-1) && DOUBLED.includes(character)) starts.pop();
      else characters.push(character);
      starts.push(index + token.length);
    }
  }
  return { text: characters.join(''), starts };
}
