import type { BindValue, Rows } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import type { ProductSession } from './product.js';
import { literal } from './sql.js';

/* A profile states these facts about its product. A server that no profile knows has to be asked for them. */

export interface Traits {
  /** The server has the standard's view of triggers. */
  listsTriggers: boolean;
  storesEmptyAsNull: boolean;
}

const TRIGGERS = 'SELECT EVENT_MANIPULATION, TRIGGER_NAME FROM INFORMATION_SCHEMA.TRIGGERS';
const IS_EMPTY_NULL = "SELECT CASE WHEN '' IS NULL THEN 1 ELSE 0 END";

/** Call this outside a transaction, because on some servers a refusal would end the transaction. */
export async function traitsOf(session: ProductSession): Promise<Traits> {
  const ask = (sql: string): Promise<Rows | undefined> => session.unless('any', session.query(sql));
  const triggers = await ask(`${TRIGGERS} WHERE 1 = 0`);
  const isNull = (await ask(IS_EMPTY_NULL)) ?? (await ask(`${IS_EMPTY_NULL} FROM DUAL`));
  return { listsTriggers: triggers !== undefined, storesEmptyAsNull: Number(isNull?.[0][0]) === 1 };
}

/**
 * Lists a table's triggers in the form of `Product.dependents`. Where a driver reports no schema, the standard's views
 * name the database instead.
 */
export async function triggersOn(session: ProductSession, { schema, name }: TableName): Promise<Rows> {
  return session.query(
    `${TRIGGERS} WHERE EVENT_OBJECT_SCHEMA = ${literal(schema || session.database)} AND EVENT_OBJECT_TABLE = ${literal(name)}`,
  );
}

export function refuseEmptyText(columns: Column[], rows: BindValue[][]): void {
  const row = rows.find((values) => values.includes(''));
  if (!row) return;
  const { name } = columns[row.indexOf('')];
  throw new Failure(
    'VALUE_DOES_NOT_FIT',
    `Column ${quoted(name)} has an empty string, which the target would store as NULL. ` +
      "To accept that, select the column as NULLIF(column, '') in --query.",
    { side: 'target', column: name },
  );
}
