import type { NonTransactionalPublish } from '../../../engines/api/index.js';
import { Failure } from '../../../errors.js';
import { displayName } from '../../../sql/index.js';
import type { Probe, Reload } from '../../facts.js';
import { aboutTarget, cannotReplace, cannotSwap } from '../../failures.js';
import type { BulkPublisher, LogNote } from '../../model.js';
import { receiptOf } from '../receipt.js';
import { appendRoute } from './append.js';
import { SHADOW_FOR_SWAP, swapRoute } from './swap.js';

/*
 * A server without transactions commits each statement, so the rows are staged and counted first, and one statement
 * then publishes them. The engine says what that statement does, and how far it falls short of all or nothing.
 */

type StepKind = 'append' | 'swap' | 'truncate';

const probeFor =
  (kind: StepKind): Probe<NonTransactionalPublish | string> =>
  async ({ target, plan }) =>
    target.hasTransactions ? 'the server publishes in a transaction' : target.describePublish(plan.table, kind);

/** Each gives the publishing statement of that kind, or why the table cannot take it. */
export const PUBLISH_STEPS = { append: probeFor('append'), swap: probeFor('swap'), truncate: probeFor('truncate') };

function stepOf({ table, answer }: Reload, kind: StepKind): NonTransactionalPublish {
  const step = answer(PUBLISH_STEPS[kind]);
  if (typeof step === 'object') return step;
  throw cannotReplace('UNSAFE_PUBLISH', table, `${step}. Use --loadmode Append.`);
}

/** The publisher, with notes that tell the user what its statement does on this server. */
export function byStatement(situation: Reload, kind: StepKind, publisher: BulkPublisher): BulkPublisher {
  const { how, gap, effects, bypasses } = stepOf(situation, kind);
  const notes: LogNote[] = [];
  if (effects.length > 0) notes.push({ level: 'info', text: `On insert, the target has : ${effects.join(', ')}` });
  if (bypasses.length > 0) notes.push({ level: 'warn', text: `The new rows do not reach : ${bypasses.join(', ')}` });
  if (!situation.write.commitsChunks)
    notes.push({
      level: gap ? 'warn' : 'info',
      text: `Publish Step : ${how} (${gap ? `not atomic: ${gap}` : 'atomic'})`,
    });
  return { ...publisher, notes };
}

/** Repeating an append would double its rows, so the journal records the attempt before the statement is sent. */
export function journaledAppend(situation: Reload, reason: string): BulkPublisher {
  const append = byStatement(situation, 'append', appendRoute(reason));
  const key = situation.write.idempotencyKey;
  return {
    ...append,
    publish(load) {
      const { ledger, plan } = load;
      if (!key || ledger.kind !== 'journal') return append.publish(load);
      return ledger.guardAppend(plan.table, key, receiptOf(load), () => append.publish(load));
    },
  };
}

/** A swap bypasses whatever an INSERT would feed, such as a materialized view, so then the user has to ask for it. */
export function swapByStatement(situation: Reload): BulkPublisher | undefined {
  const { write, answer } = situation;
  const shadow = answer(SHADOW_FOR_SWAP);
  if (typeof shadow === 'string' || (stepOf(situation, 'swap').bypasses.length > 0 && !write.publish)) return undefined;
  const reason = write.publish ? 'as asked' : 'everything on the table survives it';
  return byStatement(situation, 'swap', swapRoute(situation, shadow, reason));
}

export function noDelete({ table }: Reload): Failure {
  const message = 'This server has no DELETE to roll back. Use --publish swap or truncate.';
  return new Failure('UNSAFE_PUBLISH', message, aboutTarget(table));
}

/** Emptying the table first would not be atomic, so that is done only on request. */
export function noAtomicStatement(situation: Reload): Failure {
  const { table, answer } = situation;
  const { gap } = stepOf(situation, 'truncate');
  const shadow = answer(SHADOW_FOR_SWAP);
  if (typeof shadow === 'string') return cannotSwap(table, shadow, `With --publish truncate, ${gap}.`);
  return new Failure(
    'UNSAFE_PUBLISH',
    `${displayName(table)} feeds ${stepOf(situation, 'swap').bypasses.join(', ')}, which would keep what came of the old rows. ` +
      'Add --publish swap to leave that as it is, or --publish truncate to add the new rows to it.',
    aboutTarget(table),
  );
}
