import { notNull } from '../../codec/index.js';
import { baseDialect, namesQuotedBy } from '../../sql/index.js';
import type { ColumnType, DecimalType } from '../../types/index.js';
import type { Dialect, Selecting, TableName } from '../api/index.js';
import { literal, quote } from './escapes.js';
import { shapeOf } from './shape.js';
import { requireSupported } from './types.js';

export const { qualified, columnList } = namesQuotedBy(quote);

/** A condition on a system table. */
export function isTable({ schema, name }: TableName, nameColumn = 'table'): string {
  return `database = ${literal(schema)} AND ${nameColumn} = ${literal(name)}`;
}

/**
 * Selects a table's partitions, largest first. Unlike `system.parts`, the virtual column needs no right beyond SELECT.
 */
export function partitionsOf(table: TableName): string {
  return `SELECT _partition_id FROM ${qualified(table)} GROUP BY _partition_id ORDER BY count() DESC, _partition_id`;
}

/** The server reads a float's text inexactly, and refuses the smallest ones. */
function floatLiteral(text: string): string {
  const bytes = Buffer.alloc(8);
  bytes.writeDoubleLE(Number(text.replace(/inf$/, 'Infinity')));
  return `reinterpretAsFloat64(unhex('${bytes.toString('hex')}'))`;
}

/** A bare number with a point, or one past 64 bits, would be a float. */
function decimalLiteral(text: string, { precision, scale, units, unsigned }: DecimalType): string {
  if (units)
    return `to${unsigned ? 'U' : ''}Int${precision <= 20 ? 64 : precision <= 39 ? 128 : 256}(${literal(text)})`;
  const decimals = Math.max(scale, text.split('.')[1]?.length ?? 0);
  return `toDecimal${precision <= 38 ? 128 : 256}(${literal(text)}, ${decimals})`;
}

function keyLiteral(text: string, type: ColumnType): string {
  switch (type.kind) {
    case 'boolean':
    case 'integer':
      return /^(-?\d+|true|false)$/.test(text) ? text : literal(text);
    case 'float':
      return floatLiteral(text);
    case 'decimal':
      return decimalLiteral(text, type);
    case 'date':
      return `${type.minDay === 0 ? 'toDate' : 'toDate32'}(${literal(text)})`;
    case 'timestamp':
      if (type.minDay === 0) return `toDateTime(${literal(text)}, 'UTC')`;
      return `toDateTime64(${literal(text)}, ${type.fractionDigits}, 'UTC')`;
    case 'uuid':
      return `toUUID(${literal(text)})`;
    default:
      return literal(text);
  }
}

/** A local time may stand for two instants, so a timestamp is printed in UTC. */
function keyText(expression: string, type: ColumnType): string {
  return `toString(${expression}${type.kind === 'timestamp' ? ", 'UTC'" : ''})`;
}

/** An alias in the select list hides a column of that name, even in WHERE, so the key is named `k` one level up. */
function selectKey(key: string, select: Selecting): string {
  return `SELECT rowferry_key AS k FROM (${select(`${key} AS rowferry_key`)}) renamed`;
}

export const dialect: Dialect = {
  ...baseDialect({ quote, table: qualified }),
  literal,
  lexeme:
    /((?:--|#[ !])[^\n]*|\/\*[^]*?\*\/)|'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"|`(?:[^`\\]|\\[^])*`|\$(\w*)\$[^]*?\$\2\$/g,
  volatile: /\b(rand\w*|generate(UUID|ULID|Snowflake)\w*|now\w*|today|rowNumberIn\w+|blockNumber)\s*\(/i,
  selectValue(column) {
    requireSupported(
      column,
      'Leave it out with --excludecolumns, or convert it in --query, as with toString or finalizeAggregation.',
    );
    return quote(column.name);
  },
  subquery(query, names) {
    if (!names) return { from: `(\n${query}\n) AS q` };
    // A tuple is the one way to reach columns by position that every version has.
    const items = names.map((name, i) => `tupleElement(_rowferry_row, ${i + 1}) AS ${quote(name)}`);
    return { from: `(SELECT ${items.join(', ')} FROM (SELECT tuple(*) AS _rowferry_row FROM (\n${query}\n))) AS q` };
  },
  limit: (select, rows) => `${select} LIMIT ${rows}`,
  countAll: 'count()',
  isNull: (expression) => `isNull(${expression})`,
  bucket: (expression, type, count) =>
    type.kind === 'integer' ? `abs((${expression}) % ${count})` : `cityHash64(toString(${expression})) % ${count}`,
  day: {
    of: (expression, type) => `substring(${keyText(expression, type)}, 1, 10)`,
    literal: (day, type) => keyLiteral(type.kind === 'date' ? day : `${day} 00:00:00`, type),
  },
  keyText,
  keyLiteral,
  comparableKey(expression, { type, native }) {
    // NaN is neither below a bound nor above it, and -0 equals 0 but is grouped apart from it.
    if (type.kind === 'float') return `if(isNaN(${expression}), NULL, toFloat64(${expression}) + 0)`;
    const shape = shapeOf(native);
    // These compare with text by rules of their own, and may refuse text that is not one of their values.
    return shape.form === 'scalar' && /^(Enum|IPv|FixedString)/.test(shape.name)
      ? `toString(${expression})`
      : undefined;
  },
  now: (type) => (type.kind === 'date' ? 'today()' : 'now()'),
  nullable: (expression) => `toNullable(${expression})`,
  addColumn: (name, native) => `ADD COLUMN ${name} ${native}`,
  selectKey,
  // Old servers have no window functions.
  numberKeys(key, select) {
    // Old servers also find 'a' both below 'a\0' and not below it, so a key with a NUL cannot be a bound.
    const bounds = `FROM (${selectKey(key, select)}) WHERE position(toString(k), '\\0') = 0`;
    return `SELECT k, rowNumberInAllBlocks() AS n, (SELECT greatest(count(), 1) ${bounds}) AS total
      FROM (SELECT k ${bounds} ORDER BY k)`;
  },
  stateTypes: { instant: 'DateTime DEFAULT now()', text: 'String', bigint: 'Int64' },
  insertsManyRows: false,
  createStateTable: (table, columns) =>
    `CREATE TABLE IF NOT EXISTS ${qualified(table)} (${columns}) ENGINE = MergeTree ORDER BY tuple()`,
  async partitions(table, ask) {
    const [[key] = []] = await ask(`SELECT partition_key FROM system.tables WHERE ${isTable(table, 'name')}`);
    if (!key) return [];
    return notNull(await ask(partitionsOf(table))).map(([id]) => ({
      label: `partition ${id}`,
      condition: `_partition_id = ${literal(id)}`,
    }));
  },
};
