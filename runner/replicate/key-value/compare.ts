import type { Reader, RowSink } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Log } from '../../log/index.js';
import type { SinkContext } from '../sink.js';
import { openSnapshot, readRows, type TableScan } from './snapshot.js';

/* A row sink cannot be scanned or queried, so each of the source's rows is looked up by its id, and the rest are counted. */

const DIFFERENCES_SHOWN = 10;

async function isEqual(reader: Reader, scan: TableScan, target: RowSink, log: Log): Promise<boolean> {
  const { table } = scan;
  const fields = { table: table.label };
  let [present, differences] = [0, 0];
  for await (const expected of readRows(reader, scan)) {
    const found = await target.read(
      table,
      expected.map(({ id }) => id),
    );
    expected.forEach(({ id, row }, i) => {
      if (found[i]) present++;
      const column = row.findIndex((value, column) => value !== found[i]?.[column]);
      if (column < 0 || ++differences > DIFFERENCES_SHOWN) return;
      const how = found[i] ? `differs in ${quoted(table.columns[column].name)}` : 'is missing from the target';
      log.warn(`${table.label}: the row with the key ${quoted(id)} ${how}`, { ...fields, row: table.rowName(row) });
    });
  }
  const extra = (await target.count(table.name)) - present;
  if (differences > DIFFERENCES_SHOWN) log.warn(`${table.label}: ${differences} rows differ in all`, fields);
  if (extra !== 0) log.warn(`${table.label}: ${extra} rows are only in the target`, fields);
  if (differences > 0 || extra !== 0) return false;
  log.info(`${table.label}: ${present} rows are equal`, fields);
  return true;
}

/** Logs the differences between the source's tables and their collections, and fails if there are any. */
export async function requireEqual(context: SinkContext, target: RowSink, scans: TableScan[]): Promise<void> {
  const reader = await openSnapshot(context, scans);
  const unequal: string[] = [];
  for (const scan of scans) if (!(await isEqual(reader, scan, target, context.log))) unequal.push(scan.table.label);
  await reader.close();
  if (unequal.length === 0) return;
  throw new Failure(
    'DIFFERENCES',
    `The target differs from the source in ${unequal.join(', ')}. Stop all writes to the source and finish again, or ` +
      'copy those tables again with --recopy.',
    unequal.length === 1 ? { table: unequal[0] } : {},
  );
}
