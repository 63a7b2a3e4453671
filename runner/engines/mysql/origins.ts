import { notNull } from '../../codec/index.js';
import { baseOrigins } from '../../sql/index.js';
import { type Ask, type Origins, type Storage, type TableName, UNNAMED_TRANSACTION } from '../api/index.js';
import { literal } from './sql.js';

/**
 * MariaDB has no server UUID, and many servers keep the default `server_id`. So its host, port and data folder are
 * added.
 */
async function server(ask: Ask): Promise<string> {
  const [[, uuid] = []] = await ask(`SHOW GLOBAL VARIABLES LIKE 'server\\_uuid'`);
  return uuid ?? String(await ask('SELECT @@server_id, @@hostname, @@port, @@datadir'));
}

/** InnoDB gives a table a new id when it is truncated or rebuilt. Seeing the id takes the PROCESS right. */
async function storage({ schema, name }: TableName, ask: Ask): Promise<Storage> {
  const [[isMariaDb]] = await ask(`SELECT VERSION() LIKE '%MariaDB%'`);
  const tables = isMariaDb === '1' ? 'INNODB_SYS_TABLES' : 'INNODB_TABLES';
  const [found] = await ask(`SELECT TABLE_ID FROM information_schema.${tables}
    WHERE CAST(NAME AS BINARY) = CAST(${literal(`${schema}/${name}`)} AS BINARY)`);
  return { file: found?.[0] ?? undefined };
}

/**
 * INNODB_TRX is refreshed only when nobody has read it for a tenth of a second, so it stays stale while anyone polls
 * it. SHOW ENGINE INNODB STATUS is always current. It counts each transaction's locks, and every writer holds some.
 */
async function openTransactions(ask: Ask): Promise<string[]> {
  const [[, , status]] = notNull(await ask('SHOW ENGINE INNODB STATUS'));
  const text = status.startsWith('\\x') ? Buffer.from(status.slice(2), 'hex').toString() : status;
  const writers = text
    .split(/^---TRANSACTION /m)
    .filter((entry) => /^\d+, (ACTIVE|COMMITTED)/.test(entry) && /\b[1-9]\d* lock struct/.test(entry))
    .map((entry) => `transaction ${/^\d+/.exec(entry)![0]}`);
  return text.includes('\n... truncated...') ? [...writers, UNNAMED_TRANSACTION] : writers;
}

export const origins: Origins = {
  ...baseOrigins,
  server,
  storage,
  openTransactions,
  dirtyReads: {
    start: 'SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED',
    bucket: (expression) => `CRC32(${expression}) % 4096`,
  },
};
