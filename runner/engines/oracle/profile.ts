import { type Column, type ColumnType, integerOfBits } from '../../types/column.js';
import type { TableName } from '../api/catalog.js';
import type { Sampling } from '../api/schema.js';
import type { Source } from '../api/source.js';
import { qualified, quote } from './sql.js';
import { FIRST_DAY, LAST_DAY } from './timestamps.js';

/** SAMPLE takes from this up to, but not, 100. */
const LEAST_PERCENT = 0.000001;

/** Each value gets the place in `types` of the narrowest that holds it, or one past them. */
interface Probe {
  rank(column: string): string;
  types: ColumnType[];
}

/** No type is narrower than a BIGINT, which leaves ids room to grow. Fractions keep the column's own type. */
const NUMBERS: Probe = {
  rank: (column) =>
    `CASE WHEN ${column} <> TRUNC(${column}) OR ABS(${column}) >= 1E38 THEN 2 WHEN ABS(${column}) >= 1E18 THEN 1 WHEN ${column} IS NOT NULL THEN 0 END`,
  types: [integerOfBits(64), { kind: 'decimal', precision: 38, scale: 0 }],
};

const PROBES: Partial<Record<string, Probe>> = {
  NUMBER: NUMBERS,
  // As INTEGER is stored.
  'NUMBER(38,0)': NUMBERS,
  DATE: {
    rank: (column) => `CASE WHEN ${column} <> TRUNC(${column}) THEN 1 WHEN ${column} IS NOT NULL THEN 0 END`,
    types: [{ kind: 'date', minDay: FIRST_DAY, maxDay: LAST_DAY, holdsImpossible: 'all' }],
  },
};

/** A table without statistics may be small, and a sample of that would say nothing. */
function sampleClause({ percent, fewestRows, estimatedRows }: Sampling): string {
  if (percent >= 100 || estimatedRows === undefined || estimatedRows < fewestRows) return '';
  return ` SAMPLE (${Math.max(percent, LEAST_PERCENT)})`;
}

/** Only a guide to the new table: each value is still checked against that as it is loaded. */
export async function profile(
  source: Source,
  table: TableName,
  columns: Column[],
  sampling: Sampling,
): Promise<Column[]> {
  const open = columns.filter(({ native }) => PROBES[native]);
  if (open.length === 0) return columns;
  const ranks = open.map(({ name, native }) => `MAX(${PROBES[native]!.rank(quote(name))})`);
  const [found] = await source.query(`SELECT ${ranks.join(', ')} FROM ${qualified(table)}${sampleClause(sampling)}`);
  return columns.map((column) => {
    // A column without values says nothing, unless it is an identity.
    const rank = open.includes(column) ? (found[open.indexOf(column)] ?? (column.counter && '0')) : undefined;
    const holds = rank === undefined ? undefined : PROBES[column.native]!.types.at(Number(rank));
    return holds ? { ...column, holds } : column;
  });
}
