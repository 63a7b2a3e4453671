import { addressOf, type Connection } from '../connection/index.js';
import { shortDigest } from '../digest/index.js';
import type { Storage, TableName } from '../engines/api/index.js';
import { unlessRefused } from '../errors.js';
import type { Connected } from '../runtime/index.js';
import { askIn } from '../sql/index.js';

/* Which server and which stored table a run works on, in forms that state can keep. */

/** A server that does not say who it is can be known only by its address. */
export async function serverOf({ dialect, session, endpoint }: Connected<Connection>): Promise<string> {
  return shortDigest((await unlessRefused(dialect.origins.server(askIn(session), endpoint))) ?? addressOf(endpoint));
}

export async function storageOf(
  { dialect, session }: Pick<Connected<Connection>, 'dialect' | 'session'>,
  table: TableName | undefined,
): Promise<Storage | undefined> {
  return table && (await unlessRefused(dialect.origins.storage(table, askIn(session))));
}

/** Whether the table has been made again, truncated or rewritten in between. */
export function hasNewStorage(earlier: Storage = {}, now: Storage = {}): boolean {
  return (
    areDifferent(earlier.table, now.table) ||
    (earlier.partition === now.partition && areDifferent(earlier.file, now.file))
  );
}

/** An identity that is unknown on either side is no evidence of a change. */
export function areDifferent(earlier: string | undefined, now: string | undefined): boolean {
  return earlier !== undefined && now !== undefined && earlier !== now;
}
