import { notNull } from '../../codec/index.js';
import { rangeChunks } from '../../sql/index.js';
import type { Ask, Chunk, PhysicalMethod, TableName } from '../api/index.js';
import { isTable, literal, qualified, quote } from './sql.js';

/* The methods that split a table by how it is stored. */

const SAMPLED_BLOCKS_PER_CHUNK = 100;
const SMALLEST_PERCENT = 0.000001;
const PERCENT_WITHOUT_STATISTICS = 0.1;

/** Divides a sample into `count` equal parts, and returns the first ROWID of each, in order. */
async function firstRowids(table: TableName, count: number, percent: number, ask: Ask): Promise<string[]> {
  const sample = percent < 99 ? ` SAMPLE BLOCK (${percent.toFixed(6)})` : '';
  const firsts = notNull(
    await ask(`SELECT ROWIDTOCHAR(MIN(place)) FROM
    (SELECT ROWID AS place, NTILE(${count}) OVER (ORDER BY ROWID) AS tile FROM ${qualified(table)}${sample})
    GROUP BY tile ORDER BY tile`),
  );
  return firsts.map(([rowid]) => rowid);
}

/** The bounds come from a sample of the table's own blocks, which needs no right beyond SELECT. */
export const rowid: PhysicalMethod = {
  name: 'Rowid',
  needs: 'an ordinary table: not a view, nor an index-organized, temporary or external table',
  async chunks(table, count, ask) {
    const [[blocks]] = await ask(`SELECT MAX(blocks) FROM all_tables WHERE ${isTable(table)}`);
    const wanted = Number(blocks)
      ? (100 * SAMPLED_BLOCKS_PER_CHUNK * count) / Number(blocks)
      : PERCENT_WITHOUT_STATISTICS;
    let firsts: string[] = [];
    // Missing or stale statistics may make the sample too small, so it is enlarged until it has enough rows.
    for (let percent = Math.max(wanted, SMALLEST_PERCENT); firsts.length < count; percent *= 10) {
      firsts = await firstRowids(table, count, percent, ask);
      if (percent >= 99) break;
    }
    const bounds = firsts.slice(1).map((first) => ({ label: first, sql: `CHARTOROWID(${literal(first)})` }));
    return rangeChunks({ label: 'ROWID', sql: 'ROWID' }, bounds, true);
  },
};

export async function partitions(table: TableName, ask: Ask): Promise<Chunk[]> {
  const names = notNull(
    await ask(`SELECT partition_name FROM all_tab_partitions
    WHERE ${isTable(table, 'table_owner')} ORDER BY blocks DESC NULLS LAST, partition_position`),
  );
  return names.map(([name]) => ({
    label: `partition ${name}`,
    from: `${qualified(table)} PARTITION (${quote(name)})`,
  }));
}
