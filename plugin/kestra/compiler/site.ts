import type { ContainerOptions } from '../../executors/container-options.js';
import type { Path } from '../../flow/expression.js';
import { type Flow, type GroupTask, isGroup, type Task, tasksIn } from '../../flow/model.js';
import { InvalidFlow } from '../../flow/read-flow.js';

export const KESTRA_VERSIONS = ['2', '1.3'] as const;
export const CORE = 'io.kestra.plugin.core';

export interface KestraOptions extends ContainerOptions {
  kestraVersion: (typeof KESTRA_VERSIONS)[number];
  /** Jobs become the task types of rowferry's own plugin. */
  native?: boolean;
}

export const isWithin = (path: Path, start: Path): boolean => start.every((step, i) => path[i] === step);

/** What all parts of one compiled flow share. */
export class Compilation {
  readonly isVersion2: boolean;
  readonly tasks: Map<string, Task>;
  /** The loops around each task by its id, outermost first. A loop is not around its own handlers. */
  readonly #loops = new Map<string, GroupTask[]>();
  readonly #ids: Set<string>;

  constructor(
    readonly flow: Flow,
    readonly options: KestraOptions,
  ) {
    this.isVersion2 = options.kestraVersion === '2';
    this.tasks = new Map(tasksIn(flow).map((task) => [task.id, task]));
    this.#ids = new Set(this.tasks.keys());
    for (const loop of tasksIn(flow)
      .filter(isGroup)
      .filter(({ kind }) => kind === 'foreach')) {
      for (const { id } of tasksIn({ tasks: loop.tasks, errors: [], finally: [] }))
        this.#loops.set(id, [...this.loopsAround(id), loop]);
    }
  }

  loopsAround(id: string): GroupTask[] {
    return this.#loops.get(id) ?? [];
  }

  /** An id for a task that the compiler adds. It gets a number if another task has it. */
  freshId(wanted: string): string {
    let id = wanted;
    for (let n = 2; this.#ids.has(id); n++) id = `${wanted}-${n}`;
    this.#ids.add(id);
    return id;
  }

  refuse(path: Path, message: string): never {
    throw new InvalidFlow(this.flow.document, [{ path, message }]);
  }
}

/** Where in the compiled flow an expression stands, which decides how it is spelled. */
export interface Site {
  compilation: Compilation;
  /** The place in the flow's file that a refusal names. */
  path: Path;
  /** Outermost first. */
  loops: GroupTask[];
  /** Another task lies between the innermost loop and this place. */
  nested?: boolean;
  /** A task around this place may have outputs, which gives it an entry in Kestra 1.3's `parents`. */
  underOutputs?: boolean;
  /** A worker renders a task's own properties. The executor renders all else, and cannot read the log. */
  onWorker?: boolean;
  /** It is within the left side of `??`. */
  beforeFallback?: boolean;
}

export const inside = (site: Site): Site => ({ ...site, nested: true });

/** The value of each loop around the site, outermost first. On 1.3, only a loop's own children have `taskrun.value`. */
export function loopValuesAt({ compilation, loops, nested, underOutputs }: Site): string[] {
  return loops.map((_, i) => {
    const outwards = loops.length - 1 - i;
    if (compilation.isVersion2) return outwards === 0 ? 'item.value' : `item.parents[${i}].value`;
    const parent = nested ? outwards : outwards - 1;
    if (parent < 0) return 'taskrun.value';
    if (underOutputs) return `(parents | jq('.[].taskrun.value | strings') | slice(${parent}, ${parent + 1}) | first)`;
    return `${parent === 0 ? 'parent' : `parents[${parent}]`}.taskrun.value`;
  });
}
