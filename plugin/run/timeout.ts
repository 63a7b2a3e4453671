import { setMaxListeners } from 'node:events';
import { Failure } from '../../runner/errors.js';
import { millisecondsOf } from '../flow/shapes.js';

/** Runs `work` with a signal that also fires after the timeout. */
export async function withTimeout<T>(
  timeout: string | undefined,
  outer: AbortSignal,
  work: (stop: AbortSignal) => Promise<T>,
): Promise<T> {
  if (!timeout) return work(outer);
  const own = new AbortController();
  const timer = setTimeout(
    () => own.abort(new Failure('TASK_FAILED', `It timed out after ${timeout}.`)),
    millisecondsOf(timeout),
  );
  const stop = AbortSignal.any([outer, own.signal]);
  setMaxListeners(0, stop);
  return work(stop).finally(() => clearTimeout(timer));
}
