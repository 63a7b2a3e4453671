import type { Column } from '../../types/index.js';
import type { Bucketing } from '../api/index.js';
import { printed } from './merging.js';
import { isTable, quote } from './sql.js';

/** Longer values are hashed by themselves, since CONCAT gives NULL for a result past `max_allowed_packet`. */
const LONGEST_UNHASHED = 1024;

function bytesOf({ name, type }: Column): string {
  if (type.kind === 'binary') return quote(name);
  return type.kind === 'timestamp'
    ? `DATE_FORMAT(${quote(name)}, '%Y%m%d%H%i%s')`
    : `CONVERT(${quote(name)} USING utf8mb4)`;
}

/** Each field shows where it ends, and NULL is unlike any value. */
function fieldOf(column: Column): string {
  const { type } = column;
  // A document's character set is no part of its type, so it may differ between the two sides.
  const value = type.kind === 'json' ? `CONVERT(${quote(column.name)} USING utf8mb4)` : printed(column);
  const bytes = `CAST(${value} AS BINARY)`;
  const hashed = `IFNULL(SHA2(${bytes}, 256), 'n')`;
  if (['json', 'geometry', 'array'].includes(type.kind)) return hashed;
  if (type.kind !== 'text' && type.kind !== 'binary' && type.kind !== 'bits') return `IFNULL(${bytes}, 'n')`;
  const longest = type.kind === 'bits' ? 0 : ((type.kind === 'text' ? type.maxChars : undefined) ?? type.maxBytes);
  if (longest === undefined || longest > LONGEST_UNHASHED) return hashed;
  return `IFNULL(LENGTH(${bytes}), 'n'), ':', IFNULL(${bytes}, '')`;
}

export const bucketing: Bucketing = {
  rangeOf: ({ name }, width, count) => `ABS(${quote(name)} % ${width * count}) DIV ${width}`,
  hashOf: (column) => `CAST(CONV(LEFT(SHA2(${bytesOf(column)}, 256), 6), 16, 10) AS SIGNED)`,
  isMarked: (bucket, bitmap) =>
    `ASCII(SUBSTRING(x'${bitmap.toString('hex')}', (${bucket}) DIV 8 + 1, 1)) >> ((${bucket}) % 8) & 1 <> 0`,
  rowHash: (columns) =>
    `CAST(CONV(LEFT(SHA2(CONCAT(${columns.map(fieldOf).join(", ',', ")}), 256), 16), 16, 10) AS UNSIGNED)`,
  // A hash is NULL if its input is past `max_allowed_packet`. Such a row must not pass for unchanged.
  sums: (hashes) =>
    `SELECT b, COUNT(*), SUM(IFNULL(h, CAST(RAND() * 1e18 AS UNSIGNED))) FROM (${hashes}) AS hashed GROUP BY b`,
  async hasSnapshots(table, ask) {
    const engines = await ask(`SELECT 1 FROM information_schema.TABLES JOIN information_schema.ENGINES USING (ENGINE)
      WHERE ${isTable(table)} AND TRANSACTIONS = 'YES'`);
    return engines.length > 0;
  },
};
