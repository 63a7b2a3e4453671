import type { Access } from '../engines/endpoint.js';
import type { Engine, TableName, Target } from '../engines/engine.js';
import { displayName, requireSchema } from '../engines/names.js';
import { loadEngine } from '../engines/registry.js';
import { Failure, messageOf } from '../errors.js';
import type { TransferJob } from '../job/transfer.js';
import type { Log } from '../log/log.js';
import { startProgress } from '../log/progress.js';
import type { Summary } from '../log/summary.js';
import { selectRows } from '../split/selection.js';
import { checkValues, collectFindings } from './check.js';
import { ChunkFeed } from './chunk-feed.js';
import { Ledger } from './ledger.js';
import { type Load, inUsersTerms, loadRows } from './load.js';
import { reportColumns, reportConnection, reportRouting } from './plan-report.js';
import { publish } from './publish.js';
import { splitSource } from './readers.js';
import { chooseRouting } from './route.js';
import { Scope } from './scope.js';
import { planSource } from './source-plan.js';
import { locateTarget, planTarget } from './target-plan.js';
import { digest, dropWork, findWork, keyOf } from './work-tables.js';

/** Tidying up after a failure is a courtesy, which the next run would repeat. */
const TIDY_MS = 2000;
/** An Append of fewer rows than this share of the table leaves its statistics good enough. */
const SHARE_THAT_DATES_STATISTICS = 0.1;

export interface Ends {
  source: Access;
  target: Access;
}

/** Plans, loads and publishes one table. A dry run or a check gives no summary. */
export async function transfer(
  job: TransferJob,
  ends: Ends,
  log: Log,
  stop: AbortSignal,
): Promise<Summary | undefined> {
  const run = new Transfer(job, ends, log, new Scope(stop));
  try {
    return await run.scope.enclose(() => run.perform());
  } catch (error) {
    if (!run.load) throw error;
    await run
      .discardWork(run.load)
      .catch((cause: unknown) => log.debug(`The next run will drop the work table: ${messageOf(cause)}`));
    throw inUsersTerms(error, run.load);
  }
}

class Transfer {
  /** Set once writing has begun. */
  load: Load | undefined;
  #engine!: Engine;

  constructor(
    private readonly job: TransferJob,
    private readonly ends: Ends,
    private readonly log: Log,
    readonly scope: Scope,
  ) {}

  #openTarget(scope = this.scope): Promise<Target> {
    return scope.own(this.#engine.openTarget(this.ends.target, scope.run));
  }

  async perform(): Promise<Summary | undefined> {
    const { job, ends, log, scope } = this;
    const writes = !job.dryRun && !job.check;
    const [sourceEngine, engine] = await Promise.all([loadEngine(ends.source.engine), loadEngine(ends.target.engine)]);
    this.#engine = engine;
    const [source, target] = await Promise.all([
      scope.own(sourceEngine.openSource(ends.source, scope.run)),
      this.#openTarget(),
    ]);

    const sourcePlan = await planSource(source, sourceEngine.dialect, job);
    const table = await locateTarget(target, source, sourcePlan, job);
    log.target = `${target.database || table.schema}.${displayName(table)}`;
    reportConnection(log, ends.source, source);
    reportConnection(log, ends.target, target);
    if (writes) await this.#takeTurn(target, table);
    const ledger = new Ledger(
      target,
      engine.dialect,
      job.workSchema ? await requireSchema(target, job.workSchema, 'target') : table.schema,
    );
    const receipt = job.idempotencyKey && !job.check ? await ledger.findReceipt(table, job.idempotencyKey) : undefined;
    if (receipt) {
      log.info(`Run ${receipt.runId} has published this idempotency key, so nothing is loaded`);
      if (writes) await this.#dropLeftovers(target, ledger, table);
      return writes
        ? { status: 'skipped', rows: receipt.rows, columns: receipt.columns, allowed: [], transferMs: 0 }
        : undefined;
    }
    const plan = await planTarget(target, table, sourcePlan, job);
    reportColumns(log, job, sourcePlan, plan);

    const { pairs, format } = plan;
    const { selection: picked, primaryKey, label } = sourcePlan;
    const selection = {
      ...picked,
      columns: pairs.map(({ from }) => from),
      raw: format.raw && !job.check,
      wholeQuery: pairs.length === picked.columns.length ? picked.wholeQuery : undefined,
    };
    const sharesServer = await target.sees(source.tag);
    const reading = { source, access: ends.source, dialect: sourceEngine.dialect, scope, log };
    const { readers, chunks } = await splitSource(
      reading,
      { ...sourcePlan, selection },
      { automatic: job.method === 'Auto', decodes: !format.raw },
    );
    const routing = job.check
      ? undefined
      : await chooseRouting({
          target,
          ledger,
          job,
          source: sourcePlan,
          plan,
          readers: readers.lanes.length,
          sharesServer,
        });
    if (routing) reportRouting(log, job, routing, chunks);
    if (routing?.missingGrants.length)
      throw new Failure(`The target account lacks rights. Run: ${routing.missingGrants.join('; ')}`);
    if (job.dryRun && !job.check) {
      log.summary(`Snapshot : ${readers.snapshot}`);
      log.summary('Completed Dry Run : nothing was written');
      return undefined;
    }

    const started = performance.now();
    const rules = { sourceLabel: label, targetLabel: displayName(table), pairs, primaryKey, checkOnly: job.check };
    await Promise.all(
      readers.lanes.map((lane) => lane.prepare({ ...rules, target: ends.target, format, batchSize: job.batchSize })),
    );
    const progress = await startProgress(log, job.where ? undefined : sourcePlan.estimatedRows);
    const selectOf = (chunk: (typeof chunks)[number]): string =>
      selectRows(sourceEngine.dialect, selection, chunk.condition);
    const feed = new ChunkFeed({ readers, chunks, selectOf, columns: pairs.length, log, progress });
    if (!routing)
      return checkValues(feed, log)
        .finally(() => progress.stop())
        .then(() => undefined);

    const fingerprint = digest(
      ends.source.engine,
      ends.source.host,
      source.database,
      selectOf({ label }),
      table,
      job.loadMode,
      pairs,
    );
    const load: Load = {
      target,
      dialect: engine.dialect,
      ledger,
      job,
      plan,
      routing,
      feed,
      fingerprint,
      log,
      openWriter: () => this.#openTarget(),
    };
    this.load = load;
    await this.#dropLeftovers(target, ledger, table);
    if (job.idempotencyKey && !(await ledger.has('receipts')))
      await this.#aside((session) => ledger.on(session).create(['receipts']));
    await loadRows(load).finally(() => progress.stop());
    const findings = await collectFindings(feed);
    // The source may hold locks on the target, through a view.
    await Promise.all([source, ...readers.lanes].map((reader) => reader.close()));
    await this.#publish(load);

    const allowed = findings.map(({ kind, column, count }) => ({ kind: kind!, column, count }));
    return {
      status: 'loaded',
      rows: feed.rows,
      columns: pairs.length,
      snapshot: readers.snapshot,
      allowed,
      transferMs: performance.now() - started,
    };
  }

