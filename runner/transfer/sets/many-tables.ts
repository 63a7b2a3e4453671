import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { askEach, Spares } from '../../connection/index.js';
import { Failure, messageOf } from '../../errors.js';
import {
  failureFields,
  type Log,
  logFigures,
  logOutput,
  logSummary,
  type Summary,
  summaryFields,
  totalOf,
} from '../../log/index.js';
import { planOneOfMany, readingEndpoint } from '../../read/index.js';
import { connectEnds, type Endpoints, lockFiles, Scope, TargetPool } from '../../runtime/index.js';
import { keysAround, linksAmong } from '../../schemas/index.js';
import { displayName, fullName } from '../../sql/index.js';
import type { SqlContext } from '../model.js';
import { inSqlSource, locateTarget } from '../plan/target-plan.js';
import { transferTable, usesOf } from '../runs/transfer.js';
import { withinProcess } from '../spec.js';
import { withHorizon } from '../watermark/horizon.js';
import { LinkedFailure } from './linked-group.js';
import { type Listed, listTables, refuseSharedTargets, specOf, type TableListSpec } from './listed-tables.js';
import { loadSet } from './load-set.js';
import { endResumableSet, withReceipt } from './set-receipts.js';
import { checkListedTypes } from './shared-types.js';
import { type Dropout, type Member, openSet, type SetKeys } from './table-set.js';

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

/** A listed table with its spec. */
interface Entry extends Listed, Pick<Member, 'spec' | 'log' | 'settle'> {}

/** Plans the tables that foreign keys link to each other, in the source or in the target. */
async function planLinked(
  { source, target }: Pick<SqlContext, 'source' | 'target'>,
  entries: Entry[],
): Promise<{ members: Member[]; dropouts: Dropout[]; keys: SetKeys; taken: Set<Entry> }> {
  const found = entries.flatMap((entry) => (entry.table ? { entry, from: entry.table } : []));
  // Each lookup may ask the source too, so they share round trips only if both sides can take that.
  const pipelines = source.session.pipelines && target.session.pipelines;
  const sought = await askEach({ pipelines }, found, async ({ entry, from }) => {
    const named = inSqlSource(source.session, { label: entry.label, table: from });
    // Its own transfer will say what is wrong.
    const to = await locateTarget(target.session, named, entry.spec).catch(() => {});
    return to ? { entry, from, to } : [];
  });
  const located = sought.flat();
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
    await planOneOfMany(source.session, source.dialect, withinProcess(entry.spec).read, { name: from })
      .then((plan) => withHorizon({ source, target, spec: entry.spec }, plan))
      .then(
        (plan) => members.push({ ...entry, source: plan, table }),
        (error: unknown) => {
          entry.settle({ error });
          dropouts.push({ spec: entry.spec, table, source: { table: from, label: displayName(from) } });
        },
      );
  }
  return { members, dropouts, keys, taken: new Set([...linked].map(({ entry }) => entry)) };
}

async function transferEach(list: TableListSpec, endpoints: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  setMaxListeners(0, stop);
  const started = performance.now();
  const loaded = new Map<string, Summary>();
  const causes = new Map<string, string>();
  const dragged = new Set<string>();
  const entryOf = (one: Listed): Entry => {
    const { label } = one;
    const own = log.forTable(label);
    const settle = (outcome: Outcome): void => {
      if ('error' in outcome) {
        causes.set(label, messageOf(outcome.error));
        if (outcome.error instanceof LinkedFailure) dragged.add(label);
        own.error(`Table ${label} failed : ${messageOf(outcome.error)}`, {
          ...failureFields(outcome.error),
          table: label,
        });
      } else if (outcome.summary) {
        const { status, rows, transferMs } = outcome.summary;
        loaded.set(label, outcome.summary);
        own.info(
          `Table ${label} ${status} : ${rows} rows in ${Math.round(transferMs)} ms`,
          summaryFields(outcome.summary),
        );
      }
    };
    return { ...one, spec: withReceipt(specOf(list, one), endpoints, log), log: own, settle };
  };

  const scope = new Scope(stop);
  const [listed, unlinked] = await scope.enclose(async () => {
    const context = {
      ...(await connectEnds({ ...endpoints, source: readingEndpoint(endpoints.source, list.shared.read) }, scope)),
      scope,
      log,
    };
    const entries = (await listTables(context.source.session, list, log)).map(entryOf);
    refuseSharedTargets(
      entries.map((entry) => entry.spec),
      context.target.session.defaultSchema,
    );
    await checkListedTypes(context, list, entries, log);
    log.info(`Tables : ${entries.length}, up to ${list.concurrency} at once`);
    log.progress({ tables: entries.map(({ label }) => label) });
    const { members, dropouts, keys, taken } = await planLinked(context, entries);
    if (members.length > 0) {
      const targets = scope.adopt(new TargetPool(endpoints.target, list.concurrency, scope.run.signal));
      const set = await openSet(
        context,
        targets,
        members.map(({ source }) => source),
        list.concurrency,
      );
      await context.target.session.close();
      await loadSet(set, members, keys, dropouts);
    }
    return [entries, entries.filter((entry) => !taken.has(entry))];
  });
  const spares = { source: new Spares(), target: new Spares() };
  await pLimit(list.concurrency)
    .map(unlinked, (entry) =>
      transferTable({ spec: entry.spec, endpoints, log: entry.log, stop, spares }).then(
        (summary) => entry.settle({ summary }),
        (error: unknown) => entry.settle({ error }),
      ),
    )
    .finally(() => Promise.all([spares.source.close(), spares.target.close()]));

  const failed = listed.map(({ label }) => label).filter((label) => causes.has(label));
  if (failed.length === 0) await endResumableSet(list, endpoints, log, stop);
  logOutput(log, 'failedTables', failed);
  logFigures(log, { loadedTables: loaded.size });
  if (list.shared.run.purpose === 'load')
    logSummary(log, totalOf(loaded, performance.now() - started), { hasFailed: failed.length > 0 });
  if (failed.length === 0) return;
  const first = failed.find((label) => !dragged.has(label)) ?? failed[0];
  const message = `${failed.length} of ${listed.length} tables failed: ${failed.join(', ')}. The first: ${causes.get(first)}`;
  throw failed.length < listed.length
    ? new SomeTablesFailed(message, failed)
    : new Failure('ALL_TABLES_FAILED', message);
}

/** Each table is all or nothing, by itself or with those linked to it. A failed one does not stop the others. */
export async function transferTables(
  list: TableListSpec,
  endpoints: Endpoints,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  // The lock on a database file is taken once, for all the tables.
  const turn = new Scope(stop);
  let failure: { error: unknown } | undefined;
  await turn.enclose(async () => {
    await lockFiles(usesOf(endpoints, list.shared.run, list.mayCreate), turn, log);
    // The list of failed tables says more than the signal that the scope would report.
    await transferEach(list, endpoints, log, stop).catch((error: unknown) => (failure = { error }));
  });
  if (failure) throw failure.error;
}
