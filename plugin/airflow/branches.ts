import { isTemplated } from '../flow/expression.js';
import { loopValues } from '../flow/loop-values.js';
import type { GroupTask, Task } from '../flow/model.js';
import { deepCode } from './expressions.js';
import { behind, idAt, mappedOver, type Nodes, type Place } from './nodes.js';

/* The groups whose branches run side by side. Airflow can limit tasks but not branches, so those take turns. */

type InOrder = (tasks: Task[], place: Place, after: string[]) => string[];

/** Lets the branches of one group start in their order, at most `limit` at a time. A limit of 0 is none. */
class Turns {
  #count = 0;
  #previous: string[] = [];

  constructor(
    private readonly nodes: Nodes,
    private readonly group: GroupTask,
    private readonly place: Place,
    private readonly limit: number,
  ) {}

  #watched(suffix: string, place: Place, build: () => string[]): string[] {
    const { nodes } = this;
    const [first, id] = [nodes.all.length, idAt(this.place, this.group.id)];
    const ends = build();
    const over = nodes.afterAll(`${id}.-over${suffix}`, place, first, ends);
    if (this.limit === 1 && suffix) this.#previous = over;
    else nodes.join(`${id}.-outcome${suffix}`, place, ends);
    return ends;
  }

  #turn(number: number | undefined, place: Place, after: string[]): string[] {
    const { group, limit } = this;
    const args = {
      group: idAt(this.place, group.id),
      limit,
      number,
      is_loop: group.kind === 'foreach',
      trigger_rule: 'all_done',
    };
    const role = number === undefined ? 'turn' : `turn_${number}`;
    return this.nodes.step(group.id, role, 'Turn', args, { ...place, values: this.place.values }, after);
  }

  add(place: Place, after: string[], build: (place: Place, after: string[]) => string[]): string[] {
    const number = this.#count++;
    if (this.limit === 0) return build(place, after);
    if (this.limit > 1 && number >= this.limit) {
      this.#previous = this.#turn(number, place, [...after, ...this.#previous]);
      place = behind(place, this.#previous);
    }
    return this.#watched(`_${number}`, place, () => build(place, [...after, ...this.#previous]));
  }

  addMapped(place: Place, after: string[], build: (place: Place, after: string[]) => string[]): string[] {
    if (this.limit === 0) return build(place, after);
    const turn = this.#turn(undefined, place, after);
    return this.#watched('', place, () => build(behind(place, turn), [...after, ...turn]));
  }
}

export function loop(nodes: Nodes, task: GroupTask, place: Place, after: string[], inOrder: InOrder): string[] {
  const { values: written, concurrencyLimit: limit = 1 } = task.properties;
  const body = (own: Place, before: string[]): string[] => inOrder(task.tasks, own, before);
  const at = (value: string | null): Place => ({ ...place, values: [...place.values, value] });
  if (isTemplated(written)) {
    const listed = nodes.step(task.id, 'values', 'Values', { items: deepCode(written) }, place, after);
    const each = mappedOver(behind(at(null), listed), { id: idAt(place, task.id), over: listed[0] });
    return [...listed, ...new Turns(nodes, task, place, limit).addMapped(each, listed, body)];
  }
  const values = loopValues(written, task.id);
  if (limit === 1) return values.reduce((previous, value) => body(at(value), previous), after);
  const turns = new Turns(nodes, task, place, limit < values.length ? limit : 0);
  return values.flatMap((value) => turns.add(at(value), after, body));
}

/** A Parallel is a Dag without dependencies. Its tasks take their turns in the order in which they can become ready. */
export function graph(nodes: Nodes, task: GroupTask, place: Place, after: string[], inOrder: InOrder): string[] {
  const { tasks, dependsOn, properties } = task;
  const limit = properties.concurrent ?? 0;
  const turns = new Turns(nodes, task, place, limit < tasks.length ? limit : 0);
  const needsOf = ({ id }: Task): string[] => (Object.hasOwn(dependsOn, id) ? dependsOn[id] : []);
  const ends = new Map<string, string[]>();
  const ready = tasks.filter((child) => needsOf(child).length === 0);
  for (const child of ready) {
    const before = needsOf(child).length > 0 ? needsOf(child).flatMap((id) => ends.get(id)!) : after;
    ends.set(
      child.id,
      turns.add(place, before, (own, earlier) => inOrder([child], own, earlier)),
    );
    const freed = tasks.filter((other) => needsOf(other).includes(child.id));
    ready.push(...freed.filter((other) => needsOf(other).every((id) => ends.has(id))));
  }
  return [...ends.values()].flat();
}
