import { availableParallelism } from 'node:os';
import type { TableName } from '../../engines/api/index.js';
import { isLarge, type SourcePlan } from '../../read/index.js';
import { speaksSql } from '../../runtime/index.js';
import { keysAround } from '../../schemas/index.js';
import { isSameTable } from '../../sql/index.js';
import { newWorkTable } from '../../state/index.js';
import type { Column } from '../../types/index.js';
import type { Facts, Probe, ProbeContext, ServerFacts } from '../facts.js';
import type { Context, EarlierWork, TablePlan, TargetClaim, TargetPlan } from '../model.js';

const TINY = { rows: 10_000, bytes: 2 ** 20 };

function isTiny(source: SourcePlan): boolean {
  const { estimatedRows = Infinity, estimatedBytes = Infinity } = source;
  const isStored = source.kind === 'sql' && source.table !== undefined && !source.isView;
  return isStored && estimatedRows <= TINY.rows && estimatedBytes <= TINY.bytes;
}

/** How the source is read, and what an earlier process has loaded. */
export interface Reading {
  readonly readers: number;
  readonly earlier?: EarlierWork;
}

function serverFactsOf({ target }: TargetClaim): ServerFacts {
  const { rowIsolation } = target;
  return {
    hasTransactions: target.hasTransactions,
    transactionalDdl: target.transactionalDdl,
    writesAlone: target.parallelWriters === 'no faster',
    gainsFromWriters: target.parallelWriters === 'faster',
    isolatesRows: rowIsolation && (rowIsolation.whileWriting ? 'while writing' : 'while publishing'),
  };
}

export async function hasKeyToItself({ target }: Context, table: TableName): Promise<boolean> {
  const keys = await keysAround(target, [table]);
  return keys.some((key) => isSameTable(key.parent, table) && isSameTable(key.table, table));
}

/** Whether the target numbers the rows in a column that is not loaded. */
export function assignsIds({ existing, columns }: TargetPlan): boolean {
  const isLoaded = ({ name }: Column): boolean => columns.some((column) => column.name === name);
  return existing?.columns.some((column) => column.counter !== undefined && !isLoaded(column)) ?? false;
}

/** Gathers the facts that every decision needs. */
export async function gatherFacts(
  context: Context,
  claim: TargetClaim,
  plan: TablePlan,
  { readers, earlier }: Reading,
): Promise<Omit<Facts, 'answer'>> {
  const { spec, source, target, set, group } = context;
  const { table, existing } = plan.target;
  const { mode, publish, rejects } = spec.write;
  const isKeyed = mode === 'Merge' || publish === 'delta' || (mode !== 'Append' && Boolean(existing?.referrers.length));
  const ordersRows = existing !== undefined && (isKeyed || rejects !== undefined);
  return {
    table,
    existing,
    increment: plan.increment,
    server: serverFactsOf(claim),
    isLarge: isLarge(plan.source),
    isTiny: isTiny(plan.source),
    readers,
    targetIsFull: (await plan.standby?.isRefused) ?? false,
    hasSlowTarget: plan.hasSlowTarget ?? false,
    cores: availableParallelism(),
    assignsIds: assignsIds(plan.target),
    refersToItself: ordersRows && (await hasKeyToItself(context, table)),
    sharesServer: set?.sharesServer ?? (speaksSql(source) && (await target.session.sees(source.session.tag))),
    sharesSnapshot: set !== undefined,
    linkage: group?.linkage,
    earlier,
    workNames: {
      shadow: earlier?.work ?? newWorkTable(table, table.schema),
      staging: earlier?.work ?? newWorkTable(table, claim.ledger.schema),
    },
  };
}

class Unanswered extends Error {
  constructor(readonly probe: Probe<unknown>) {
    super('The decision needs the answer to a probe.');
  }
}

/**
 * A probe costs round trips, and most decisions need few of them. So the decision is tried with the answers that are
 * known. When it asks for another, that probe is run, and the decision starts again.
 */
export async function withProbes<T>(context: ProbeContext, decision: (answer: Facts['answer']) => T): Promise<T> {
  const answers = new Map<Probe<unknown>, unknown>();
  const answer = <Answer>(probe: Probe<Answer>): Answer => {
    if (!answers.has(probe)) throw new Unanswered(probe);
    return answers.get(probe) as Answer;
  };
  for (;;) {
    try {
      return decision(answer);
    } catch (error) {
      if (!(error instanceof Unanswered)) throw error;
      answers.set(error.probe, await error.probe(context));
    }
  }
}
