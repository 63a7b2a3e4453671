import { Failure } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { ForeignKey } from '../api/index.js';
import { quote } from './sql.js';
import type { DuckdbTarget } from './target.js';

/*
 * DuckDB looks for a row's parent before the statement has inserted any rows. A table that refers to itself is
 * therefore filled one level at a time.
 */

/** The depth is limited because each level scans all the rows that are not yet inserted. */
const MOST_LEVELS = 1000;
const WAITING = 'temp.main._rowferry_waiting';

/**
 * Calls `take` once for each level, with a FROM item for the rows whose parents are not among the remaining rows. If
 * some rows can never be taken, it returns the reason. `keys` are the table's foreign keys to itself, and `rows` is a
 * FROM item.
 */
export async function byLevel(
  target: DuckdbTarget,
  rows: string,
  keys: ForeignKey[],
  take?: (level: string) => Promise<void>,
): Promise<string | undefined> {
  const conditions = keys.map(({ columns, parentColumns }) => {
    const matches = columns.map((column, i) => `p.${quote(parentColumns[i])} = c.${quote(column)}`);
    return `NOT EXISTS (SELECT 1 FROM ${WAITING} p WHERE ${matches.join(' AND ')})`;
  });
  const ready = `${WAITING} c WHERE ${conditions.join(' AND ')}`;
  await target.query(`CREATE OR REPLACE TEMP TABLE ${WAITING} AS FROM ${rows}`);
  let left = Number((await target.query(`SELECT count(*) FROM ${WAITING}`))[0][0]);
  let obstacle: string | undefined;
  for (let round = 1; left > 0 && !obstacle; round++) {
    await take?.(ready);
    const taken = await target.change(`DELETE FROM ${ready}`);
    left -= taken;
    if (taken === 0) obstacle = 'DuckDB takes no row that is its own ancestor';
    else if (left > 0 && round === MOST_LEVELS) obstacle = `its rows are more than ${MOST_LEVELS} generations deep`;
  }
  await target.query(`DROP TABLE ${WAITING}`);
  return obstacle;
}

export function selfReferenceFailure([{ table }]: ForeignKey[], obstacle: string): Failure {
  return new Failure(
    'UNSUPPORTED',
    `${displayName(table)} refers to itself, and ${obstacle}. Make the table without that foreign key.`,
    { side: 'target', table: displayName(table) },
  );
}
