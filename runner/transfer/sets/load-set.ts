import pLimit from 'p-limit';
import type { ForeignKey } from '../../engines/api/index.js';
import type { Summary } from '../../log/index.js';
import { rowsOf } from '../../read/index.js';
import { retrying, TargetPool } from '../../runtime/index.js';
import { groupsOf, linksAmong, schemasOf } from '../../schemas/index.js';
import { displayName, hasTable } from '../../sql/index.js';
import { withTableNamed } from '../failures.js';
import type { Load } from '../model.js';
import { giveUp } from '../runs/give-up.js';
import { loadAlone } from '../runs/steps.js';
import { LinkedFailure, loadLinked } from './linked-group.js';
import { contextOf, type Dropout, type Member, retryPolicyOf, type SetKeys, type TableSet } from './table-set.js';

async function loadMember(set: TableSet, member: Member): Promise<void> {
  let begun: Load[] = [];
  const attempt = (): Promise<Summary | undefined> =>
    set.targets
      .use((target, scope) =>
        loadAlone(contextOf(set, member, target, scope), member.source, member.table, (begun = [])),
      )
      .catch(async (error: unknown) => Promise.reject((await giveUp(begun, error)) as Error));
  await retrying(
    retryPolicyOf(set, member, 'the table', () => begun),
    attempt,
  ).then(
    (summary) => member.settle({ summary }),
    (error: unknown) =>
      member.settle({
        error: withTableNamed(error, { source: member.source.label, target: displayName(member.table) }),
      }),
  );
}

/**
 * Finds which of some linked tables must be published in one commit. If the target has no keys between them and no rows
 * in them, nobody can be relying on them yet, so each is published by itself.
 */
async function needOneCommit(set: TableSet, group: Dropout[], keys: ForeignKey[]): Promise<Dropout[]> {
  const hasKeys = linksAmong(group, ({ table }) => table, keys).length > 0;
  const remakes = hasKeys && (await schemasOf(set.target.endpoint.engine))?.remaking !== undefined;
  if ((group.length === 1 && !remakes) || group.some(({ spec }) => spec.write.commitsChunks)) return [];
  return set.targets.use(async (target) => {
    if (!target.hasTransactions) return [];
    const existing: Dropout[] = [];
    for (const member of group) if (await hasTable(target, member.table)) existing.push(member);
    if (hasKeys) return existing;
    const [first] = existing;
    if (existing.length < 2 || (await target.missingGrantToCreate(first.spec.write.workSchema ?? first.table.schema)))
      return [];
    for (const { table } of existing) if (!(await target.hazards(table)).isEmpty) return existing;
    return [];
  });
}

/** Loads the tables, the largest first. One that fails stops only those that are published with it. */
export async function loadSet(
  set: TableSet,
  members: Member[],
  keys: SetKeys,
  dropouts: Dropout[] = [],
): Promise<void> {
  const all = [...members, ...dropouts];
  const isMember = (one: Dropout): one is Member => !dropouts.includes(one);
  const links = [
    ...linksAmong(all, ({ source }) => source.table!, keys.source),
    ...linksAmong(all, ({ table }) => table, keys.target),
  ];
  const linked = new Set(links.flat());
  const units: { members: Member[]; together: boolean }[] = [];
  for (const group of groupsOf(all, links)) {
    const together = new Set(linked.has(group[0]) ? await needOneCommit(set, group, keys.target) : []);
    const culprit = dropouts.find((dropout) => together.has(dropout));
    const due = [...together].filter(isMember);
    if (culprit) for (const member of due) member.settle({ error: new LinkedFailure(culprit.source.label) });
    else if (due.length > 0) units.push({ members: due, together: true });
    for (const member of group.filter(isMember))
      if (!together.has(member)) units.push({ members: [member], together: false });
  }
  const sized = units.map((unit) => ({ ...unit, rows: rowsOf(unit.members.map(({ source }) => source)) }));
  // A group's own session waits for those of its members, so it cannot come from their pool.
  const publishers = new TargetPool(set.target.endpoint, set.concurrency, set.stop);
  try {
    await pLimit(set.concurrency).map(
      sized.sort((a, b) => b.rows - a.rows),
      (unit) =>
        unit.together ? loadLinked(set, publishers, unit.members, keys.target) : loadMember(set, unit.members[0]),
    );
  } finally {
    await publishers.close();
  }
}
