import type { ForeignKey, Source, TableName, Target } from '../../engines/api/index.js';
import type { Log, Summary } from '../../log/index.js';
import { readersFor, rowsOf, type Share, SharedSnapshot, type SqlPlan, threadsPay } from '../../read/index.js';
import type { Connected, RetryPolicy, Scope, TargetPool } from '../../runtime/index.js';
import type { Load, SqlContext } from '../model.js';
import { mayRepeat } from '../runs/give-up.js';
import { type TransferSpec, withinProcess } from '../spec.js';

/** One table of a set. */
export interface Member {
  spec: TransferSpec;
  source: SqlPlan;
  table: TableName;
  log: Log;
  /** It is called once, with how the table's load ended. A dry run or a check has no summary. */
  settle(outcome: { summary: Summary | undefined } | { error: unknown }): void;
}

/** A table that was to be a member, and failed before its load. */
export interface Dropout extends Pick<Member, 'spec' | 'table'> {
  source: Pick<SqlPlan, 'table' | 'label'>;
}

/** What the tables of a set share. */
export interface TableSet {
  source: Connected<Source>;
  target: Omit<Connected<Target>, 'session'>;
  targets: TargetPool;
  snapshot: SharedSnapshot;
  /** The source is on the target's server. */
  sharesServer: boolean;
  concurrency: number;
  stop: AbortSignal;
}

export interface SetKeys {
  source: ForeignKey[];
  target: ForeignKey[];
}

/** Opens one snapshot of the planned tables, with enough readers for `concurrency` of them at once. */
export async function openSet(
  { source, target, scope, log }: Omit<SqlContext, 'spec'>,
  targets: TargetPool,
  plans: SqlPlan[],
  concurrency: number,
  share?: Share,
): Promise<TableSet> {
  const count = readersFor(plans, concurrency);
  const passesThrough = source.session.passThrough !== undefined && source.endpoint.engine === target.endpoint.engine;
  // Rows that pass through undecoded gain from threads only where a table has several streams, which own their sockets.
  const hasWork = !passesThrough || readersFor(plans, 1) > 1;
  const threads = count > 1 && hasWork && threadsPay(source.session, rowsOf(plans));
  const readers = { ...source, source: source.session, scope, log };
  return {
    source,
    target,
    targets,
    sharesServer: await target.session.sees(source.session.tag),
    snapshot: await SharedSnapshot.open(readers, plans, { count, threads, share }),
    concurrency,
    stop: scope.run.signal,
  };
}

export function contextOf(set: TableSet, { spec, log }: Member, session: Target, scope: Scope): SqlContext {
  // A set is never resumable, since chunks that outlived the process would be of another snapshot.
  return { spec: withinProcess(spec), log, scope, source: set.source, target: { ...set.target, session }, set };
}

export function retryPolicyOf(set: TableSet, { spec, log }: Member, what: string, begun: () => Load[]): RetryPolicy {
  const dialects: RetryPolicy['dialects'] = () => [set.source.dialect, set.target.dialect];
  return {
    retries: spec.run.retries,
    dialects,
    stop: set.stop,
    log,
    what,
    isSafe: (error) => mayRepeat(begun(), error),
  };
}
