import type { Data } from '../../flow/checker.js';

/** The variable of a compiled flow that holds what its expressions share. Kestra does not render a variable. */
export const HELPERS = 'rowferry';

export const ESCAPED_BRACE = "{{ '{' }}";

/*
 * Kestra takes each pair of raw tags out of the text that it has rendered, also a pair that came from a value. It does so
 * once, so an empty pair behind a brace hides the tag that the brace starts. A template has to write that pair in pieces.
 */
const HIDDEN_BRACE = '{{% raw %}{% endraw %}';
export const ESCAPED_TAG_BRACE = "{{ '{{' ~ '% raw %}{' ~ '% endraw %}' }}";

const REPLACEMENTS = {
  // A brace at the end of a value is escaped too, since the text after the expression may start with % or #.
  escapeBraces: { '[{](?![^{%#])': ESCAPED_TAG_BRACE },
  keepRawTags: { '[{](?![^%])': HIDDEN_BRACE },
  dropTrailingZeros: { [String.raw`(\.\d*[1-9])0+\z|\.0+\z`]: '$1' },
  plainZero: { [String.raw`\A\s*-?0\.0+\s*\z`]: '0' },
  isoTime: { [String.raw`(?<=\A\d{4}-\d\d-\d\d) (?=\d)`]: 'T' },
  // Each match is one item of a JSON list. They end at the first item that is itself a list or a mapping.
  quoteItems: { [String.raw`\G(^\s*\[\s*|\s*,\s*)(?:"((?:[^"\\]++|\\.)*+)"|([\w.+-]+))`]: '$1"$2$3"' },
};

/** The filter that makes one of the replacements above. */
export const replacing = (name: keyof typeof REPLACEMENTS): string => `replace(vars.${HELPERS}.${name}, regexp=true)`;

/** The replacements, and those of `others`, that the compiled tasks refer to. */
export function helpersUsedIn(compiled: Data, others: Data): Data {
  const text = JSON.stringify(compiled);
  const all = Object.entries({ ...REPLACEMENTS, ...others });
  return Object.fromEntries(all.filter(([name]) => text.includes(`vars.${HELPERS}.${name}`)));
}
