import type { Rows } from '../../codec/payload.js';
import type { BindValue } from '../../codec/text-rows.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/column.js';
import type { TableName } from '../api/catalog.js';
import type { ProductSession } from './product.js';
import { literal } from './sql.js';

/* What a profile says of its product has to be asked of a server that no profile knows. */

export interface Traits {
  /** It has the standard's view of triggers. */
  listsTriggers: boolean;
  storesEmptyAsNull: boolean;
}

const TRIGGERS = 'SELECT EVENT_MANIPULATION, TRIGGER_NAME FROM INFORMATION_SCHEMA.TRIGGERS';
const IS_EMPTY_NULL = "SELECT CASE WHEN '' IS NULL THEN 1 ELSE 0 END";

/** Call it outside a transaction, which a refusal would end on some servers. */
export async function traitsOf(session: ProductSession): Promise<Traits> {
  const ask = (sql: string): Promise<Rows | undefined> => session.unless('any', session.query(sql));
  const triggers = await ask(`${TRIGGERS} WHERE 1 = 0`);
  const isNull = (await ask(IS_EMPTY_NULL)) ?? (await ask(`${IS_EMPTY_NULL} FROM DUAL`));
  return { listsTriggers: triggers !== undefined, storesEmptyAsNull: Number(isNull?.[0][0]) === 1 };
}

/** As `Product.dependents` gives them. Where a driver reports no schema, the standard's views name the database. */
export async function triggersOn(session: ProductSession, { schema, name }: TableName): Promise<Rows> {
  return session.query(
    `${TRIGGERS} WHERE EVENT_OBJECT_SCHEMA = ${literal(schema || session.database)} AND EVENT_OBJECT_TABLE = ${literal(name)}`,
  );
}

export function refuseEmptyText(columns: Column[], rows: BindValue[][]): void {
  const row = rows.find((values) => values.includes(''));
  if (!row) return;
  throw new Failure(
    'VALUE_DOES_NOT_FIT',
    `Column ${quoted(columns[row.indexOf('')].name)} has an empty string, which the target would store as NULL. ` +
      "To accept that, select the column as NULLIF(column, '') in --query.",
  );
}
