import type { Deletion, TableName, Target } from '../../../engines/api/index.js';
import { Failure } from '../../../errors.js';
import { displayName } from '../../../sql/index.js';
import type { Reload } from '../../facts.js';
import { aboutTarget, cannotReplace } from '../../failures.js';
import type { BulkPublisher, Load } from '../../model.js';
import type { WriteSpec } from '../../spec.js';
import { lockForEmptying } from '../emptying.js';
import { copyStaged } from './copy-staged.js';

const deletionFor = (table: TableName, { publish }: WriteSpec): Deletion => ({
  tables: [table],
  firesTriggers: publish === 'delete',
});

async function deleteOldRows(session: Target, { plan: { table, existing }, spec: { write } }: Load): Promise<void> {
  const { isEmpty, onDelete } = await lockForEmptying(session, table);
  if (isEmpty) return;
  const changed = (how: string): Failure =>
    new Failure('TARGET_CHANGED', `${displayName(table)} ${how}. Run it again.`, aboutTarget(table));
  if (onDelete.length > 0 && write.publish !== 'delete')
    throw changed(`changed during the load, and DELETE would now fire ${onDelete.join(', ')}`);
  if (!session.hasTransactions || (!existing?.transactional && !write.commitsChunks))
    throw changed('was empty, and gained rows during the load');
  await session.empty(table, 'delete', deletionFor(table, write));
}

const deleting: Omit<BulkPublisher, 'route' | 'reason'> = {
  kind: 'bulk',
  rights: ['INSERT', 'DELETE'],
  keepsRows: false,
  makeRoom: deleteOldRows,
  publish: (load) => copyStaged(load, deleteOldRows),
};

/** Deletes the old rows and inserts the new ones in one transaction. Readers see the old rows until it commits. */
export function deleteRoute({ table, existing, linkage, write }: Reload, reason: string): BulkPublisher {
  const { slowsDelete, isEmpty } = existing;
  const warning = `Deleting many rows of this table is very slow: ${slowsDelete}. Add the index, or use --publish truncate`;
  return {
    ...deleting,
    route: 'delete',
    reason,
    notes: slowsDelete && !linkage ? [{ level: 'warn', text: warning }] : [],
    async rehearse(target) {
      if (linkage !== 'in the target' && !isEmpty)
        await target.hiddenKeys?.refuseDeletion(table, deletionFor(table, write));
    },
  };
}

/** An empty table has nothing to remove. If it gains rows during the load, those are deleted. */
export function emptyTableRoute(): BulkPublisher {
  return { ...deleting, route: 'none', reason: 'the table is empty' };
}

/** In a table without transactions a DELETE is final at once, so a failure after it would leave the table empty. */
export function finalDelete({ table, existing, write }: Reload, whyNoSwap: string): Failure | undefined {
  if (existing.transactional || existing.isEmpty || write.commitsChunks) return undefined;
  return cannotReplace(
    'UNSAFE_PUBLISH',
    table,
    `it has no transactions, so only a swap is all or nothing, and ${whyNoSwap}. ` +
      'Add --commit chunk to accept that a failure may leave it empty.',
  );
}

export function barredDelete({ table, existing: { barsDelete } }: Reload): Failure | undefined {
  if (!barsDelete) return undefined;
  const message = `Cannot delete the rows of ${displayName(table)}: ${barsDelete}. Add that, or use --publish truncate.`;
  return new Failure('UNSAFE_PUBLISH', message, aboutTarget(table));
}
