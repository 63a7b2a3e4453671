import { type ForeignKey, REMAKING, type TableName, type Target } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import type { Summary } from '../../log/index.js';
import { retrying, type Scope, type TargetPool } from '../../runtime/index.js';
import { schemasOf } from '../../schemas/index.js';
import { displayName, idOf } from '../../sql/index.js';
import { keyOf } from '../../state/index.js';
import { withTableNamed } from '../failures.js';
import type { Load, TargetClaim } from '../model.js';
import { conclude } from '../publish/conclude.js';
import { planEmptying } from '../publish/linked.js';
import { alreadyLoaded, claimTarget, unlockedClaim } from '../runs/claim.js';
import { giveUp } from '../runs/give-up.js';
import { fill, prepareLoad, summaryOf } from '../runs/steps.js';
import { contextOf, type Member, retryPolicyOf, type TableSet } from './table-set.js';

/** A table is left as it was because of another, whose failure is the one to report. */
export class LinkedFailure extends Failure {
  constructor(culprit: string) {
    super('TABLE_FAILED', `It is linked to ${culprit}, which failed, so it is unchanged.`);
  }
}

/**
 * Tables that are each staged by sessions of their own, and published by the one session that holds all their locks.
 */
class Group {
  readonly begun: Load[] = [];
  readonly summaries = new Map<Member, Summary | undefined>();
  failed: { member: Member; error: unknown } | undefined;
  readonly #keyed: Set<string>;

  constructor(
    private readonly set: TableSet,
    private readonly members: Member[],
    private readonly keys: ForeignKey[],
  ) {
    this.#keyed = new Set(keys.flatMap(({ table, parent }) => [idOf(table), idOf(parent)]));
  }

  readonly #losesRows = (table: TableName): boolean =>
    this.members.some((member) => idOf(member.table) === idOf(table) && member.spec.write.deleteMissing);

  #blame(member: Member): (error: unknown) => never {
    return (error) => {
      this.failed ??= {
        member,
        error: withTableNamed(error, { source: member.source.label, target: displayName(member.table) }),
      };
      throw this.failed.error;
    };
  }

  async run(target: Target, scope: Scope): Promise<void> {
    const claims = new Map<Member, TargetClaim>();
    // The locks are taken in one order, so that two runs cannot each hold what the other waits for.
    for (const member of this.members.toSorted((a, b) => keyOf(a.table).localeCompare(keyOf(b.table)))) {
      const claim = await claimTarget(contextOf(this.set, member, target, scope), member.table).catch(
        this.#blame(member),
      );
      const skipped = await alreadyLoaded(claim, member.table);
      if (skipped) this.summaries.set(member, member.spec.run.purpose === 'dry-run' ? undefined : skipped);
      else claims.set(member, claim);
    }
    const due = this.members.filter((member) => claims.has(member));
    const keyed = due
      .filter(({ table }) => this.#keyed.has(idOf(table)))
      .map(({ table, spec }) => ({ table, write: spec.write }));
    // This check runs in a session that lets go of the tables at once. Otherwise adding a column would wait for its
    // locks.
    await this.set.targets.use((session) => planEmptying(session, keyed, this.keys));

    const started = performance.now();
    const stagings = due.map((member) => this.#stage(member, claims.get(member)!).catch(this.#blame(member)));
    await Promise.allSettled(stagings);
    const staged = await Promise.all(stagings);
    const loads = staged.filter((load) => load !== undefined);
    if (loads.length === 0) return;
    const schemas = await schemasOf(this.set.target.endpoint.engine);
    if (schemas?.remaking) await target.lock(REMAKING, true);
    await conclude(loads, schemas && { schemas, keys: this.keys });
    due.forEach((member, i) => this.summaries.set(member, summaryOf(staged[i]!, started)));
  }

  #stage(member: Member, claimed: TargetClaim): Promise<Load | undefined> {
    return this.set.targets.use(async (target, scope) => {
      if (this.failed) return undefined;
      const linkage = this.#keyed.has(idOf(member.table)) ? 'in the target' : 'in the source';
      const context = {
        ...contextOf(this.set, member, target, scope),
        group: { linkage, deletesFrom: this.#losesRows },
      } as const;
      const load = await prepareLoad(
        context,
        unlockedClaim(context, claimed.ledger.schema),
        member.source,
        member.table,
      );
      if (!load) return void this.summaries.set(member, undefined);
      this.begun.push(load);
      await fill(context, load);
      // From here on the load belongs to the session that holds its lock.
      return { ...load, ...claimed };
    });
  }
}

/** Publishes all the tables in one transaction, or none of them. */
export async function loadLinked(
  set: TableSet,
  publishers: TargetPool,
  members: Member[],
  allKeys: ForeignKey[],
): Promise<void> {
  const ids = new Set(members.map(({ table }) => idOf(table)));
  const keys = allKeys.filter(({ table, parent }) => ids.has(idOf(table)) || ids.has(idOf(parent)));
  const largestFirst = members.toSorted((a, b) => (b.source.estimatedRows ?? 0) - (a.source.estimatedRows ?? 0));
  const what = members.length > 1 ? 'the linked tables' : displayName(members[0].table);
  let group = new Group(set, largestFirst, keys);
  const attempt = (again: boolean): Promise<void> => {
    if (again) group = new Group(set, largestFirst, keys);
    return publishers
      .use((target, scope) => group.run(target, scope))
      .catch(async (error: unknown) => Promise.reject((await giveUp(group.begun, error, what)) as Error));
  };
  members[0].log.info(`Published together : ${members.map(({ table }) => displayName(table)).join(', ')}`);
  try {
    await retrying(
      retryPolicyOf(set, members[0], what, () => group.begun),
      attempt,
    );
    for (const member of members) member.settle({ summary: group.summaries.get(member) });
  } catch (error) {
    const culprit = group.failed?.member;
    culprit?.settle({ error });
    for (const member of members.filter((other) => other !== culprit))
      member.settle({ error: culprit ? new LinkedFailure(culprit.source.label) : error });
  }
}
