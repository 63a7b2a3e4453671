import { type Payload, toBindRows } from '../../codec/index.js';
import type { Destination } from '../api/index.js';
import type { Product } from './product.js';
import type { GenericSession } from './session.js';
import { columnList, qualified } from './sql.js';
import { refuseEmptyText } from './unknown-server.js';

/** A call that we time, to bound its wait for a lock, has to be short. */
const STATEMENTS_PER_BRIEF_CALL = 50;

export function insertInto(
  { overriding }: Product,
  { table, columns }: Pick<Destination, 'table' | 'columns'>,
): string {
  return `INSERT INTO ${qualified(table)} (${columnList(columns)})${overriding ? ` ${overriding}` : ''}`;
}

function* inGroups<T>(items: T[], size: number): Iterable<T[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}

/** Returns the rows that the server acknowledged. */
export async function insertRows(
  session: GenericSession,
  destination: Destination,
  payloads: AsyncIterable<Payload>,
): Promise<number> {
  const { product, driver } = session;
  const { columns } = destination;
  const isBinary = columns.map(({ type }) => type.kind === 'binary' && !product.hex);
  const tuple = `(${columns.map((column) => product.bind?.(column) ?? '?').join(', ')})`;
  const rowsPerInsert = Math.max(Math.floor((product.valuesPerInsert ?? 0) / columns.length), 1);
  const statementsPerCall = product.boundsLockWaits ? Infinity : STATEMENTS_PER_BRIEF_CALL;
  const rowsPerCall = rowsPerInsert > 1 ? rowsPerInsert : statementsPerCall;
  let acknowledged = 0;
  for await (const payload of payloads) {
    for (const rows of inGroups(toBindRows(payload, isBinary), rowsPerCall)) {
      if (session.traits?.storesEmptyAsNull) refuseEmptyText(columns, rows);
      const [tuples, lists] = rowsPerInsert > 1 ? [rows.map(() => tuple).join(', '), [rows.flat()]] : [tuple, rows];
      const insert = `${insertInto(product, destination)} VALUES ${tuples}`;
      acknowledged += await session.briefly(session.call(() => driver.repeat(insert, lists)));
    }
  }
  return acknowledged;
}
