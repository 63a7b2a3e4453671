import type { TableName } from '../../engines/api/catalog.js';
import type { ForeignKey } from '../../engines/api/foreign-key.js';
import type { TransactionalTarget } from '../../engines/api/target.js';
import { Failure, quoted } from '../../errors.js';
import type { ReplicateJob } from '../../job/replicate.js';
import { allowedKinds } from '../../read/column-pairs.js';
import type { Connected } from '../../runtime/connected.js';
import { displayName, hasTable, idOf, isSameTable } from '../../sql/names.js';
import { canConvert } from '../../types/conversion.js';
import type { Followed, Wanted } from '../pipeline.js';
import type { FollowRequest } from '../sink.js';
import type { Home } from './copy.js';
import { KeyedReplica } from './keyed-replica.js';
import { KeylessReplica } from './keyless-replica.js';
import type { Replica, ReplicaContext, ReplicaPlan } from './replica.js';
import type { Placed } from './row-writer.js';
import type { Surroundings } from './surroundings.js';
import { applyingOf, refuseHarmful, triggeredTable } from './triggers.js';

type Columns = Pick<ReplicaPlan, 'columns' | 'pairs' | 'generated' | 'fixed'>;

async function fixedAmong(
  target: Connected<TransactionalTarget>,
  table: TableName,
  pairs: Placed[],
): Promise<Placed[]> {
  const counters = pairs.filter(({ to }) => to.counter !== undefined);
  const applying = await applyingOf(target);
  if (!applying || counters.length === 0) return counters;
  const names = await applying.fixedColumns(target.session, table);
  return counters.filter(({ to }) => names.includes(to.name));
}

async function pairColumns(
  target: Connected<TransactionalTarget>,
  { allow }: ReplicateJob,
  source: Followed,
  { unlogged }: Wanted,
): Promise<Columns> {
  const { session } = target;
  const { table, columns: names } = source.home as Home;
  const again = `To copy it again, add --recopy ${displayName(source.name)}.`;
  if (!(await hasTable(session, table)))
    throw new Failure('TARGET_CHANGED', `The target no longer has ${displayName(table)}. ${again}`);
  const { columns } = await session.describeTable(table);
  const allowed = allowedKinds(
    source.columns.map(({ name }, i) => [name, names[i]]),
    { allowances: allow, isShared: true },
  );
  const all = source.columns.map((from, place): Placed => {
    const to = columns.find(({ name }) => name === names[place]);
    if (to) return { from, to, place, allowed: allowed[place] };
    throw new Failure(
      'TARGET_CHANGED',
      `The target's ${displayName(table)} no longer has the column ${quoted(names[place])}. ${again}`,
    );
  });
  const isComparable = ({ from, to }: Placed): boolean =>
    unlogged.every(({ column }) => column !== from.name) && canConvert(from.type, to.type);
  return {
    columns,
    pairs: all.filter(({ to }) => !to.generated),
    generated: all.filter((pair) => pair.to.generated && isComparable(pair)),
    fixed: await fixedAmong(target, table, all),
  };
}

/** The log has whole rows of a table without a primary key. If others refer to it, a unique key can stand in for one. */
function keyOf(source: Followed, { facts }: Wanted, pairs: Placed[], referring: ForeignKey[]): Placed[] {
  const pairsOf = (names: string[]): Placed[] => pairs.filter(({ from }) => names.includes(from.name));
  if (source.key.length > 0) return pairsOf(source.key);
  const usable = facts.uniques
    .filter(({ columns, deferrable }) => !deferrable && pairsOf(columns).length === columns.length)
    .map(({ columns }) => pairsOf(columns))
    .filter((key) => key.every(({ from }) => !from.nullable));
  const isReferred = (key: Placed[]): boolean =>
    referring.some(({ parentColumns }) => key.every(({ to }) => parentColumns.includes(to.name)));
  return usable.find(isReferred) ?? [];
}

/** One for each table, in their order. */
export async function planReplicas(
  context: ReplicaContext,
  job: ReplicateJob,
  { tables, described, cascades }: FollowRequest,
  { keys, triggers }: Surroundings,
): Promise<Replica[]> {
  const byName = new Map(described.map((table) => [idOf(table.name), table]));
  const wanted = tables.map(({ name }) => byName.get(idOf(name))!);
  const paired: Columns[] = [];
  for (const [i, source] of tables.entries()) paired.push(await pairColumns(context.target, job, source, wanted[i]));
  refuseHarmful(
    triggers,
    tables.map(({ home }, i) => triggeredTable(home as Home, wanted[i], cascades)),
    context.target.dialect,
  );
  return tables.map((source, i) => {
    const { table } = source.home as Home;
    const referring = keys.filter(({ parent }) => isSameTable(parent, table));
    const key = keyOf(source, wanted[i], paired[i].pairs, referring);
    const own = triggers.filter((trigger) => isSameTable(trigger.table, table));
    return new (key.length > 0 ? KeyedReplica : KeylessReplica)(context, {
      ...paired[i],
      source,
      table,
      key,
      uniques: [source.key, ...wanted[i].facts.uniques.map(({ columns }) => columns)].filter(
        ({ length }) => length > 0,
      ),
      triggers: own,
    });
  });
}
