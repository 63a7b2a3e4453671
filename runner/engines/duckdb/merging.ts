import { assignments, baseComparisons, NEW, OLD, standardMerging } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Comparisons, Matching, Merging } from '../api/index.js';
import { qualified, quote } from './sql.js';

const exact = (expression: string): string => `encode(CAST(${expression} AS VARCHAR))`;

const COUNT = 'rowferry_updated';

const sides = ({ name }: Column): string[] => [OLD, NEW].map((alias) => `${alias}.${quote(name)}`);
const anyOf = (conditions: string[]): string => `(${conditions.join(' OR ')})`;
const printsOtherwise = (column: Column): string => sides(column).map(exact).join(' <> ');

/** Text tells apart what a comparison takes for equal, such as 0 and -0, and a comparison what prints alike in a list. */
const differs = (column: Column): string => `${sides(column).join(' IS DISTINCT FROM ')} OR ${printsOtherwise(column)}`;

/** DuckDB does not write a value that compares equal to the old one, as -0 does to 0, and 30 days to a month. */
const mayBeSkipped = ({ native }: Column): boolean => /\b(FLOAT|DOUBLE|INTERVAL)\b/.test(native);

function update({ table, staged, key, others, on, hasOtherTypes }: Matching): string | undefined {
  const set = (columns: Column[], condition: string, clause = ''): string[] =>
    columns.length > 0
      ? [
          `UPDATE ${qualified(table)} ${OLD} SET ${assignments({ quote }, columns)} FROM ${staged} WHERE ${on} AND ${condition}${clause}`,
        ]
      : [];
  const texts = key.filter(({ type }) => type.kind === 'text');
  const skippable = hasOtherTypes ? [] : others.filter(mayBeSkipped);
  const changed = (columns: Column[]): string => (hasOtherTypes ? 'true' : anyOf(columns.map(differs)));
  const statements = [
    // DuckDB updates a key by deleting and inserting the row. The key is therefore set in a separate statement, and only
    // in rows where a collation matched a different spelling of it.
    ...set(texts, anyOf(texts.map(printsOtherwise))),
    ...set(others, changed(others)),
  ];
  if (texts.length + skippable.length === 0) return statements[0];
  // RETURNING makes it delete and insert the row too, which writes the values that it has skipped.
  const repairs = set(skippable, anyOf(skippable.map(printsOtherwise)), ' RETURNING 1');
  // Several statements have no common count, so the changed rows are counted first and their number is selected last.
  const count = `SELECT count(*) FROM ${qualified(table)} ${OLD}, ${staged} WHERE ${on} AND ${changed([...texts, ...others])}`;
  const last = `${repairs.map((repair) => `WITH repaired AS (${repair}) `).join('')}SELECT getvariable('${COUNT}')`;
  return [`SET VARIABLE ${COUNT} = (${count})`, ...statements, last].join('; ');
}

export const merging: Merging = { ...standardMerging({ quote, table: qualified }), update };

export const comparisons: Comparisons = {
  ...baseComparisons,
  exactText: exact,
  fingerprint: (columns) =>
    `sha256(concat_ws(',', ${columns.map(({ name }) => `coalesce(sha256(CAST(${quote(name)} AS VARCHAR)), '')`).join(', ')}))`,
};
