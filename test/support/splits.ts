import { expect } from 'vitest';
import type { Database } from './database.js';
import { type Flags, load } from './rowferry.js';

/** The methods that take such a key. */
export const ANY_KEY = ['Ntile', 'DataDriven'];
export const NUMERIC_KEY = ['RangeId', 'Random', ...ANY_KEY];

/** Copies the `id` column of the table `keyed` by each method, into a table with no key to reject a row read twice. */
export async function expectEveryRowOnce(source: Database, key: string | undefined, methods: string[], flags?: Flags) {
  const ids = await source.column('SELECT id FROM keyed ORDER BY id');
  for (const method of methods) {
    const targettable = `by_${method.toLowerCase()}`;
    await source.run(`DROP TABLE IF EXISTS ${targettable}; CREATE TABLE ${targettable} (id INT)`);
    const split = { method, distributekeycolumn: key, degree: 4 };
    await load(source, source, { sourcetable: 'keyed', columns: 'id', targettable, ...split, ...flags });
    expect(await source.column(`SELECT id FROM ${targettable} ORDER BY id`), method).toEqual(ids);
  }
}
