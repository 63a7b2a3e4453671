import { notNull } from '../../../codec/index.js';
import type { MysqlSession } from '../session.js';
import { Dump, FIRST_EVENT, LogGone } from './dump.js';
import { fileNumber, type Point } from './position.js';

/* The files of a server's binary log. */

export interface LogFile {
  name: string;
  file: number;
  size: number;
}

export interface LogEnd {
  name: string;
  file: number;
  offset: number;
  /** The databases of `binlog_do_db` and of `binlog_ignore_db`. */
  only: string[];
  ignored: string[];
}

export async function listFiles(session: MysqlSession): Promise<LogFile[]> {
  const rows = await session.query('SHOW BINARY LOGS');
  return notNull(rows).map(([name, size]) => ({ name, file: fileNumber(name), size: Number(size) }));
}

/** The end of the log always lies between two transactions. */
export async function endOfLog(session: MysqlSession): Promise<LogEnd> {
  const hasOldName = session.isMariaDb || /^8\.[01]\./.test(session.version);
  const [[name, offset, ...filters]] = await session.query(`SHOW ${hasOldName ? 'MASTER' : 'BINARY LOG'} STATUS`);
  const [only, ignored] = filters.map((list) => (list ? list.split(',') : []));
  return { name: name!, file: fileNumber(name!), offset: Number(offset), only, ignored };
}

export async function stampOf(session: MysqlSession, run: AbortSignal, fileName: string): Promise<string> {
  const dump = await Dump.open(session.endpoint, run, fileName, FIRST_EVENT);
  try {
    let stamp = '';
    while (!stamp) await dump.read(({ end }) => !(stamp = end.stamp));
    return stamp;
  } finally {
    await dump.close();
  }
}

/**
 * Returns the name of the file that a point is in. Fails if the file was purged, or replaced by another of the same
 * number.
 */
export async function findFile(session: MysqlSession, run: AbortSignal, point: Point): Promise<string> {
  const files = await listFiles(session);
  const found = files.findLast(({ file }) => file === point.file);
  if (!found && files[0].file > point.file)
    throw new LogGone(`file ${point.file} has been purged, and the oldest is ${files[0].name}`);
  if (!found || found.size < point.offset || (await stampOf(session, run, found.name)) !== point.stamp)
    throw new LogGone('it has been reset or cut short, or this is another server');
  return found.name;
}
