import type { TableName } from '../../api/index.js';
import type { MssqlSession } from '../session.js';
import { objectId } from '../sql.js';

/** What a swap must leave as it is, each as a query about the table with that id. */
const PARTS: Record<string, (id: string) => string> = {
  'owner or options': (id) =>
    `SELECT principal_id, lock_escalation, lob_data_space_id FROM sys.tables WHERE object_id = ${id}`,
  'grants or denies': (id) => `SELECT minor_id, grantee_principal_id, grantor_principal_id, type, state
    FROM sys.database_permissions WHERE class = 1 AND major_id = ${id} ORDER BY 1, 2, 3, 4`,
  indexes: (id) => `SELECT name, type, is_disabled, data_space_id, fill_factor, allow_row_locks, allow_page_locks
    FROM sys.indexes WHERE object_id = ${id} ORDER BY index_id`,
  compression: (id) => `SELECT index_id, data_compression FROM sys.partitions WHERE object_id = ${id} ORDER BY 1`,
  checks: (id) =>
    `SELECT name, is_disabled, is_not_trusted FROM sys.check_constraints WHERE parent_object_id = ${id} ORDER BY 1`,
  statistics: (id) =>
    `SELECT name, no_recompute FROM sys.stats WHERE object_id = ${id} AND user_created = 1 ORDER BY 1`,
  'extended properties': (id) => `SELECT class, minor_id, name, value FROM sys.extended_properties
    WHERE class IN (1, 7) AND major_id = ${id} ORDER BY 1, 2, 3`,
};

export type CatalogState = (string | null)[];

/** Readers wait while the second state is read, so all parts come in one statement, each as XML. */
export async function catalogStateOf(session: MssqlSession, table: TableName): Promise<CatalogState> {
  const parts = Object.values(PARTS).map((part) => `(${part(objectId(table))} FOR XML RAW, BINARY BASE64)`);
  return (await session.query(`SELECT ${parts.join(', ')}`))[0];
}

export function differenceBetween(before: CatalogState, after: CatalogState): string | undefined {
  const part = Object.keys(PARTS).find((_, i) => before[i] !== after[i]);
  return part && `SWITCH would change its ${part}`;
}
