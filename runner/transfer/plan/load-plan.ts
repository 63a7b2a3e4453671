import { askEach } from '../../connection/index.js';
import type { Chunk, Right, Target } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import { emptyTally } from '../../read/index.js';
import { aboutTarget } from '../failures.js';
import type { Context, Load, LoadPlan, Strategy, TablePlan, TargetClaim, TargetPlan } from '../model.js';
import { decide } from './decide.js';
import { gatherFacts, type Reading, withProbes } from './gather-facts.js';
import { reportStrategy } from './report.js';

function missingGrantFor(
  target: Target,
  right: Right | 'CREATE',
  { table, columns }: TargetPlan,
): Promise<string | undefined> {
  if (right === 'CREATE') return target.missingGrantToCreate(table.schema);
  const isByColumn = right === 'INSERT' || right === 'UPDATE';
  return target.missingGrant(right, table, isByColumn ? columns.map(({ name }) => name) : []);
}

async function missingGrants(
  { target, ledger, spec }: TargetClaim,
  plan: TargetPlan,
  strategy: Strategy,
): Promise<string[]> {
  const grants = await askEach(target, strategy.publisher.rights, (right) => missingGrantFor(target, right, plan));
  if (spec.write.idempotencyKey) grants.push(await ledger.missingGrantForReceipts());
  if (spec.read.watermark && ledger.kind === 'tables')
    grants.push(await ledger.tables.missingGrant('marks', ['INSERT', 'DELETE']));
  return [...new Set([...grants, strategy.loader.missingGrant].filter((grant) => grant !== undefined))];
}

/** Chooses how to load and publish, and fails if the account lacks a right for that. */
export async function planLoad(
  context: Context,
  claim: TargetClaim,
  plan: TablePlan,
  reading: Reading & { chunks: Chunk[] },
): Promise<LoadPlan> {
  const { spec, log } = context;
  const { target, increment, watermark, fingerprint, standby } = plan;
  const facts = await gatherFacts(context, claim, plan, reading);
  const probing = { ...claim, plan: target, shadowName: facts.workNames.shadow };
  const strategy = await withProbes(probing, (answer) => decide({ ...facts, answer }, spec));
  const { publisher, work } = strategy;
  if (spec.run.purpose === 'dry-run' && publisher.kind === 'bulk') await publisher.rehearse?.(claim.target);

  const grants = await missingGrants(claim, target, strategy);
  reportStrategy(log, spec.run, strategy, reading.chunks);
  if (grants.length > 0)
    throw new Failure(
      'PERMISSION_DENIED',
      `The target account lacks rights. Run: ${grants.join('; ')}`,
      aboutTarget(target.table),
    );
  if (strategy.loader.way !== 'staged') await standby?.close();
  return {
    ...target,
    ...strategy,
    ...{ increment, watermark, fingerprint, standby },
    destination: work ?? target.table,
    chunkCount: reading.chunks.length,
    refersToItself: facts.refersToItself,
  };
}

export function newLoad(claim: TargetClaim, plan: LoadPlan): Load {
  return { ...claim, plan, progress: { tally: emptyTally(), changes: {} } };
}
