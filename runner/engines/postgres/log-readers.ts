import type { LogReader } from '../api/index.js';
import { SLOTS_FOR_ALL_TABLES } from './identity.js';
import type { PostgresSession } from './session.js';
import { literal } from './sql.js';

const PUBLISHES_SCHEMAS = 150_000;

/**
 * A new table joins each publication of all tables, and from PostgreSQL 15 on each publication of its schema. A
 * subscriber reads through a `pgoutput` slot. A slot with any other plugin takes every table without a publication.
 */
export async function logReaderOf(session: PostgresSession, schema: string): Promise<LogReader | undefined> {
  const ofSchema = `OR oid IN (SELECT pnpubid FROM pg_publication_namespace JOIN pg_namespace n ON n.oid = pnnspid
    WHERE nspname = ${literal(schema)})`;
  const [[publication, hasSubscribers, hasOtherSlots]] = await session.query(`SELECT
    (SELECT pubname FROM pg_publication WHERE puballtables ${session.versionNumber >= PUBLISHES_SCHEMAS ? ofSchema : ''}
      ORDER BY puballtables DESC, pubname LIMIT 1),
    EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND plugin = 'pgoutput'),
    EXISTS (${SLOTS_FOR_ALL_TABLES})`);
  if (publication === null && hasOtherSlots !== 't') return undefined;
  return { subscribedPublication: hasSubscribers === 't' ? (publication ?? undefined) : undefined };
}
