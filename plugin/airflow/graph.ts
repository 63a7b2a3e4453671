import { createHash } from 'node:crypto';
import { asTyped } from '../../runner/job/index.js';
import type { Data } from '../flow/checker.js';
import type { Problem } from '../flow/document.js';
import { isTemplated, Unsupported } from '../flow/expression.js';
import { loopValues } from '../flow/loop-values.js';
import {
  allTasks,
  type Block,
  type Flow,
  type GroupTask,
  isGroup,
  type JobTask,
  type Task,
  tasksIn,
} from '../flow/model.js';
import { isSharded } from '../flow/shards.js';
import { type AirflowOptions, jobOperator, type Operator, operatorFor, retryArgs, timedelta } from './operators.js';
import { Code, python, type Surroundings, templateCode } from './python.js';

export interface Node {
  id: string;
  name: string;
  args: Data;
  after: string[];
  /** A mapped task has this: the list of its shards, and the arguments that Airflow's scheduler needs. */
  mapped?: { shards: Code; scheduling: Data };
}

interface Place {
  values: string[];
  /** Python expressions that must all be true for a task in this place to run. */
  conditions: string[];
}

/** The id of an iteration ends in the loop's value, or in a digest of it if an id cannot hold its characters. */
function operatorId(taskId: string, values: string[]): string {
  const digest = (value: string): string => createHash('sha256').update(value).digest('hex').slice(0, 8);
  return [taskId, ...values.map((value) => (/^[\w-]{1,40}$/.test(value) ? value : digest(value)))].join('.');
}

/** The arguments of an operator that runtime.py acts on. */
function behaviourOf({ common }: Task, conditions: string[]): Data {
  return {
    run_if: conditions.length > 0 ? new Code(`lambda c: ${conditions.join(' and ')}`) : undefined,
    allow_failure: common.allowFailure || undefined,
  };
}

function schedulingOf({ common, retry }: Task): Data {
  return { execution_timeout: timedelta(common.timeout), ...retryArgs(retry) };
}

/**
 * Flattens a flow into Airflow's tasks. Each method takes the nodes that must end first, and gives those that end last.
 * The default trigger rule is `none_failed`, so a skipped task holds nothing up and a failure reaches all that follows.
 */
export class Graph {
  readonly nodes: Node[] = [];
  readonly problems: Problem[] = [];
  /**
   * Airflow limits the tasks at once for a whole DAG and not for a group, so the lowest of the flow's limits applies.
   */
  mostAtOnce = Infinity;
  readonly #loops = new Map<string, number>();

  constructor(
    private readonly flow: Flow,
    private readonly options: AirflowOptions,
  ) {
    const loops = tasksIn(flow)
      .filter(isGroup)
      .filter(({ kind }) => kind === 'foreach');
    for (const { id } of loops.flatMap(({ tasks }) => allTasks(tasks)))
      this.#loops.set(id, (this.#loops.get(id) ?? 0) + 1);
    const place = { values: [], conditions: [] };
    // No task's id starts with an underscore, so this id cannot clash with one.
    this.#withHandlers(flow, '_flow', place, [], 0, this.#inOrder(flow.tasks, place, []));
  }

