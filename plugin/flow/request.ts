import type { Expression, Template } from './expression.js';
import { readJson } from './json.js';
import type { HttpRequest } from './model.js';
import { parseTemplate } from './parse-template.js';

/* The templates of an HTTP request, in which each value is encoded for its place, so that it stays text. */

export const DEFAULT_CONTENT_TYPE = 'application/json';

/** A value that follows `NAME=` in the query is percent-encoded. Elsewhere an expression may give a whole address. */
export function requestUri({ uri }: HttpRequest): Template {
  let before = '';
  return parseTemplate(uri).map((part) => {
    if (typeof part === 'string') before += part;
    return /[?&][^&=]*=[^&]*$/.test(before) ? encoded(part, 'urlencode') : part;
  });
}

/** The type that the task gives its body. A header overrides `contentType`. */
export function declaredContentType({ headers = {}, contentType }: HttpRequest): string | undefined {
  const header = Object.keys(headers).find((name) => /^content-type$/i.test(name));
  return header === undefined ? contentType : String(headers[header]);
}

/** A value between quotes is escaped, and any other is written as JSON. */
function asJson(template: Template): Template {
  let inString = false;
  return template.map((part) => {
    if (typeof part !== 'string') return inString ? { kind: 'inJson', of: part } : encoded(part, 'toJson');
    for (const mark of part.match(/\\.|"/gs) ?? []) if (mark === '"') inString = !inString;
    return part;
  });
}

/** Plain text is often sent without a type of its own, and may start with a bracket, as `[nightly] has failed` does. */
function looksLikeJson(template: Template): boolean {
  const sample = template.map((part) => (typeof part === 'string' ? part : '0')).join('');
  return /^\s*(\[\s*)?\{/.test(sample) || (/^\s*["[]/.test(sample) && readJson(sample) !== undefined);
}

/** A body that is one expression is sent as it is, since that expression gives the whole form or the whole JSON. */
export function requestBody(request: HttpRequest): Template {
  const template = parseTemplate(request.body ?? '');
  if (template.filter((part) => typeof part !== 'string' || part.trim() !== '').length < 2) return template;
  const type = declaredContentType(request);
  if (type === undefined) return looksLikeJson(template) ? asJson(template) : template;
  if (/x-www-form-urlencoded/i.test(type)) return template.map((part) => encoded(part, 'urlencode'));
  return /json/i.test(type) ? asJson(template) : template;
}

function encoded(part: string | Expression, kind: 'toJson' | 'urlencode'): string | Expression {
  if (typeof part === 'string') return part;
  return part.kind === kind || (kind === 'toJson' && part.kind === 'concat' && part.isJson) ? part : { kind, of: part };
}
