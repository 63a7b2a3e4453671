import type { Sifting } from '../engines/merging.js';
import { ServerRefusal } from '../errors.js';
import type { Load } from './load.js';

/** How the server's refusals are sorted out, if this load sets bad rows aside and its table can undo a statement. */
export function siftingOf({ job, dialect, plan }: Pick<Load, 'job' | 'dialect' | 'plan'>): Sifting | undefined {
  return job.maxErrors > 0 && plan.existing?.transactional !== false ? dialect.sifting : undefined;
}

export interface Sieve {
  sifting: Sifting;
  /** Loads the rows from `first` to just before `end`, or none of them. */
  attempt(first: number, end: number): Promise<void>;
  refused(row: number, error: ServerRefusal): void | Promise<void>;
}

/** Gives the refusal, if a row may be to blame for it. */
export function rowFaultIn({ rowFaults }: Sifting, attempt: Promise<unknown>): Promise<ServerRefusal | undefined> {
  return attempt.then(
    () => undefined,
    (error: Error) =>
      error instanceof ServerRefusal && rowFaults.test(error.serverCode) ? error : Promise.reject(error),
  );
}

/** A server does not say which row it refused, in any way that holds for all. So rows that failed are halved. */
export async function siftFailed(sieve: Sieve, first: number, end: number, error: ServerRefusal): Promise<void> {
  if (end - first === 1) return sieve.refused(first, error);
  const middle = first + Math.floor((end - first) / 2);
  await sift(sieve, first, middle);
  await sift(sieve, middle, end);
}

export async function sift(sieve: Sieve, first: number, end: number): Promise<void> {
  const error = await rowFaultIn(sieve.sifting, sieve.attempt(first, end));
  if (error) await siftFailed(sieve, first, end, error);
}
