import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { messageOf } from '../../runner/errors.js';
import { failureFields } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import { loopValues } from '../flow/loop-values.js';
import { type Block, type GroupTask, isGroup, type LeafTask, type SubflowTask, type Task } from '../flow/model.js';
import { isTrue, render, renderDeep, type Scope } from '../flow/render.js';
import type { ExecutionContext } from './execution-scope.js';
import { runToEnd } from './run-to-end.js';
import { runSubflow } from './subflow.js';
import {
  closeRun,
  hasFailed,
  openRun,
  type Place,
  type State,
  type TaskRun,
  type UnstartedTask,
  worstOf,
} from './task-run.js';
import { withTimeout } from './timeout.js';

/** The tasks that have failed so far, the earliest first. A failure that was allowed is not among them. */
function errorLogsOf(runs: TaskRun[]): { taskId: string; message: string }[] {
  const failed = (run: TaskRun): TaskRun[] => {
    if (run.state === 'WARNING' || run.state === 'SUCCESS') return [];
    return [...run.children.flatMap(failed), ...(hasFailed(run.state) && run.error ? [run] : [])];
  };
  const inOrder = runs.flatMap(failed).sort((a, b) => a.endedAt - b.endedAt);
  return inOrder.map(({ id, error }) => ({ taskId: id, message: error! }));
}

function freshSignal(): AbortSignal {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  return signal;
}

/** Runs a flow's tasks in their order, and keeps what became of each. */
export class Scheduler {
  /** This object has no prototype, since the values of loops become its keys. */
  readonly #outputs = Object.create(null) as Data;

  constructor(
    private readonly context: ExecutionContext,
    private readonly runs: TaskRun[],
  ) {}

  runFlow(stop: AbortSignal): Promise<State> {
    setMaxListeners(0, stop);
    const { flow, prefix } = this.context;
    const place = { values: [], prefix, siblings: this.runs, stop };
    return this.#withHandlers(flow, place, this.#inOrder(flow.tasks, place));
  }

