import { addressOf } from '../../connection/index.js';
import { beginIfTransactional, commitIfTransactional, type TableName } from '../../engines/api/index.js';
import { messageOf } from '../../errors.js';
import type { Log } from '../../log/index.js';
import { readingEndpoint } from '../../read/index.js';
import { connectEnds, type Endpoints, inScope } from '../../runtime/index.js';
import { requireSchema } from '../../sql/index.js';
import { openLedger, type TableLedger } from '../../state/index.js';
import { inSqlSource, locateTarget } from '../plan/target-plan.js';
import { overwrites, type TransferSpec } from '../spec.js';
import { listTables, specOf, type TableListSpec } from './listed-tables.js';

/*
 * A resumable run of several tables must not append one of them twice. So each Append leaves a receipt under the run's
 * id, and the receipts are removed once all tables have one, which lets the id start afresh.
 */

/** Other load modes, and an Append with a watermark, can be repeated without harm, and need no receipt. */
function receiptKeyOf({ read, write, run }: TransferSpec, { source }: Endpoints, { runId }: Log): string | undefined {
  if (run.lifetime !== 'resumable' || overwrites({ read, write, run }) || write.idempotencyKey) return undefined;
  return JSON.stringify([
    'resumable',
    runId,
    [addressOf(source), source.database, read.schema, read.table, read.where],
  ]);
}

/** One table's spec, with the key of its receipt if it needs one. */
export function withReceipt(spec: TransferSpec, endpoints: Endpoints, log: Log): TransferSpec {
  const idempotencyKey = receiptKeyOf(spec, endpoints, log);
  return idempotencyKey ? { ...spec, write: { ...spec.write, idempotencyKey } } : spec;
}

function forgetIfComplete(list: TableListSpec, endpoints: Endpoints, log: Log, stop: AbortSignal): Promise<void> {
  const { read, write } = list.shared;
  return inScope(stop, async (scope) => {
    const { source, target } = await connectEnds(
      { ...endpoints, source: readingEndpoint(endpoints.source, read) },
      scope,
    );
    const workSchema = write.workSchema && (await requireSchema(target.session, write.workSchema, 'target'));
    const receipts: { ledger: TableLedger; table: TableName; key: string }[] = [];
    for (const listed of await listTables(source.session, { ...list, onlyTables: undefined })) {
      const spec = specOf(list, listed);
      const key = receiptKeyOf(spec, endpoints, log);
      if (!key) continue;
      if (!listed.table) return;
      const table = await locateTarget(target.session, inSqlSource(source.session, listed), spec);
      const ledger = openLedger(target.session, target.dialect, workSchema || table.schema);
      if (ledger.kind === 'journal' || !(await ledger.findReceipt(table, key))) return;
      receipts.push({ ledger, table, key });
    }
    await beginIfTransactional(target.session);
    for (const { ledger, table, key } of receipts) await ledger.forgetReceipt(table, key);
    await commitIfTransactional(target.session);
  });
}

/** Call it when no table has failed. The rows are published by then, so it never fails the run. */
export async function endResumableSet(
  list: TableListSpec,
  endpoints: Endpoints,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  const { write, run } = list.shared;
  if (run.lifetime !== 'resumable' || run.purpose !== 'load' || write.idempotencyKey) return;
  await forgetIfComplete(list, endpoints, log, stop).catch((error: unknown) =>
    log.warn(
      `The tables are loaded, but this run id would skip them again, so use another next time. ${messageOf(error)}`,
    ),
  );
}
