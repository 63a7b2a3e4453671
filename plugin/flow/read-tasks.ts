import { quoted } from '../../runner/errors.js';
import { didYouMean, fieldsOf, likelyMeant } from '../../runner/job/index.js';
import { checkJob } from './check-job.js';
import { type Checker, type Data, isData } from './checker.js';
import type { Path } from './expression.js';
import { jobShape } from './job-settings.js';
import { runsWithoutKestra } from './kestra-tasks.js';
import type { Block, GroupTask, Retry, Task } from './model.js';
import { CORE_TASKS, type GroupKind, JOB_TASKS, millisecondsOf, type Shape, TASK } from './shapes.js';

export interface PluginDefault {
  type: string;
  values: Data;
  forced?: boolean;
}

const TASK_LISTS = ['tasks', 'then', 'else', 'errors', 'finally'];
const TYPES = [...JOB_TASKS.keys(), ...Object.keys(CORE_TASKS)];

function pick(data: Data, keep: (name: string) => boolean): Data {
  return Object.fromEntries(Object.entries(data).filter(([name]) => keep(name)));
}

/** As in Kestra, mappings such as `env` are merged, and anything else is replaced. */
function merged(under: Data, over: Data): Data {
  const entries = Object.entries(over).map(([name, value]): [string, unknown] => [
    name,
    isData(value) && isData(under[name]) ? merged(under[name], value) : value,
  ]);
  return { ...under, ...Object.fromEntries(entries) };
}

/** The tasks that are in a cycle of dependencies, or wait for one. */
function findCycle(dependsOn: Record<string, string[]>): string[] {
  const waiting = new Map(Object.entries(dependsOn));
  for (let before = Infinity; waiting.size < before;) {
    before = waiting.size;
    for (const [id, needs] of waiting) if (!needs.some((need) => waiting.has(need))) waiting.delete(id);
  }
  return [...waiting.keys()];
}

export class TaskReader {
  constructor(
    private readonly checker: Checker,
    private readonly defaults: PluginDefault[],
  ) {}

  block(fields: Data, path: Path, retry: Retry | undefined): Block {
    const list = (name: string): Task[] => this.#list(fields, name, path, retry);
    return { tasks: list('tasks'), errors: list('errors'), finally: list('finally') };
  }

