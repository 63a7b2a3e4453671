import type { Data } from '../../flow/checker.js';
import { isTemplated } from '../../flow/expression.js';
import { type GroupTask, isGroup, type Task } from '../../flow/model.js';
import { CORE, inside, loopValuesAt, type Site } from './site.js';
import { joined, member } from './values.js';

/*
 * Where Kestra would act on a failure too early or not at all, the compiled flow hides the failure from it, and a check
 * fails at the moment when `flow run` would.
 */

export type Outcome = 'FAILED' | 'WARNING';
/** A task of the compiled flow. */
export type Node = Data & { id: string };

export const CHECK_FAILED = 'A task failed in';

function breaks(task: Task): boolean {
  if (task.common.disabled) return false;
  if (task.kind !== 'log' && !isGroup(task)) return true;
  const decisive = isGroup(task) ? [...task.tasks, ...task.finally] : [];
  return isTemplated([task.common.runIf, task.properties]) || decisive.some(mayFail);
}

export const mayFail = (task: Task): boolean => !task.common.allowFailure && breaks(task);

export function mayWarn(task: Task): boolean {
  if (task.common.allowWarning === true || (!breaks(task) && !isGroup(task))) return false;
  if (task.common.allowFailure || ['subflow', 'foreign'].includes(task.kind)) return true;
  return isGroup(task) ? [...task.tasks, ...task.finally].some(mayWarn) : task.retry?.warningOnRetry === true;
}

export function sequence(id: string, tasks: Node[], fields: Data = {}): Node {
  return { id, type: `${CORE}.flow.Sequential`, ...fields, tasks };
}

/**
 * Tasks that run one after another. While one of them waits for its retry, Kestra 2.0.0 takes the task before it for the
 * last that ran, and starts a second copy. As the first task of a Sequential, it has no such task before it.
 */
export function inOrder(nodes: Node[], { compilation }: Site): Node[] {
  return nodes.map((node, i) =>
    compilation.isVersion2 && i > 0 && node.retry ? sequence(compilation.freshId(`${node.id}-attempts`), [node]) : node,
  );
}

/** A task that ends with the outcome if `test` holds, and is skipped otherwise. */
export function check(name: string, outcome: Outcome, test: string, { compilation }: Site): Node {
  const warns = outcome === 'WARNING';
  return {
    id: compilation.freshId(`${name}-${warns ? 'warning' : 'check'}`),
    type: `${CORE}.execution.Fail`,
    runIf: `{{ ${test} }}`,
    errorMessage: `${CHECK_FAILED} ${name}${warns ? ', and that was allowed' : ''}.`,
    ...(warns && { allowFailure: true }),
  };
}

export const isConcurrent = (loop: GroupTask): boolean => (loop.properties.concurrencyLimit ?? 1) !== 1;

/** Kestra 1.3's `tasks` has one state for each id, which iterations that run side by side overwrite. */
const sharesStates = ({ compilation, loops }: Site): boolean => !compilation.isVersion2 && loops.some(isConcurrent);

function refuseIn(site: Site, what: string): never {
  const message = `Kestra 1.3 cannot tell the iterations of ${site.loops.findLast(isConcurrent)!.id} apart for ${what}. Set its concurrencyLimit to 1, or use Kestra 2.`;
  return site.compilation.refuse(site.path, message);
}

/** The `errors` that leave an output for a failure, and the test for that output in the iteration around a site. */
export function failureMark(name: string, site: Site): { errors: Node[]; isSet: (at: Site) => string } {
  // Of the outputs of an inner loop, Kestra 1.3 keeps only those of the iteration that started last.
  if (site.loops.slice(1).some(isConcurrent)) refuseIn(site, 'a failure inside them');
  const id = site.compilation.freshId(`${name}-failed`);
  const keysAt = (at: Site): string[] => loopValuesAt(at).map((value) => `[${value}]`);
  return {
    errors: [{ id, type: `${CORE}.output.OutputValues`, values: { failed: true } }],
    isSet: (at) => `(${member('outputs', id)}${keysAt(at).join('')} ?? null) != null`,
  };
}

/** Gives the task that takes the place of `node`, and tests for its outcome. These hold anywhere inside the site. */
export function watched(node: Node, site: Site): { node: Node; ended: (outcome: Outcome) => string } {
  if (!sharesStates(site)) {
    const state = joined('??', `${member('tasks', node.id)}.state`, "''");
    return { node, ended: (outcome) => joined('==', state, `'${outcome}'`) };
  }
  const { errors, isSet } = failureMark(node.id, site);
  return {
    node: sequence(site.compilation.freshId(`${node.id}-watch`), [node], { errors }),
    ended: (outcome) =>
      outcome === 'FAILED' ? isSet(inside(site)) : refuseIn(site, 'a failure that "finally" allows'),
  };
}
