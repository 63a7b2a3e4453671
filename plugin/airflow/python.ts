import { type Data, isData } from '../flow/checker.js';

/** Python source, as opposed to a value that is to be written as Python. */
export class Code {
  constructor(readonly source: string) {}
}

/** Writes a value as Python. Strings are written as JSON, whose escapes mean the same in Python. */
export function python(value: unknown, indent?: string): string {
  if (value instanceof Code) return value.source;
  if (value === null || value === undefined) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  if (Array.isArray(value)) return `[${value.map((item) => python(item)).join(', ')}]`;
  if (!isData(value)) return JSON.stringify(value);
  const items = Object.entries(value).flatMap(([key, item]) =>
    item === undefined ? [] : `${JSON.stringify(key)}: ${python(item)}`,
  );
  return indent === undefined || items.length < 2
    ? `{${items.join(', ')}}`
    : `{\n${items.map((item) => `${indent}    ${item},\n`).join('')}${indent}}`;
}

export function call(name: string, ...args: unknown[]): Code {
  return new Code(`${name}(${args.map((arg) => python(arg)).join(', ')})`);
}

/** Writes a call with one keyword argument on each line. Undefined arguments are left out. */
export function construct(name: string, args: Data, indent: string): string {
  const lines = Object.entries(args).flatMap(([key, value]) =>
    value === undefined ? [] : `${indent}    ${key}=${python(value, `${indent}    `)},\n`,
  );
  return `${name}(\n${lines.join('')}${indent})`;
}

/** Writes a call with its keyword arguments on one line. */
export function inline(name: string, args: Data): Code {
  const given = Object.entries(args).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${python(value)}`));
  return new Code(`${name}(${given.join(', ')})`);
}
