import type { TableName } from '../api/index.js';
import type { MssqlSession } from './session.js';
import { literal, objectId, qualified, quote } from './sql.js';

export interface Identity {
  next: bigint;
  step: bigint;
  /** It has generated a value since the table was created or truncated. */
  used: boolean;
}

/** After TRUNCATE and RESEED the catalog has no last value, and only IDENT_CURRENT shows the next one. */
export async function identityOf(session: MssqlSession, table: TableName): Promise<Identity | undefined> {
  const whole = (number: string): string => `CAST(${number} AS decimal(38,0))`;
  const [found] =
    await session.query(`SELECT COALESCE(IDENT_CURRENT(${literal(qualified(table))}), ${whole('seed_value')}),
    ${whole('increment_value')}, ${whole('last_value')} FROM sys.identity_columns WHERE object_id = ${objectId(table)}`);
  if (!found) return undefined;
  const [first, step, last] = found;
  return {
    next: last === null ? BigInt(first!) : BigInt(last) + BigInt(step!),
    step: BigInt(step!),
    used: last !== null,
  };
}

/** SQL Server takes `value` as the next value if the identity is unused, and otherwise as the last value used. */
export function reseed(table: TableName, value: bigint): string {
  return `DBCC CHECKIDENT (${literal(qualified(table))}, RESEED, ${value}) WITH NO_INFOMSGS`;
}

export async function identityColumnOf(session: MssqlSession, table: TableName): Promise<string | null> {
  return session.value(`SELECT name FROM sys.columns WHERE object_id = ${objectId(table)} AND is_identity = 1`);
}

/** The lowest and the highest value of the identity column, if the table has one, and rows. */
export async function idsIn(session: MssqlSession, table: TableName): Promise<bigint[]> {
  const column = await identityColumnOf(session, table);
  if (column === null) return [];
  const [extremes] = await session.query(
    `SELECT MIN(${quote(column)}), MAX(${quote(column)}) FROM ${qualified(table)}`,
  );
  return extremes.flatMap((id) => (id === null ? [] : BigInt(id)));
}

/** The identity's next value, once it is past these ids too. */
export const nextPast = ({ next, step }: Identity, ids: bigint[]): bigint =>
  ids.reduce((furthest, id) => ((id + step - furthest) * step > 0n ? id + step : furthest), next);
