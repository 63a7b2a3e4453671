import type { TableName } from '../../engines/api/catalog.js';
import type { Handover } from '../../engines/api/target.js';
import { Failure } from '../../errors.js';
import { displayName } from '../../sql/names.js';
import type { Choice, RoutingContext } from './decide.js';

/* The routes into a target without transactions. One that empties the table first is taken only on request. */

async function describe({ target, plan }: RoutingContext, route: 'append' | 'swap' | 'truncate'): Promise<Handover> {
  const handover = await target.handover!(plan.table, route);
  if (typeof handover === 'object') return handover;
  throw new Failure(
    'UNSAFE_PUBLISH',
    `Cannot replace the rows of ${displayName(plan.table)}: ${handover}. Use --loadmode Append.`,
  );
}

async function chooseReplacement(context: RoutingContext, work: TableName): Promise<Choice> {
  const { target, job, plan } = context;
  const name = displayName(plan.table);
  if (job.publish === 'delete')
    throw new Failure('UNSAFE_PUBLISH', 'This server has no DELETE to roll back. Use --publish swap or truncate.');
  if (job.publish === 'truncate' || job.commit === 'chunk')
    return { route: 'truncate', routeReason: 'as asked', handover: await describe(context, 'truncate') };

  const shadow = await target.planSwap(
    plan.table,
    work,
    plan.pairs.map(({ to }) => to),
  );
  const swap = typeof shadow === 'object' && { shadow, handover: await describe(context, 'swap') };
  if (swap && (job.publish || swap.handover.bypasses.length === 0))
    return { route: 'swap', routeReason: job.publish ? 'as asked' : 'everything on the table survives it', ...swap };
  if (plan.existing!.isEmpty && !job.publish)
    return { route: 'none', routeReason: 'the table is empty', handover: await describe(context, 'append') };

  const { gap } = await describe(context, 'truncate');
  if (!swap)
    throw new Failure('UNSAFE_PUBLISH', `Cannot swap ${name}: ${shadow as string}. With --publish truncate, ${gap}.`);
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `${name} feeds ${swap.handover.bypasses.join(', ')}, which would keep what came of the old rows. ` +
      'Add --publish swap to leave that as it is, or --publish truncate to add the new rows to it.',
  );
}

export async function chooseHandover(context: RoutingContext, work: TableName): Promise<Choice> {
  if (context.job.loadMode !== 'Append') return chooseReplacement(context, work);
  return { route: 'append', routeReason: 'the load mode is Append', handover: await describe(context, 'append') };
}
