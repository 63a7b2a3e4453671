import type { Matching, Merging, Syntax } from '../engines/api/index.js';
import type { Column } from '../types/index.js';

/* These are the shared parts of the statements that bring a work table's rows into a table that has rows of its own. */

/** The aliases of the table and of the staged rows. */
export const OLD = 'rowferry_old';
export const NEW = 'rowferry_new';

export const ROW_NUMBER = 'rowferry_row';

/** A collation may take two spellings of a key for one, so a key of text can need updating too. */
export function withTextKeys({ key, others }: Matching): Column[] {
  return [...key.filter(({ type }) => type.kind === 'text'), ...others];
}

export function assignments({ quote }: Pick<Syntax, 'quote'>, columns: Column[], prefix = ''): string {
  return columns.map(({ name }) => `${prefix}${quote(name)} = ${NEW}.${quote(name)}`).join(', ');
}

function standardUpdate(
  syntax: Pick<Syntax, 'quote' | 'table'>,
  { table, staged, others, on }: Matching,
): string | undefined {
  if (others.length === 0) return undefined;
  return `MERGE INTO ${syntax.table(table)} ${OLD} USING ${staged} ON (${on}) WHEN MATCHED THEN UPDATE SET ${assignments(syntax, others)}`;
}

export function standardMerging(syntax: Pick<Syntax, 'quote' | 'table'>): Merging {
  return {
    update: (matching) => standardUpdate(syntax, matching),
    keepStamps: () => '',
    remove: ({ table, staged, on }) =>
      `DELETE FROM ${syntax.table(table)} WHERE EXISTS (SELECT 1 FROM ${staged} WHERE ${on})`,
    prepare: () => [],
    sized: (table) => table,
    loopsWithoutIndex: false,
  };
}
