import { Failure, isRefusal, ServerRefusal } from '../../../errors.js';
import type { Identity, TableName } from '../../api/index.js';
import type { MysqlSession } from '../session.js';
import { isTable, qualified, quote } from '../sql.js';
import { WRONG_PASSWORD } from './dump.js';
import { endOfLog, stampOf } from './files.js';

/* What a server, an account and a table need for the log to hold every change. */

const DATABASE_DENIED = '1044';

/**
 * The settings that capture needs, each with its value and, if that differs, its spelling in SET. A server may lack
 * some.
 */
const NEEDED: [name: string, value: string, spelled?: string][] = [
  ['binlog_format', 'ROW'],
  ['binlog_row_image', 'FULL'],
  ['binlog_row_metadata', 'FULL'],
  ['binlog_transaction_compression', 'OFF'],
  ['binlog_row_value_options', '', "''"],
];

async function isReplica(session: MysqlSession): Promise<boolean> {
  const what = session.isMariaDb ? 'ALL SLAVES' : /^8\.0\./.test(session.version) ? 'SLAVE' : 'REPLICA';
  const sources = await session.queryIfAllowed(`SHOW ${what} STATUS`);
  // MariaDB needs a separate right for that statement, so a status counter is the fallback.
  if (!sources) return (await session.query("SHOW GLOBAL STATUS LIKE 'Slaves_running'")).some(([, n]) => n !== '0');
  return sources.length > 0;
}

async function settingProblems(session: MysqlSession, settings: Map<string, string>): Promise<string[]> {
  const problems = NEEDED.filter(([name, value]) => (settings.get(name) ?? value) !== value).map(
    ([name, value, spelled = value]) =>
      `The source's ${name} is ${settings.get(name)}. Run SET GLOBAL ${name} = ${spelled}, put the same in its ` +
      'configuration, and have its writers connect again.',
  );
  const relayed = settings.has('log_replica_updates') ? 'log_replica_updates' : 'log_slave_updates';
  if (settings.get(relayed) === 'OFF' && (settings.get('wsrep_on') === 'ON' || (await isReplica(session))))
    problems.push(
      `The source does not log the changes that it gets from other servers. Restart it with ${relayed} = ON.`,
    );
  return problems;
}

async function accessProblems(session: MysqlSession, run: AbortSignal, schemas: string[]): Promise<string[]> {
  let end;
  try {
    end = await endOfLog(session);
    await stampOf(session, run, end.name);
  } catch (error) {
    if (!(
      error instanceof ServerRefusal &&
      (error.code === 'PERMISSION_DENIED' || error.serverCode === WRONG_PASSWORD)
    ))
      throw error;
    const grant = `GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${session.account}`;
    return [`The account may not read the source's binary log. Run ${grant}.`];
  }
  const { only, ignored } = end;
  return schemas.flatMap((schema) => {
    if (only.length > 0 ? only.includes(schema) : !ignored.includes(schema)) return [];
    const filter = only.length > 0 ? 'binlog_do_db' : 'binlog_ignore_db';
    return `The source's ${filter} keeps the database ${schema} out of its binary log. Restart it without that setting.`;
  });
}

/**
 * The server checks the right before it looks for the table, so naming a table that does not exist tests it and locks
 * nothing.
 */
async function lockProblems(session: MysqlSession, schema: string): Promise<string[]> {
  try {
    await session.run(`LOCK TABLES ${qualified({ schema, name: `rowferry_${session.tag}` })} READ`);
  } catch (error) {
    if (!(error instanceof ServerRefusal)) throw error;
    const grant = `GRANT LOCK TABLES ON ${quote(schema)}.* TO ${session.account}`;
    if (isRefusal(error, DATABASE_DENIED)) return [`The first copy needs a brief lock on the tables. Run ${grant}.`];
  }
  return [];
}

async function examine(session: MysqlSession, table: TableName): Promise<Identity | string> {
  const [[kind, storage] = []] = await session.query(
    `SELECT TABLE_TYPE, ENGINE FROM information_schema.TABLES WHERE ${isTable(table)}`,
  );
  const columns = await session.query(`SELECT COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, EXTRA
    FROM information_schema.COLUMNS WHERE ${isTable(table)} ORDER BY ORDINAL_POSITION`);
  const name = `${table.schema}.${table.name}`;
  const alter = (change: string): string => `Run ALTER TABLE ${qualified(table)} ${change}, or leave it out.`;
  if (kind === undefined) return `The source has no table ${name}, or the account may not see it.`;
  if (kind === 'SYSTEM VERSIONED')
    return `${name} is system-versioned, so the log mixes its history with its rows. ${alter('DROP SYSTEM VERSIONING')}`;
  if (kind !== 'BASE TABLE') return `${name} is a ${kind!.toLowerCase()}, and only tables are captured. Leave it out.`;
  if (storage !== 'InnoDB')
    return `${name} is stored by ${storage}, and only InnoDB tables are captured. ${alter('ENGINE = InnoDB')}`;
  if (columns.some(([, type]) => type!.endsWith('/* mariadb-5.3 */')))
    return `${name} stores times in an old format, which the log does not describe. With mysql56_temporal_format on: ${alter('FORCE')}`;

  const key = await session.values(`SELECT COLUMN_NAME FROM information_schema.STATISTICS
    WHERE ${isTable(table)} AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX`);
  const unlogged = columns.flatMap(([column, , charset, extra]) => {
    if (extra!.includes('VIRTUAL GENERATED')) return { column: column!, why: 'it is virtual' };
    return charset === 'gb18030' ? { column: column!, why: 'text in gb18030 cannot be read from it' } : [];
  });
  return { key, unlogged };
}

export async function checkCapture(session: MysqlSession, run: AbortSignal, tables: TableName[]): Promise<Identity[]> {
  const variables = await session.query(`SHOW GLOBAL VARIABLES
    WHERE Variable_name LIKE 'binlog%' OR Variable_name LIKE 'log%' OR Variable_name = 'wsrep_on'`);
  const settings = new Map(variables as [string, string][]);
  const schemas = [...new Set(tables.map(({ schema }) => schema))];
  const problems =
    settings.get('log_bin') === 'ON'
      ? await accessProblems(session, run, schemas)
      : ['The source keeps no binary log. Restart it with log_bin and a server_id in its configuration.'];
  problems.push(...(await settingProblems(session, settings)));
  for (const schema of schemas) problems.push(...(await lockProblems(session, schema)));
  const identities: Identity[] = [];
  for (const table of tables) {
    const found = await examine(session, table);
    if (typeof found === 'string') problems.push(found);
    else identities.push(found);
  }
  if (problems.length > 0) throw new Failure('CANNOT_REPLICATE', problems.join(' '), { side: 'source' });
  return identities;
}
