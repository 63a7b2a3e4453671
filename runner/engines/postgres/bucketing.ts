import type { Column } from '../../types/index.js';
import type { Bucketing } from '../api/index.js';
import { treeOf } from './catalog.js';
import { ROOM_TO_COMPARE, STORED_BYTES_OR_UTF8 } from './merging.js';
import { outputText, quote } from './sql.js';
import { isBuiltIn } from './types.js';

function bytesOf({ name, type }: Column): string {
  const value = quote(name);
  if (type.kind === 'binary') return value;
  const clock = type.kind === 'timestamp' && (type.zone === 'utc' ? `${value} AT TIME ZONE 'UTC'` : value);
  return `convert_to(${clock ? `to_char(${clock}, 'YYYYMMDDHH24MISS')` : `${value}::text`}, ${STORED_BYTES_OR_UTF8})`;
}

/** Money means what each server's locale says. Text that is not in the client's encoding cannot be sent. */
const isHashable = ({ codec, type }: Column): boolean => codec !== 'money' && !('rawBytes' in type && type.rawBytes);

export const bucketing: Bucketing = {
  rangeOf({ name, type }, width, count) {
    const value = type.kind === 'integer' ? `${quote(name)}::int8` : `nullif(${quote(name)}, 'NaN')`;
    return `abs(${value} % ${width * count})::int8 / ${width}`;
  },
  hashOf: (column) => `('x' || encode(substr(sha256(${bytesOf(column)}), 1, 3), 'hex'))::bit(24)::int8`,
  // With `= 1` in place of `<> 0`, the planner would expect few rows, and might join them in a nested loop.
  isMarked: (bucket, bitmap) => `get_bit(decode('${bitmap.toString('hex')}', 'hex'), (${bucket})::int4) <> 0`,
  rowHash(columns) {
    if (!columns.every(isHashable)) return undefined;
    // A row's binary form holds the OID of each field's type, which only for a built-in type is the same everywhere.
    const fields = columns.map(({ name, native }) => (isBuiltIn(native) ? quote(name) : outputText(quote(name))));
    // The server's own hash of a row would take 1.0 for 1.00, so this hashes the bytes. Before PostgreSQL 18, SQL can
    // reach the hash function of bytea only through an array.
    return `hash_array_extended(ARRAY[record_send(ROW(${fields.join(', ')}))], 0)`;
  },
  // Without the OFFSET, the server might sort whole rows, and hash them only afterwards.
  sums: (hashes) => `${ROOM_TO_COMPARE}; SELECT b, count(*), sum(h) FROM (${hashes} OFFSET 0) AS hashed GROUP BY b`,
  hasSnapshots: async (table, ask) =>
    (await ask(`SELECT FROM pg_class WHERE relkind = 'f' AND oid IN (${treeOf(table)})`)).length === 0,
};
