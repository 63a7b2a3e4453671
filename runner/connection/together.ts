import { isRefusal } from '../errors.js';
import type { Connection } from './connection.js';

/** The SQLSTATE of a statement that is refused only because an earlier one has failed the transaction. */
const IN_FAILED_TRANSACTION = '25P02';

export const isAftermath = (error: unknown): boolean => isRefusal(error, IN_FAILED_TRANSACTION);

type Asked = Pick<Connection, 'pipelines'>;

/**
 * Asks about each item. Where the connection pipelines, the questions share their round trips: the first statement of
 * each runs in the items' order, even if an earlier one has failed. Elsewhere they are asked one after another. So no
 * question may keep a savepoint or a changed setting from one round trip to the next, commit, or move rows in bulk. When
 * this returns or throws, all of them have ended.
 */
export async function askEach<Item, Answer>(
  { pipelines }: Asked,
  items: readonly Item[],
  ask: (item: Item) => Promise<Answer>,
): Promise<Answer[]> {
  const answers: Answer[] = [];
  if (!pipelines) {
    for (const item of items) answers.push(await ask(item));
    return answers;
  }
  const errors: unknown[] = [];
  for (const outcome of await Promise.allSettled(items.map(async (item) => ask(item)))) {
    if (outcome.status === 'fulfilled') answers.push(outcome.value);
    else errors.push(outcome.reason);
  }
  if (errors.length > 0) throw errors.find((error) => !isAftermath(error)) ?? errors[0];
  return answers;
}

/** Asks questions of different kinds, by the rules of `askEach`. */
export function together<Answers extends unknown[]>(
  connection: Asked,
  ...questions: { [I in keyof Answers]: () => Promise<Answers[I]> }
): Promise<Answers> {
  return askEach(connection, questions, (question) => question()) as Promise<Answers>;
}
