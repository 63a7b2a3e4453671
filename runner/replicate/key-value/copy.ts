import type { Reader, RowSink, RowWrite } from '../../engines/api/index.js';
import { type Log, type Summary, totalOf } from '../../log/index.js';
import type { Share } from '../../read/index.js';
import type { CopyResult, SinkContext, WrittenTable } from '../sink.js';
import { openSnapshot, readRows, type TableScan } from './snapshot.js';
import { stateFields, StateReader } from './state.js';
import { sizeOf } from './table.js';

const COPIED_AT_ONCE_BYTES = 2 * 2 ** 20;

async function copyTable(reader: Reader, scan: TableScan, target: RowSink, log: Log): Promise<Summary> {
  const { table } = scan;
  const started = performance.now();
  await target.create(table);
  const buffered: RowWrite[] = [];
  let [rows, bytes] = [0, 0];
  for await (const writes of readRows(reader, scan)) {
    buffered.push(...writes);
    rows += writes.length;
    for (const write of writes) bytes += sizeOf(write);
    if (bytes < COPIED_AT_ONCE_BYTES) continue;
    await target.write(buffered.splice(0));
    bytes = 0;
  }
  await target.write(buffered);
  log.info(`Copied ${rows} rows of ${table.label} into ${target.describe(table.name)}`);
  const transferMs = performance.now() - started;
  return { status: 'loaded', rows, columns: table.columns.length, snapshot: 'single', allowed: [], transferMs };
}

/** Replaces the tables' collections with the snapshot's rows. It adds each collection to `writtenTables` before it starts on it. */
export async function copyTables(
  context: SinkContext,
  target: RowSink,
  scans: TableScan[],
  share: Share,
  writtenTables: WrittenTable<string>[],
): Promise<CopyResult<string>> {
  const started = performance.now();
  const names = scans.map(({ table }) => table.name);
  const reader = await openSnapshot(context, scans, share);
  // The state claims the collections before they are filled, and forgets the changes that the copy supersedes.
  const state = new StateReader(target, context.job.name);
  const isKept = ([name]: [string, ...unknown[]]): boolean => !names.includes(name);
  const own = state.collections();
  const collections = [...new Set([...own, ...names])];
  await target.write(
    [],
    stateFields({ collections, ahead: state.ahead().filter(isKept), journal: state.journal().filter(isKept) }),
  );
  const summaries = new Map<string, Summary>();
  for (const scan of scans) {
    const { name, label } = scan.table;
    writtenTables.push({ id: name, destination: name, isCreated: !own.includes(name) });
    summaries.set(label, await copyTable(reader, scan, target, context.log));
  }
  await reader.close();
  return { destinations: names, summary: totalOf(summaries, performance.now() - started) };
}
