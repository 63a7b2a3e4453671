import type { Endpoint } from '../connection/index.js';
import type { Target } from '../engines/api/index.js';
import { inScope, openTarget } from '../runtime/index.js';
import type { Load, TargetClaim } from './model.js';

/* A load's own session holds its lock and its transaction, so whatever has to commit by itself uses another. */

/** Tidying up after a failure gets only this long, since the next run would do it anyway. */
const TIDY_MS = 2000;

/** Runs a short task that goes ahead even when the run has failed or been stopped. */
export function briefly(endpoint: Endpoint, task: (session: Target) => Promise<void>): Promise<void> {
  return inScope(AbortSignal.timeout(TIDY_MS), async (brief) => task(await brief.own(openTarget(endpoint, brief.run))));
}

/** Runs work in a session of its own, which ends with the run at the latest. */
export async function aside<T>(
  { endpoint, scope, plan }: TargetClaim & Partial<Pick<Load, 'plan'>>,
  work: (session: Target) => Promise<T>,
): Promise<T> {
  const session = (await plan?.standby?.take()) ?? (await scope.own(openTarget(endpoint, scope.run)));
  return work(session).finally(() => session.close());
}
