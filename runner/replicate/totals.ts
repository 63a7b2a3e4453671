import type { Change } from '../engines/api/index.js';
import { type Log, logFigures, logOutput, logSummary, type Summary, sumOf } from '../log/index.js';
import { mergeFindings } from '../read/index.js';
import type { Checkpoint } from './pipeline.js';

const REPORT_EVERY_MS = 10_000;

export type Counts = Record<Change['kind'] | 'transaction', number>;

export type Ending = 'caught-up' | 'stopped' | 'failed';

export const noCounts = (): Counts => ({ insert: 0, update: 0, delete: 0, truncate: 0, transaction: 0 });

/** What a run has committed in the target, over all its connections. */
export class RunTotals {
  readonly copies: Summary[] = [];
  readonly allowed: Summary['allowed'] = [];
  readonly counts = noCounts();
  commits = 0;
  checkpoint: Checkpoint | undefined;
  /** The time between the source's commit of the last change and the target's. */
  #lagMs: number | undefined;
  #reportedAt = -Infinity;
  #isReported = true;

  constructor(private readonly log: Log) {}

  get #changes(): number {
    const { counts } = this;
    return counts.insert + counts.update + counts.delete + counts.truncate;
  }

  committed(counts: Counts, checkpoint: Checkpoint): void {
    for (const kind of Object.keys(counts) as (keyof Counts)[]) this.counts[kind] += counts[kind];
    this.commits++;
    this.checkpoint = checkpoint;
    if (counts.transaction === 0) return;
    // The source's clock may be ahead of ours, so the lag is kept from being negative.
    this.#lagMs = Math.max(Date.now() - (checkpoint.committedMs ?? Date.now()), 0);
    this.#isReported = false;
    this.report();
  }

  /** Logs the totals if they have changed, at most once in `REPORT_EVERY_MS`. */
  report(): void {
    if (this.#isReported || !this.checkpoint || performance.now() - this.#reportedAt < REPORT_EVERY_MS) return;
    const applied = `${this.#changes} changes in ${this.counts.transaction} transactions`;
    this.log.info(`Applied : ${applied}, up to ${this.checkpoint.position}, with a lag of ${this.#lagMs} ms`, {
      position: this.checkpoint.position,
      transactions: this.counts.transaction,
      lagMs: this.#lagMs,
    });
    this.#reportedAt = performance.now();
    this.#isReported = true;
  }

  /**
   * The counts are right however the run ended. A run that applied no change reports a lag of 0 only if it has caught
   * up.
   */
  summarize(elapsedMs: number, ending: Ending): void {
    const { log, counts } = this;
    const copied = sumOf(this.copies, elapsedMs);
    if (this.checkpoint) logOutput(log, 'position', this.checkpoint.position);
    const lagMs = { 'caught-up': this.#lagMs ?? 0, stopped: this.#lagMs, failed: undefined }[ending];
    logFigures(log, {
      copiedRows: copied.rows,
      truncatedTables: counts.truncate,
      transactions: counts.transaction,
      lagMs,
    });
    const summary: Summary = {
      ...copied,
      status: 'loaded',
      rows: copied.rows + this.#changes - counts.truncate,
      snapshot: undefined,
      allowed: mergeFindings([...copied.allowed, ...this.allowed]),
      changes: { inserted: counts.insert, updated: counts.update, deleted: counts.delete },
    };
    logSummary(log, summary, { hasFailed: ending === 'failed' });
  }
}
