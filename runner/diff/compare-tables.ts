import pLimit from 'p-limit';
import { compare, type Comparison, countsDiffer } from '../digest/index.js';
import type { Source } from '../engines/api/index.js';
import type { Log } from '../log/index.js';
import {
  allowFlag,
  comparedOf,
  FEWEST_ROWS_FOR_THREADS,
  findingsOf,
  matchesChecksum,
  type OpenTable,
  planSource,
  rowsOf,
  sideOf,
  type SqlPlan,
  targetSide,
  wholeTableSpec,
} from '../read/index.js';
import { type Connected, inScope, type Scope } from '../runtime/index.js';
import { answerOf, lookUpMany } from '../sql/index.js';
import { countRows, openSideSnapshot, openTable, type SideSnapshot } from './snapshot.js';
import { matchColumns, type TablePair } from './table-pair.js';

export interface ComparisonContext {
  /** Opens the source's snapshot. It is called only if the source has to be read. */
  source(): Promise<SideSnapshot>;
  /** A connection that reads the target. */
  target: Connected<Source>;
  scope: Scope;
  log: Log;
  concurrency: number;
  countsOnly: boolean;
}

export type TableResult = Pick<Comparison, 'rows' | 'differences' | 'subjects'> | { error: unknown };

/**
 * Describes the source's values that the target's types cannot hold, since those are the likely cause of a difference.
 */
async function describeMisfits({ readers }: OpenTable): Promise<string[]> {
  return (await findingsOf(readers.lanes))
    .filter(({ allowed }) => !allowed)
    .map(({ kind, column, count }) => {
      const advice = kind ? `. If the load allowed that, add ${allowFlag(kind, column)}` : '';
      return `Column ${column} has ${count} values that the target's type cannot hold unchanged${advice}`;
    });
}

/** The target's side of one table pair. */
interface TargetTable {
  snapshot: SideSnapshot;
  plan: SqlPlan;
}

async function compareOne(
  context: ComparisonContext,
  tablePair: TablePair,
  { snapshot, plan }: TargetTable,
  scope: Scope,
): Promise<TableResult> {
  const { checksum, log } = tablePair;
  const { endpoint } = context.target;
  if (context.countsOnly) {
    const rows = checksum?.rows ?? (await countRows(await context.source(), tablePair.source, scope));
    return { rows, differences: countsDiffer([rows, await countRows(snapshot, plan, scope)]) };
  }
  const { pairs, key, differences, onlyInTarget } = matchColumns(tablePair, plan);
  if (onlyInTarget.length > 0) log.warn(`Only the target has ${onlyInTarget.join(', ')}, so that is not compared`);
  if (pairs.length === 0) return { rows: 0, differences };
  const target = await openTable(snapshot, plan, scope, log);
  const sent = pairs.filter(({ from }) => !checksum?.omitted.includes(from.name));
  if (
    checksum &&
    (await matchesChecksum(targetSide(target, sent, endpoint, checksum.raw), comparedOf(sent, []), checksum))
  )
    return { rows: checksum.rows, differences };

  const source = await openTable(await context.source(), tablePair.source, scope, log);
  const sides = [sideOf(source, pairs, endpoint), targetSide(target, pairs, endpoint)] as const;
  const found = await compare([...sides], comparedOf(pairs, key));
  for (const line of found.statistics) log.debug(line);
  if (found.differences.length === 0) return { rows: found.rows, differences };
  const advice = key.length > 0 ? [] : ['No key is known, so the rows cannot be named. diff takes one with --key'];
  return {
    rows: found.rows,
    differences: [...differences, ...(await describeMisfits(source)), ...found.differences, ...advice],
    subjects: found.subjects,
  };
}

/** Plans the reading of a pair's target table. */
async function planTarget({ session, dialect }: Connected<Source>, tablePair: TablePair): Promise<SqlPlan> {
  const { read, table, targetFrom: from, targetWhere: where, source } = tablePair;
  const degree = rowsOf([source]) < FEWEST_ROWS_FOR_THREADS ? 1 : source.readers;
  // A column that only the target has is not a difference, so the account does not have to see every column.
  const allowances = [...read.losses.allowances, { kind: 'hiddencolumns' } as const];
  const spec = { ...wholeTableSpec({ ...read.losses, allowances }, degree), where };
  const plan = await planSource(session, dialect, spec, { name: table, from });
  // A table that was just loaded may have no statistics, so the source's estimate is used.
  return { ...plan, estimatedRows: source.estimatedRows };
}

/**
 * Compares each pair, the largest first, and passes each result to `settle`. A pair that fails does not stop the
 * others.
 */
export async function compareTables<Pair extends TablePair>(
  context: ComparisonContext,
  tablePairs: Pair[],
  settle: (tablePair: Pair, verdict: TableResult) => void,
): Promise<void> {
  const { target, scope } = context;
  const plans = new Map<Pair, SqlPlan>();
  const planned = await lookUpMany(target.session, tablePairs, (tablePair) => planTarget(target, tablePair));
  for (const [i, tablePair] of tablePairs.entries()) {
    try {
      plans.set(tablePair, answerOf(planned[i]));
    } catch (error) {
      scope.run.signal.throwIfAborted();
      settle(tablePair, { error });
    }
  }
  if (plans.size === 0) return;
  const decoded = [...plans].flatMap(([{ checksum }, plan]) => (context.countsOnly || checksum?.raw ? [] : plan));
  const side = await openSideSnapshot(context, target, [...plans.values()], decoded);
  const largestFirst = [...plans].sort(([, a], [, b]) => rowsOf([b]) - rowsOf([a]));
  await pLimit(context.concurrency).map(largestFirst, async ([tablePair, plan]) => {
    const work = (own: Scope): Promise<TableResult> => compareOne(context, tablePair, { snapshot: side, plan }, own);
    settle(tablePair, await inScope(scope.run.signal, work).catch((error: unknown) => ({ error })));
  });
  await side.snapshot.close();
}