  #add(id: string, name: string, args: Data, after: string[], mapped?: Node['mapped']): string[] {
    this.nodes.push({ id, name, args, after: [...new Set(after)], mapped });
    return [id];
  }

  #inOrder(tasks: Task[], place: Place, after: string[]): string[] {
    return tasks.reduce((previous, task) => this.#task(task, place, previous), after);
  }

  /**
   * Airflow passes a failure on at once, so a block's last tasks can be over while a sibling of the failed one still
   * runs. What must come after a block therefore waits for every node in it.
   */
  #afterAll(id: string, first: number, ends: string[]): string[] {
    const inside = this.nodes.slice(first).map((node) => node.id);
    return this.#add(id, 'EmptyOperator', { trigger_rule: 'all_done' }, [...inside, ...ends]);
  }

  /**
   * `started` tells a failure inside the block from one before it, after which its handlers have nothing to do.
   * `first` is the index of the block's first node.
   */
  #withHandlers(
    { errors, finally: last }: Block,
    owner: string,
    place: Place,
    started: string[],
    first: number,
    ends: string[],
  ): string[] {
    if (errors.length + last.length === 0) return ends;
    const id = (role: string): string => `${operatorId(owner, place.values)}.-${role}`;
    const reached = (marker: string): string => `c["ti"].xcom_pull(task_ids=${python(marker)})`;
    const inside = { ...place, conditions: [...place.conditions, ...started.map(reached)] };
    let done = this.#afterAll(id('done'), first, ends);
    // Airflow always runs a task that has nothing before it, so an empty block gets no error handlers.
    if (errors.length > 0 && ends.length > 0) {
      const failed = this.#add(
        id('failed'),
        'PythonOperator',
        { python_callable: new Code('lambda: True'), trigger_rule: 'one_failed' },
        ends,
      );
      const firstHandler = this.nodes.length;
      const handled = this.#inOrder(errors, { ...inside, conditions: [...inside.conditions, ...failed.map(reached)] }, [
        ...done,
        ...failed,
      ]);
      done = this.#afterAll(id('handled'), firstHandler, handled);
    }
    // Airflow takes a run's state from its last tasks, so this task carries a failure past the handlers.
    return this.#add(id('end'), 'EmptyOperator', {}, [...ends, ...this.#inOrder(last, inside, done)]);
  }

  #group(task: GroupTask, place: Place, before: string[]): string[] {
    const { kind, tasks, dependsOn, properties, common } = task;
    if (common.timeout || common.allowFailure) throw new Unsupported('timeout or allowFailure on a group of tasks');
    const marker = { python_callable: new Code('lambda: True') };
    const hasHandlers = task.errors.length + task.finally.length > 0;
    const started = hasHandlers
      ? this.#add(`${operatorId(task.id, place.values)}.-start`, 'PythonOperator', marker, before)
      : [];
    const after = hasHandlers ? started : before;
    const first = this.nodes.length;
    const limit = kind === 'foreach' ? (properties.concurrencyLimit ?? 1) : (properties.concurrent ?? 0);
    const isChain = kind === 'foreach' && limit === 1;
    if (limit > 0 && !isChain && (tasks.some(isGroup) || (kind === 'foreach' && tasks.length > 1))) {
      throw new Unsupported(
        'a limit on branches of several tasks, since it limits tasks and would interleave the branches',
      );
    }
    let ends: string[];
    if (kind === 'sequential') {
      ends = this.#inOrder(tasks, place, after);
    } else if (kind === 'foreach') {
      if (isTemplated(properties.values)) throw new Unsupported('a ForEach whose values are an expression');
      const iterate = (previous: string[], value: string): string[] =>
        this.#inOrder(tasks, { ...place, values: [...place.values, value] }, previous);
      const values = loopValues(properties.values, task.id);
      ends = limit === 1 ? values.reduce(iterate, after) : values.flatMap((value) => iterate(after, value));
    } else {
      const built = new Map<string, string[]>();
      const build = (id: string): string[] => {
        const needs = Object.hasOwn(dependsOn, id) ? dependsOn[id] : [];
        if (!built.has(id))
          built.set(
            id,
            this.#task(
              tasks.find((child) => child.id === id)!,
              place,
              needs.length > 0 ? needs.flatMap(build) : after,
            ),
          );
        return built.get(id)!;
      };
      ends = tasks.flatMap(({ id }) => build(id));
    }
    if (limit > (kind === 'foreach' ? 1 : 0)) this.mostAtOnce = Math.min(this.mostAtOnce, limit);
    return this.#withHandlers(task, task.id, place, started, first, ends.length > 0 ? ends : after);
  }

  /** The publishing step has the task's own id, so that its outputs are where later tasks look. */
  #sharded(task: JobTask, { conditions }: Place, around: Surroundings, after: string[]): string[] {
    const id = operatorId(task.id, around.values);
    const scheduling = schedulingOf(task);
    const sound = (steps: string[]): string => `not failed_step(c, ${python(id)}, ${python(steps)})`;
    const step = (command: string, needs: string[]): Operator => {
      const { name, args } = jobOperator(this.flow, task, around, this.options, command);
      // A step whose failure is allowed ends as a success in Airflow, but it still has to hold up the later steps.
      const held = task.common.allowFailure && needs.length > 0 ? [sound(needs)] : [];
      return { name, args: { ...args, ...behaviourOf(task, [...held, ...conditions]) } };
    };
    const [plan, load, publish] = [step('plan', []), step('load', ['plan']), step('publish', ['plan', 'load'])];
    let planned = this.#add(`${id}.-plan`, plan.name, { ...plan.args, ...scheduling }, after);
    const count = templateCode(asTyped(task.properties.shards), around);
    let shards = new Code(`list(range(${count instanceof Code ? `int(${count.source})` : Number(count)}))`);
    if (count instanceof Code) {
      // Airflow fails a task that maps over a skipped one, so this task always runs and may return an empty list.
      const isDue = [sound(['plan']), ...conditions].join(' and ');
      const python_callable = new Code(`lambda **c: ${shards.source} if ${isDue} else []`);
      planned = this.#add(`${id}.-shards`, 'PythonOperator', { python_callable }, planned);
      shards = new Code(`dag.get_task(${python(planned[0])}).output`);
    }
    const loaded = this.#add(`${id}.-load`, load.name, load.args, planned, { shards, scheduling });
    return this.#add(id, publish.name, { ...publish.args, ...scheduling }, loaded);
  }

  #task(task: Task, outer: Place, after: string[]): string[] {
    const { runIf, disabled } = task.common;
    if (disabled || task.kind === 'foreign') return after;
    const around: Surroundings = {
      flow: this.flow,
      values: outer.values,
      loopsAround: (id) => this.#loops.get(id) ?? 0,
      operatorId,
    };
    try {
      const own = runIf === undefined ? [] : [`is_true(${python(templateCode(runIf, around))})`];
      const place = { ...outer, conditions: [...outer.conditions, ...own] };
      if (task.kind === 'if' || task.kind === 'subflow') throw new Unsupported(task.type);
      if (isGroup(task)) return this.#group(task, place, after);
      if (task.kind === 'job' && isSharded(task)) return this.#sharded(task, place, around, after);
      const { name, args } = operatorFor(this.flow, task, around, this.options);
      const all = { ...args, ...behaviourOf(task, place.conditions), ...schedulingOf(task) };
      return this.#add(operatorId(task.id, place.values), name, all, after);
    } catch (error) {
      if (!(error instanceof Unsupported)) throw error;
      this.problems.push({ path: task.path, message: `Airflow has no equal of ${error.message}.` });
      return after;
    }
  }
}
