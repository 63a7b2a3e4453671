import type { ForeignKey } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { groupsOf, keysAround, layersOf, loadSchemas, type Link as Pair } from '../../schemas/index.js';
import { changesReferrers, displayName } from '../../sql/index.js';
import { isCascade } from '../cascades.js';
import type { SinkContext } from '../sink.js';
import { KeylessReplica } from './keyless-replica.js';
import { describeKey, type InnerLink, isInner, isMirrored, type Link, linksFromSource, linksOf } from './links.js';
import { LoggedCascades } from './logged-cascades.js';
import type { Replica, ReplicaContext } from './replica.js';
import type { GroupPlan, TableGroup } from './table-group.js';
import { UnloggedCascades } from './unlogged-cascades.js';

/**
 * Fails if one of the target's foreign keys has an action that the source lacks. The log omits what actions change, so
 * nothing would show later that the target has changed too many rows.
 */
function refuseSurplus(links: Link[], actions: InnerLink[], advise: GroupPlan['adviseDropping']): void {
  const events = ['onDelete', 'onUpdate'] as const;
  const surplus = links
    .filter(isInner)
    .find((link) => events.some((event) => changesReferrers(link.key[event]) && !isMirrored(link, actions, event)));
  if (!surplus) return;
  const recopy = `Add --recopy ${displayName(surplus.child.plan.source.name)} if it may have done so already.`;
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `${describeKey(surplus.key)} would change rows that the source leaves alone. ${advise(surplus.key)} ${recopy}`,
    { side: 'target', table: displayName(surplus.key.table) },
  );
}

/** An update of a row without a key is applied as a delete and an insert, which would set off the wrong action. */
function refuseKeylessParent(links: Link[], advise: GroupPlan['adviseDropping']): void {
  const link = links.find(({ key, parent }) => parent instanceof KeylessReplica && isCascade(key));
  if (!link) return;
  throw new Failure(
    'KEY_MISSING',
    `${describeKey(link.key)} cannot follow updates of ${displayName(link.parent.plan.source.name)}, which has no key. Give that table a primary key, or do without the foreign key. ${advise(link.key)}`,
    { side: 'target', table: displayName(link.key.parent) },
  );
}

/**
 * Returns the group of each replica. `keys` are the target's foreign keys, and `cascades` are the source's unlogged ones.
 */
export async function planGroups(
  { job, source, changes, log }: SinkContext,
  context: ReplicaContext,
  replicas: Replica[],
  { keys, cascades }: { keys: ForeignKey[]; cascades: ForeignKey[] },
): Promise<TableGroup[]> {
  const { target } = context;
  const { hidesCascades } = changes;
  const ddl = (await loadSchemas(target.endpoint.engine)).ddl(target.session);
  const adviseDropping = (key: ForeignKey): string =>
    `In the target, run: ${ddl.dropForeignKey(key).statements.join('; ')}; then run this again.`;
  const links = linksOf(replicas, keys);
  const inner = links.filter(isInner);
  const mayLogCascades = !hidesCascades && inner.some(({ key }) => changesReferrers(key.onUpdate));
  const sourceTables = replicas.map(({ plan }) => plan.source.name);
  const actions = linksFromSource(
    replicas,
    mayLogCascades ? (await keysAround(source, sourceTables)).filter(isCascade) : cascades,
  );
  if (hidesCascades && !job.ignoreCascades) refuseSurplus(links, actions, adviseDropping);
  refuseKeylessParent(links, adviseDropping);
  for (const { key } of links.filter((link) => !isInner(link) && isCascade(link.key)))
    log.info(`${describeKey(key)} will act on the changes to ${displayName(key.parent)}`);

  const joined = [...inner, ...actions];
  for (const { key, child } of joined)
    if (child instanceof KeylessReplica) for (const name of key.columns) child.referring.add(name);
  const pairs = joined.map(({ child, parent }): Pair<Replica> => [child, parent]);
  const parentsFirst = layersOf(replicas, pairs).flat();
  const mayHideKeys = (await target.session.hiddenKeys?.mayExist()) ?? false;
  const groups: TableGroup[] = [];
  for (const members of groupsOf(replicas, pairs)) {
    const isOwn = ({ parent }: Link): boolean => members.includes(parent);
    const group = new (hidesCascades ? UnloggedCascades : LoggedCascades)({
      context,
      replicas: members.sort((a, b) => parentsFirst.indexOf(a) - parentsFirst.indexOf(b)),
      links: links.filter(isOwn),
      actions: actions.filter(isOwn),
      mayHideKeys,
      adviseDropping,
    });
    for (const replica of members) groups[replicas.indexOf(replica)] = group;
  }
  return groups;
}
