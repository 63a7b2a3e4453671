import { availableParallelism } from 'node:os';
import type { Dialect, Source } from '../engines/api/index.js';
import type { Log } from '../log/index.js';
import {
  cutChunks,
  FEWEST_ROWS_FOR_THREADS,
  type OpenTable,
  readersFor,
  rowsOf,
  SharedSnapshot,
  type SqlPlan,
} from '../read/index.js';
import type { Connected, Scope } from '../runtime/index.js';
import { selectFrom, statement } from '../split/index.js';

/** One side of a comparison, with readers that all see the database at the same moment. */
export interface SideSnapshot {
  dialect: Dialect;
  snapshot: SharedSnapshot;
}

/** `decoded` lists the plans whose rows will be decoded. Only their size decides whether threads are worth starting. */
export async function openSideSnapshot(
  { scope, log, concurrency }: { scope: Scope; log: Log; concurrency: number },
  side: Connected<Source>,
  plans: SqlPlan[],
  decoded = plans,
): Promise<SideSnapshot> {
  const threads =
    availableParallelism() > 1 && !side.session.needsMainThread && rowsOf(decoded) >= FEWEST_ROWS_FOR_THREADS;
  const readers = { count: readersFor(plans, concurrency), threads };
  const context = { ...side, source: side.session, scope, log: log.quiet() };
  return { dialect: side.dialect, snapshot: await SharedSnapshot.open(context, plans, readers) };
}

/** Borrows readers from the snapshot until `scope` ends, and cuts the table into chunks for them. */
export async function openTable(
  { dialect, snapshot }: SideSnapshot,
  plan: SqlPlan,
  scope: Scope,
  log: Log,
): Promise<OpenTable> {
  const lanes = await snapshot.borrow(readersFor([plan], 1), scope);
  const cut = await cutChunks({ dialect, log: log.quiet() }, plan, { lanes, snapshot: snapshot.guarantee });
  return { scope, log, plan, ...cut };
}

export async function countRows(
  { dialect, snapshot }: SideSnapshot,
  { selection }: SqlPlan,
  scope: Scope,
): Promise<number> {
  const [lane] = await snapshot.borrow(1, scope);
  const [[count]] = await lane.query(statement(selection, selectFrom(selection, dialect.countAll)));
  await lane.close();
  return Number(count);
}
