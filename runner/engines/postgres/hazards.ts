import { notNull } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import type { Catalog, Hazards, TableName } from '../api/index.js';
import { treeOf } from './catalog.js';
import { literal, oidOf, qualified } from './sql.js';

const TRIGGER_ON = { insert: 4, delete: 8, update: 16, truncate: 32 };
export const RULE_ON = { insert: '3', delete: '4', update: '2', truncate: '' };

/** Selects the event and the name of each trigger and rule that it fires. `family` must list the table and its partitions. */
export const firedOn = (table: TableName, event: keyof typeof TRIGGER_ON): string => `
    SELECT '${event}', 'trigger ' || tgname FROM pg_trigger
    WHERE tgrelid IN (TABLE family) AND NOT tgisinternal AND tgenabled <> 'D' AND tgtype & ${TRIGGER_ON[event]} <> 0
    UNION SELECT '${event}', 'rule ' || rulename FROM pg_rewrite
    WHERE ev_class = ${oidOf(table)} AND ev_enabled <> 'D' AND ev_type = '${RULE_ON[event]}'`;

/** Finds what emptying the table would set off. `isReadable` says that the account is known to have SELECT on it. */
export async function hazardsOf(target: Catalog, table: TableName, isReadable: boolean): Promise<Hazards> {
  const fired = (event: keyof typeof TRIGGER_ON): string => firedOn(table, event);
  const catalog = `WITH family AS (${treeOf(table)})
    SELECT 'referrer', nspname || '.' || relname FROM pg_constraint
      JOIN pg_class c ON c.oid = coalesce(pg_partition_root(conrelid), conrelid) JOIN pg_namespace n ON n.oid = relnamespace
    WHERE contype = 'f' AND confrelid IN (TABLE family) AND conrelid NOT IN (TABLE family)
    UNION SELECT 'child', inhrelid::regclass::text FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid
    WHERE inhparent = ${oidOf(table)} AND NOT relispartition
    UNION ${fired('insert')} UNION ${fired('delete')} UNION ${fired('truncate')}
    UNION SELECT 'untold', pubname FROM pg_publication JOIN pg_publication_tables USING (pubname)
    WHERE pubdelete AND NOT pubtruncate AND (schemaname, tablename) IN (
      SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN (TABLE family))
    UNION SELECT 'slow', conname FROM pg_constraint WHERE contype = 'f' AND conrelid = confrelid AND conrelid = ${oidOf(table)}
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = ANY (conkey))
    UNION SELECT 'published', pubname FROM pg_publication JOIN pg_publication_tables USING (pubname), pg_class c
    WHERE pubdelete AND (schemaname, tablename) = (${literal(table.schema)}, ${literal(table.name)}) AND c.oid = ${oidOf(table)}
      AND (relreplident = 'n' OR relreplident = 'd' AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisprimary))
    UNION SELECT 'readable', '' WHERE has_any_column_privilege(${oidOf(table)}, 'SELECT') ORDER BY 2`;
  const hasNoRows = async (): Promise<boolean> =>
    (await target.query(`SELECT FROM ${qualified(table)} LIMIT 1`)).length === 0;
  // A refused SELECT would fail the transaction, so it goes in the same round trip only if the right is known.
  const [found, seenEmpty] = await together(
    target,
    async () => notNull(await target.query(catalog)),
    async () => (isReadable ? hasNoRows() : undefined),
  );
  const named = (kind: string): string[] => found.filter((row) => row[0] === kind).map((row) => row[1]);
  const isEmpty = seenEmpty ?? (named('readable').length > 0 && (await hasNoRows()));
  return {
    isEmpty,
    referrers: named('referrer'),
    children: named('child'),
    onDelete: named('delete'),
    onInsert: named('insert'),
    barsDelete: named('published').map((name) => `publication ${name} needs a primary key or a replica identity`)[0],
    slowsDelete: named('slow').map((name) => `no index supports its foreign key ${name}, so each row costs a scan`)[0],
    spoilsTruncate: [
      ...named('truncate').map((trigger) => `TRUNCATE would fire ${trigger}`),
      ...named('untold').map((name) => `publication ${name} would not pass a TRUNCATE on`),
    ][0],
  };
}
