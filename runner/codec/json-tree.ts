import { isJson, jsonTokens, unquoteJson } from '../types/index.js';

/** A scalar is kept as its text, so that a number keeps its digits. An object has `keys`, repeated ones included. */
export type Tree = null | string | Branch;

export interface Branch {
  keys?: string[];
  items: Tree[];
}

/** Undefined if the text is not JSON. */
export function parseTree(text: string, unquote = unquoteJson): Tree | undefined {
  if (!isJson(text)) return undefined;
  const open: Branch[] = [{ items: [] }];
  for (const [token, string, colon] of jsonTokens(text)) {
    const parent = open[open.length - 1];
    if (colon) parent.keys!.push(unquote(string));
    else if (string) parent.items.push(unquote(string));
    else if (token === ']' || token === '}') open.pop();
    else if (token !== '[' && token !== '{') parent.items.push(token === 'null' ? null : token);
    else {
      open.push({ keys: token === '{' ? [] : undefined, items: [] });
      parent.items.push(open[open.length - 1]);
    }
  }
  return open[0].items[0];
}
