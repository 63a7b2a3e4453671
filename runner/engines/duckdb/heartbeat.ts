import { createHash } from 'node:crypto';
import { closeSync, constants, futimesSync, openSync, rmSync, statSync } from 'node:fs';

/*
 * The tasks of a flow may hold one file for longer than any timeout. The task that has the file therefore keeps
 * touching a marker file beside it, and the other tasks of that execution keep waiting while the marker changes.
 */

const HEARTBEAT_MS = 500;
/** A busy machine may miss some heartbeats, so each one extends the wait by at least this long. */
const GRACE_MS = 5000;

function markerOf(path: string): string | undefined {
  const execution = process.env.ROWFERRY_EXECUTION;
  return execution && `${path}.turn-${createHash('sha256').update(execution).digest('hex').slice(0, 12)}`;
}

/** Starts touching the marker file, and returns a function that stops and removes it. */
export function startHeartbeat(path: string): () => void {
  const marker = markerOf(path);
  if (!marker) return () => {};
  const ifPossible = (act: () => void) => (): void => {
    try {
      act();
    } catch {
      // If the folder is not writable, the other tasks simply wait until their timeout.
    }
  };
  const beat = ifPossible(() => {
    const file = openSync(marker, constants.O_CREAT | constants.O_WRONLY | constants.O_NOFOLLOW);
    futimesSync(file, new Date(), new Date());
    closeSync(file);
  });
  beat();
  const timer = setInterval(beat, HEARTBEAT_MS).unref();
  return ifPossible(() => {
    clearInterval(timer);
    rmSync(marker);
  });
}

/** Returns a function that tells, each time it is called, whether to keep waiting for the file. */
export function waitPolicyFor(path: string, lockMs: number): () => boolean {
  const marker = markerOf(path);
  let deadline = performance.now() + lockMs;
  let lastBeat: number | undefined;
  return () => {
    const beat = marker ? statSync(marker, { throwIfNoEntry: false })?.mtimeMs : undefined;
    if (beat !== lastBeat) deadline = performance.now() + Math.max(lockMs, GRACE_MS);
    lastBeat = beat;
    return performance.now() < deadline;
  };
}
