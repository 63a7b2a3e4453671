import type { Endpoint } from '../../connection/endpoint.js';
import type { Use } from '../../engines/api/engine.js';
import { loadEngine } from '../../engines/registry.js';
import type { TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import type { Summary } from '../../log/summary.js';
import { planSource, readingEndpoint } from '../../read/source-plan.js';
import { connectEnds, type Endpoints, reportConnection } from '../../runtime/connected.js';
import { lockFiles } from '../../runtime/lock-files.js';
import { retrying } from '../../runtime/retry.js';
import { Scope } from '../../runtime/scope.js';
import { fullName } from '../../sql/names.js';
import type { Load } from '../model.js';
import { locateTarget } from '../plan/target-plan.js';
import { giveUp, mayRepeat } from './give-up.js';
import { takeStep } from './shards.js';
import { loadAlone } from './steps.js';

async function attempt(
  job: TransferJob,
  ends: Endpoints,
  log: Log,
  stop: AbortSignal,
  begun: Load[],
): Promise<Summary | undefined> {
  const scope = new Scope(stop);
  const perform = async (): Promise<Summary | undefined> => {
    await lockFiles(usesOf(job, ends), scope, log);
    const { source, target } = await connectEnds({ ...ends, source: readingEndpoint(ends.source, job) }, scope);
    const plan = await planSource(source.session, source.dialect, job);
    const table = await locateTarget(target.session, source.session, plan, job);
    log.target = fullName(target.session, table);
    for (const end of [source, target]) reportConnection(log, end.endpoint, end.session);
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
  ends: Endpoints,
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

export function usesOf(job: TransferJob, ends: { source: Endpoint; target: Endpoint }): Use[] {
  const mayCreate = job.loadMode === 'Create' || job.tables?.some(({ overrides }) => 'loadMode' in overrides);
  return [
    { endpoint: ends.source, intent: 'read' },
    { endpoint: ends.target, intent: job.dryRun || job.check ? 'read' : mayCreate ? 'create' : 'write' },
  ];
}
