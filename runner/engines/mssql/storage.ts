import { evenCuts, rangeChunks } from '../../sql/index.js';
import type { Ask, Chunk, PhysicalMethod, TableName } from '../api/index.js';
import { objectId, qualified, quote } from './sql.js';

/* The methods that split a table by how it is stored. */

/** `%%physloc%%` starts with the page number, in four little-endian bytes. */
const PAGE = `CAST(${[4, 3, 2, 1].map((byte) => `SUBSTRING(%%physloc%%, ${byte}, 1)`).join(' + ')} AS bigint)`;
/** SQL Server allocates pages in extents of eight. */
const EXTENT = `${PAGE} / 8`;

/** A row has a different location in each index, so every statement is forced to scan the heap or clustered index. */
const itself = (table: TableName): string => `${qualified(table)} WITH (INDEX(0))`;

export const physloc: PhysicalMethod = {
  name: 'Physloc',
  needs: 'a table that is stored in pages, not a view, a columnstore or a memory-optimized table',
  chunks(table, count) {
    const bounds = evenCuts(0n, BigInt(count - 1), count).map((cut) => ({ label: String(cut), sql: String(cut) }));
    return Promise.resolve(
      rangeChunks({ label: `extent modulo ${count}`, sql: `${EXTENT} % ${count}` }, bounds, true).map((chunk) => ({
        ...chunk,
        from: itself(table),
      })),
    );
  },
  // A snapshot keeps a row's values, but a page split still moves it to another page.
  witness: (table) => `SELECT COUNT_BIG(*), SUM(CAST(${EXTENT} AS decimal(38,0))) FROM ${itself(table)}`,
};

/** Each chunk is a range of the partition function's results, so a partition added during the run is read too. */
export async function partitions(table: TableName, ask: Ask): Promise<Chunk[]> {
  const heapOrClustered = `object_id = ${objectId(table)} AND i.index_id <= 1`;
  const sizes = await ask(`SELECT rows FROM sys.partitions i WHERE ${heapOrClustered} ORDER BY partition_number`);
  if (sizes.length < 2) return [];
  const [found] = await ask(`SELECT f.name, COL_NAME(i.object_id, k.column_id) FROM sys.indexes i
    JOIN sys.partition_schemes s ON s.data_space_id = i.data_space_id
    JOIN sys.partition_functions f ON f.function_id = s.function_id
    JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.partition_ordinal = 1
    WHERE i.${heapOrClustered}`);
  if (!found) return [];
  const number = `$PARTITION.${quote(found[0]!)}(${quote(found[1]!)})`;
  return sizes
    .map(([rows], i) => ({
      rows: Number(rows),
      chunk: { label: `partition ${i + 1}`, condition: `${number} ${i + 1 < sizes.length ? '=' : '>='} ${i + 1}` },
    }))
    .sort((a, b) => b.rows - a.rows)
    .map(({ chunk }) => chunk);
}
