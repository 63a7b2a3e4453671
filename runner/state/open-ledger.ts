import type { Dialect, Target } from '../engines/api/index.js';
import { Journal } from './journal.js';
import { TableLedger } from './ledger.js';
import { StateTables } from './state-tables.js';

/** What transfers keep in a target, as seen from one session. */
export type Ledger = TableLedger | Journal;

/** The ledger that records this run and its chunks, unless the run does without such a record. */
export async function recorderOf(ledger: Ledger): Promise<TableLedger | undefined> {
  return ledger.kind === 'tables' && (await ledger.recordsRuns()) ? ledger : undefined;
}

/**
 * A run that `outlivesProcess` is always recorded in the ledger, since its later processes have nothing else to go by.
 */
export function openLedger(target: Target, dialect: Dialect, schema: string, outlivesProcess = false): Ledger {
  return !target.hasTransactions
    ? new Journal(target, dialect, schema)
    : new TableLedger(new StateTables(target, dialect, schema), outlivesProcess ? { answer: true } : {});
}
