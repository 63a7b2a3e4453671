import { shorten } from '../errors.js';
import { Redactor, type Span, withMasks } from './redaction.js';

/** A run of this many characters is taken for a part of a secret. A shorter one would match too much ordinary text. */
const PART_LENGTH = 12;
/** Masking takes time and memory for each character. */
const LONGEST_TEXT = 1_000_000;

/** Base64 spells a text in one of three ways, by how many bytes precede it. Its ends depend on its neighbours. */
function base64Cores(bytes: Buffer): string[] {
  return [0, 1, 2].map((before) =>
    Buffer.concat([Buffer.alloc(before), bytes])
      .toString('base64')
      .slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3)),
  );
}

function piecesOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const lines = secret.split(/[\r\n]+/).map((line) => line.trim());
  // A line of JSON that is only a bracket gives nothing away.
  return [secret, ...lines.filter((line) => /[\p{L}\p{N}]/u.test(line)), ...base64Cores(bytes), bytes.toString('hex')];
}

function windowsOf(text: string): string[] {
  return Array.from({ length: text.length - PART_LENGTH + 1 }, (_, at) => text.slice(at, at + PART_LENGTH));
}

/**
 * Another program may print a secret that it was given line by line, wrapped, cut, or encoded together with other text.
 * The returned function masks such parts of `given`, as well as all that `redactor` masks. It cuts very long text.
 */
export function maskerOfParts(redactor: Redactor, given: string[]): (text: string) => string {
  const pieces = given.flatMap(piecesOf);
  const windows = new Set(pieces.flatMap(windowsOf));
  const whole = new Redactor();
  for (const secret of [...given, ...pieces.filter(({ length }) => length < PART_LENGTH)]) whole.add(secret);
  return (original) => {
    const text = shorten(original, LONGEST_TEXT);
    const parts: Span[] = [];
    for (let at = 0; windows.size > 0 && at + PART_LENGTH <= text.length; at++)
      if (windows.has(text.slice(at, at + PART_LENGTH))) parts.push([at, at + PART_LENGTH]);
    return withMasks(text, [...redactor.spansIn(text), ...whole.spansIn(text), ...parts]);
  };
}
