import { ESCAPED_BRACE, ESCAPED_TAG_BRACE } from './helpers.js';
import { checkReach } from './outputs.js';
import { loopValuesAt, type Site } from './site.js';
import { constant, type Value } from './values.js';

/* Templates that only Kestra can evaluate. They are not translated, and keep Kestra's meaning. */

const CODE = String.raw`(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^'"])*?`;
const RAW_BLOCK = /^\{%-*\s*raw\s*-*%\}(.*)\{%-*\s*endraw\s*-*%\}$/;
const MARKUP = new RegExp(
  String.raw`(\{%-*\s*raw\s*-*%\}.*?\{%-*\s*endraw\s*-*%\}|\{#[^]*?#\}|\{%${CODE}%\}|\{\{${CODE}\}\})`,
);
const LOOP_VALUE = /(?<![.\w])taskrun\.value\b/g;
const OUTPUT = /\boutputs(?:\.(\w+)|\[\s*['"]([\w-]+)['"]\s*\])(\[\s*taskrun\.value\s*\])?/g;

/** A piece of a template: literal text, a value to print, or a tag that is left as it is. */
export type Part = string | Value | { tag: string };

/** Escapes text so that Kestra will not render it, whatever it holds. */
export const verbatim = (text: string, tagBrace = ESCAPED_TAG_BRACE): string =>
  text.replace(/\{(?=([{%#]))/g, (_, next: string) => (next === '%' ? tagBrace : ESCAPED_BRACE));

function withOwnOutputs(code: string, site: Site): string {
  const { compilation, path, loops } = site;
  if (loops.length > 0 && /\bparents?\b[[\d\]]*\.taskrun/.test(code))
    compilation.refuse(
      path,
      'Kestra 2 has no parent.taskrun in a loop. Write taskrun.value, or add --kestra-version 1.3.',
    );
  return code.replace(OUTPUT, (whole, dotted?: string, quoted?: string, index: string = '') => {
    const loop = compilation.loopsAround(dotted ?? quoted!).at(-1);
    if (!loop) return whole;
    if (loop !== loops.at(-1) || !index) checkReach(dotted ?? quoted!, false, site);
    return whole.slice(0, -index.length);
  });
}

/** Spells the references to the loop around the site as this version of Kestra does. */
export function respelled(template: string, site: Site): string {
  const value = loopValuesAt(site).at(-1) ?? 'taskrun.value';
  const respell = (code: string): string =>
    (site.compilation.isVersion2 ? withOwnOutputs(code, site) : code).replace(LOOP_VALUE, value);
  const pieces = template.split(MARKUP);
  return pieces.map((piece, i) => (i % 2 === 0 || RAW_BLOCK.test(piece) ? piece : respell(piece))).join('');
}

/** Splits a template far enough that each value that it prints can be escaped. */
export function foreignParts(template: string, site: Site): Part[] {
  const pieces = respelled(template, site).split(MARKUP);
  return pieces.map((piece, i) => {
    if (i % 2 === 0) {
      const start = pieces[i - 1]?.endsWith('-}}') ? piece.trimStart() : piece;
      return pieces[i + 1]?.startsWith('{{-') ? start.trimEnd() : start;
    }
    if (piece.startsWith('{{'))
      return { code: piece.replace(/^\{\{-?\s*|\s*-?\}\}$/g, ''), type: 'any', nullable: true };
    const raw = RAW_BLOCK.exec(piece);
    return raw ? constant(raw[1]) : { tag: piece };
  });
}
