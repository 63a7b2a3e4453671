import type { GroupTask } from '../../flow/model.js';
import type { CompileTask } from './handlers.js';
import { check, mayFail, type Node, sequence, watched } from './outcomes.js';
import { inside, type Site } from './site.js';
import { eachText } from './templates.js';
import { joined, operand } from './values.js';

/*
 * Kestra ends a Parallel or a Dag when its first child fails, without waiting for the others or starting those that are
 * due. So each child that may fail runs in a branch that allows the failure, and a check after the group fails instead.
 */

/** A flow that asks Kestra to stop the siblings of a failed task gets Kestra's own behaviour. */
const stopsSiblings = ({ properties }: GroupTask): boolean => (properties.onChildFailure ?? 'CONTINUE') !== 'CONTINUE';

export const hidesFailures = (group: GroupTask): boolean =>
  !stopsSiblings(group) && group.tasks.length > 1 && group.tasks.some(mayFail);

const needsOf = ({ dependsOn }: GroupTask, id: string): string[] => (Object.hasOwn(dependsOn, id) ? dependsOn[id] : []);

function upstreamOf(group: GroupTask, id: string): string[] {
  const ids = new Set(needsOf(group, id));
  for (const need of ids) for (const further of needsOf(group, need)) ids.add(further);
  return [...ids];
}

/** Gives the group under the id, and any check that has to follow it. */
export function sideBySide(group: GroupTask, id: string, site: Site, compile: CompileTask): Node[] {
  const failures = new Map<string, string>();
  const children = group.tasks.map((task) => {
    const compiled = compile(task, inside(site));
    if (!hidesFailures(group) || !mayFail(task)) return compiled;
    const { node, ended } = watched(compiled, site);
    failures.set(task.id, ended('FAILED'));
    return node;
  });
  const branches = new Map(
    group.tasks.map(({ id: child }, i): [string, Node] => {
      const blockers = upstreamOf(group, child).flatMap((need) => failures.get(need) ?? []);
      if (!failures.has(child) && blockers.length === 0) return [child, children[i]];
      const runIf = blockers.length > 0 ? `{{ not ${operand(joined('or', ...blockers))} }}` : undefined;
      return [
        child,
        sequence(site.compilation.freshId(`${child}-branch`), [children[i]], { runIf, allowFailure: true }),
      ];
    }),
  );
  const tasks = [...branches].map(([child, task]) => {
    const needs = needsOf(group, child).map((need) => branches.get(need)!.id);
    return group.kind === 'dag' ? { task, ...(needs.length > 0 && { dependsOn: needs }) } : task;
  });
  const { onChildFailure, ...properties } = group.properties;
  const own = {
    id,
    type: group.type,
    ...eachText(properties, site),
    ...(stopsSiblings(group) && { onChildFailure }),
    tasks,
  };
  return failures.size > 0 ? [own, check(group.id, 'FAILED', joined('or', ...failures.values()), site)] : [own];
}
