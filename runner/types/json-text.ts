import { plainDecimal, withoutTrailingZeros } from '../batch/index.js';

/* JSON is examined as text, because parsing it would round its numbers and hide its duplicate keys. */

/** Matches a string, with the colon that makes it a key; a bare word or number; or a bracket. */
const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[^\s"{}[\],:]+|[{}[\]]/g;

export function jsonTokens(text: string): IterableIterator<RegExpExecArray> {
  return text.matchAll(TOKEN);
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

export function unquoteJson(token: string): string {
  return token.includes('\\') ? (JSON.parse(token) as string) : token.slice(1, -1);
}

export function hasDuplicateKeys(text: string): boolean {
  const open: Set<string>[] = [];
  for (const [token, string, colon] of jsonTokens(text)) {
    if (token === '{') open.push(new Set());
    else if (token === '}') open.pop();
    else if (colon) {
      const keys = open[open.length - 1];
      if (keys.size === keys.add(unquoteJson(string)).size) return true;
    }
  }
  return false;
}

export function nestsDeeperThan(text: string, limit: number): boolean {
  let depth = 0;
  for (const [token] of jsonTokens(text)) {
    if (token === '}' || token === ']') depth--;
    else if ((token === '{' || token === '[') && ++depth > limit) return true;
  }
  return false;
}

export function hasEscapedNul(text: string): boolean {
  return text.includes('\\u0000') && text.replaceAll('\\\\', '').includes('\\u0000');
}

const plainNumber = (token: string): string => withoutTrailingZeros(plainDecimal(token) ?? token);

/**
 * Documents that differ only in spacing, key order or escapes have equal results. So do those that differ only in the
 * spelling of numbers, unless `spell` keeps it.
 */
export function canonicalJson(text: string, spell = plainNumber): string {
  const open = [{ items: [] as string[], key: '' }];
  for (const [token, string, colon] of jsonTokens(text)) {
    let value: string;
    if (token === '{' || token === '[') {
      open.push({ items: [], key: '' });
      continue;
    } else if (token === '}') value = `{${open.pop()!.items.sort().join()}}`;
    else if (token === ']') value = `[${open.pop()!.items.join()}]`;
    else if (string) value = JSON.stringify(unquoteJson(string));
    else value = spell(token);
    const parent = open[open.length - 1];
    if (colon) parent.key = `${value}:`;
    else parent.items.push(parent.key + value);
  }
  return open[0].items.join();
}
