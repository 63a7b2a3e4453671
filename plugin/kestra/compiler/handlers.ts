import type { Data } from '../../flow/checker.js';
import type { Block, Task } from '../../flow/model.js';
import { check, inOrder, mayFail, mayWarn, type Node, type Outcome, sequence, watched } from './outcomes.js';
import type { Site } from './site.js';

export type CompileTask = (task: Task, site: Site) => Node;

/**
 * The `tasks`, `errors` and `finally` of a flow or a Sequential. Left to itself, Kestra goes on after a handler that has
 * failed, does not wait for a handler's retry, and ignores the outcome of `finally`.
 */
export function withHandlers(name: string, block: Block, own: Node[], site: Site, compile: CompileTask): Data {
  const tasks = inOrder(own, site);
  const handlers = (part: 'errors' | 'finally', asOne: boolean): Node[] | undefined => {
    const list = block[part];
    const nodes = inOrder(
      list.map((task) => compile(task, site)),
      site,
    );
    const isSafe =
      !list.some(({ retry }) => retry) && (list.length < 2 || (!asOne && !list.slice(0, -1).some(mayFail)));
    if (!isSafe) return [sequence(site.compilation.freshId(`${name}-${part}`), nodes)];
    return nodes.length > 0 ? nodes : undefined;
  };
  const possible = { FAILED: block.finally.some(mayFail), WARNING: block.finally.some(mayWarn) };
  const outcomes = (Object.keys(possible) as Outcome[]).filter((outcome) => possible[outcome]);
  const errors = handlers('errors', false);
  const last = handlers('finally', outcomes.length > 0);
  if (outcomes.length === 0) return { tasks, errors, finally: last };

  const { node, ended } = watched(last![0], site);
  const body = { ...sequence(site.compilation.freshId(`${name}-body`), tasks), errors, finally: [node] };
  return { tasks: [body, ...outcomes.map((outcome) => check(last![0].id, outcome, ended(outcome), site))] };
}
