import type { Identity } from '../../api/index.js';
import { qualified } from '../sql.js';
import { holdsRows, type Member, type TableState } from './table-state.js';

/* Decides whether a table can be replicated from the log, and which key identifies its rows there. */

/** From this version on, the server refuses updates whose replica identity holds a column that it does not publish. */
const GUARDS_GENERATED_IDENTITY = 180_000;

const covers = (identity: string[] | null, key: string[]): boolean => key.every((name) => identity?.includes(name));

/** Returns a key of the whole table that every partition logs, or an empty list if there is none. */
export function keyOf({ columns, uniqueKeys, members }: TableState): string[] {
  const leaves = members.filter(holdsRows);
  const logged = columns.filter(({ generated }) => !generated).map(({ name }) => name);
  const key = uniqueKeys.find(
    ({ primary, columns: key }) =>
      covers(logged, key) &&
      leaves.every(({ full, identity }) => full || covers(identity, key)) &&
      // A unique key other than the primary key may hold NULLs, unless it is a replica identity.
      (primary || leaves.some(({ full }) => !full)),
  );
  return key?.columns ?? [];
}

export function identityOf(table: TableState): Identity {
  const unlogged = table.columns.flatMap(({ name: column, generated, largeObject }) => {
    if (generated) return { column, why: 'it is generated' };
    return largeObject ? { column, why: 'it points to a large object' } : [];
  });
  return { key: keyOf(table), unlogged };
}

function lackOfIdentity(table: TableState): string | undefined {
  const [root] = table.members;
  const partial = table.members.filter((member) => holdsRows(member) && !member.full);
  if (partial.length === 0 || keyOf(table).length > 0) return undefined;
  const primary = table.uniqueKeys.find(({ primary }) => primary)?.columns;
  const alter = (members: Member[], identity: string): string =>
    members.map((member) => `ALTER TABLE ${qualified(member)} REPLICA IDENTITY ${identity};`).join(' ');
  const danger = "and publishing it would break the application's updates and deletes";
  if (table.columns.some(({ name, generated }) => generated && primary?.includes(name)))
    return `${qualified(root)} has a generated column in its key, which the log omits. Run: ${alter(partial, 'FULL')}`;
  if (primary) {
    const astray = partial.filter(({ identity }) => !covers(identity, primary));
    return `${qualified(root)} does not log its primary key, ${danger}. Run: ${alter(astray, 'DEFAULT')}`;
  }
  const [lack, advice] = table.hasDeferrableKey
    ? ['has a deferrable primary key, which the log cannot use', 'Make the key NOT DEFERRABLE']
    : ['has no primary key', 'Add one'];
  return `${qualified(root)} ${lack}, ${danger}. ${advice}, or run: ${alter(partial, 'FULL')}`;
}

/** Lists the reasons why the table cannot be replicated from the log, each with its fix. */
export function faultsOf(table: TableState, versionNumber: number): string[] {
  const [root, ...rest] = table.members;
  const name = qualified(root);
  if (root.kind !== 'r' && root.kind !== 'p')
    return [`${name} is not a stored table, so the log holds nothing of it. Leave it out.`];
  if (root.kind === 'r' && rest.length > 0) {
    const children = `${name} has inheritance children, such as ${qualified(rest[0])}`;
    return [`${children}, whose rows a copy would mix with its own. Leave it out, and replicate the children.`];
  }
  const foreign = rest.find(({ kind }) => kind === 'f');
  if (foreign)
    return [
      `${name} has the foreign partition ${qualified(foreign)}, which is not in the log. Name the others instead.`,
    ];

  const leaves = table.members.filter(holdsRows);
  const faults = leaves
    .filter(({ logged }) => !logged)
    .map((leaf) => `${qualified(leaf)} is unlogged. Run: ALTER TABLE ${qualified(leaf)} SET LOGGED;`);
  if (table.hidesRows)
    faults.push(`${name} has row security, which the log ignores. Use its owner, or an account with BYPASSRLS.`);
  const generated = table.columns.filter((column) => column.generated).map((column) => column.name);
  const logsGenerated = ({ full, identity }: Member): boolean =>
    generated.some((one) => full || identity?.includes(one));
  if (versionNumber >= GUARDS_GENERATED_IDENTITY && leaves.some(logsGenerated)) {
    const danger = "so publishing it would break the application's updates and deletes";
    return [...faults, `${name} has a generated column in its replica identity, ${danger}. Use a key without one.`];
  }
  return faults.concat(lackOfIdentity(table) ?? []);
}