  async #withHandlers(block: Block, place: Place, body: Promise<State>): Promise<State> {
    const state = await body;
    // Handlers run after a timeout or Ctrl-C too, so they cannot share the tasks' stop signal.
    const afterwards = (): Place => ({ ...place, stop: place.stop.aborted ? freshSignal() : place.stop });
    if (state === 'FAILED') await this.#inOrder(block.errors, afterwards());
    return worstOf([state, await this.#inOrder(block.finally, afterwards())]);
  }

  async #inOrder(tasks: Task[], place: Place): Promise<State> {
    const states: State[] = [];
    for (const task of tasks)
      states.push(states.some(hasFailed) ? this.#holdUp(task, place) : await this.#run(task, place));
    return worstOf(states);
  }

  /** A Parallel is a Dag without dependencies. A failure holds up only what depends on it. */
  async #asGraph({ tasks, dependsOn, properties }: GroupTask, place: Place): Promise<State> {
    const limit = pLimit(properties.concurrent || Infinity);
    const started = new Map<string, Promise<State>>();
    const start = (task: Task): Promise<State> => {
      if (started.has(task.id)) return started.get(task.id)!;
      const needs = tasks.filter(({ id }) => Object.hasOwn(dependsOn, task.id) && dependsOn[task.id].includes(id));
      const state = Promise.all(needs.map(start)).then((states) => {
        if (!states.some(hasFailed)) return limit(() => this.#run(task, place));
        this.#holdUp(task, place);
        return worstOf(states);
      });
      started.set(task.id, state);
      return state;
    };
    return worstOf(await Promise.all(tasks.map(start)));
  }

  async #forEach(task: GroupTask, place: Place): Promise<State> {
    const values = loopValues(renderDeep(task.properties.values, this.#scopeAt(place)), task.id);
    const states: State[] = [];
    await pLimit((task.properties.concurrencyLimit ?? 1) || Infinity).map(values, async (value) => {
      if (!states.some(hasFailed))
        states.push(await this.#inOrder(task.tasks, { ...place, values: [...place.values, value] }));
    });
    return worstOf(states);
  }

  async #branch({ id, properties, branches }: GroupTask, place: Place): Promise<State> {
    const evaluationResult = isTrue(render(properties.condition!, this.#scopeAt(place)));
    this.#keep(id, place, { evaluationResult });
    for (const task of evaluationResult ? branches!.else : branches!.then) this.#skip(task, place);
    return this.#inOrder(evaluationResult ? branches!.then : branches!.else, place);
  }

  #runBody(task: GroupTask, place: Place): Promise<State> {
    if (task.kind === 'sequential') return this.#inOrder(task.tasks, place);
    if (task.kind === 'foreach') return this.#forEach(task, place);
    return task.kind === 'if' ? this.#branch(task, place) : this.#asGraph(task, place);
  }

  async #runSubflow(task: SubflowTask, place: Place, run: TaskRun): Promise<State> {
    const { id, state } = await withTimeout(task.common.timeout, place.stop, async (stop) => {
      const inputs = renderDeep(task.properties.inputs ?? {}, this.#scopeAt(place));
      const start = (context: ExecutionContext): Promise<State> => new Scheduler(context, run.children).runFlow(stop);
      const ended = await runSubflow(this.context, task.flow!, inputs, run.label, stop, start);
      // The task's own timeout counts as a failure, as a group's does.
      if (ended.state === 'KILLED' && !place.stop.aborted) throw stop.reason;
      return ended;
    });
    this.#keep(task.id, place, { executionId: id, state });
    return task.properties.transmitFailed === false && state !== 'KILLED' ? 'SUCCESS' : state;
  }

  #runGroup(task: GroupTask, outer: Place, run: TaskRun): Promise<State> {
    return withTimeout(task.common.timeout, outer.stop, async (stop) => {
      const place = { ...outer, siblings: run.children, stop };
      const failed = (error: unknown): State => {
        this.#noteCause(run, error);
        return 'FAILED';
      };
      // A group's own timeout counts as a failure. Only a stop from outside makes it KILLED.
      const judged = (state: State): State => (state === 'KILLED' && !outer.stop.aborted ? failed(stop.reason) : state);
      return judged(await this.#withHandlers(task, place, this.#runBody(task, place).then(judged, failed)));
    });
  }

  async #runLeaf(task: LeafTask, place: Place, run: TaskRun): Promise<State> {
    const { state, outputs } = await runToEnd({ ...this.context, scope: this.#scopeAt(place) }, task, place, run);
    this.#keep(task.id, place, outputs);
    return state;
  }

  async #run(task: Task, place: Place): Promise<State> {
    if (task.common.disabled || !this.context.selection.runs(task)) return this.#skip(task, place);
    const run = openRun(task, place, this.context.log);
    if (place.stop.aborted) {
      run.unstarted = this.#dueIn(task);
      return 'KILLED';
    }
    run.isOpen = true;
    try {
      const { runIf } = task.common;
      if (runIf === undefined || isTrue(render(runIf, this.#scopeAt(place)))) {
        if (isGroup(task)) run.state = await this.#runGroup(task, place, run);
        else if (task.kind === 'subflow') run.state = await this.#runSubflow(task, place, run);
        else run.state = await this.#runLeaf(task as LeafTask, place, run);
      }
    } catch (error) {
      run.state = place.stop.aborted ? 'KILLED' : 'FAILED';
      this.#noteCause(run, error);
    }
    if (run.state === 'FAILED' && task.common.allowFailure) run.state = 'WARNING';
    if (run.state === 'WARNING' && task.common.allowWarning) run.state = 'SUCCESS';
    closeRun(run, this.context.log);
    return run.state;
  }

  #noteCause(run: TaskRun, error: unknown): void {
    run.error = this.context.log.redactor.mask(messageOf(error));
    run.failure = failureFields(error);
  }

  #skip(task: Task, place: Place): State {
    return openRun(task, place, this.context.log).state;
  }

  /** Skips a task because of an earlier failure. */
  #holdUp(task: Task, place: Place): State {
    const run = openRun(task, place, this.context.log);
    run.unstarted = this.#dueIn(task);
    return run.state;
  }

  /** Lists a group's tasks one by one, since `--only` may have chosen just some of them. */
  #dueIn(task: Task): UnstartedTask[] {
    const { selection, prefix } = this.context;
    if (task.common.disabled || !selection.runs(task)) return [];
    return isGroup(task)
      ? task.tasks.flatMap((inner) => this.#dueIn(inner))
      : [{ task, name: prefix + task.id, tables: selection.tablesOf(task) }];
  }

  /** Inside loops, a task's outputs are nested under the value of each loop, as in Kestra. */
  #keep(id: string, { values }: Place, outputs: Data): void {
    const keys = [id, ...values];
    const parent = keys
      .slice(0, -1)
      .reduce((level, key) => (level[key] ??= Object.create(null)) as Data, this.#outputs);
    parent[keys.at(-1)!] = outputs;
  }

  #scopeAt({ values }: Place): Scope {
    const { scope } = this.context;
    const { runs } = this;
    const all = {
      ...scope.values,
      outputs: this.#outputs,
      taskrun: { value: values.at(-1) },
      // This walks every run so far, which a long loop could not afford for each of its tasks.
      get errorLogs(): unknown {
        return errorLogsOf(runs);
      },
    };
    return { ...scope, values: all };
  }
}
