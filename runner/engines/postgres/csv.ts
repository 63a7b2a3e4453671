import type { Column } from '../../types/index.js';

/** Codecs whose values COPY prints in their neutral text form, though a float may be spelled 1e-07 for 1e-7. */
const PRINTED_ALIKE = 'int2 int4 int8 oid numeric float4 float8 date time timestamp uuid bits bytes jsonb printed';

/** Prints a timestamptz in UTC. The session's time zone is left alone, because the user's SQL may depend on it. */
function inUtc(name: string): string {
  const text = `(${name} AT TIME ZONE 'UTC')::text`;
  const isOrdinary = `${name} >= '0001-01-01 00:00+00' AND isfinite(${name})`;
  return `CASE WHEN ${isOrdinary} THEN ${text} || '+00' ELSE replace(${text}, ' BC', '+00 BC') END`;
}

function printable({ codec, type }: Column, name: string): string | undefined {
  if (type.kind === 'geometry' || ('unverified' in type && type.unverified)) return undefined;
  if (type.kind === 'timestamp' && type.zone === 'utc') return inUtc(name);
  // A cast to text spells out true and false, and removes the padding of char(n).
  if (codec === 'bool' || codec === 'padded') return `${name}::text`;
  return PRINTED_ALIKE.split(' ').includes(codec) ? name : undefined;
}

/**
 * Returns a function that wraps a SELECT of these columns so that COPY's CSV has their neutral text form. Returns
 * undefined if that is not possible for some column.
 */
export function csvSelect(columns: Column[]): ((select: string) => string) | undefined {
  const names = columns.map((_, i) => `c${i}`);
  const list = columns.map((column, i) => printable(column, names[i]));
  if (list.includes(undefined)) return undefined;
  return (select) => `SELECT ${list.join(', ')} FROM (\n${select}\n) AS q(${names.join(', ')})`;
}
