import type { ForeignKey, TableName, TransactionalTarget } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import type { ReplicateJob } from '../../job/index.js';
import { allowedKinds } from '../../read/index.js';
import type { Connected } from '../../runtime/index.js';
import { displayName, hasTable, idOf, isSameTable } from '../../sql/index.js';
import { canConvert } from '../../types/index.js';
import type { ReplicatedTable, SelectedTable } from '../pipeline.js';
import type { FollowRequest } from '../sink.js';
import type { TableDestination } from './destination.js';
import { KeyedReplica } from './keyed-replica.js';
import { KeylessReplica } from './keyless-replica.js';
import type { KeysAndTriggers } from './keys-and-triggers.js';
import type { Replica, ReplicaContext, ReplicaPlan } from './replica.js';
import type { PlacedPair } from './row-writer.js';
import { applyingOf, refuseHarmful, triggeredTable } from './triggers.js';

type Columns = Pick<ReplicaPlan, 'columns' | 'pairs' | 'generated' | 'fixed'>;

async function fixedAmong(
  target: Connected<TransactionalTarget>,
  table: TableName,
  pairs: PlacedPair[],
): Promise<PlacedPair[]> {
  const counters = pairs.filter(({ to }) => to.counter !== undefined);
  const applying = await applyingOf(target);
  if (!applying || counters.length === 0) return counters;
  const names = (await applying.fixedColumns?.(target.session, table)) ?? [];
  return counters.filter(({ to }) => names.includes(to.name));
}

async function pairColumns(
  target: Connected<TransactionalTarget>,
  { allow }: ReplicateJob,
  source: ReplicatedTable<TableDestination>,
  { unlogged }: SelectedTable,
): Promise<Columns> {
  const { session } = target;
  const { table, columns: names } = source.destination;
  const again = `To copy it again, add --recopy ${displayName(source.name)}.`;
  if (!(await hasTable(session, table)))
    throw new Failure('TARGET_CHANGED', `The target no longer has ${displayName(table)}. ${again}`, {
      side: 'target',
      table: displayName(table),
    });
  const { columns } = await session.describeTable(table);
  const allowed = allowedKinds(
    source.columns.map(({ name }, i) => [name, names[i]]),
    { allowances: allow, isShared: true },
  );
  const all = source.columns.map((from, place): PlacedPair => {
    const to = columns.find(({ name }) => name === names[place]);
    if (to) return { from, to, place, allowed: allowed[place] };
    throw new Failure(
      'TARGET_CHANGED',
      `The target's ${displayName(table)} no longer has the column ${quoted(names[place])}. ${again}`,
      { side: 'target', table: displayName(table), column: names[place] },
    );
  });
  const isComparable = ({ from, to }: PlacedPair): boolean =>
    unlogged.every(({ column }) => column !== from.name) && canConvert(from.type, to.type);
  return {
    columns,
    pairs: all.filter(({ to }) => !to.generated),
    generated: all.filter((pair) => pair.to.generated && isComparable(pair)),
    fixed: await fixedAmong(target, table, all),
  };
}

/**
 * The log has whole rows for a table without a primary key. If a foreign key refers to one of its unique keys, that key
 * is used to find its rows.
 */
function keyOf(
  source: ReplicatedTable,
  { facts }: SelectedTable,
  pairs: PlacedPair[],
  referring: ForeignKey[],
): PlacedPair[] {
  const pairsOf = (names: string[]): PlacedPair[] => pairs.filter(({ from }) => names.includes(from.name));
  if (source.key.length > 0) return pairsOf(source.key);
  const usable = facts.uniques
    .filter(({ columns, deferrable }) => !deferrable && pairsOf(columns).length === columns.length)
    .map(({ columns }) => pairsOf(columns))
    .filter((key) => key.every(({ from }) => !from.nullable));
  const isReferred = (key: PlacedPair[]): boolean =>
    referring.some(({ parentColumns }) => key.every(({ to }) => parentColumns.includes(to.name)));
  return usable.find(isReferred) ?? [];
}

/** Returns a replica for each table, in their order. */
export async function planReplicas(
  context: ReplicaContext,
  job: ReplicateJob,
  { tables, described, cascades }: FollowRequest<TableDestination>,
  { keys, triggers }: KeysAndTriggers,
): Promise<Replica[]> {
  const byName = new Map(described.map((table) => [idOf(table.name), table]));
  const selected = tables.map(({ name }) => byName.get(idOf(name))!);
  const paired: Columns[] = [];
  for (const [i, source] of tables.entries()) paired.push(await pairColumns(context.target, job, source, selected[i]));
  refuseHarmful(
    triggers,
    tables.map(({ destination }, i) => triggeredTable(destination, selected[i], cascades)),
    context.target.dialect,
  );
  return tables.map((source, i) => {
    const { table } = source.destination;
    const referring = keys.filter(({ parent }) => isSameTable(parent, table));
    const key = keyOf(source, selected[i], paired[i].pairs, referring);
    const own = triggers.filter((trigger) => isSameTable(trigger.table, table));
    return new (key.length > 0 ? KeyedReplica : KeylessReplica)(context, {
      ...paired[i],
      source,
      table,
      key,
      uniques: [source.key, ...selected[i].facts.uniques.map(({ columns }) => columns)].filter(
        ({ length }) => length > 0,
      ),
      triggers: own,
    });
  });
}
