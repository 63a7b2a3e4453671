import type { Retry } from '../flow/model.js';
import { millisecondsOf } from '../flow/shapes.js';

/** How long to wait before the next attempt, or undefined when there is none. */
export function delayAfter(retry: Retry | undefined, attempts: number, elapsedMs: number): number | undefined {
  if (!retry || attempts >= (retry.maxAttempts ?? Infinity)) return undefined;
  const [interval, least, most, budget] = [retry.interval, retry.minInterval, retry.maxInterval, retry.maxDuration].map(
    (duration) => (duration === undefined ? Infinity : millisecondsOf(duration)),
  );
  const delay = {
    constant: interval,
    exponential: Math.min(interval * (retry.delayFactor ?? 2) ** (attempts - 1), most),
    random: least + Math.random() * (most - least),
  }[retry.type];
  return elapsedMs + delay > budget ? undefined : delay;
}