  #list(fields: Data, name: string, path: Path, retry: Retry | undefined): Task[] {
    return ((fields[name] ?? []) as unknown[]).map((task, i) => this.task(task, [...path, name, i], retry));
  }

  /**
   * A default for a whole family of types reaches only those that have the property. It skips a property that a type
   * has two names for, such as a migration's `tables`, which selects tables in another way than a transfer's list does.
   */
  #withDefaults(task: Data, type: string, shape: Shape | undefined): Data {
    const job = JOB_TASKS.get(type);
    const secondNames = job ? fieldsOf(job.schema).map(([, { name }]) => name) : [];
    const valuesOf = (forced: boolean): Data[] =>
      this.defaults
        .filter((entry) => type.startsWith(entry.type) && (entry.forced ?? false) === forced)
        .sort((a, b) => a.type.length - b.type.length)
        .map((entry) =>
          pick(entry.values, (name) => entry.type === type || !shape || (name in shape && !secondNames.includes(name))),
        );
    return [...valuesOf(false), pick(task, (name) => task[name] !== null), ...valuesOf(true)].reduce(merged);
  }

  task(written: unknown, path: Path, inherited: Retry | undefined): Task {
    const { checker } = this;
    const type = isData(written) && typeof written.type === 'string' ? written.type : '';
    const job = JOB_TASKS.get(type);
    const listed = Object.hasOwn(CORE_TASKS, type) ? CORE_TASKS[type] : undefined;
    const own = job ? jobShape(job) : listed?.shape;
    const whole = own && { ...TASK, ...own };
    // A default for a property that only Kestra knows must not be dropped from a type that may have it.
    const given = isData(written) ? this.#withDefaults(written, type, listed?.partial ? undefined : whole) : written;
    const needsKestra = listed?.partial && !runsWithoutKestra(checker, listed.kind, whole!, given, path);
    const core = needsKestra ? undefined : listed;
    const known = needsKestra ? undefined : whole;
    const fields = checker.shape(given, known ?? TASK, path, !known);
    const common: Task['common'] = pick(fields, (name) => name in TASK && name !== 'id' && name !== 'type');
    const properties = pick(fields, (name) => !(name in TASK));
    const base = { id: fields.id as string, type, path, common, properties, retry: common.retry ?? inherited };
    if (common.retry) this.checkRetry(common.retry, [...path, 'retry']);

    if (job) {
      checkJob(checker, job, properties, path);
      return { ...base, kind: 'job', job };
    }
    if (!listed) this.#reportUnknownType(type, path);
    if (!core) return this.#foreign(base);
    if (core.kind === 'subflow') return { ...base, kind: core.kind, retry: undefined } as Task;
    const isGroup = 'errors' in core.shape;
    return isGroup ? this.#group(core.kind as GroupKind, base) : ({ ...base, kind: core.kind } as Task);
  }

  #group(kind: GroupKind, base: Omit<Task, 'kind'>): GroupTask {
    const { checker } = this;
    const { path, properties } = base;
    const group = { ...base, kind, properties: pick(properties, (name) => !TASK_LISTS.includes(name)) };
    for (const name of ['tasks', 'then'].filter((list) => (properties[list] as unknown[] | undefined)?.length === 0))
      checker.error([...path, name], `"${name}" is empty.`);
    if (kind === 'if') {
      const [then, otherwise] = ['then', 'else'].map((name) => this.#list(properties, name, path, base.retry));
      const handlers = this.block(properties, path, base.retry);
      return {
        ...group,
        ...handlers,
        tasks: [...then, ...otherwise],
        branches: { then, else: otherwise },
        dependsOn: {},
      };
    }
    if ((properties.onChildFailure ?? 'CONTINUE') !== 'CONTINUE')
      checker.onlyKestra([...path, 'onChildFailure'], 'Stopping the siblings of a failed task');
    if (kind !== 'dag') return { ...group, ...this.block(properties, path, base.retry), dependsOn: {} };
    return {
      ...group,
      ...this.block({ ...properties, tasks: [] }, path, base.retry),
      ...this.#dag(properties.tasks, path, base.retry),
    };
  }

  checkRetry({ type, behavior, ...rest }: Retry, path: Path): void {
    const needed = {
      constant: ['interval'],
      exponential: ['interval', 'maxInterval'],
      random: ['minInterval', 'maxInterval'],
    }[type];
    const missing = needed?.find((name) => !(name in rest));
    if (missing) this.checker.error(path, `A ${type} retry needs "${missing}".`);
    if (!('maxAttempts' in rest) && !('maxDuration' in rest))
      this.checker.error(path, 'A retry needs "maxAttempts" or "maxDuration".');
    const { delayFactor, minInterval, maxInterval } = rest;
    if (typeof delayFactor === 'number' && delayFactor < 1)
      this.checker.error([...path, 'delayFactor'], '"delayFactor" is at least 1.');
    if (minInterval && maxInterval && millisecondsOf(minInterval) > millisecondsOf(maxInterval))
      this.checker.error([...path, 'minInterval'], '"minInterval" is longer than "maxInterval".');
    if (behavior === 'CREATE_NEW_EXECUTION') this.checker.onlyKestra([...path, 'behavior'], behavior);
  }

  #dag(written: unknown, path: Path, retry: Retry | undefined): Pick<GroupTask, 'tasks' | 'dependsOn'> {
    const nodes = (Array.isArray(written) ? written : []) as { task: unknown; dependsOn?: string[] }[];
    const tasks = nodes.map(({ task }, i) => this.task(task, [...path, 'tasks', i, 'task'], retry));
    const ids = tasks.map(({ id }) => id ?? '');
    const dependsOn = Object.fromEntries(
      nodes.map((node, i) => [ids[i], Array.isArray(node.dependsOn) ? node.dependsOn : []]),
    );
    ids.forEach((id, i) => {
      for (const need of dependsOn[id].filter((other) => !ids.includes(other))) {
        this.checker.error(
          [...path, 'tasks', i, 'dependsOn'],
          `This Dag has no task ${quoted(need)}.${didYouMean(need, ids)}`,
        );
      }
    });
    const cycle = findCycle(dependsOn);
    if (cycle.length > 0)
      this.checker.error([...path, 'tasks'], `A cycle of dependencies holds up ${cycle.slice(0, 10).join(', ')}.`);
    return { tasks, dependsOn };
  }

  #reportUnknownType(type: string, path: Path): void {
    const short = TYPES.find((known) => known.toLowerCase().endsWith(`.${type.toLowerCase()}`));
    const meant = short ?? likelyMeant(type, TYPES);
    const hint = meant ? ` Did you mean ${quoted(meant)}?` : '';
    if (/^rowferry\./i.test(type) || short)
      this.checker.error([...path, 'type'], `Unknown task type ${quoted(type)}.${hint}`);
    else if (type) this.checker.onlyKestra([...path, 'type'], `The task type ${type}`, hint);
  }

  /** Any mapping with an id and a type inside a task that only Kestra can run is taken for a subtask. */
  #foreign(base: Omit<Task, 'kind'>): Task {
    const { path, retry } = base;
    const nested: Task[] = [];
    const adopt = (value: unknown, at: Path, inList: boolean): unknown => {
      if (Array.isArray(value)) return value.map((item, i) => adopt(item, [...at, i], true));
      if (!isData(value)) return value;
      if (
        (inList || at.at(-1) === 'task') &&
        'id' in value &&
        typeof value.type === 'string' &&
        value.type.includes('.')
      ) {
        return nested[nested.push(this.task(value, at, retry)) - 1];
      }
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, adopt(item, [...at, name], false)]));
    };
    return { ...base, kind: 'foreign', properties: adopt(base.properties, path, false) as Data, nested };
  }
}
