import type { Endpoint } from '../../connection/index.js';
import { digest } from '../../digest/index.js';
import type { Log } from '../../log/index.js';
import { inScope, openWritable } from '../../runtime/index.js';
import { displayName, requireSchema } from '../../sql/index.js';
import { dropWork, findWork, openLedger } from '../../state/index.js';
import type { TargetClaim } from '../model.js';

/** Between its steps a sharded run holds no lock, so only its last sign of life shows that it is under way. */
const LEASE_MS = 6 * 3_600_000;

/** Where `clean` and `status` look. */
export interface StatePlace {
  /** The schema of the target tables. Default: the connection's. */
  readonly schema?: string;
  /** The schema of their work tables and state, if that is another. */
  readonly workSchema?: string;
}

export function withLedger(
  place: StatePlace,
  endpoint: Endpoint,
  log: Log,
  stop: AbortSignal,
  work: (state: Pick<TargetClaim, 'target' | 'dialect' | 'ledger'>, schema: string) => Promise<void>,
): Promise<void> {
  return inScope(stop, async (scope) => {
    const { session: target, dialect } = await openWritable(endpoint, scope);
    const schema = await requireSchema(target, place.schema ?? place.workSchema, 'target');
    const home = place.workSchema ? await requireSchema(target, place.workSchema, 'target') : schema;
    log.target = `${target.database || schema}.${schema}`;
    await work({ target, dialect, ledger: openLedger(target, dialect, home) }, schema);
  });
}

/** Drops the work tables and ledger rows of the runs that are not under way. */
export function clean(
  spec: StatePlace & { dryRun: boolean; runId?: string },
  endpoint: Endpoint,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  return withLedger(spec, endpoint, log, stop, async ({ target, dialect, ledger }, schema) => {
    let leftovers = 0;
    for (const { key, table, run } of await findWork(target, ledger, [schema, ledger.schema])) {
      if (run?.state === 'sharded' && Date.now() - run.renewedMs < LEASE_MS && run.runKey !== digest(spec.runId)) {
        log.info(`In use by the sharded run ${run.runId}, unless --runid names it : ${displayName(table)}`);
      } else if (!(await target.lock(key, false, [schema, ledger.schema]))) {
        log.info(`In use by a live run : ${displayName(table)}`);
      } else {
        if (!spec.dryRun) await dropWork(target, dialect, ledger, [table]);
        log.info(`${spec.dryRun ? 'Would drop' : 'Dropped'} : ${displayName(table)}`);
        leftovers++;
      }
    }
    log.summary(`Completed Clean : ${leftovers} leftovers ${spec.dryRun ? 'found' : 'dropped'}`);
  });
}
