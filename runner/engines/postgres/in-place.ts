import { notNull } from '../../codec/index.js';
import type { InPlaceFacts, TableName } from '../api/index.js';
import { treeOf } from './catalog.js';
import { firedOn } from './hazards.js';
import type { PostgresSession } from './session.js';
import { oidOf } from './sql.js';

export async function describeInPlace(session: PostgresSession, table: TableName): Promise<InPlaceFacts> {
  const found = notNull(
    await session.query(`WITH family AS (${treeOf(table)}), key AS (
      SELECT attname, attnum, position
      FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS k(number, position), pg_attribute
      WHERE conrelid = ${oidOf(table)} AND contype = 'p' AND attrelid = conrelid AND attnum = number
    )
    SELECT 'key', attname::text, position FROM key
    UNION SELECT *, 0 FROM (${firedOn(table, 'update')}) AS fired
    UNION SELECT 'bar', 'no UPDATE can set its identity column ' || attname, 0 FROM pg_attribute
    WHERE attrelid = ${oidOf(table)} AND attidentity = 'a' AND NOT attisdropped AND attnum NOT IN (SELECT attnum FROM key)
    UNION SELECT 'bar', 'publication ' || pubname || ' would not pass an UPDATE on', 0
    FROM pg_publication JOIN pg_publication_tables USING (pubname) WHERE NOT pubupdate AND (schemaname, tablename) IN (
      SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
      WHERE c.oid IN (TABLE family UNION SELECT pg_partition_ancestors(${oidOf(table)})))
    UNION SELECT 'bar', 'publication ' || pubname || ' filters it, and may refuse an UPDATE', 0
    FROM pg_publication p JOIN pg_publication_rel r ON prpubid = p.oid WHERE pubupdate AND NOT pubdelete
      AND prrelid IN (TABLE family) AND coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL
    UNION SELECT 'unique', '', 0 FROM pg_index
    WHERE indrelid IN (TABLE family) AND NOT indisprimary AND (indisunique OR indisexclusion)
    ORDER BY 3, 2`),
  );
  const named = (kind: string): string[] => found.filter((row) => row[0] === kind).map((row) => row[1]);
  return {
    primaryKey: named('key'),
    onUpdate: named('update'),
    barsUpdate: named('bar')[0],
    hasOtherUnique: named('unique').length > 0,
  };
}
