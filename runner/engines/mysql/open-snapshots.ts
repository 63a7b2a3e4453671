import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { notNull } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import type { MysqlSession } from './session.js';

/*
 * InnoDB refreshes its list of transactions only when nobody has read it for a tenth of a second, so any client that
 * polls it can keep it stale. A list is therefore trusted only if it shows the very statement that reads it.
 */

const LIST_AGE_MS = 110;
const MOST_WAIT_MS = 3000;

async function readList(session: MysqlSession): Promise<string[] | 'stale' | undefined> {
  // The list shows only the statements of transactions that InnoDB has started.
  const [, rows] = await together(
    session,
    () => session.run('START TRANSACTION WITH CONSISTENT SNAPSHOT'),
    () =>
      session.queryIfAllowed(`SELECT COALESCE(INSTR(trx_query, '${randomUUID()}') > 0, 0),
        CONCAT(trx_mysql_thread_id, ' ', trx_started) FROM information_schema.INNODB_TRX WHERE trx_mysql_thread_id <> 0`),
    () => session.run('ROLLBACK'),
  );
  if (!rows) return undefined;
  const others = notNull(rows).flatMap(([isOwn, name]) => (isOwn === '1' ? [] : name));
  return others.length < rows.length ? others : 'stale';
}

/** Names the other transactions. Undefined if the account may not see them, or if no current list can be had. */
export async function openSnapshots(session: MysqlSession): Promise<string[] | undefined> {
  // Starting another transaction would commit the open one.
  if (session.inTransaction) return undefined;
  const deadline = performance.now() + MOST_WAIT_MS;
  for (let tries = 0; performance.now() < deadline; tries++) {
    const list = await readList(session);
    if (list !== 'stale') return list;
    // The pauses grow and vary, so that runs which poll together leave each other a gap.
    await sleep(LIST_AGE_MS * (1 + Math.random() * tries));
  }
}
