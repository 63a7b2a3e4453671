import { asTyped } from '../../runner/job/index.js';
import type { Data } from '../flow/checker.js';
import type { Problem } from '../flow/document.js';
import { isTemplated, Unsupported } from '../flow/expression.js';
import { readInput } from '../flow/inputs.js';
import { type Block, type Flow, type GroupTask, isGroup, type JobTask, type SubflowTask } from '../flow/model.js';
import type { LeafTask, Task } from '../flow/model.js';
import { isSharded } from '../flow/shards.js';
import { secretsNeeded } from '../run/execution-scope.js';
import { EVERYTHING } from '../run/selection.js';
import { graph, loop } from './branches.js';
import { deepCode } from './expressions.js';
import { behind, idAt, mappedOver, MOST_NODES, type Node, Nodes, type Place, TooManyNodes } from './nodes.js';
import { jobOperator, operatorFor, schedulingOf } from './operators.js';
import type { AirflowOptions } from './options.js';

/** No task's id starts with an underscore, so this id cannot clash with one. */
const FLOW = '_flow';

function described({ id, namespace, inputs, variables }: Flow): Data {
  const specs = inputs.map((input) => {
    const { type, defaults, required, values, min, max, validator } = input;
    if (defaults !== undefined) readInput(input, defaults);
    const text = defaults === undefined ? undefined : asTyped(defaults);
    return { id: input.id, type, defaults: text, required, values, min, max, validator };
  });
  return { id, namespace, inputs: specs, variables };
}

/** The arguments by which one of Airflow's tasks follows a task's `runIf` and `allowFailure`. */
function behaviourOf({ common }: Task): Data {
  return { run_if: deepCode(common.runIf), allow_failure: common.allowFailure || undefined };
}

/** Flattens a flow and its subflows into Airflow's tasks. */
export class Graph {
  readonly problems: Problem[] = [];
  readonly #nodes = new Nodes();
  /** The nodes whose allowed failure does not make the state of a subflow around them WARNING. */
  readonly #quiet = new Set<string>();

  constructor(
    private readonly flow: Flow,
    private readonly options: AirflowOptions,
  ) {
    const secrets = [...new Set(secretsNeeded(flow, EVERYTHING))];
    const skips = flow.schedules.some((one) => !one.disabled && one.recoverMissedSchedules !== 'LAST');
    const args = { flow: described(flow), secrets, skips_missed: skips || undefined };
    const outside = { flow, prefix: '', values: [] };
    const started = this.#nodes.step(FLOW, 'start', 'Start', args, outside, []);
    try {
      // Airflow takes a run's state from its last tasks, so this task carries each failure to the end.
      this.#nodes.join(`${FLOW}.-state`, outside, this.#flow(behind(outside, started), started));
    } catch (error) {
      if (!(error instanceof TooManyNodes)) throw error;
      const message = `On Airflow this would be more than ${MOST_NODES} tasks. Use "tables", or split the flow.`;
      this.problems.push({ path: ['tasks'], message });
    }
  }

  get nodes(): Node[] {
    return this.#nodes.all;
  }

