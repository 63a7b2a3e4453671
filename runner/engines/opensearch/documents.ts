import { createHash } from 'node:crypto';
import type { Column, ColumnType } from '../../types/index.js';
import type { TextRow } from '../api/index.js';

/*
 * Converts rows to OpenSearch documents and back. `_source` keeps each value exactly, and a mapping only says how the
 * value is searched.
 */

const LONGEST_ID_BYTES = 512;
const HASHED = 'sha256:';
/** The server refuses a JSON number that has very many digits, but takes the same digits as a string. */
const JSON_NUMBER = /^-?\d{1,400}(\.\d{1,400})?(e[+-]\d+)?$/;
const KEYWORD = { type: 'keyword', ignore_above: 256 };

function fieldMapping(type: ColumnType): object {
  // With `ignore_malformed`, the server still stores a value that it cannot index, such as NaN or a date BC.
  switch (type.kind) {
    case 'boolean':
    case 'binary':
      return { type: type.kind };
    case 'integer':
      return { type: 'long' };
    case 'decimal':
      return { type: 'double', ignore_malformed: true, fields: { keyword: KEYWORD } };
    case 'float':
      return { type: type.bits === 32 ? 'float' : 'double', ignore_malformed: true };
    case 'date':
    case 'timestamp':
      return { type: 'date', format: 'strict_date_optional_time', ignore_malformed: true };
    case 'text':
      return { type: 'text', fields: { keyword: KEYWORD } };
    case 'json':
    case 'array':
      return { type: 'text' };
    default:
      return KEYWORD;
  }
}

export function mappingOf(columns: Column[]): object {
  return {
    dynamic: 'strict',
    properties: Object.fromEntries(columns.map(({ name, type }) => [name, fieldMapping(type)])),
  };
}

export function documentId(id: string): string {
  const fits = id !== '' && Buffer.byteLength(id) <= LONGEST_ID_BYTES && !id.startsWith(HASHED);
  return fits ? id : HASHED + createHash('sha256').update(id).digest('hex');
}

function toJson(type: ColumnType, text: string): string {
  switch (type.kind) {
    case 'boolean':
    case 'integer':
      return text;
    case 'decimal':
    case 'float':
      return JSON_NUMBER.test(text) ? text : `"${text}"`;
    case 'timestamp':
      return JSON.stringify(text.replace(' ', 'T').replace(/\+00$/, 'Z'));
    case 'binary':
      return `"${Buffer.from(text, 'hex').toString('base64')}"`;
    default:
      return JSON.stringify(text);
  }
}

function fromJson(type: ColumnType, text: string): string {
  if (type.kind === 'timestamp') return text.replace('T', ' ').replace(/Z$/, '+00');
  return type.kind === 'binary' ? Buffer.from(text, 'base64').toString('hex') : text;
}

export function documentOf(columns: Column[], row: TextRow): string {
  const fields = columns.map(
    ({ name, type }, i) => `${JSON.stringify(name)}:${row[i] === null ? null : toJson(type, row[i])}`,
  );
  return `{${fields.join(',')}}`;
}

/** A document as `parseExactly` returns it. */
export type Document = Record<string, string | boolean | null | undefined>;

export function rowOf(columns: Column[], document: Document): TextRow {
  return columns.map(({ name, type }) => {
    const value = document[name] ?? null;
    return value === null ? null : fromJson(type, String(value));
  });
}

/** `JSON.parse` rounds long numbers, so this returns each number as a string of its digits. */
export function parseExactly(json: string): unknown {
  let inString = false;
  return JSON.parse(
    json.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
      if (token === '"') inString = !inString;
      return inString || token === '"' ? token : `"${token}"`;
    }),
  );
}
