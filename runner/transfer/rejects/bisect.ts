import type { RowIsolation } from '../../engines/api/index.js';
import { ServerRefusal } from '../../errors.js';
import type { Load, TargetPlan } from '../model.js';

type Isolating = Pick<Load, 'spec' | 'target'> & { plan: TargetPlan };

/** How the server's refusals are sorted out, if this load sets bad rows aside and its table can undo a statement. */
export function rowIsolationOf({ spec, target, plan }: Isolating): RowIsolation | undefined {
  return spec.write.rejects && plan.existing?.transactional !== false ? target.rowIsolation : undefined;
}

/**
 * The same, if it can be done while the rows are written. A row that is taken out would still be in a checksum of what
 * was sent.
 */
export function isolationWhileWriting(load: Isolating): RowIsolation | undefined {
  const isolation = rowIsolationOf(load);
  return isolation?.whileWriting && !load.spec.write.verify ? isolation : undefined;
}

export interface Bisection {
  rowIsolation: RowIsolation;
  /** Loads the rows from `first` to just before `end`, or none of them. */
  attempt(first: number, end: number): Promise<void>;
  refused(row: number, error: ServerRefusal): void | Promise<void>;
}

/** Waits for the attempt, and gives its refusal if a row may be to blame for that. Any other failure is thrown. */
export function rowFaultIn({ rowFaults }: RowIsolation, attempt: Promise<unknown>): Promise<ServerRefusal | undefined> {
  return attempt.then(
    () => undefined,
    (error: Error) =>
      error instanceof ServerRefusal && rowFaults.test(error.serverCode) ? error : Promise.reject(error),
  );
}

/** Servers have no common way to say which row they refused. So the rows that failed are halved until one is left. */
export async function bisectFailed(
  bisection: Bisection,
  first: number,
  end: number,
  error: ServerRefusal,
): Promise<void> {
  if (end - first === 1) return bisection.refused(first, error);
  const middle = first + Math.floor((end - first) / 2);
  await bisect(bisection, first, middle);
  await bisect(bisection, middle, end);
}

export async function bisect(bisection: Bisection, first: number, end: number): Promise<void> {
  const error = await rowFaultIn(bisection.rowIsolation, bisection.attempt(first, end));
  if (error) await bisectFailed(bisection, first, end, error);
}
