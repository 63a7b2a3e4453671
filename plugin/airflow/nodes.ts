import { createHash } from 'node:crypto';
import type { Data } from '../flow/checker.js';
import { Unsupported } from '../flow/expression.js';
import type { Flow } from '../flow/model.js';

/** One of Airflow's task groups, which folds the nodes of one of the flow's tasks together. */
export interface Group {
  id: string;
  parent?: Group;
}

/** A group of tasks that Airflow repeats: a number of times, or for each item that the task `over` lists. */
export interface Mapping extends Group {
  over: string | number;
}

/** One of Airflow's tasks. `name` is its class in the provider's module `flow`. */
export interface Node {
  id: string;
  name: string;
  args: Data;
  after: string[];
  mapping?: Mapping;
  group?: Group;
}

export interface Place {
  flow: Flow;
  /** The start of each id in this flow. It is empty except in a subflow. */
  prefix: string;
  /** The values of the loops around the task. Null stands for that of a loop which is mapped. */
  values: (string | null)[];
  /** The nearest gate, which has to have opened for a task here to run, and for an If the branch. */
  gate?: string;
  branch?: string;
  mapping?: Mapping;
  /** The nearest group, unless the mapping is nearer. */
  group?: Group;
}

/** An id ends in each loop's value, or in a digest of one that it cannot hold or that looks like a gate's name. */
export function idAt({ prefix, values }: Place, taskId: string): string {
  const digest = (value: string): string => createHash('sha256').update(value).digest('hex').slice(0, 8);
  const part = (value: string | null): string =>
    value === null ? '-each' : /^(?!-[a-z])[\w-]{1,40}$/.test(value) ? value : digest(value);
  return prefix + [taskId, ...values.map(part)].join('.');
}

export const behind = (place: Place, [gate]: string[], branch?: string): Place => ({ ...place, gate, branch });

export function mappedOver(place: Place, mapping: Mapping): Place {
  if (place.mapping) throw new Unsupported('shards or computed values inside a ForEach whose values are computed');
  return { ...place, mapping: { ...mapping, parent: place.group }, group: undefined };
}

const LONGEST_ID = 240;
/** Loops and subflows are written out, so a short flow can stand for any number of tasks. */
export const MOST_NODES = 10_000;

export class TooManyNodes extends Error {}

/**
 * Each method takes the nodes that must end first, and gives those that end last. The default trigger rule is
 * `none_failed`, so a skipped task holds nothing up and a failure reaches all that follows.
 */
export class Nodes {
  readonly all: Node[] = [];

  #add(id: string, name: string, args: Data, { mapping, group }: Place, after: string[]): string[] {
    if (id.length > LONGEST_ID) throw new Unsupported(`a task id of more than ${LONGEST_ID} characters`);
    if (this.all.length >= MOST_NODES) throw new TooManyNodes();
    this.all.push({ id, name, args, after: [...new Set(after)], mapping, group });
    return [id];
  }

  /** Adds a task that runs on a worker for the flow's task `taskId`. A role is added to its id. */
  step(taskId: string, role: string, name: string, args: Data, place: Place, after: string[]): string[] {
    const { gate, branch, values } = place;
    const id = idAt(place, taskId) + (role && `.-${role}`);
    const where = {
      gate,
      branch,
      flow_task: id === taskId ? undefined : taskId,
      values: values.length ? values : undefined,
    };
    return this.#add(id, name, { ...where, ...args }, place, after);
  }

  /** Fails if one of the nodes before it has. */
  join(id: string, place: Place, after: string[]): string[] {
    return this.#add(id, 'Join', {}, place, after);
  }

  /**
   * Succeeds when all nodes from the index `first` on have ended, in any way. Airflow passes a failure on at once, so a
   * block's last tasks can be over while a sibling of the failed one still runs.
   */
  afterAll(id: string, place: Place, first: number, ends: string[]): string[] {
    const inside = this.all.slice(first).map((node) => node.id);
    return this.#add(id, 'Join', { trigger_rule: 'all_done' }, place, [...inside, ...ends]);
  }
}