  async #takeTurn(target: Target, table: TableName): Promise<void> {
    if (await target.lock(keyOf(table), false)) return;
    this.log.info('Waiting for another run on this table');
    if (await target.lock(keyOf(table), true)) return;
    throw new Failure(`Another run holds the lock on ${displayName(table)}. Let it finish, or raise --locktimeout.`);
  }

  /** Work that commits by itself needs a session other than the one whose transaction holds the lock. */
  async #aside(work: (session: Target) => Promise<void>): Promise<void> {
    const session = await this.#openTarget();
    await work(session).finally(() => session.close());
  }

  async #dropLeftovers(target: Target, ledger: Ledger, table: TableName): Promise<void> {
    const tables = (await findWork(target, ledger, [table.schema, ledger.schema], keyOf(table))).map(
      (leftover) => leftover.table,
    );
    if (tables.length === 0) return;
    const names = tables.map(displayName).join(', ');
    await this.#aside((session) => dropWork(session, this.#engine.dialect, ledger.on(session), tables)).then(
      () => this.log.info(`Dropped what a dead run left : ${names}`),
      (error: unknown) => this.log.warn(`Could not drop what a dead run left (${names}). ${messageOf(error)}`),
    );
  }

  async #publish(load: Load): Promise<void> {
    const { target, ledger, plan, routing, feed, job, log } = load;
    await publish(target, [load], async () => {
      const receipt = { runId: log.redactor.mask(log.runId), rows: feed.rows, columns: plan.pairs.length };
      if (job.idempotencyKey) await ledger.recordReceipt(plan.table, job.idempotencyKey, receipt);
    });
    // The rows are in. Nothing after this may turn the run into a failure, which would invite a second Append.
    try {
      await dropOwnWork(target, load);
      const dated =
        routing.route !== 'append' || feed.rows > plan.existing!.estimatedRows * SHARE_THAT_DATES_STATISTICS;
      if (dated) await target.refreshStatistics(plan.table);
    } catch (error) {
      log.warn(`The rows are published, but tidying up did not finish. ${messageOf(error)}`);
    }
  }

  async discardWork(load: Load): Promise<void> {
    if (!load.routing.work) return;
    const scope = new Scope(AbortSignal.timeout(TIDY_MS));
    await scope.enclose(async () => dropOwnWork(await this.#openTarget(scope), load));
  }
}

async function dropOwnWork(session: Target, { dialect, ledger, routing: { work } }: Load): Promise<void> {
  if (!work) return;
  const found = await findWork(session, ledger.on(session), [work.schema]);
  const own = found.map(({ table }) => table).filter(({ name }) => name.startsWith(work.name));
  await dropWork(session, dialect, ledger.on(session), own);
}