  #flow(place: Place, started: string[]): string[] {
    return this.#withHandlers(place.flow, FLOW, place, () => this.#inOrder(place.flow.tasks, place, started));
  }

  readonly #inOrder = (tasks: Task[], place: Place, after: string[]): string[] =>
    tasks.reduce((previous, task) => this.#task(task, place, previous), after);

  /** `place` is behind the block's own gate, so after a failure before the block its handlers have nothing to do. */
  #withHandlers({ errors, finally: last }: Block, owner: string, place: Place, body: () => string[]): string[] {
    const nodes = this.#nodes;
    const first = nodes.all.length;
    const ends = body();
    if (errors.length + last.length === 0) return ends;
    let done = nodes.afterAll(`${idAt(place, owner)}.-done`, place, first, ends);
    if (errors.length > 0) {
      const firstHandler = nodes.all.length;
      const failed = nodes.step(owner, 'failed', 'Gate', { trigger_rule: 'one_failed' }, place, ends);
      const handled = this.#inOrder(errors, behind(place, failed), [...done, ...failed]);
      done = nodes.afterAll(`${idAt(place, owner)}.-handled`, place, firstHandler, [...done, ...handled]);
    }
    return [...ends, ...this.#inOrder(last, place, done)];
  }

  /** Evaluates `runIf` once for several of Airflow's tasks or tries, and with `allowFailure` stops their failures. */
  #gated(task: Task, place: Place, after: string[], body: (place: Place, after: string[]) => string[]): string[] {
    const nodes = this.#nodes;
    const first = nodes.all.length;
    const excuses = (task.common.allowFailure && (isGroup(task) || isSharded(task))) || undefined;
    const gate = nodes.step(task.id, 'start', 'Gate', { ...behaviourOf(task), excuses }, place, after);
    const ends = body(behind(place, gate), gate);
    return excuses ? [...gate, ...nodes.afterAll(`${idAt(place, task.id)}.-allowed`, place, first, ends)] : ends;
  }

  #groupBody(task: GroupTask, place: Place, after: string[]): string[] {
    if (task.kind === 'sequential') return this.#inOrder(task.tasks, place, after);
    if (task.kind !== 'if') {
      const ends = (task.kind === 'foreach' ? loop : graph)(this.#nodes, task, place, after, this.#inOrder);
      return ends.length > 0 ? ends : after;
    }
    const gate = this.#nodes.step(task.id, '', 'If', { condition: deepCode(task.properties.condition) }, place, after);
    return Object.entries(task.branches!).flatMap(([name, tasks]) =>
      this.#inOrder(tasks, behind(place, gate, name), gate),
    );
  }

  #group(task: GroupTask, outer: Place, before: string[]): string[] {
    const { timeout, runIf, allowFailure } = task.common;
    if (timeout) throw new Unsupported('a timeout on a group of tasks');
    const run = (place: Place, after: string[]): string[] =>
      this.#withHandlers(task, task.id, place, () => this.#groupBody(task, place, after));
    const needsGate = runIf !== undefined || allowFailure || task.errors.length + task.finally.length > 0;
    return needsGate ? this.#gated(task, outer, before, run) : run(outer, before);
  }

  /** A subflow's tasks become tasks of this DAG, so that it needs no other DAG to be there and unpaused. */
  #subflow(task: SubflowTask, place: Place, after: string[]): string[] {
    const [nodes, flow] = [this.#nodes, task.flow!];
    const { inputs = {}, transmitFailed } = task.properties;
    if (task.common.timeout) throw new Unsupported('a timeout on a subflow');
    if (flow.concurrency)
      throw new Unsupported('a concurrency limit on a subflow, whose tasks join those of its caller');
    if (flow.fields.disabled) throw new Unsupported('a subflow that is disabled');
    const { run_if, allow_failure } = behaviourOf(task);
    const excuses = transmitFailed === false || allow_failure;
    const first = nodes.all.length;
    const args = { flow: described(flow), given: deepCode(inputs), run_if, allow_failure, excuses };
    const started = nodes.step(task.id, 'start', 'Start', args, place, after);
    this.#flow(behind({ ...place, flow, prefix: `${idAt(place, task.id)}.`, values: [] }, started), started);
    const end = { start: started[0], transmit_failed: transmitFailed, allow_failure, trigger_rule: 'all_done' };
    const inside = nodes.all.slice(first).map(({ id }) => id);
    const quiet = inside.filter((id) => this.#quiet.has(id));
    if (transmitFailed === false) for (const id of inside.slice(1)) this.#quiet.add(id);
    return [...started, ...nodes.step(task.id, '', 'Subflow', { ...end, quiet }, place, inside)];
  }

  /** The publishing step has the task's own id, so that its outputs are where later tasks look. */
  #sharded(task: JobTask, place: Place, after: string[]): string[] {
    const id = idAt(place, task.id);
    const step = (command: string, own: Place, before: string[]): string[] => {
      const { name, args } = jobOperator(place.flow, task, this.options, command);
      const role = command === 'publish' ? '' : command;
      return this.#nodes.step(task.id, role, name, { ...args, sharded: id, ...schedulingOf(task) }, own, before);
    };
    const { shards } = task.properties;
    let planned = step('plan', place, after);
    if (isTemplated(shards))
      planned = this.#nodes.step(task.id, 'shards', 'Values', { count: deepCode(shards) }, place, planned);
    const each = mappedOver(place, { id, over: isTemplated(shards) ? planned[0] : Number(shards) });
    return step('publish', place, [...planned, ...step('load', each, planned)]);
  }

  #leaf(task: LeafTask, outer: Place, before: string[]): string[] {
    const { runIf, allowFailure } = task.common;
    if (task.kind === 'job' && isSharded(task)) {
      const run = (place: Place, after: string[]): string[] => this.#sharded(task, place, after);
      return runIf !== undefined || allowFailure ? this.#gated(task, outer, before, run) : run(outer, before);
    }
    const { name, args } = operatorFor(outer.flow, task, this.options);
    const add = (place: Place, after: string[], own?: Data): string[] =>
      this.#nodes.step(
        task.id,
        '',
        name,
        { ...args, ...behaviourOf(task), ...schedulingOf(task), ...own },
        place,
        after,
      );
    if (runIf === undefined || !task.retry) return add(outer, before);
    return this.#gated(task, outer, before, (place, after) => add(place, after, { run_if: undefined }));
  }

  #task(task: Task, outer: Place, after: string[]): string[] {
    if (task.common.disabled || task.kind === 'foreign') return after;
    const isSeveral = isGroup(task) || isSharded(task) || task.kind === 'subflow';
    const place = isSeveral ? { ...outer, group: { id: idAt(outer, task.id), parent: outer.group } } : outer;
    const first = this.nodes.length;
    try {
      if (isGroup(task)) return this.#group(task, place, after);
      return task.kind === 'subflow' ? this.#subflow(task, place, after) : this.#leaf(task, place, after);
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      const problem = { path: task.path, message: `Airflow has no equal of ${error.message}.` };
      const inSubflow = { path: ['tasks'], message: `In ${place.flow.document.describe(problem)}` };
      const found = place.flow === this.flow ? problem : inSubflow;
      // Each iteration of a loop finds the same problem.
      if (!this.problems.some(({ path, message }) => String(path) === String(found.path) && message === found.message))
        this.problems.push(found);
      return after;
    } finally {
      if (task.common.allowWarning) for (const { id } of this.nodes.slice(first)) this.#quiet.add(id);
    }
  }
}
