import { addressOf } from '../../connection/endpoint.js';
import type { TableName } from '../../engines/api/catalog.js';
import { messageOf } from '../../errors.js';
import type { TransferJob } from '../../job/transfer.js';
import type { Log } from '../../log/log.js';
import { readingEndpoint } from '../../read/source-plan.js';
import { connectEnds, type Endpoints } from '../../runtime/connected.js';
import { inScope } from '../../runtime/scope.js';
import { requireSchema } from '../../sql/names.js';
import { openLedger } from '../../state/journal.js';
import type { Ledger } from '../../state/ledger.js';
import { locateTarget } from '../plan/target-plan.js';
import { jobOf, listTables } from './listed-tables.js';

/*
 * A resumable run of several tables must not append one of them twice. So each Append leaves a receipt under the run's
 * id, and the receipts are removed once all tables have one, which lets the id start afresh.
 */

/** Other load modes, and an Append with a watermark, can be repeated without harm. */
const needsReceipt = ({ resumable, loadMode, watermark, idempotencyKey }: TransferJob): boolean =>
  resumable && loadMode === 'Append' && !watermark && !idempotencyKey;

/** The job of one table, with the key of its receipt if it needs one. */
export function withReceipt(job: TransferJob, { source }: Endpoints, { runId }: Log): TransferJob {
  if (!needsReceipt(job)) return job;
  const rows = [addressOf(source), source.database, job.sourceSchema, job.sourceTable, job.where];
  return { ...job, idempotencyKey: JSON.stringify(['resumable', runId, rows]) };
}

async function forgetIfComplete(job: TransferJob, ends: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  await inScope(stop, async (scope) => {
    const { source, target } = await connectEnds({ ...ends, source: readingEndpoint(ends.source, job) }, scope);
    const workSchema = job.workSchema && (await requireSchema(target.session, job.workSchema, 'target'));
    const receipts: { ledger: Ledger; table: TableName; key: string }[] = [];
    for (const listed of await listTables(source.session, { ...job, onlyTables: undefined })) {
      const own = jobOf(job, listed);
      if (!needsReceipt(own)) continue;
      if (!listed.table) return;
      const table = await locateTarget(target.session, source.session, listed, own);
      const ledger = openLedger(target.session, target.dialect, workSchema || table.schema);
      const key = withReceipt(own, ends, log).idempotencyKey!;
      if (!(await ledger.findReceipt(table, key))) return;
      receipts.push({ ledger, table, key });
    }
    await target.session.begin();
    for (const { ledger, table, key } of receipts) await ledger.forgetReceipt(table, key);
    await target.session.commit();
  });
}

/** Call it when no table has failed. The rows are published by then, so it never fails the run. */
export async function endResumableSet(job: TransferJob, ends: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  if (!job.resumable || job.idempotencyKey || job.dryRun || job.check) return;
  await forgetIfComplete(job, ends, log, stop).catch((error: unknown) =>
    log.warn(
      `The tables are loaded, but this run id would skip them again, so use another next time. ${messageOf(error)}`,
    ),
  );
}
