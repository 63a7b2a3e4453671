import { type Column, type ColumnType, integerOfBits } from '../../types/index.js';
import type { Sampling, Source, TableName } from '../api/index.js';
import { qualified, quote } from './sql.js';
import { FIRST_DAY, LAST_DAY } from './timestamps.js';

/** SAMPLE accepts a percentage from this value up to, but not including, 100. */
const LEAST_PERCENT = 0.000001;

/** `rank` gives each value the index of the narrowest of `types` that holds it, or `types.length` if none does. */
interface Probe {
  rank(column: string): string;
  types: ColumnType[];
}

/** Nothing narrower than a BIGINT is chosen, which leaves ids room to grow. A column with fractions keeps its type. */
const NUMBERS: Probe = {
  rank: (column) =>
    `CASE WHEN ${column} <> TRUNC(${column}) OR ABS(${column}) >= 1E38 THEN 2 WHEN ABS(${column}) >= 1E18 THEN 1 WHEN ${column} IS NOT NULL THEN 0 END`,
  types: [integerOfBits(64), { kind: 'decimal', precision: 38, scale: 0 }],
};

const PROBES: Partial<Record<string, Probe>> = {
  NUMBER: NUMBERS,
  // Oracle stores INTEGER as this type.
  'NUMBER(38,0)': NUMBERS,
  DATE: {
    rank: (column) => `CASE WHEN ${column} <> TRUNC(${column}) THEN 1 WHEN ${column} IS NOT NULL THEN 0 END`,
    types: [{ kind: 'date', minDay: FIRST_DAY, maxDay: LAST_DAY, holdsImpossible: 'all' }],
  },
};

/** A table without statistics may be small, and a sample of a small table would show nothing, so it is read whole. */
function sampleClause({ percent, fewestRows, estimatedRows }: Sampling): string {
  if (percent >= 100 || estimatedRows === undefined || estimatedRows < fewestRows) return '';
  return ` SAMPLE (${Math.max(percent, LEAST_PERCENT)})`;
}

/** Finds narrower types for the new table. The result is only a guide: each value is still checked as it is loaded. */
export async function profile(
  source: Source,
  table: TableName,
  columns: Column[],
  sampling: Sampling,
): Promise<Column[]> {
  const open = columns.flatMap((column) => {
    const probe = PROBES[column.native];
    return probe ? { column, probe } : [];
  });
  if (open.length === 0) return columns;
  const ranks = open.map(({ column, probe }) => `MAX(${probe.rank(quote(column.name))})`);
  const [found] = await source.query(`SELECT ${ranks.join(', ')} FROM ${qualified(table)}${sampleClause(sampling)}`);
  return columns.map((column) => {
    const at = open.findIndex((probed) => probed.column === column);
    if (at < 0) return column;
    // A column without values keeps its type, unless it is an identity.
    const rank = found[at] ?? (column.counter && '0');
    const holds = rank === undefined ? undefined : open[at].probe.types.at(Number(rank));
    return holds ? { ...column, holds } : column;
  });
}
