import type { Data } from '../../flow/checker.js';
import { mapStrings } from '../../flow/expression.js';
import { isGroup, type Retry, type Task } from '../../flow/model.js';
import { millisecondsOf } from '../../flow/shapes.js';
import { respelled } from './foreign-templates.js';
import type { Site } from './site.js';
import { condition } from './templates.js';

/** The spellings of a level that a flow may use, where Kestra's is not just the same in capitals. */
const LEVELS: Record<string, string> = { VERBOSE: 'TRACE', INFORMATION: 'INFO', WARNING: 'WARN', FATAL: 'ERROR' };
const DURATIONS = ['interval', 'minInterval', 'maxInterval', 'maxDuration'] as const;

export function kestraLevel(level: unknown): unknown {
  return typeof level === 'string' ? (LEVELS[level.toUpperCase()] ?? level.toUpperCase()) : level;
}

/** Java reads no weeks, and a fraction only in the seconds. */
export function javaDuration(duration: string | undefined): string | undefined {
  const isJavas = duration === undefined || /^P(\d+D)?(T(\d+H)?(\d+M)?([\d.]+S)?)?$/.test(duration);
  return isJavas ? duration : `PT${millisecondsOf(duration) / 1000}S`;
}

/** Such a retry is Kestra's own, and stays where it is written. */
export const restartsFlow = (retry: unknown): boolean =>
  (retry as Retry | undefined)?.behavior === 'CREATE_NEW_EXECUTION';

/**
 * With a retry on the flow or on a group, Kestra runs the handlers after the first attempt, and may end in SUCCESS. So
 * each task gets the retry that it inherits, and the flow and its groups get none.
 */
function retryOf(task: Task): Retry | undefined {
  const inherits = !isGroup(task) && !(task.kind === 'foreign' && task.nested.length > 0);
  const staysPut = restartsFlow(task.retry) || (task.kind === 'foreign' && !inherits);
  const retry = staysPut ? task.common.retry : inherits ? task.retry : undefined;
  return retry && { ...retry, ...Object.fromEntries(DURATIONS.map((name) => [name, javaDuration(retry[name])])) };
}

/** The fields that every task has. */
export function commonFields(task: Task, site: Site): Data {
  const { description, disabled, runIf, timeout, logLevel, ...rest } = task.common;
  const isSkipped = disabled && task.kind !== 'foreign';
  return {
    description,
    ...(mapStrings(rest, (text) => respelled(text, site)) as Data),
    ...(disabled && !isSkipped && { disabled }),
    // Kestra takes a disabled task out of the flow, so that a Dag would wait for it for ever.
    runIf: isSkipped ? 'false' : runIf === undefined ? undefined : condition(runIf, site),
    timeout: javaDuration(timeout),
    retry: retryOf(task),
    // At DEBUG, Kestra logs a request's address, in which it does not recognise a secret that is percent-encoded.
    logLevel: kestraLevel(logLevel ?? (task.kind === 'http' ? 'INFO' : undefined)),
  };
}
