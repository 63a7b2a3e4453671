import { notNull } from '../../codec/index.js';
import { baseDialect, namesQuotedBy } from '../../sql/index.js';
import { type ColumnType, isNumber } from '../../types/index.js';
import type { Dialect, TableName } from '../api/index.js';

export function quote(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

export const { qualified, columnList } = namesQuotedBy(quote);

/**
 * The literal has the same value in every `sql_mode`, although a mode can change how a backslash or an empty string is
 * read.
 */
export function literal(text: string): string {
  return /^[^\\\p{Cc}]+$/u.test(text)
    ? `'${text.replaceAll("'", "''")}'`
    : `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
}

/** A condition on a table of `information_schema`. */
export function isTable({ schema, name }: TableName, schemaColumn = 'TABLE_SCHEMA', nameColumn = 'TABLE_NAME'): string {
  const same = (column: string, value: string): string =>
    `${column} = ${literal(value)} AND (@@lower_case_table_names > 0 OR CAST(${column} AS BINARY) = ${literal(value)})`;
  return `${same(schemaColumn, schema)} AND ${same(nameColumn, name)}`;
}

const isBits = (type: ColumnType): boolean => type.kind === 'bits' || type.kind === 'boolean';

export const dialect: Dialect = {
  ...baseDialect({ quote, table: qualified }),
  literal,
  lexeme: /((?:--(?=\s|$)|#)[^\n]*|\/\*(?!M?!)[^]*?\*\/)|'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"|`[^`]*`/g,
  volatile: /\b(rand|random_bytes|uuid|uuid_short|sysdate|now|nextval)\s*\(/i,
  selectValue({ name, type, codec }) {
    const column = quote(name);
    // Some expressions send a BIT as bytes and others as digits.
    if (isBits(type)) return `CAST(${column} AS UNSIGNED)`;
    if (!codec.startsWith('lossy ')) return column;
    // The server would send "?" for bytes that the character set does not define. Such a value is selected as a byte
    // that is never valid in UTF-8, so that it is noticed.
    const text = `CONVERT(${column} USING utf8mb4)`;
    const back = `CAST(CONVERT(${text} USING ${codec.slice('lossy '.length)}) AS BINARY)`;
    return `IF(${back} <=> CAST(${column} AS BINARY), CAST(${text} AS BINARY), X'FF')`;
  },
  subquery: (query, names) => ({
    from: names
      ? `(WITH q(${names.map(quote).join(', ')}) AS (\n${query}\n) SELECT * FROM q) AS q`
      : `(\n${query}\n) AS q`,
  }),
  limit: (select, rows) => `${select} LIMIT ${rows}`,
  // IS NULL is also true of a zero date in a NOT NULL column, and such a row is already in one of the ranges.
  isNull: (expression) => `${expression} <=> NULL`,
  day: { of: (expression) => `DATE_FORMAT(${expression}, '%Y-%m-%d')`, literal },
  // Without an explicit NULL, a TIMESTAMP column may become NOT NULL and update itself.
  addColumn: (name, native) => `ADD ${name} ${native} NULL`,
  retypeColumn: ({ name, native, nullable }) => `MODIFY ${quote(name)} ${native} ${nullable ? '' : 'NOT '}NULL`,
  stateTypes: { instant: 'datetime', text: 'text', bigint: 'bigint' },
  createStateTable: (table, columns) =>
    `CREATE TABLE IF NOT EXISTS ${qualified(table)} (${columns}) ENGINE = InnoDB CHARACTER SET utf8mb4`,
  async partitions(table, ask) {
    const names = notNull(
      await ask(`SELECT PARTITION_NAME FROM information_schema.PARTITIONS
      WHERE ${isTable(table)} AND PARTITION_NAME IS NOT NULL GROUP BY PARTITION_NAME ORDER BY SUM(DATA_LENGTH) DESC, 1`),
    );
    return names.map(([name]) => ({
      label: `partition ${name}`,
      from: `${qualified(table)} PARTITION (${quote(name)})`,
    }));
  },
  async estimateRows(select, ask) {
    const [[plan]] = await ask(`EXPLAIN FORMAT=JSON ${select}`);
    // The estimate has one name in MariaDB, and one in each of MySQL's two formats. A range that is known to be empty
    // has none.
    return Number(/"(?:rows|rows_examined_per_scan|estimated_rows)": ([\d.]+)/.exec(plan!)?.[1] ?? 0);
  },
  keyText(expression, type) {
    if (type.kind === 'binary') return `HEX(${expression})`;
    // The server prints a FLOAT with only six digits, so it is widened to a DOUBLE first.
    if (type.kind === 'float') return `${expression} + 0e0`;
    return isBits(type) ? `CAST(${expression} AS UNSIGNED)` : `CAST(${expression} AS CHAR)`;
  },
  keyLiteral(text, type) {
    if (type.kind === 'binary' && /^([0-9A-F]{2})*$/i.test(text)) return `X'${text}'`;
    // A quoted number would be compared as a double.
    return (isNumber(type) || isBits(type)) && /^-?\d+(\.\d+)?(e[+-]?\d+)?$/.test(text) ? text : literal(text);
  },
};
