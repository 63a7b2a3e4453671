import type { ForeignKey, TableName } from '../engines/api/index.js';
import { idOf } from '../sql/index.js';

/* The graph that foreign keys make of a set of tables, or of any items that stand for tables. */

export type Link<T> = [child: T, parent: T];

/** Gives a link for each foreign key that joins two of the items, or that joins one to itself. */
export function linksAmong<T>(items: T[], tableOf: (item: T) => TableName, keys: ForeignKey[]): Link<T>[] {
  const byTable = new Map<string, T[]>();
  for (const item of items) byTable.set(idOf(tableOf(item)), [...(byTable.get(idOf(tableOf(item))) ?? []), item]);
  const at = (table: TableName): T[] => byTable.get(idOf(table)) ?? [];
  return keys.flatMap((key) =>
    at(key.table).flatMap((child) => at(key.parent).map((parent): Link<T> => [child, parent])),
  );
}

function neighbours<T>(links: Link<T>[]): (item: T) => T[] {
  const next = new Map<T, T[]>();
  for (const [from, to] of links) {
    const known = next.get(from);
    if (known) known.push(to);
    else next.set(from, [to]);
  }
  return (item) => next.get(item) ?? [];
}

/** Makes a group for each start in turn, of the items that it reaches and that no earlier group holds. */
function reachableGroups<T>(starts: T[], next: (item: T) => T[]): T[][] {
  const seen = new Set<T>();
  const unseen = (item: T): boolean => !seen.has(item) && !!seen.add(item);
  const groups: T[][] = [];
  for (const start of starts) {
    const group = [start].filter(unseen);
    for (const item of group) group.push(...next(item).filter(unseen));
    if (group.length > 0) groups.push(group);
  }
  return groups;
}

const reversed = <T>(links: Link<T>[]): Link<T>[] => links.map(([child, parent]) => [parent, child]);

/** Items that are linked in either direction, however indirectly, share a group. */
export function groupsOf<T>(items: T[], links: Link<T>[]): T[][] {
  return reachableGroups(items, neighbours([...links, ...reversed(links)]));
}

/**
 * Orders the items so that parents come before children. The items of a cycle share a layer, and any other item has its
 * own.
 */
export function layersOf<T>(items: T[], links: Link<T>[]): T[][] {
  // This is Kosaraju's algorithm. It uses no recursion, since a chain of keys may be thousands of tables long.
  const children = neighbours(reversed(links));
  const entered = new Set<T>();
  const finished: T[] = [];
  const stack = items.map((item) => ({ item, leaving: false }));
  for (let step; (step = stack.pop());) {
    const { item, leaving } = step;
    if (leaving) finished.push(item);
    if (entered.has(item)) continue;
    entered.add(item);
    stack.push({ item, leaving: true }, ...children(item).map((child) => ({ item: child, leaving: false })));
  }
  return reachableGroups(finished.reverse(), neighbours(links));
}
