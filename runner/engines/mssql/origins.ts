import { baseOrigins } from '../../sql/index.js';
import type { Origins } from '../api/index.js';
import { objectId } from './sql.js';

export const origins: Origins = {
  ...baseOrigins,
  server: async (ask) => String(await ask(`SELECT CAST(SERVERPROPERTY('ServerName') AS nvarchar(256))`)),
  storage: async (table, ask) => ({ table: (await ask(`SELECT ${objectId(table)}`))[0][0] ?? undefined }),
  /**
   * This view requires VIEW SERVER STATE. It gives a transaction a begin time once that first writes to the database.
   */
  async openTransactions(ask) {
    const writers = await ask(`SELECT transaction_id FROM sys.dm_tran_database_transactions
      WHERE database_id = DB_ID() AND database_transaction_begin_time IS NOT NULL`);
    return writers.map(([id]) => `transaction ${id}`);
  },
  dirtyReads: {
    start: 'SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED',
    bucket: (expression) => `CHECKSUM(${expression}) % 2048`,
  },
};
