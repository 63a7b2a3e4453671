import { createHash } from 'node:crypto';
import { baseDialect, literal, namesQuotedBy, quote } from '../../sql/index.js';
import type { Column, ColumnType } from '../../types/index.js';
import type { Dialect, TableName } from '../api/index.js';
import type { Problem } from './product.js';
import { refuseUnlisted } from './types.js';
import type { Typing } from './typing.js';

/**
 * Few of these servers have IF EXISTS. So a statement ends in one of these comments to say that such a refusal is to be
 * ignored.
 */
export const EXCUSES: Record<Extract<Problem, 'exists' | 'missing'>, string> = {
  exists: ' /* unless it exists */',
  missing: ' /* if it exists */',
};

export { literal, quote };
export const { columnList } = namesQuotedBy(quote);

/** Some servers have no schemas. */
export function qualified({ schema, name }: TableName): string {
  return schema ? `${quote(schema)}.${quote(name)}` : quote(name);
}

export function isMeasured({ measure }: Typing, { kind }: ColumnType): boolean {
  return measure !== undefined && (kind === 'text' || kind === 'binary');
}

/** A measured value takes two items of the select list: its length, and then the value. */
function selectValue(typing: Typing, column: Column): string {
  refuseUnlisted(typing, column, 'source');
  const { name, type } = column;
  const value = typing.print(quote(name), type);
  if (!typing.measure || !isMeasured(typing, type)) return value;
  const alias = `length_${createHash('sha256').update(name).digest('hex').slice(0, 16)}`;
  return `${typing.measure(quote(name), type)} AS ${alias}, ${value}`;
}

function keyLiteral(text: string, type: ColumnType): string {
  const bare = text.trim();
  switch (type.kind) {
    case 'integer':
    case 'decimal':
      return /^-?[\d.]+(e[+-]?\d+)?$/i.test(bare) ? bare : literal(text);
    case 'float':
      return Number(text).toExponential();
    case 'boolean':
      return /^(true|false)$/i.test(bare) ? bare : literal(bare);
    case 'binary':
      return `X${literal(text)}`;
    case 'date':
    case 'time':
    case 'timestamp':
      return `${type.kind.toUpperCase()} ${literal(bare)}`;
    default:
      return literal(text);
  }
}

export function standardDialect(typing: Typing, createTable = 'CREATE TABLE'): Dialect {
  return {
    ...baseDialect({ quote, table: qualified }),
    literal,
    lexeme: /(--[^\n]*|\/\*[^]*?\*\/)|'[^']*'|"[^"]*"/g,
    volatile:
      /\b(rand|random|rand_secure|newuid|sysuuid|generate_unique|nextval|now|current[_ ](utc)?(date|time|timestamp))\b/i,
    selectValue: (column) => selectValue(typing, column),
    // Some servers read double quotes as a string, and would give a column's name in place of its value. They refuse
    // this quoted alias.
    subquery: (query, names) => ({ from: `(\n${query}\n) "q"${names ? ` (${names.map(quote).join(', ')})` : ''}` }),
    day: {
      of: (expression) => typing.print(`CAST(${expression} AS DATE)`, typing.types.DATE()),
      literal: (day) => `DATE ${literal(day)}`,
    },
    keyText: (expression, type) => typing.print(expression, type),
    keyLiteral,
    stateTypes: { instant: 'TIMESTAMP', text: 'VARCHAR(1000)', bigint: 'BIGINT' },
    insertsManyRows: false,
    // Db2 and Teradata do not infer NOT NULL from a key.
    createStateTable: (table, columns) =>
      `${createTable} ${qualified(table)} (${columns.replace(') PRIMARY KEY', ') NOT NULL PRIMARY KEY')})${EXCUSES.exists}`,
    dropTable: (table) => `DROP TABLE ${qualified(table)}${EXCUSES.missing}`,
  };
}
