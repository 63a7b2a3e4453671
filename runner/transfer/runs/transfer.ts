import { type Spares, together } from '../../connection/index.js';
import type { Use } from '../../engines/api/index.js';
import { loadRoles } from '../../engines/index.js';
import type { Log, Summary } from '../../log/index.js';
import { planSource, readingEndpoint, type ReadSpec } from '../../read/index.js';
import {
  type ConnectedSource,
  type Endpoints,
  inScope,
  lockFiles,
  openAnySource,
  openWritable,
  reportConnection,
  retrying,
  type RetryPolicy,
  speaksSql,
} from '../../runtime/index.js';
import { displayName, fullName } from '../../sql/index.js';
import { withTableNamed } from '../failures.js';
import type { FoundSource, Load } from '../model.js';
import { inSqlSource, locateTarget, type NamedSource } from '../plan/target-plan.js';
import type { RunSpec, TransferSpec } from '../spec.js';
import { giveUp, mayRepeat } from './give-up.js';
import { loadAlone, type TableWork } from './steps.js';

/** One table's transfer, before anything is connected. */
export interface Transfer {
  readonly spec: TransferSpec;
  readonly endpoints: Endpoints;
  readonly log: Log;
  readonly stop: AbortSignal;
  /** The connections that earlier tables of the same list have left. */
  readonly spares?: Record<keyof Endpoints, Spares>;
}

/** What a transfer will do with each side, for engines whose files only one process can have open. */
export function usesOf({ source, target }: Endpoints, { purpose }: RunSpec, mayCreate: boolean): Use[] {
  return [
    { endpoint: source, intent: 'read' },
    { endpoint: target, intent: purpose !== 'load' ? 'read' : mayCreate ? 'create' : 'write' },
  ];
}

async function findSource(
  source: ConnectedSource,
  read: ReadSpec,
): Promise<{ found: FoundSource; named: NamedSource }> {
  if (!speaksSql(source)) return { found: { kind: 'unplanned', rows: source.session }, named: source.session };
  const { session, dialect } = source;
  const plan = await planSource(session, dialect, read);
  return { found: plan, named: inSqlSource(session, plan) };
}

function attempt(
  { spec, endpoints, log, stop, spares }: Transfer,
  work: TableWork,
  begun: Load[],
): Promise<Summary | undefined> {
  const tables: Parameters<typeof withTableNamed>[1] = {};
  return inScope(stop, async (scope) => {
    await lockFiles(usesOf(endpoints, spec.run, spec.write.mode === 'Create'), scope, log);
    const [source, target] = await Promise.all([
      openAnySource(readingEndpoint(endpoints.source, spec.read), scope, spares?.source),
      openWritable(endpoints.target, scope, spares?.target),
    ]);
    const { found, named } = await findSource(source, spec.read);
    const [table] = await together(
      target.session,
      () => locateTarget(target.session, named, spec),
      // Several steps ask whether both sides are one server, and a target that pipelines keeps the answer.
      async () => target.session.pipelines && speaksSql(source) && target.session.sees(source.session.tag),
    );
    log.target = fullName(target.session, table);
    for (const { endpoint, session } of [source, target]) reportConnection(log, endpoint, session);
    Object.assign(tables, { source: named.label, target: displayName(table) });
    return work({ spec, scope, log, source, target }, found, table, begun);
  }).catch((error: unknown) => {
    throw withTableNamed(error, tables);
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
  const roles = await Promise.all([endpoints.source, endpoints.target].map(({ engine }) => loadRoles(engine)));
  let begun: Load[] = [];
  const policy: RetryPolicy = {
    ...{ retries: spec.run.retries, stop, log, what: 'the table' },
    dialects: () => roles.flatMap(({ engine }) => engine?.dialect ?? []),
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
