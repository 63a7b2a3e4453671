import { Failure, quoted } from '../errors.js';

/**
 * The tasks in the order that they run. Indexes come before foreign keys, since some servers would otherwise make their
 * own indexes for those keys.
 */
export const TASKS = [
  'translate',
  'create',
  'transfer',
  'diff',
  'copy_pk',
  'copy_ak',
  'copy_index',
  'copy_default',
  'copy_fk',
] as const;

export type Task = (typeof TASKS)[number];

export function invalid(label: string, message: string): Failure {
  return new Failure('CONFLICTING_SETTINGS', `${label}: ${message}`);
}

function nonsenseIn(tasks: Task[]): string | undefined {
  const has = (task: Task): boolean => tasks.includes(task);
  if (has('translate') && !has('create') && tasks.length > 1)
    return 'only create uses what translate finds. Add create, or leave out translate';
  if (has('create') && has('diff') && !has('transfer'))
    return 'diff would look at tables that create has left empty. Add transfer';
  if (has('create') && has('copy_fk') && !has('copy_pk') && !has('copy_ak'))
    return 'new tables have no keys for copy_fk to refer to. Add copy_pk';
  return undefined;
}

/** Checks a list of tasks and puts it in order. The labels of the errors are MigratorXpress's. */
export function readTasks(typed: string[]): Task[] {
  const words = typed.map((word) => word.toLowerCase().replace('-', '_'));
  const unknown = words.find((word) => word !== 'all' && !TASKS.includes(word as Task));
  if (unknown) throw invalid('TASK_UNKNOWN', `${quoted(unknown)} is no task. Use all, or some of ${TASKS.join(', ')}.`);
  const named = words.flatMap((word) => (word === 'all' ? TASKS : (word as Task)));
  const twice = named.find((task, i) => named.indexOf(task) < i);
  if (twice) throw invalid('TASK_DUPLICATED', `--tasklist holds ${twice} twice. Name each task once.`);
  const tasks = TASKS.filter((task) => named.includes(task));
  const nonsense = nonsenseIn(tasks);
  if (nonsense) throw invalid('TASK_BAD_SEQUENCE', `incorrect task sequence: ${nonsense}.`);
  return tasks;
}
