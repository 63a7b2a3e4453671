import type { Endpoint } from '../../connection/index.js';
import { type Log, logJson } from '../../log/index.js';
import { isOpen, readMarks } from '../../state/index.js';
import { type StatePlace, withLedger } from './clean.js';

const timeOf = (ms: number): string => new Date(ms).toISOString();

/** Logs the watermarks and the unfinished runs that a schema holds. */
export function status(place: StatePlace, endpoint: Endpoint, log: Log, stop: AbortSignal): Promise<void> {
  return withLedger(place, endpoint, log, stop, async ({ ledger }) => {
    if (ledger.kind === 'journal') return log.summary('Completed Status : 0 watermarks, 0 stored runs');
    const marks = await readMarks(ledger.tables);
    for (const { target, column, state, source, runId, publishedMs } of marks)
      logJson(log, 'Mark', {
        table: target,
        column,
        mark: state.value ?? null,
        source,
        runId,
        published: timeOf(publishedMs),
      });
    const runs = await ledger.runs(true);
    for (const run of runs) {
      const counts = [...(await ledger.chunksOf(run.work)).values()];
      const isKept = run.state === 'resumable' || run.state === 'sharded';
      logJson(log, 'Run', {
        table: run.target,
        runId: run.runId,
        state: isKept && !isOpen(run) ? 'expired' : run.state,
        chunks: `${counts.length} of ${run.chunkCount}`,
        rows: counts.reduce((sum, count) => sum + count, 0),
        started: timeOf(run.startedMs),
        renewed: timeOf(run.renewedMs),
      });
    }
    log.summary(`Completed Status : ${marks.length} watermarks, ${runs.length} stored runs`);
  });
}
