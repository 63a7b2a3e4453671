import type { Use } from '../../engines/api/engine.js';
import { loadEngine } from '../../engines/registry.js';
import type { Log } from '../../log/log.js';
import type { Summary } from '../../log/summary.js';
import { planSource } from '../../read/source-plan.js';
import { readingEndpoint } from '../../read/spec.js';
import { connectEnds, type Endpoints, reportConnection } from '../../runtime/connected.js';
import { lockFiles } from '../../runtime/lock-files.js';
import { retrying, type RetryPolicy } from '../../runtime/retry.js';
import { inScope } from '../../runtime/scope.js';
import { fullName } from '../../sql/names.js';
import type { Load } from '../model.js';
import { locateTarget } from '../plan/target-plan.js';
import type { RunSpec, TransferSpec } from '../spec.js';
import { giveUp, mayRepeat } from './give-up.js';
import { loadAlone, type TableWork } from './steps.js';

/** One table's transfer, before anything is connected. */
export interface Transfer {
  readonly spec: TransferSpec;
  readonly endpoints: Endpoints;
  readonly log: Log;
  readonly stop: AbortSignal;
}

/** What a transfer will do with each side, for engines whose files only one process can have open. */
export function usesOf({ source, target }: Endpoints, { purpose }: RunSpec, mayCreate: boolean): Use[] {
  return [
    { endpoint: source, intent: 'read' },
    { endpoint: target, intent: purpose !== 'load' ? 'read' : mayCreate ? 'create' : 'write' },
  ];
}

function attempt(
  { spec, endpoints, log, stop }: Transfer,
  work: TableWork,
  begun: Load[],
): Promise<Summary | undefined> {
  return inScope(stop, async (scope) => {
    await lockFiles(usesOf(endpoints, spec.run, spec.write.mode === 'Create'), scope, log);
    const { source, target } = await connectEnds(
      { ...endpoints, source: readingEndpoint(endpoints.source, spec.read) },
      scope,
    );
    const plan = await planSource(source.session, source.dialect, spec.read);
    const table = await locateTarget(target.session, source.session, plan, spec);
    log.target = fullName(target.session, table);
    for (const { endpoint, session } of [source, target]) reportConnection(log, endpoint, session);
    return work({ spec, scope, log, source, target }, plan, table, begun);
  });
}

/**
 * Connects, finds both tables, and does the work, all again after a failure that may pass. `onFailure` runs once the
 * sessions are closed, and gives the error to report.
 */
export async function runOnTable(
  transfer: Transfer,
  work: TableWork,
  onFailure: (begun: Load[], error: unknown) => unknown = giveUp,
): Promise<Summary | undefined> {
  const { spec, endpoints, log, stop } = transfer;
  const engines = await Promise.all([endpoints.source, endpoints.target].map(({ engine }) => loadEngine(engine)));
  let begun: Load[] = [];
  const policy: RetryPolicy = {
    ...{ retries: spec.run.retries, stop, log, what: 'the table' },
    dialects: () => engines.map(({ dialect }) => dialect),
    isSafe: (error) => mayRepeat(begun, error),
  };
  return retrying(policy, async () => {
    try {
      return await attempt(transfer, work, (begun = []));
    } catch (error) {
      throw await onFailure(begun, error);
    }
  });
}

/** Plans, loads and publishes one table. A dry run or a check gives no summary. */
export function transferTable(transfer: Transfer): Promise<Summary | undefined> {
  return runOnTable(transfer, loadAlone);
}
