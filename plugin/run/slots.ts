import { mkdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import lockfile from 'proper-lockfile';
import { Failure } from '../../runner/errors.js';
import type { Log } from '../../runner/log/index.js';
import type { Flow } from '../flow/model.js';

/** A killed process frees its slot after this long. */
const STALE_MS = 10_000;
const POLL_MS = 250;

/**
 * Takes one of the flow's `concurrency` slots on this machine, and returns the function that frees it. Returns
 * undefined if the run is cancelled.
 */
export async function takeSlot(flow: Flow, log: Log, stop: AbortSignal): Promise<(() => Promise<void>) | undefined> {
  if (!flow.concurrency) return () => Promise.resolve();
  const { limit, behavior = 'QUEUE' } = flow.concurrency;
  const folder = join(tmpdir(), `rowferry-${process.getuid?.() ?? 'user'}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  const options = { realpath: false, stale: STALE_MS, onCompromised: () => log.warn('The concurrency slot was lost') };
  for (let waited = false; ; waited = true) {
    for (let slot = 0; slot < limit; slot++) {
      try {
        return await lockfile.lock(join(folder, `${flow.namespace}~${flow.id}~${slot}`.slice(-240)), options);
      } catch (error) {
        if ((error as { code?: string }).code !== 'ELOCKED') throw error;
      }
    }
    const busy = `The flow is at its concurrency limit of ${limit}`;
    if (behavior === 'FAIL') throw new Failure('TASK_FAILED', `${busy}. Let a run finish first.`);
    if (!waited) log.warn(`${busy}, so this run ${behavior === 'CANCEL' ? 'is cancelled' : 'waits'}`);
    if (behavior === 'CANCEL') return undefined;
    await sleep(POLL_MS);
    stop.throwIfAborted();
  }
}
