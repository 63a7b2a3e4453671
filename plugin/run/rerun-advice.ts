import { jsonInLine } from '../../runner/log/index.js';
import { outputsUsedBy } from '../flow/references.js';
import type { TaskRun, UnstartedTask } from './task-run.js';

/** Writes the value of `--only` as a shell needs it. */
function asArgument(entries: string[]): string {
  const isPlain = entries.every((entry) => /^[\w.:-]+$/.test(entry));
  return isPlain ? entries.join() : `'${jsonInLine(entries).replaceAll("'", '\\u0027')}'`;
}

/**
 * Suggests the `--only` that repeats the failed tasks, or just their failed tables, and the one that also runs the
 * tasks that did not start.
 */
export function rerunAdvice(failures: TaskRun[], unstarted: UnstartedTask[] = []): string {
  const tried = failures.filter(({ attempts }) => attempts > 0);
  // In a loop, --only would also repeat the iterations that succeeded.
  if (tried.length === 0 || tried.some(({ id, label }) => id !== label)) return '';
  // A task that failed in its condition or its inputs would be missing from the list.
  if (failures.some(({ attempts, error, children }) => attempts === 0 && error && children.length === 0)) return '';
  // A task that ended without listing its failed tables may have loaded some, and we do not know which.
  if (tried.some(({ hasTables, vars }) => hasTables && !Array.isArray(vars.failedTables))) return '';
  const failedIn = ({ vars }: TaskRun): string[] =>
    Array.isArray(vars.failedTables) ? vars.failedTables.map(String) : [];
  // A migration's or a diff's tables cannot be chosen here, and the whole task would repeat those that succeeded.
  if (tried.some((run) => !run.hasTables && failedIn(run).length > 0)) return '';
  const entries = tried.flatMap((run) =>
    failedIn(run).length > 0 ? failedIn(run).map((table) => `${run.id}:${table}`) : run.id,
  );
  const running = new Set([...tried.map(({ id }) => id), ...unstarted.map(({ task }) => task.id)]);
  const remaining = unstarted
    // A log message cannot be written without the outputs that it quotes, and is no reason to repeat their tasks.
    .filter(({ task }) => task.kind !== 'log' || outputsUsedBy(task).every((id) => running.has(id)))
    .flatMap(({ task, tables }) => tables?.map((table) => `${task.id}:${table}`) ?? task.id);
  if (remaining.length === 0) return ` To redo what failed, add --only ${asArgument(entries)}`;
  const all = asArgument([...entries, ...remaining]);
  return ` To finish the flow, add --only ${all} or, to leave out what did not start, add --only ${asArgument(entries)}`;
}
