import { assignments, baseComparisons, NEW, OLD, standardMerging } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Comparisons, Merging } from '../api/index.js';
import { qualified, quote } from './sql.js';

const exact = (expression: string): string => `encode(CAST(${expression} AS VARCHAR))`;

export const merging: Merging = {
  ...standardMerging({ quote, table: qualified }),
  // DuckDB updates a key by deleting and inserting the row. The key is therefore set in a separate statement, and only
  // in rows where a collation matched a different spelling of it.
  update({ table, staged, key, others, on }) {
    const set = (columns: Column[], condition: string): string[] =>
      columns.length > 0
        ? [`UPDATE ${qualified(table)} ${OLD} SET ${assignments({ quote }, columns)} FROM ${staged} WHERE ${condition}`]
        : [];
    const texts = key.filter(({ type }) => type.kind === 'text');
    const respelled = texts.map(({ name }) => `${exact(`${OLD}.${quote(name)}`)} <> ${exact(`${NEW}.${quote(name)}`)}`);
    return [...set(texts, `${on} AND (${respelled.join(' OR ')})`), ...set(others, on)].join('; ') || undefined;
  },
};

export const comparisons: Comparisons = {
  ...baseComparisons,
  exactText: exact,
  fingerprint: (columns) =>
    `sha256(concat_ws(',', ${columns.map(({ name }) => `coalesce(sha256(CAST(${quote(name)} AS VARCHAR)), '')`).join(', ')}))`,
};
