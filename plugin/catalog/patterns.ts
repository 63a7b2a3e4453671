import type { ValueType } from '../../runner/job/index.js';

const EXPRESSION = String.raw`\{[{%#]`;

/** JSON Schema has no flag for ignoring letter case. */
function inAnyCase(word: string): string {
  return word.replace(/[a-z]|\./gi, (mark) => (mark === '.' ? '[.]' : `[${mark.toUpperCase()}${mark.toLowerCase()}]`));
}

function spellingsOf(type: ValueType): string[] | undefined {
  if (type.kind === 'wholeNumber') return [String.raw`[+-]?\d+`];
  if (type.kind === 'switch') return ['true', 'false', 'yes', 'no', '1', '0'].map(inAnyCase);
  return type.kind === 'enum' ? [...type.words, ...type.synonyms].map(inAnyCase) : undefined;
}

/**
 * A pattern that is found in every text that a flow may give for this type, expressions included. It means the same in
 * JavaScript and in Java. A type that only the runner can judge has none.
 */
export function patternOf(type: ValueType): string | undefined {
  const spellings = spellingsOf(type);
  return spellings && String.raw`^\s*(?:${spellings.join('|')})\s*$|${EXPRESSION}`;
}
