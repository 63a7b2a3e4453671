import { type Expression, isAuthors, type Template } from './expression.js';
import type { HttpRequest } from './model.js';
import { parseTemplate } from './parse-template.js';

/* The templates of an HTTP request, in which each value is encoded for its place, so that it stays text. */

export const DEFAULT_CONTENT_TYPE = 'application/json';

/** A value that follows `NAME=` in the query is percent-encoded. Elsewhere an expression may give a whole address. */
export function requestUri({ uri }: HttpRequest): Template {
  let before = '';
  return parseTemplate(uri).map((part) => {
    if (typeof part === 'string') before += part;
    if (typeof part === 'string' || part.kind === 'urlencode' || isAuthors(part)) return part;
    return /[?&][^&=]*=[^&]*$/.test(before) ? { kind: 'urlencode', of: part } : part;
  });
}

/**
 * In a JSON body, a value between quotes is escaped, and any other is written as JSON. A body that is one expression
 * is sent as it is, since that expression gives the JSON.
 */
export function requestBody({ body = '', contentType = DEFAULT_CONTENT_TYPE }: HttpRequest): Template {
  const template = parseTemplate(body);
  const isWhole = template.filter((part) => typeof part !== 'string' || part.trim() !== '').length < 2;
  if (isWhole) return template;
  if (/x-www-form-urlencoded/i.test(contentType)) return template.map((part) => encoded(part, 'urlencode'));
  // A body that is plain text is often sent without a content type of its own.
  if (!/json/i.test(contentType) || typeof template[0] !== 'string' || !/^\s*[[{"]/.test(template[0])) return template;
  let inString = false;
  return template.map((part) => {
    if (typeof part !== 'string') return inString ? { kind: 'inJson', of: part } : encoded(part, 'toJson');
    for (const mark of part.match(/\\.|"/gs) ?? []) if (mark === '"') inString = !inString;
    return part;
  });
}

function encoded(part: string | Expression, kind: 'toJson' | 'urlencode'): string | Expression {
  return typeof part === 'string' || part.kind === kind ? part : { kind, of: part };
}
