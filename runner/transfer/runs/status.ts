import type { Endpoint } from '../../connection/endpoint.js';
import type { StatusJob } from '../../job/clean.js';
import type { Log } from '../../log/log.js';
import { logJson } from '../../log/summary.js';
import { readMarks } from '../../state/marks.js';
import { isOpen } from '../../state/work-tables.js';
import { withLedger } from './clean.js';

const timeOf = (ms: number): string => new Date(ms).toISOString();

/** Logs the watermarks and the unfinished runs that a schema holds. */
export function status(job: StatusJob, endpoint: Endpoint, log: Log, stop: AbortSignal): Promise<void> {
  return withLedger(job, endpoint, log, stop, async ({ ledger }) => {
    const marks = ledger.tables ? await readMarks(ledger.tables) : [];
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
