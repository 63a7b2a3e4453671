import { evenCuts, rangeChunks } from '../../sql/index.js';
import type { Ask, Chunk, PhysicalMethod, TableName } from '../api/index.js';
import { treeOf } from './catalog.js';
import { oidOf, qualified, quote } from './sql.js';

/* The split methods that follow a table's physical storage: page ranges and partitions. */

export const PAGES = `pg_relation_size(c.oid) / current_setting('block_size')::int`;

export const ctid: PhysicalMethod = {
  name: 'Ctid',
  needs: 'a stored table, SELECT on all of it, and PostgreSQL 14 or later',
  async chunks(table, count, ask) {
    // A ctid range over a partitioned table applies to each leaf, so the largest leaf sets the ranges.
    const [[pages]] = await ask(`SELECT max(${PAGES}) FROM pg_class c WHERE c.oid IN (${treeOf(table)})`);
    const bounds = evenCuts(0n, BigInt(pages!) - 1n, count).map((page) => ({
      label: `page ${page}`,
      sql: `'(${page},0)'::tid`,
    }));
    return rangeChunks({ label: 'ctid', sql: 'ctid' }, bounds, true);
  },
};

/**
 * A leaf partition has its own rights and policies. Where they could differ from the parent's, it is read through the
 * parent.
 */
export async function partitions(table: TableName, ask: Ask): Promise<Chunk[]> {
  const leaves = await ask(`
    SELECT nspname, c.relname, c.oid, pg_get_partition_constraintdef(c.oid),
      has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE')
        AND NOT (c.relrowsecurity OR parent.relrowsecurity)
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace, pg_class parent
    WHERE parent.oid = ${oidOf(table)} AND parent.relkind = 'p' AND c.relkind <> 'p' AND c.oid IN (${treeOf(table)})
    ORDER BY ${PAGES} DESC, c.oid`);
  return leaves.map(([schema, name, oid, bounds, readable]) => {
    const label = `partition ${name}`;
    if (readable === 't')
      return { label, from: `${qualified({ schema: schema!, name: name! })} AS ${quote(table.name)}` };
    // The bounds let the planner skip the other leaves. A hash partition's bounds name an OID, and prune nothing.
    const prunes = bounds !== null && !bounds.includes('satisfies_hash_partition');
    return { label, condition: `tableoid = ${oid}${prunes ? ` AND ${bounds}` : ''}` };
  });
}
