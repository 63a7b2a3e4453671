import { notNull } from '../../../codec/index.js';
import { together } from '../../../connection/index.js';
import type { TableName } from '../../api/index.js';
import type { MysqlSession } from '../session.js';
import { isTable, literal, qualified, quote } from '../sql.js';

/*
 * Histograms exist only where someone has asked for them, and a rename takes them away with the old table. So the same
 * ones are collected for the shadow table, whose own go with it.
 */

/** MariaDB keeps them in tables of the `mysql` database, which not every account may read. */
async function forMariaDb(session: MysqlSession, table: TableName, shadow: TableName): Promise<string[]> {
  const own = `db_name = ${literal(table.schema)} AND table_name = ${literal(table.name)}`;
  // The rows of a column or an index that is gone may still be there.
  const namesIn = async (statistics: string, catalog: string, name: string): Promise<string[]> => {
    const found = await session.queryIfAllowed(`SELECT DISTINCT ${name} FROM mysql.${statistics} WHERE ${own}
      AND ${name} IN (SELECT ${name} FROM information_schema.${catalog} WHERE ${isTable(table)}) ORDER BY 1`);
    return notNull(found ?? []).map(([one]) => quote(one));
  };
  const [columns, indexes] = await together(
    session,
    () => namesIn('column_stats', 'COLUMNS', 'column_name'),
    () => namesIn('index_stats', 'STATISTICS', 'index_name'),
  );
  if (columns.length + indexes.length === 0) return [];
  return [
    `ANALYZE TABLE ${qualified(shadow)} PERSISTENT FOR COLUMNS (${columns.join(', ')}) INDEXES (${indexes.join(', ')})`,
  ];
}

async function forMysql(session: MysqlSession, table: TableName, shadow: TableName): Promise<string[]> {
  const histograms = await session.query(`SELECT COLUMN_NAME, HISTOGRAM->>'$."number-of-buckets-specified"',
      IF(HISTOGRAM->>'$."auto-update"' = 'true', ' AUTO UPDATE', '')
    FROM information_schema.COLUMN_STATISTICS WHERE ${isTable(table, 'SCHEMA_NAME', 'TABLE_NAME')} ORDER BY 1`);
  return notNull(histograms).map(
    ([column, buckets, renewal]) =>
      `ANALYZE TABLE ${qualified(shadow)} UPDATE HISTOGRAM ON ${quote(column)} WITH ${Number(buckets)} BUCKETS${renewal}`,
  );
}

/** The statements that give a full shadow table the kinds of statistics that the table has. */
export const statisticsFor = (session: MysqlSession, table: TableName, shadow: TableName): Promise<string[]> =>
  (session.isMariaDb ? forMariaDb : forMysql)(session, table, shadow);
