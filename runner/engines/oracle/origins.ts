import { baseOrigins } from '../../sql/index.js';
import type { Origins } from '../api/index.js';
import { textLiteral } from './sql.js';

export const origins: Origins = {
  ...baseOrigins,
  server: async (ask) =>
    String(await ask(`SELECT SYS_CONTEXT('USERENV', 'DB_UNIQUE_NAME'), SYS_CONTEXT('USERENV', 'DBID') FROM DUAL`)),
  /** TRUNCATE gives a table's segment a new data object id. */
  async storage({ schema, name }, ask) {
    const [found] = await ask(`SELECT object_id, data_object_id FROM all_objects
      WHERE owner = ${textLiteral(schema)} AND object_name = ${textLiteral(name)} AND object_type = 'TABLE'`);
    return found && { table: found[0]!, file: found[1] ?? undefined };
  },
  /** This view requires SELECT_CATALOG_ROLE, and lists only transactions that have written. */
  async openTransactions(ask) {
    const writers = await ask(`SELECT xidusn || '.' || xidslot || '.' || xidsqn FROM gv$transaction`);
    return writers.map(([id]) => `transaction ${id}`);
  },
};
