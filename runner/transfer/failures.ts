import type { TableName } from '../engines/api/index.js';
import type { ErrorCode } from '../error-codes.js';
import { Failure, type Subject } from '../errors.js';
import { displayName } from '../sql/index.js';
import type { Load } from './model.js';

/** The rows as a whole cannot be published, so only reading them again can help. */
export class UnfitRows extends Failure {}

/** The subject of a failure that is about a target table. */
export const aboutTarget = (table: TableName, more: Subject = {}): Subject => ({
  side: 'target',
  table: displayName(table),
  ...more,
});

export function cannotReplace(code: ErrorCode, table: TableName, why: string): Failure {
  return new Failure(code, `Cannot replace the rows of ${displayName(table)}: ${why}`, aboutTarget(table));
}

export function cannotSwap(table: TableName, obstacle: string, wayOut: string): Failure {
  return new Failure('UNSAFE_PUBLISH', `Cannot swap ${displayName(table)}: ${obstacle}. ${wayOut}`, aboutTarget(table));
}

/** `what` completes "N rows were read, but ... M". */
export function requireCount(table: TableName, counted: number, read: number, what: string): void {
  if (counted === read) return;
  throw new Failure(
    'ROW_COUNT_MISMATCH',
    `${read} rows were read, but ${what} ${counted}. A trigger or a rule on the target may drop or add rows.`,
    aboutTarget(table),
  );
}

/** A server's message names the work table, which the user has never heard of, so this puts the target's name there. */
export function withoutWorkNames(message: string, loads: Load[]): string {
  return loads.reduce(
    (said, { plan: { table, work, publisher } }) =>
      work
        ? said.replace(
            new RegExp(`${work.name}(_\\d+\\b)?`, 'g'),
            (name) => publisher.shadow?.aliases?.[name] ?? table.name,
          )
        : said,
    message,
  );
}

/** Names the table in a failure that knows only its side, as one from a driver or from a check of columns does. */
export function withTableNamed(error: unknown, tables: { source?: string; target?: string }): unknown {
  if (error instanceof Failure && error.subject.side) error.subject.table ??= tables[error.subject.side];
  return error;
}
