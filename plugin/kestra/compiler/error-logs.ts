import type { Data } from '../../flow/checker.js';
import { stringsIn } from '../../flow/expression.js';
import { allTasks, type Flow, isGroup, tasksIn } from '../../flow/model.js';
import { isSharded } from '../../flow/shards.js';
import { HELPERS } from './helpers.js';
import { CHECK_FAILED } from './outcomes.js';
import { stepIds } from './shards.js';
import { CORE, isWithin, type Site } from './site.js';
import { member, quote } from './values.js';

/*
 * Kestra's errorLogs() gives the first 25 lines at level ERROR that it has stored so far, whatever became of their
 * tasks. `flow run` gives one entry for each task that has failed. So the entries are made from the tasks' states, and
 * the log only supplies the cause where a task has none among its outputs.
 */

/** The output in which a flow that is called hands its entries to its caller. */
const HANDED_UP = 'rowferryFailures';

const PROGRAM = `. as $in
| [ (.failed | map(.taskId) | unique[]) as $id
  | [$in.logs[] | select(.taskId == $id and ((.message // "") | startswith("${CHECK_FAILED}") | not))] as $lines
  | ($lines | map(.attemptNumber) | max) as $attempt
  | ($lines | map(select(.attemptNumber == $attempt)) | first) as $line
  | [$in.outputs[$id].outputs? | arrays | .[].outputs.failures[]?] as $iterations
  | [$in.outputs[$id] | .. | objects | .${HANDED_UP} | arrays | .[]] as $called
  | if $iterations != [] then $iterations[]
    elif $called != [] then $called | to_entries[] | .value + {caller: $id, at: $line.timestamp, rank: .key}
    elif $line == null and $in.leaves[$id] == null then empty
    else { taskId: ($in.leaves[$id] // $id), at: $line.timestamp,
      message: ([$in.outputs[$id] | .. | objects | .vars | objects | .error | strings][0] // $line.message // "It failed. See its log.") }
    end ]
| unique_by([.caller, .taskId]) | sort_by([.at // "last", .caller, .rank])[]
| select([.caller // .taskId] - $in.allowed != []) | {taskId, message}`;

function failures(logs: string, allowed: string[]): string {
  const sources = { logs, failed: "tasksWithState('FAILED')", outputs: 'outputs', leaves: `vars.${HELPERS}.leaves` };
  const members = Object.entries({ ...sources, allowed: `[${allowed.map(quote).join(', ')}]` });
  return `({${members.map(([name, code]) => `'${name}': ${code}`).join(', ')}} | jq(vars.${HELPERS}.failures))`;
}

export function errorLogs({ compilation, path, onWorker }: Site): string {
  // A handler inside a group still sees the failure that the group is going to allow.
  const forgiving = tasksIn(compilation.flow).filter((task) => task.common.allowFailure && !isWithin(path, task.path));
  const allowed = allTasks(forgiving.filter((task) => isGroup(task) || isSharded(task) || task.common.runIf));
  return failures(onWorker ? 'errorLogs()' : '[]', [...new Set(allowed.map(({ id }) => id))]);
}

/** The `outputs` of a Kestra 2 Loop, by which the failures in its iterations reach the flow. */
export function iterationFailures({ document, isCalled }: Flow): Data[] | undefined {
  if (!isCalled && !stringsIn(document.data).some(([text]) => text.includes('errorLogs'))) return undefined;
  return [{ id: 'failures', type: 'JSON', value: `{{ ${failures('[]', [])} }}` }];
}

/** A caller cannot read a subflow's log. So a flow that is called gathers its entries in a handler, and outputs them. */
export function withFailuresHandedUp(block: Data, site: Site): Data {
  const { compilation } = site;
  if (!compilation.flow.isCalled) return block;
  const id = compilation.freshId('flow-failures');
  const values = { entries: `{{ ${errorLogs({ ...site, onWorker: true })} }}` };
  const gather = { id, type: `${CORE}.output.OutputValues`, values };
  const output = { id: HANDED_UP, type: 'JSON', value: `{{ ${member('outputs', id)}.values.entries ?? '[]' }}` };
  return {
    ...block,
    errors: [gather, ...((block.errors ?? []) as Data[])],
    outputs: [...((compilation.flow.fields.outputs ?? []) as Data[]), output],
  };
}

/** `leaves` has the flow's own id for each task that can fail by itself on Kestra. */
export function errorLogHelpers(flow: Flow): Data {
  const leaves = tasksIn(flow).filter((task) => !isGroup(task) && !(task.kind === 'foreign' && task.nested.length > 0));
  const ids = leaves.flatMap((task) => (isSharded(task) ? stepIds(task) : [task.id]).map((id) => [id, task.id]));
  return { failures: PROGRAM, leaves: Object.fromEntries(ids) as Data };
}
