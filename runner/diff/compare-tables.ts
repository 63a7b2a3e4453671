import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import type { Endpoint } from '../connection/endpoint.js';
import { compare, type Comparison, countsDiffer } from '../digest/compare.js';
import type { Dialect } from '../engines/api/dialect.js';
import type { Source } from '../engines/api/source.js';
import type { Log } from '../log/log.js';
import { findingsOf } from '../read/lane.js';
import { bearsOut, comparedOf, type OpenTable, sideOf, targetSide } from '../read/proof.js';
import { cutChunks, FEWEST_ROWS_FOR_THREADS } from '../read/readers.js';
import { readersFor, rowsOf, SharedSnapshot } from '../read/shared-snapshot.js';
import { planOneOfMany, type SourcePlan } from '../read/source-plan.js';
import { wholeTableSpec } from '../read/spec.js';
import { allowFlag } from '../read/verdicts.js';
import type { Connected } from '../runtime/connected.js';
import { inScope, type Scope } from '../runtime/scope.js';
import { selectFrom, statement } from '../split/selection.js';
import { matchColumns, type TablePair } from './table-pair.js';

/** One database, at one moment. */
export interface Moment {
  dialect: Dialect;
  snapshot: SharedSnapshot;
}

export interface Comparer {
  /** Called only if the source has to be read. */
  source(): Promise<Moment>;
  /** A reader of the target. */
  target: Connected<Source>;
  scope: Scope;
  log: Log;
  concurrency: number;
  countsOnly: boolean;
}

export type Verdict = Pick<Comparison, 'rows' | 'differences'> | { error: unknown };

export async function openMoment(
  { scope, log, concurrency }: Pick<Comparer, 'scope' | 'log' | 'concurrency'>,
  end: Connected<Source>,
  plans: SourcePlan[],
  decoded = plans,
): Promise<Moment> {
  const threads =
    availableParallelism() > 1 && !end.session.needsMainThread && rowsOf(decoded) >= FEWEST_ROWS_FOR_THREADS;
  const readers = { count: readersFor(plans, concurrency), threads };
  const context = { ...end, source: end.session, scope, log: log.quiet() };
  return { dialect: end.dialect, snapshot: await SharedSnapshot.open(context, plans, readers) };
}

export async function openTable(
  { dialect, snapshot }: Moment,
  plan: SourcePlan,
  scope: Scope,
  log: Log,
): Promise<OpenTable> {
  const lanes = await snapshot.borrow(readersFor([plan], 1), scope);
  const cut = await cutChunks({ dialect, log: log.quiet() }, plan, { lanes, snapshot: snapshot.guarantee });
  return { dialect, scope, log, plan, ...cut };
}

async function countRows({ dialect, snapshot }: Moment, { selection }: SourcePlan, scope: Scope): Promise<number> {
  const [lane] = await snapshot.borrow(1, scope);
  const [[count]] = await lane.query(statement(selection, selectFrom(selection, dialect.countAll)));
  await lane.close();
  return Number(count);
}

/** Values that the target's type cannot hold explain a difference better than any hash. */
async function misfitsOf({ readers }: OpenTable): Promise<string[]> {
  return (await findingsOf(readers.lanes))
    .filter(({ allowed }) => !allowed)
    .map(({ kind, column, count }) => {
      const advice = kind ? `. If the load allowed that, add ${allowFlag(kind, column)}` : '';
      return `Column ${column} has ${count} values that the target's type cannot hold unchanged${advice}`;
    });
}

async function compareOne(
  comparer: Comparer,
  tablePair: TablePair,
  { moment, plan, endpoint }: { moment: Moment; plan: SourcePlan; endpoint: Endpoint },
  scope: Scope,
): Promise<Verdict> {
  const { proof, log } = tablePair;
  if (comparer.countsOnly) {
    const rows = proof?.rows ?? (await countRows(await comparer.source(), tablePair.source, scope));
    return { rows, differences: countsDiffer([rows, await countRows(moment, plan, scope)]) };
  }
  const { pairs, key, differences, onlyInTarget } = matchColumns(tablePair, plan);
  if (onlyInTarget.length > 0) log.warn(`Only the target has ${onlyInTarget.join(', ')}, so that is not compared`);
  if (pairs.length === 0) return { rows: 0, differences };
  const target = await openTable(moment, plan, scope, log);
  const sent = pairs.filter(({ from }) => !proof?.omitted.includes(from.name));
  if (proof && (await bearsOut(targetSide(target, sent, endpoint, proof.raw), comparedOf(sent, []), proof)))
    return { rows: proof.rows, differences };

  const source = await openTable(await comparer.source(), tablePair.source, scope, log);
  const sides = [sideOf(source, pairs, endpoint), targetSide(target, pairs, endpoint)] as const;
  const found = await compare([...sides], comparedOf(pairs, key));
  for (const line of found.statistics) log.debug(line);
  if (found.differences.length === 0) return { rows: found.rows, differences };
  const advice = key.length > 0 ? [] : ['No key is known, so the rows cannot be named. diff takes one with --key'];
  return {
    rows: found.rows,
    differences: [...differences, ...(await misfitsOf(source)), ...found.differences, ...advice],
  };
}

/** Compares each couple, the largest first. One that fails does not stop the others. */
export async function compareTables<C extends TablePair>(
  comparer: Comparer,
  tablePairs: C[],
  settle: (tablePair: C, verdict: Verdict) => void,
): Promise<void> {
  const { target, scope } = comparer;
  const plans = new Map<C, SourcePlan>();
  for (const tablePair of tablePairs) {
    const { read, table, targetFrom: from, targetWhere: where, source } = tablePair;
    const degree = rowsOf([source]) < FEWEST_ROWS_FOR_THREADS ? 1 : source.readers;
    // A column that only the target has is no difference, so it need not be visible.
    const allowances = [...read.losses.allowances, { kind: 'hiddencolumns' } as const];
    const whole = { ...wholeTableSpec({ ...read.losses, allowances }, degree), where };
    await planOneOfMany(target.session, target.dialect, whole, { name: table, from }).then(
      // A table that was just loaded may have no statistics.
      (plan) => plans.set(tablePair, { ...plan, estimatedRows: source.estimatedRows }),
      (error: unknown) => (scope.run.signal.throwIfAborted(), settle(tablePair, { error })),
    );
  }
  if (plans.size === 0) return;
  const decoded = [...plans].flatMap(([{ proof }, plan]) => (comparer.countsOnly || proof?.raw ? [] : plan));
  const moment = await openMoment(comparer, target, [...plans.values()], decoded);
  const largestFirst = [...plans].sort(([, a], [, b]) => rowsOf([b]) - rowsOf([a]));
  await pLimit(comparer.concurrency).map(largestFirst, async ([tablePair, plan]) => {
    const work = (own: Scope): Promise<Verdict> =>
      compareOne(comparer, tablePair, { moment, plan, endpoint: target.endpoint }, own);
    settle(tablePair, await inScope(scope.run.signal, work).catch((error: unknown) => ({ error })));
  });
  await moment.snapshot.close();
}
