import { WHOLE } from '../engines/api/index.js';
import type { Log } from '../log/index.js';
import type { ConnectedRowSource, Scope } from '../runtime/index.js';
import type { Lane } from './lane.js';
import { LocalLane, openLocalLane } from './local-lane.js';
import { type ChunkedSource, fillsThreads, reportChunks } from './readers.js';
import { openSpareLane } from './open-lanes.js';
import { Reserve } from './reserve.js';
import type { RowSourcePlan } from './source-plan.js';
import { ThreadLane } from './thread-lane.js';

/** Opens the lanes for a source without SQL. They need no snapshot, since each request is tied to the planned rows. */
export async function openRowSourceReaders(
  { session, endpoint }: ConnectedRowSource,
  { chunks, method, readers, streams, estimatedRows = Infinity }: RowSourcePlan,
  scope: Scope,
  log: Log,
): Promise<ChunkedSource> {
  if (chunks.length === 1) {
    log.info(`Distribute Method : None (${method})`);
    return {
      readers: { lanes: [scope.adopt(new LocalLane(session, scope.run))], snapshot: 'single' },
      chunks: [WHOLE],
    };
  }
  const count = Math.min(streams?.first ?? readers, chunks.length);
  const threads = count > 1 && fillsThreads(estimatedRows);
  const open = (run: AbortController): Promise<Lane> =>
    threads ? ThreadLane.open(endpoint, run) : openLocalLane(endpoint, run);
  const lanes = await Promise.all(Array.from({ length: count }, () => scope.own(open(scope.run))));
  const reserve =
    streams && new Reserve({ ...streams, first: count }, lanes.splice(1), () => openSpareLane(scope, open));
  log.info(`Distribute Method : ${method}`);
  reportChunks(log, method, chunks, performance.now());
  return { readers: { lanes, reserve, snapshot: count === 1 ? 'single' : 'shared' }, chunks };
}
