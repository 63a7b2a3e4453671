import { setMaxListeners } from 'node:events';
import pLimit from 'p-limit';
import { messageOf } from '../../runner/errors.js';
import { failureFields } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import { loopValues } from '../flow/loop-values.js';
import { type Block, type GroupTask, isGroup, type LeafTask, type Task } from '../flow/model.js';
import { isTrue, render, renderDeep, type Scope } from '../flow/render.js';
import { runToEnd, type Setting, withTimeout } from './attempts.js';
import {
  closeRun,
  hasFailed,
  openRun,
  type Place,
  type State,
  type TaskRun,
  type UnstartedTask,
  worstOf,
} from './record.js';

function freshSignal(): AbortSignal {
  const { signal } = new AbortController();
  setMaxListeners(0, signal);
  return signal;
}

/** Runs a flow's tasks in their order, and keeps what became of each. */
export class Scheduler {
  readonly runs: TaskRun[] = [];
  /** This object has no prototype, since the values of loops become its keys. */
  readonly #outputs = Object.create(null) as Data;

  constructor(private readonly setting: Setting) {}

  runFlow(stop: AbortSignal): Promise<State> {
    setMaxListeners(0, stop);
    const { flow } = this.setting;
    const place = { values: [], siblings: this.runs, stop };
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

  #runGroup(task: GroupTask, outer: Place, run: TaskRun): Promise<State> {
    return withTimeout(task.common.timeout, outer.stop, async (stop) => {
      const place = { ...outer, siblings: run.children, stop };
      const failed = (error: unknown): State => {
        run.error = this.setting.log.redactor.mask(messageOf(error));
        run.failure = failureFields(error);
        return 'FAILED';
      };
      // A group's own timeout counts as a failure. Only a stop from outside makes it KILLED.
      const judged = (state: State): State => (state === 'KILLED' && !outer.stop.aborted ? failed(stop.reason) : state);
      const body = { sequential: () => this.#inOrder(task.tasks, place), foreach: () => this.#forEach(task, place) };
      const state = task.kind === 'parallel' || task.kind === 'dag' ? this.#asGraph(task, place) : body[task.kind]();
      return judged(await this.#withHandlers(task, place, state.then(judged, failed)));
    });
  }

  async #runLeaf(task: LeafTask, place: Place, run: TaskRun): Promise<State> {
    const { state, outputs } = await runToEnd({ ...this.setting, scope: this.#scopeAt(place) }, task, place, run);
    this.#keep(task, place, outputs);
    return state;
  }

  async #run(task: Task, place: Place): Promise<State> {
    if (task.common.disabled || !this.setting.selection.runs(task)) return this.#skip(task, place);
    const run = openRun(task, place, this.setting.log);
    if (place.stop.aborted) {
      run.unstarted = this.#dueIn(task);
      return 'KILLED';
    }
    try {
      const { runIf } = task.common;
      if (runIf === undefined || isTrue(render(runIf, this.#scopeAt(place)))) {
        run.state = await (isGroup(task)
          ? this.#runGroup(task, place, run)
          : this.#runLeaf(task as LeafTask, place, run));
      }
    } catch (error) {
      Object.assign(run, {
        state: 'FAILED',
        error: this.setting.log.redactor.mask(messageOf(error)),
        failure: failureFields(error),
      });
    }
    if (run.state === 'FAILED' && task.common.allowFailure) run.state = 'WARNING';
    closeRun(run, this.setting.log);
    return run.state;
  }

  #skip(task: Task, place: Place): State {
    return openRun(task, place, this.setting.log).state;
  }

  /** Skips a task because of an earlier failure. */
  #holdUp(task: Task, place: Place): State {
    const run = openRun(task, place, this.setting.log);
    run.unstarted = this.#dueIn(task);
    return run.state;
  }

  /** Lists a group's tasks one by one, since `--only` may have chosen just some of them. */
  #dueIn(task: Task): UnstartedTask[] {
    const { selection } = this.setting;
    if (task.common.disabled || !selection.runs(task)) return [];
    return isGroup(task)
      ? task.tasks.flatMap((inner) => this.#dueIn(inner))
      : [{ task, tables: selection.tablesOf(task) }];
  }

  /** Inside loops, a task's outputs are nested under the value of each loop, as in Kestra. */
  #keep({ id }: Task, { values }: Place, outputs: Data): void {
    const keys = [id, ...values];
    const parent = keys
      .slice(0, -1)
      .reduce((level, key) => (level[key] ??= Object.create(null)) as Data, this.#outputs);
    parent[keys.at(-1)!] = outputs;
  }

  #scopeAt({ values }: Place): Scope {
    const { scope } = this.setting;
    return { ...scope, values: { ...scope.values, outputs: this.#outputs, taskrun: { value: values.at(-1) } } };
  }
}
