import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import type { TableName } from '../../engines/api/catalog.js';
import { Failure, messageOf } from '../../errors.js';
import type { TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import { logJson, logSummary, type Summary, totalOf } from '../../log/summary.js';
import { planOneOfMany, readingEndpoint } from '../../read/source-plan.js';
import { connectEnds, type Endpoints } from '../../runtime/connected.js';
import { lockFiles } from '../../runtime/lock-files.js';
import { Scope } from '../../runtime/scope.js';
import { TargetPool } from '../../runtime/session-pool.js';
import { keysAround } from '../../schemas/keys.js';
import { linksAmong } from '../../schemas/links.js';
import { displayName, fullName } from '../../sql/names.js';
import type { Context } from '../plan/table-plan.js';
import { locateTarget } from '../plan/target-plan.js';
import { transfer, usesOf } from '../runs/transfer.js';
import { withHorizon } from '../watermark/horizon.js';
import { LinkedFailure } from './linked-group.js';
import { jobOf, type Listed, listTables, refuseSharedTargets } from './listed-tables.js';
import { endResumableSet, withReceipt } from './set-receipts.js';
import { type Dropout, loadSet, type Member, openSet, type SetKeys } from './table-set.js';

export class SomeTablesFailed extends Failure {
  /** The labels are as `--onlytables` takes them. */
  constructor(
    message: string,
    readonly labels: string[],
  ) {
    super('SOME_TABLES_FAILED', message);
  }
}

type Outcome = Parameters<Member['settle']>[0];

/** A listed table with its job. */
interface Entry extends Listed, Pick<Member, 'job' | 'log' | 'settle'> {}

/** Plans the tables that foreign keys link to each other, in the source or in the target. */
async function planLinked(
  { source, target }: Pick<Context, 'source' | 'target'>,
  entries: Entry[],
): Promise<{ members: Member[]; dropouts: Dropout[]; keys: SetKeys; taken: Set<Entry> }> {
  const located: { entry: Entry; from: TableName; to: TableName }[] = [];
  for (const entry of entries) {
    const from = entry.table;
    // Its own transfer will say what is wrong.
    const to =
      from &&
      (await locateTarget(target.session, source.session, { table: from, label: entry.label }, entry.job).catch(
        () => {},
      ));
    if (to) located.push({ entry, from, to });
  }
  const keys = {
    source: await keysAround(
      source,
      located.map(({ from }) => from),
    ),
    target: await keysAround(
      target,
      located.map(({ to }) => to),
    ),
  };
  const links = [
    ...linksAmong(located, ({ from }) => from, keys.source),
    ...linksAmong(located, ({ to }) => to, keys.target),
  ];
  const linked = new Set(links.flat());
  const members: Member[] = [];
  const dropouts: Dropout[] = [];
  for (const { entry, from, to: table } of located.filter((one) => linked.has(one))) {
    entry.log.target = fullName(target.session, table);
    await planOneOfMany(source.session, source.dialect, { ...entry.job, resumable: false }, { name: from })
      .then((plan) => withHorizon({ source, target, job: entry.job }, plan))
      .then(
        (plan) => members.push({ ...entry, source: plan, table }),
        (error: unknown) => {
          entry.settle({ error });
          dropouts.push({ job: entry.job, table, source: { table: from, label: displayName(from) } });
        },
      );
  }
  return { members, dropouts, keys, taken: new Set([...linked].map(({ entry }) => entry)) };
}

async function transferEach(job: TransferJob, ends: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  setMaxListeners(0, stop);
  const started = performance.now();
  const loaded = new Map<string, Summary>();
  const causes = new Map<string, string>();
  const dragged = new Set<string>();
  const entryOf = (one: Listed): Entry => {
    const { label } = one;
    const own = log.about(label);
    const settle = (outcome: Outcome): void => {
      if ('error' in outcome) {
        causes.set(label, messageOf(outcome.error));
        if (outcome.error instanceof LinkedFailure) dragged.add(label);
        own.error(`Table ${label} failed : ${messageOf(outcome.error)}`);
      } else if (outcome.summary) {
        const { status, rows, transferMs } = outcome.summary;
        loaded.set(label, outcome.summary);
        own.info(`Table ${label} ${status} : ${rows} rows in ${Math.round(transferMs)} ms`);
      }
    };
    return { ...one, job: withReceipt(jobOf(job, one), ends, log), log: own, settle };
  };

  const scope = new Scope(stop);
  const [listed, unlinked] = await scope.enclose(async () => {
    const context = {
      ...(await connectEnds({ ...ends, source: readingEndpoint(ends.source, job) }, scope)),
      scope,
      log,
    };
    const entries = (await listTables(context.source.session, job, log)).map(entryOf);
    refuseSharedTargets(
      entries.map((entry) => entry.job),
      context.target.session.defaultSchema,
    );
    log.info(`Tables : ${entries.length}, up to ${job.concurrency} at once`);
    const { members, dropouts, keys, taken } = await planLinked(context, entries);
    if (members.length > 0) {
      const targets = scope.adopt(new TargetPool(ends.target, job.concurrency, scope.run.signal));
      const set = await openSet(
        context,
        targets,
        members.map(({ source }) => source),
        job.concurrency,
      );
      await context.target.session.close();
      await loadSet(set, members, keys, dropouts);
    }
    return [entries, entries.filter((entry) => !taken.has(entry))];
  });
  await pLimit(job.concurrency).map(unlinked, (entry) =>
    transfer(entry.job, ends, entry.log, stop).then(
      (summary) => entry.settle({ summary }),
      (error: unknown) => entry.settle({ error }),
    ),
  );

  const failed = listed.map(({ label }) => label).filter((label) => causes.has(label));
  if (failed.length === 0) await endResumableSet(job, ends, log, stop);
  logJson(log, 'Failed tables', failed);
  log.summary(`Loaded tables : ${loaded.size}`);
  if (!job.dryRun && !job.check)
    logSummary(log, totalOf(loaded, performance.now() - started), { hasFailed: failed.length > 0 });
  if (failed.length === 0) return;
  const first = failed.find((label) => !dragged.has(label)) ?? failed[0];
  const message = `${failed.length} of ${listed.length} tables failed: ${failed.join(', ')}. The first: ${causes.get(first)}`;
  throw failed.length < listed.length
    ? new SomeTablesFailed(message, failed)
    : new Failure('ALL_TABLES_FAILED', message);
}

/** Each table is all or nothing, by itself or with those linked to it. A failed one does not stop the others. */
export async function transferTables(job: TransferJob, ends: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  // One turn at a database file lasts for all the tables.
  const turn = new Scope(stop);
  let failure: { error: unknown } | undefined;
  await turn.enclose(async () => {
    await lockFiles(usesOf(job, ends), turn, log);
    // The list of failed tables says more than the signal that the scope would report.
    await transferEach(job, ends, log, stop).catch((error: unknown) => (failure = { error }));
  });
  if (failure) throw failure.error;
}
