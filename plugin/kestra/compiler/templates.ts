import { isData } from '../../flow/checker.js';
import { isTemplated, mapStrings, type Template, Unsupported } from '../../flow/expression.js';
import { parseTemplate } from '../../flow/parse-template.js';
import { isTrue } from '../../flow/render.js';
import { inJsonString, pebbleValue } from './expressions.js';
import { foreignParts, type Part, respelled } from './foreign-templates.js';
import { replacing } from './helpers.js';
import type { Site } from './site.js';
import { asCondition, constant, needsNoEscape, piped, textOf, type Value, withoutTime } from './values.js';

/* Templates for Kestra that give the text which `flow run` would render. */

const isValue = (part: Part): part is Value => typeof part === 'object' && 'code' in part;

/** Undefined if only Kestra can evaluate the template. */
export function parsed(parse: () => Template): Template | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Unsupported) return undefined;
    throw error;
  }
}

export function partsOf(template: Template, site: Site): Part[] {
  return template.map((part) => (typeof part === 'string' ? part : withoutTime(pebbleValue(part, site))));
}

function textParts(text: string, site: Site): Part[] {
  const template = parsed(() => parseTemplate(text));
  return template ? partsOf(template, site) : foreignParts(text, site);
}

/** Each value is encoded once it is rendered, so that it cannot end the string that it stands in. */
function jsonParts(data: unknown, site: Site): Part[] {
  const listed = (items: Part[][]): Part[] => items.flatMap((item, i) => (i > 0 ? [',', ...item] : item));
  if (Array.isArray(data)) return ['[', ...listed(data.map((item) => jsonParts(item, site))), ']'];
  if (isData(data)) {
    const key = (name: string): Part => (isTemplated(name) ? constant(JSON.stringify(name)) : JSON.stringify(name));
    return [
      '{',
      ...listed(Object.entries(data).map(([name, item]) => [key(name), ':', ...jsonParts(item, site)])),
      '}',
    ];
  }
  if (typeof data !== 'string') return [JSON.stringify(data)];
  const encoded = (part: Part): Part =>
    typeof part === 'string' ? JSON.stringify(part).slice(1, -1) : isValue(part) ? inJsonString(part) : part;
  return ['"', ...textParts(data, site).map(encoded), '"'];
}

/** Text stands for itself, null for empty text, and any other data for its JSON. */
export function dataParts(data: unknown, site: Site): Part[] {
  return typeof (data ?? '') === 'string' ? textParts((data ?? '') as string, site) : jsonParts(data, site);
}

type Print = (value: Value) => string;

/** For a log line, and for rowferry's plugin, which keeps a value whole by itself. */
export const plainly: Print = ({ code }) => code;

const escapedBy =
  (replacement: 'keepRawTags' | 'escapeBraces'): Print =>
  (value) =>
    needsNoEscape(value) || value.code.endsWith('| urlencode')
      ? value.code
      : piped(textOf(value), replacing(replacement));

export const whole = escapedBy('keepRawTags');

export function written(parts: Part[], print = whole): string {
  return parts
    .map((part) =>
      typeof part === 'string' ? part : isValue(part) ? `{{ ${part.printed ?? print(part)} }}` : part.tag,
    )
    .join('');
}

/** For a property that Kestra renders once, and takes as text. */
export function renderedOnce(data: unknown, site: Site, print?: Print): string {
  if (typeof data === 'string' && !parsed(() => parseTemplate(data))) return respelled(data, site);
  return written(dataParts(data, site), print);
}

/** For a property that Kestra renders twice. The first pass leaves each value escaped for the second. */
export function renderedTwice(data: unknown, site: Site): string {
  return written(dataParts(data, site), escapedBy('escapeBraces'));
}

/** For data of which Kestra renders each text once. */
export function eachText<T>(data: T, site: Site, print?: Print): T {
  return mapStrings(data, (text) => renderedOnce(text, site, print)) as T;
}

/** Kestra takes the same words for false as `flow run` does, but only in lower case. */
export function condition(text: string, site: Site): string {
  if (!isTemplated(text)) return String(isTrue(text));
  const template = parsed(() => parseTemplate(text));
  if (!template) return respelled(text, site);
  const parts = partsOf(template, site).map((part) => (typeof part === 'string' ? part.toLowerCase() : part));
  const unprinted = parts.map((part) => (isValue(part) ? { ...part, printed: undefined } : part));
  return written(unprinted, (value) => (value.type === 'boolean' ? value.code : asCondition(value)));
}
