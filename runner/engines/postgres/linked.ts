import { Failure } from '../../errors.js';
import { displayName, isSameTable } from '../../sql/index.js';
import type { LinkedLoad, LinkedLoads, Target } from '../api/index.js';
import { columnList, oidOf, qualified } from './sql.js';
import type { PostgresTarget } from './target.js';

/**
 * A limit on parent rows times child pages. Above it, checking a foreign key without an index takes more than a few
 * seconds.
 */
const MOST_PAGE_VISITS = 2_000_000;
const MOST_ROWS_IN_A_PAGE = 100;

async function deletesSlowly(target: Target, tables: string): Promise<boolean> {
  const pages = (table: string): string =>
    `(SELECT coalesce(sum(pg_relation_size(relid)), pg_relation_size(${table})) / 8192.0 FROM pg_partition_tree(${table}))`;
  const [[visits]] = await target.query(`
    SELECT coalesce(sum(${pages('confrelid')} * ${MOST_ROWS_IN_A_PAGE} * ${pages('conrelid')}), 0) FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND confrelid IN (${tables})
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = ANY (conkey) AND indpred IS NULL)`);
  return Number(visits) > MOST_PAGE_VISITS;
}

async function emptyAll(target: PostgresTarget, { layers, keys, emptyBy }: LinkedLoads): Promise<void> {
  const emptied = layers.flat().flatMap(({ table, empties }) => (empties ? table : []));
  if (emptied.length === 0) return;
  const oids = emptied.map(oidOf).join(', ');
  // TRUNCATE must also name every table that has a foreign key to a truncated table, even an empty one.
  const truncated = [...emptied];
  for (const parent of truncated) {
    const children = keys.filter((key) => isSameTable(key.parent, parent)).map(({ table }) => table);
    for (const child of children) if (!truncated.some((table) => isSameTable(table, child))) truncated.push(child);
  }
  const outsider = truncated.find((other) => !layers.flat().some(({ table }) => isSameTable(table, other)));
  if (outsider && emptyBy === 'truncate')
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `TRUNCATE would also need ${displayName(outsider)}. Load it too, or use --publish delete.`,
      { side: 'target', table: displayName(outsider) },
    );
  const mayTruncate = async (): Promise<boolean> => {
    for (const table of truncated) if ((await target.hazards(table)).spoilsTruncate) return false;
    const rights = truncated.map((table) => `has_table_privilege(${oidOf(table)}, 'TRUNCATE')`);
    return (await target.query(`SELECT ${rights.join(' AND ')}`))[0][0] === 't';
  };
  if (emptyBy === 'truncate' || (!emptyBy && !outsider && (await deletesSlowly(target, oids)) && (await mayTruncate())))
    return target.truncate(truncated);
  for (const layer of layers.toReversed()) {
    const steps = layer.flatMap(({ table, empties }) => (empties ? `DELETE FROM ${qualified(table)}` : []));
    if (steps.length === 1) await target.query(steps[0]);
    if (steps.length > 1) await target.query(`WITH ${steps.map((step, i) => `t${i} AS (${step})`).join(', ')} SELECT`);
  }
}

/**
 * PostgreSQL checks foreign keys when a statement ends, so one statement can empty or fill all the tables of a cycle.
 */
export async function publishLinked(target: Target, loads: LinkedLoads): Promise<Map<LinkedLoad, number>> {
  await emptyAll(target as PostgresTarget, loads);
  const counts = new Map<LinkedLoad, number>();
  for (const layer of loads.layers) {
    if (layer.length === 1) {
      counts.set(layer[0], await target.copyRows(layer[0].work, layer[0].table, layer[0].columns));
      continue;
    }
    const steps = layer.map(
      ({ table, work, columns }, i) => `t${i} AS (INSERT INTO ${qualified(table)} (${columnList(columns)})
        OVERRIDING SYSTEM VALUE SELECT ${columnList(columns)} FROM ${qualified(work)} RETURNING 1)`,
    );
    const [rows] = await target.query(
      `WITH ${steps.join(', ')} SELECT ${layer.map((_, i) => `(SELECT count(*) FROM t${i})`).join(', ')}`,
    );
    layer.forEach((load, i) => counts.set(load, Number(rows[i])));
  }
  return counts;
}
