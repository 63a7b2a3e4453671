import { jsonTokens, unquoteJson } from '../../types/index.js';

const ELEMENT = /"([^"\\]*(?:\\[^][^"\\]*)*)"|[^{},"]+|[{}]/g;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/;
const WITH_BOUNDS = /^\s*\{\s*"lower"\s*:\s*\[([-\d\s,]+)\]\s*,\s*"values"\s*:\s*(\[[^]*\])\s*\}\s*$/;

function elementJson(token: string, codec: string): string {
  if (token === 'NULL') return 'null';
  if (codec === 'array-boolean') return String(token === 't');
  return codec === 'array-number' && JSON_NUMBER.test(token) ? token : JSON.stringify(token);
}

/** Converts an array from its text form to JSON. */
export function arrayToJson(array: string, codec: string): string {
  if (codec === 'array-json') return array;
  const bounds = array.startsWith('[') ? array.slice(0, array.indexOf('=') + 1) : '';
  const values = array.slice(bounds.length).replace(ELEMENT, (token, quoted: string | undefined) => {
    if (quoted !== undefined) return JSON.stringify(quoted.replace(/\\([^])/g, '$1'));
    return token === '{' ? '[' : token === '}' ? ']' : elementJson(token, codec);
  });
  return bounds ? `{"lower":[${bounds.match(/-?\d+(?=:)/g)!.join()}],"values":${values}}` : values;
}

/** Converts JSON to an array's text form. JSON that is not an array becomes text that the server refuses. */
export function jsonToArray(json: string, codec: string): string {
  if (codec === 'array-json') return json;
  const [, lower, values = json] = WITH_BOUNDS.exec(json) ?? [];
  /** `lengths` has the length of each dimension. `open` has the length so far of each array that is still open. */
  const lengths: number[] = [];
  const open: number[] = [];
  let array = '';
  for (const [token, string] of jsonTokens(values)) {
    if (token === '{' || (open.length === 0 && token !== '[')) return 'not a JSON array of plain values';
    if (token === ']') {
      lengths[open.length - 1] = open.pop()!;
      array += '}';
      continue;
    }
    if (open.length > 0 && open[open.length - 1]++ > 0) array += ',';
    if (token === '[') open.push(0);
    if (string) array += `"${unquoteJson(string).replace(/["\\]/g, '\\$&')}"`;
    else array += token === '[' ? '{' : token === 'null' ? 'NULL' : token;
  }
  const bounds = lower?.split(',').map((first, i) => `[${Number(first)}:${Number(first) + lengths[i] - 1}]`);
  return bounds ? `${bounds.join('')}=${array}` : array;
}
