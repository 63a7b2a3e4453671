import type { Column } from '../types/index.js';

/**
 * Some catalogs list only the columns that the account has a right on. `*` stands for all columns, so a table has
 * hidden ones if the server refuses `*` and accepts the listed columns. `maySelect` tries a select list on the table.
 */
export async function hasHiddenColumns(
  listed: Column[],
  quote: (name: string) => string,
  maySelect: (list: string) => Promise<boolean>,
): Promise<boolean> {
  return !(await maySelect('*')) && maySelect(listed.map(({ name }) => quote(name)).join(', '));
}
