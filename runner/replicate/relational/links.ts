import type { ForeignKey } from '../../engines/api/index.js';
import { changesReferrers, displayName, idOf } from '../../sql/index.js';
import type { Replica } from './replica.js';

/** A foreign key to a table of the pipeline, in the target's names. */
export interface Link {
  key: ForeignKey;
  parent: Replica;
  /** Absent for a table that is not in the pipeline. */
  child?: Replica;
}

export type InnerLink = Required<Link>;

export const isInner = (link: Link): link is InnerLink => link.child !== undefined;

export const named = (names: string[]): { name: string }[] => names.map((name) => ({ name }));

export function linksOf(replicas: Replica[], keys: ForeignKey[]): Link[] {
  const byTable = new Map(replicas.map((replica) => [idOf(replica.plan.table), replica]));
  return keys.flatMap((key) => {
    const parent = byTable.get(idOf(key.parent));
    return parent ? { key, parent, child: byTable.get(idOf(key.table)) } : [];
  });
}

/**
 * Translates the source's foreign keys that join two of the pipeline's tables by replicated columns into the target's
 * names.
 */
export function linksFromSource(replicas: Replica[], keys: ForeignKey[]): InnerLink[] {
  const bySource = new Map(replicas.map((replica) => [idOf(replica.plan.source.name), replica]));
  const inTarget = ({ plan: { source } }: Replica, names: string[]): string[] =>
    names.map((name) => source.destination.columns[source.columns.findIndex((column) => column.name === name)]);
  return keys.flatMap((key) => {
    const [child, parent] = [key.table, key.parent].map((name) => bySource.get(idOf(name)));
    if (!child || !parent) return [];
    const [columns, parentColumns] = [inTarget(child, key.columns), inTarget(parent, key.parentColumns)];
    if (![...columns, ...parentColumns].every(Boolean)) return [];
    return {
      key: { ...key, table: child.plan.table, columns, parent: parent.plan.table, parentColumns },
      parent,
      child,
    };
  });
}

const pairingOf = ({ columns, parentColumns }: ForeignKey): string =>
  JSON.stringify(columns.map((name, i) => [name, parentColumns[i]]).sort());

/** Whether one of the `others` joins the same columns, and does the same to the child's rows on that event. */
export function isMirrored({ key, parent, child }: Link, others: Link[], event: 'onDelete' | 'onUpdate'): boolean {
  return others.some(
    (other) =>
      other.parent === parent &&
      other.child === child &&
      pairingOf(other.key) === pairingOf(key) &&
      (other.key[event] === key[event] || (!changesReferrers(other.key[event]) && !changesReferrers(key[event]))),
  );
}

/** Whether changing the columns of the first key in its child changes what the second refers to. */
export const leadsTo = (first: Link, second: Link): boolean =>
  second.parent === first.child && second.key.parentColumns.some((name) => first.key.columns.includes(name));

export const describeKey = ({ name, table }: ForeignKey): string =>
  `The target's foreign key ${name} of ${displayName(table)}`;
