import { fullName } from '../engines/names.js';
import { loadEngine } from '../engines/registry.js';
import type { TransferJob } from '../job/transfer.js';
import type { Log } from '../log/log.js';
import type { Summary } from '../log/summary.js';
import { type Ends, connectEnds } from './ends.js';
import { giveUp, mayRepeat } from './give-up.js';
import type { Load } from './load.js';
import { reportConnection } from './plan-report.js';
import { reserve, usesOf } from './reserve.js';
import { retrying } from './retry.js';
import { Scope } from './scope.js';
import { takeStep } from './shards.js';
import { planSource, readingAccess } from './source-plan.js';
import { loadAlone } from './steps.js';
import { locateTarget } from './target-plan.js';

async function attempt(
  job: TransferJob,
  ends: Ends,
  log: Log,
  stop: AbortSignal,
  begun: Load[],
): Promise<Summary | undefined> {
  const scope = new Scope(stop);
  const perform = async (): Promise<Summary | undefined> => {
    await reserve(usesOf(job, ends), scope, log);
    const { source, target } = await connectEnds({ ...ends, source: readingAccess(ends.source, job) }, scope);
    const plan = await planSource(source.session, source.dialect, job);
    const table = await locateTarget(target.session, source.session, plan, job);
    log.target = fullName(target.session, table);
    for (const end of [source, target]) reportConnection(log, end.access, end.session);
    return (job.step ? takeStep : loadAlone)({ job, scope, log, source, target }, plan, table, begun);
  };
  try {
    return await scope.enclose(perform);
  } catch (error) {
    throw await giveUp(begun, error);
  }
}

/** Plans, loads and publishes one table, or takes one step of a sharded run. Only one that loads gives a summary. */
export async function transfer(
  job: TransferJob,
  ends: Ends,
  log: Log,
  stop: AbortSignal,
): Promise<Summary | undefined> {
  const engines = await Promise.all([ends.source, ends.target].map(({ engine }) => loadEngine(engine)));
  const patience = {
    retries: job.retries,
    dialects: () => engines.map(({ dialect }) => dialect),
    stop,
    log,
    what: 'the table',
  };
  let begun: Load[] = [];
  return retrying({ ...patience, isSafe: (error) => mayRepeat(begun, error) }, () =>
    attempt(job, ends, log, stop, (begun = [])),
  );
}
