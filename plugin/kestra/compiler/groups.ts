import type { GroupTask, Task } from '../../flow/model.js';
import { commonFields } from './common-fields.js';
import { type CompileTask, withHandlers } from './handlers.js';
import { compileLoop, needsChecks } from './loops.js';
import { inOrder, type Node, sequence } from './outcomes.js';
import { hidesFailures, sideBySide } from './side-by-side.js';
import { inside, type Site } from './site.js';
import { condition } from './templates.js';

function compileIf({ type, properties, branches }: GroupTask, id: string, site: Site, compile: CompileTask): Node[] {
  const branch = (tasks: Task[]): Node[] | undefined =>
    tasks.length > 0
      ? inOrder(
          tasks.map((task) => compile(task, { ...inside(site), underOutputs: true })),
          site,
        )
      : undefined;
  const test = condition(properties.condition!, site);
  return [{ id, type, condition: test, then: branch(branches!.then), else: branch(branches!.else) }];
}

const BODIES = { parallel: sideBySide, dag: sideBySide, foreach: compileLoop, if: compileIf };

/**
 * Whether the group needs a Sequential around it, to hold its checks or its own fields. Kestra 2 runs a Loop's handlers
 * in each iteration and starts it whatever its `runIf` gives. A bad condition or list gets past handlers and `allowFailure`.
 */
function needsFrame(group: GroupTask, site: Site): boolean {
  const { runIf, disabled, allowFailure } = group.common;
  if (group.errors.length + group.finally.length > 0) return true;
  if (group.kind === 'parallel' || group.kind === 'dag') return hidesFailures(group);
  if (group.kind === 'if') return allowFailure === true;
  return runIf !== undefined || disabled === true || allowFailure === true || needsChecks(group, site);
}

export function compileGroup(group: GroupTask, site: Site, compile: CompileTask): Node {
  const fields = commonFields(group, site);
  const framed = (id: string, tasks: Node[]): Node => ({
    ...sequence(id, [], fields),
    ...withHandlers(group.id, group, tasks, inside(site), compile),
  });
  if (group.kind === 'sequential')
    return framed(
      group.id,
      group.tasks.map((task) => compile(task, inside(site))),
    );
  const body = BODIES[group.kind];
  if (!needsFrame(group, site)) {
    const [{ id, type, ...own }] = body(group, group.id, site, compile);
    return { id, type, ...fields, ...own };
  }
  // The frame takes the id, so that it shows the group's state. An If keeps its own, under which it has an output.
  const added = site.compilation.freshId(`${group.id}-${group.kind === 'if' ? 'steps' : 'tasks'}`);
  const [outer, inner] = group.kind === 'if' ? [added, group.id] : [group.id, added];
  return framed(outer, body(group, inner, inside(site), compile));
}
