import { type Engine, mysql, postgres } from '../support/index.js';
import type { Run } from '../support/rowferry.js';
import { insertItems, Scene, type Setup } from '../support/scene.js';

export const ENGINES = [postgres, mysql];
export const PAIRS = ENGINES.flatMap((from) => ENGINES.map((to) => ({ name: `${from.name} to ${to.name}`, from, to })));

export const DELTA = { publish: 'delta' };
export const MIRROR = { loadmode: 'Merge', deletemissing: true as const };
/** A table is large from 100,000 rows, by an estimate that may be somewhat low. */
export const LARGE = { rows: 120_000, width: 5 };

export const analyze = (engine: Engine, table = 'items') => `ANALYZE ${engine === mysql ? 'TABLE ' : ''}${table}`;

/** The counts of inserted, updated and deleted rows in the summary. */
export const changesOf = (run: Run) =>
  ['Inserted', 'Updated', 'Deleted'].map((how) => Number(run.field(`${how} rows`)));

/** The rows that the comparison let through. */
export const sentBy = (run: Run) => Number(run.word('Compared'));

/** The target has the source's rows of last night. Since then, 3 were inserted, 5 updated and 7 deleted. */
export async function nextNight({ rows = 10_000, width = 200, ...setup }: Setup): Promise<Scene> {
  const { from, to } = setup;
  const table = `${setup.table ?? 'CREATE TABLE items (id INT PRIMARY KEY, code INT NOT NULL, pad VARCHAR(2000))'};
    ${insertItems(to, rows, width)}; ${analyze(to)}`;
  const scene = await Scene.set({ ...setup, rows, width, table, oldRows: 0 });
  await scene.source.run(`${insertItems(from, 3, width, `n + ${rows}`)};
    UPDATE items SET pad = 'changed' WHERE id IN (10, 20, 30, 140, 150);
    DELETE FROM items WHERE id BETWEEN 101 AND 107; ${analyze(from)}`);
  return scene;
}

export const NIGHTS_CHANGES = [3, 5, 7];
