import { Failure, quoted } from '../../runner/errors.js';
import { didYouMean } from '../../runner/job/index.js';
import { fansOut } from '../flow/job-settings.js';
import { allTasks, type Flow, isGroup, type Task, tasksIn } from '../flow/model.js';
import { outputsUsedBy } from '../flow/references.js';

/** What `--only` chose. */
export interface Selection {
  runs(task: Task): boolean;
  tablesOf(task: Task): string[] | undefined;
}

export const EVERYTHING: Selection = { runs: () => true, tablesOf: () => undefined };

/** Each entry is a task's id, `task:table`, or a table if only one task has `tables`. */
export function select(flow: Flow, entries: string[]): Selection {
  if (entries.length === 0) throw new Failure('USAGE', '--only is empty. Name a task, or leave it out.');
  const tasks = tasksIn(flow);
  const fanOuts = tasks.filter(fansOut);
  const tables = new Map<Task, string[]>();
  const whole: Task[] = [];
  const chosen = entries.map((entry) => {
    const [id, ...rest] = entry.split(':');
    const named = tasks.find((task) => task.id === id);
    const task = named ?? (fanOuts.length === 1 ? fanOuts[0] : undefined);
    const table = named ? rest.join(':') : entry;
    if (!task) {
      const hint =
        didYouMean(
          id,
          tasks.map((candidate) => candidate.id),
        ) || ' Name a table as TASK:TABLE.';
      throw new Failure('USAGE', `--only names ${quoted(id)}, which is no task of this flow.${hint}`);
    }
    if (table && !fanOuts.includes(task))
      throw new Failure('USAGE', `--only names a table of ${quoted(id)}, which has no "tables" to choose from.`);
    if (table) tables.set(task, [...(tables.get(task) ?? []), table]);
    else whole.push(task);
    return task;
  });
  for (const task of allTasks(whole)) tables.delete(task);
  const around = tasks.filter((task) => allTasks([task]).some((inner) => chosen.includes(inner)));
  // The handlers of whatever runs still apply.
  const handlers = [flow, ...around.filter(isGroup)].flatMap((block) => [...block.errors, ...block.finally]);
  const running = new Set([...around, ...allTasks([...chosen, ...handlers])]);
  // A task may not run without the tasks whose outputs it reads. A fallback would replace the missing output, and an
  // incremental load would start over.
  for (const task of [...around, ...allTasks(chosen)].filter(({ kind }) => kind !== 'log')) {
    const absent = outputsUsedBy(task).find((id) => ![...running].some((other) => other.id === id));
    if (absent)
      throw new Failure(
        'USAGE',
        `${quoted(task.id)} reads the outputs of ${quoted(absent)}. Add that to --only, if it may run again.`,
      );
  }
  return { runs: (task) => running.has(task), tablesOf: (task) => tables.get(task) };
}
