import { isAftermath, type Outcome } from '../connection/index.js';
import type { Catalog } from '../engines/api/index.js';

/** More tables than this at once would gain little, and a failure among them would cost more. */
const TABLES_AT_ONCE = 50;

const outcomeOf = async <T>(work: Promise<T>): Promise<Outcome<T>> => (await Promise.allSettled([work]))[0];

/** Makes the session roll back to its savepoint. */
class SomeFailed extends Error {}

/**
 * A refusal may fail the transaction, and the rollback then releases the locks that the other lookups took. So after a
 * failure only the failures that are an item's own are kept.
 */
async function tryAtOnce<Item, Answer>(
  catalog: Catalog,
  items: Item[],
  lookUp: (item: Item) => Promise<Answer>,
): Promise<(Outcome<Answer> | undefined)[]> {
  let outcomes: Outcome<Answer>[] = [];
  try {
    return await catalog.withSavepoint(async () => {
      outcomes = await Promise.allSettled(items.map(lookUp));
      if (outcomes.some(({ status }) => status === 'rejected')) throw new SomeFailed();
      return outcomes;
    });
  } catch {
    return outcomes.map((one) => (one.status === 'rejected' && !isAftermath(one.reason) ? one : undefined));
  }
}

/**
 * Looks up many tables, by the rules of `askEach`. Each has an outcome of its own, and a failure does not spoil the
 * session. A lookup may run twice, so it must change nothing.
 */
export async function lookUpMany<Item, Answer>(
  catalog: Catalog,
  items: Item[],
  lookUp: (item: Item) => Promise<Answer>,
): Promise<Outcome<Answer>[]> {
  const outcomes: Outcome<Answer>[] = [];
  for (let at = 0; at < items.length; at += TABLES_AT_ONCE) {
    const some = items.slice(at, at + TABLES_AT_ONCE);
    const known = catalog.pipelines ? await tryAtOnce(catalog, some, lookUp) : [];
    for (const [i, item] of some.entries())
      outcomes.push(known[i] ?? (await outcomeOf(catalog.withSavepoint(() => lookUp(item)))));
  }
  return outcomes;
}

export function answerOf<T>(outcome: Outcome<T>): T {
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}
