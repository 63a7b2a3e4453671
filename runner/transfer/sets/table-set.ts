import pLimit from 'p-limit';
import type { TableName } from '../../engines/api/catalog.js';
import type { ForeignKey } from '../../engines/api/foreign-key.js';
import type { Source } from '../../engines/api/source.js';
import type { Target } from '../../engines/api/target.js';
import type { TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import type { Summary } from '../../log/summary.js';
import { threadsPay } from '../../read/readers.js';
import { readersFor, rowsOf, type Share, SharedSnapshot } from '../../read/shared-snapshot.js';
import type { SourcePlan } from '../../read/source-plan.js';
import type { Connected } from '../../runtime/connected.js';
import { retrying, type RetryPolicy } from '../../runtime/retry.js';
import type { Scope } from '../../runtime/scope.js';
import { TargetPool } from '../../runtime/session-pool.js';
import { schemasOf } from '../../schemas/keys.js';
import { groupsOf, linksAmong } from '../../schemas/links.js';
import { hasTable } from '../../sql/names.js';
import type { Load } from '../model.js';
import type { Context } from '../plan/table-plan.js';
import { giveUp, mayRepeat } from '../runs/give-up.js';
import { loadAlone } from '../runs/steps.js';
import { LinkedFailure, loadLinked } from './linked-group.js';

/** One table of a set. */
export interface Member {
  job: TransferJob;
  source: SourcePlan;
  table: TableName;
  log: Log;
  /** Hears once how it ended. A dry run or a check has no summary. */
  settle(outcome: { summary: Summary | undefined } | { error: unknown }): void;
}

/** A table that was to be a member, and failed before its load. */
export interface Dropout extends Pick<Member, 'job' | 'table'> {
  source: Pick<SourcePlan, 'table' | 'label'>;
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
  { source, target, scope, log }: Omit<Context, 'job'>,
  targets: TargetPool,
  plans: SourcePlan[],
  concurrency: number,
  share?: Share,
): Promise<TableSet> {
  const count = readersFor(plans, concurrency);
  const passesThrough = source.session.readRaw !== undefined && source.endpoint.engine === target.endpoint.engine;
  const threads = count > 1 && !passesThrough && threadsPay(source.session, rowsOf(plans));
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

export function contextOf(set: TableSet, { job, log }: Member, session: Target, scope: Scope): Context {
  // Chunks that outlived the process would be of another snapshot.
  return { job: { ...job, resumable: false }, log, scope, source: set.source, target: { ...set.target, session }, set };
}

export function retryPolicyOf(set: TableSet, { job, log }: Member, what: string, begun: () => Load[]): RetryPolicy {
  const dialects: RetryPolicy['dialects'] = () => [set.source.dialect, set.target.dialect];
  return { retries: job.retries, dialects, stop: set.stop, log, what, isSafe: (error) => mayRepeat(begun(), error) };
}

async function loadMember(set: TableSet, member: Member): Promise<void> {
  let begun: Load[] = [];
  const attempt = (): Promise<Summary | undefined> =>
    set.targets
      .use((target, scope) =>
        loadAlone(contextOf(set, member, target, scope), member.source, member.table, (begun = [])),
      )
      .catch(async (error: unknown) => Promise.reject((await giveUp(begun, error)) as Error));
  await retrying(
    retryPolicyOf(set, member, 'the table', () => begun),
    attempt,
  ).then(
    (summary) => member.settle({ summary }),
    (error: unknown) => member.settle({ error }),
  );
}

/**
 * Of tables that are linked on either side, those that must be published at once. Where the target has no keys
 * between them and no rows in them, nobody can be relying on them yet, and each is better off by itself.
 */
async function needOneCommit(set: TableSet, group: Dropout[], keys: ForeignKey[]): Promise<Dropout[]> {
  const hasKeys = linksAmong(group, ({ table }) => table, keys).length > 0;
  const remakes = hasKeys && (await schemasOf(set.target.endpoint.engine))?.remakeWithKeys !== undefined;
  if ((group.length === 1 && !remakes) || group.some(({ job }) => job.commit === 'chunk')) return [];
  return set.targets.use(async (target) => {
    if (target.handover) return [];
    const existing: Dropout[] = [];
    for (const member of group) if (await hasTable(target, member.table)) existing.push(member);
    if (hasKeys) return existing;
    const [first] = existing;
    if (existing.length < 2 || (await target.missingGrantToCreate(first.job.workSchema ?? first.table.schema)))
      return [];
    for (const { table } of existing) if (!(await target.hazards(table)).isEmpty) return existing;
    return [];
  });
}

/** Loads the tables, the largest first. One that fails stops only those that are published with it. */
export async function loadSet(
  set: TableSet,
  members: Member[],
  keys: SetKeys,
  dropouts: Dropout[] = [],
): Promise<void> {
  const all = [...members, ...dropouts];
  const isMember = (one: Dropout): one is Member => !dropouts.includes(one);
  const links = [
    ...linksAmong(all, ({ source }) => source.table!, keys.source),
    ...linksAmong(all, ({ table }) => table, keys.target),
  ];
  const linked = new Set(links.flat());
  const units: { members: Member[]; together: boolean }[] = [];
  for (const group of groupsOf(all, links)) {
    const together = new Set(linked.has(group[0]) ? await needOneCommit(set, group, keys.target) : []);
    const culprit = dropouts.find((dropout) => together.has(dropout));
    const due = [...together].filter(isMember);
    if (culprit) for (const member of due) member.settle({ error: new LinkedFailure(culprit.source.label) });
    else if (due.length > 0) units.push({ members: due, together: true });
    for (const member of group.filter(isMember))
      if (!together.has(member)) units.push({ members: [member], together: false });
  }
  const sized = units.map((unit) => ({ ...unit, rows: rowsOf(unit.members.map(({ source }) => source)) }));
  // A group's own session waits for those of its members, so it cannot come from their pool.
  const publishers = new TargetPool(set.target.endpoint, set.concurrency, set.stop);
  try {
    await pLimit(set.concurrency).map(
      sized.sort((a, b) => b.rows - a.rows),
      (unit) =>
        unit.together ? loadLinked(set, publishers, unit.members, keys.target) : loadMember(set, unit.members[0]),
    );
  } finally {
    await publishers.close();
  }
}
