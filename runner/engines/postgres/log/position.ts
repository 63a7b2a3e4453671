import { TWO_32 } from '../../../batch/index.js';
import { Failure, quoted } from '../../../errors.js';
import type { Position } from '../../api/index.js';
import type { PostgresSession } from '../session.js';

/** A byte offset in the log. A double is exact up to 8 PB, and saves a BigInt for each transaction. */
export type Lsn = number;

export function toLsn(position: Position): Lsn {
  const [high, low] = position.split('/').map((half) => parseInt(half, 16));
  const lsn = high * TWO_32 + low;
  if (!Number.isSafeInteger(lsn))
    throw new Failure('PROTOCOL_ERROR', `The log position ${quoted(position)} is out of range.`, { side: 'source' });
  return lsn;
}

export function toPosition(lsn: Lsn): Position {
  return `${Math.floor(lsn / TWO_32).toString(16)}/${(lsn % TWO_32).toString(16)}`.toUpperCase();
}

export function readLsn(view: DataView, at: number): Lsn {
  return view.getUint32(at) * TWO_32 + view.getUint32(at + 4);
}

/**
 * Returns a position after every commit so far, which a reader is sure to reach. The server sends only flushed log, and
 * flushes the tail only for a commit. So if a tail is unflushed, the query takes a transaction id to cause a commit.
 */
export async function endOfLog(session: PostgresSession): Promise<Lsn> {
  const end = await session.value(`SELECT lsn, CASE WHEN lsn > pg_current_wal_flush_lsn() THEN pg_current_xact_id() END
    FROM pg_current_wal_insert_lsn() AS lsn`);
  return toLsn(end!);
}
