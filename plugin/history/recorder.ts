import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../runner/errors.js';
import type { Log } from '../../runner/log/index.js';
import type { Execution } from '../run/task-run.js';
import { snapshotOf } from '../run/snapshot.js';
import type { FlowHistory } from './flow-history.js';
import { HEARTBEAT_MS, thisProcess } from './owner.js';
import { encodeRun } from './stored-run.js';

/** More than a year of nights. */
export const DEFAULT_KEPT_RUNS = 400;

const POLL_MS = 1000;

/**
 * Saves a run's record before any work is done, and again whenever it has changed, so that a killed run leaves one too.
 * Returns the function that saves it for the last time. A fault gets one warning, and never fails the run.
 */
export async function keepRecord(
  history: FlowHistory,
  execution: Execution,
  keptRuns: number,
  log: Log,
): Promise<() => Promise<void>> {
  if (keptRuns === 0) return () => Promise.resolve();
  const { id, file, startedAt: createdAt } = execution;
  const owner = thisProcess();
  let hasWarned = false;
  const warn = (error: unknown): void => {
    if (!hasWarned)
      log.warn(
        `Cannot keep this run in the history: ${messageOf(error)}. Set XDG_STATE_HOME to a folder that can be written, or add --keep-runs 0.`,
      );
    hasWarned = true;
  };

  let saved = { text: '', at: 0 };
  const save = async (): Promise<void> => {
    const run = snapshotOf(execution, log.redactor);
    const text = JSON.stringify(run);
    if (text === saved.text && performance.now() - saved.at < HEARTBEAT_MS) return;
    await history.save(id, createdAt, encodeRun(run, owner));
    saved = { text, at: performance.now() };
  };
  await Promise.all([save().catch(warn), history.noteFile(file).catch(warn)]);
  // Pruning comes first, so that runs which are always killed cannot fill the disk.
  await history.prune(keptRuns).catch(warn);

  const ended = new AbortController();
  const saving = (async () => {
    while (await sleep(POLL_MS, true, { signal: ended.signal }).catch(() => false)) await save().catch(warn);
  })();
  return async () => {
    ended.abort();
    await saving;
    await save().catch(warn);
  };
}
