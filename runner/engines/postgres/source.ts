import type { Batch } from '../../batch/index.js';
import type { Payload } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import { isRefusal, ServerRefusal } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Arrival, PassThrough, RowListener, Source, SourceTable, TableName } from '../api/index.js';
import { PostgresCatalog, treeOf } from './catalog.js';
import { copyOut, copyOutRaw } from './copy.js';
import { csvSelect } from './csv.js';
import { rowQueue } from './decoder.js';
import { LOCK_NOT_AVAILABLE } from './session.js';
import { decodeBytes } from './sql-ascii.js';
import { literal, oidOf, qualified, quote } from './sql.js';
import { PAGES } from './storage.js';

/** Before this version, PostgreSQL scans the whole table to read a range of ctids. */
const TID_RANGE_SCANS = 140_000;
const ROWS_PER_UNANALYSED_PAGE = 60;
const JOIN_LOCK_MS = 500;
/** How a server refuses another's snapshot, as happens behind a load balancer. The code depends on the version. */
const UNKNOWN_SNAPSHOT = ['22023', '42704'];

/**
 * Describing a statement locks its tables, and the snapshot is taken later in the same READ COMMITTED transaction.
 * So no TRUNCATE can come between the snapshot and the read.
 */
export class PostgresSource extends PostgresCatalog implements Source {
  readonly needsMainThread = false;
  readonly keepsSnapshot = true;
  readonly passThrough: PassThrough = {
    read: (select, format, listener) => this.#readRaw(select, format, listener),
    csvReader: (columns, delimiter) => this.#csvReader(columns, delimiter),
  };

  async describeTable(table: TableName): Promise<SourceTable> {
    const keyColumns = `
      SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS k(attnum, position), pg_attribute a
      WHERE conrelid = ${oidOf(table)} AND contype = 'p' AND attrelid = conrelid AND a.attnum = k.attnum ORDER BY position`;
    const storage = `
      SELECT bool_and(relkind = 'p' OR amname IS NOT DISTINCT FROM 'heap') AND has_table_privilege(${oidOf(table)}, 'SELECT'),
        sum(CASE WHEN relpages > 0 AND reltuples > 0 THEN reltuples / relpages ELSE ${ROWS_PER_UNANALYSED_PAGE} END * pages),
        sum(pg_table_size(c.oid)), bool_or(relkind IN ('v', 'm'))
      FROM pg_class c LEFT JOIN pg_am am ON am.oid = relam,
        LATERAL (SELECT ${PAGES}) AS size(pages)
      WHERE c.oid IN (${treeOf(table)})`;
    const [columns, primaryKey, [[addressable, rows, bytes, isView]]] = await together(
      this,
      () => this.tableColumns(table),
      () => this.session.values(keyColumns),
      () => this.query(storage),
    );
    const byAddress = addressable === 't';
    return {
      columns,
      primaryKey,
      estimatedRows: byAddress || Number(rows) > 0 ? Math.round(Number(rows)) : undefined,
      estimatedBytes: Number(bytes),
      isView: isView === 't',
      addressable: byAddress && this.session.versionNumber >= TID_RANGE_SCANS,
    };
  }

  describeQuery(select: string): Promise<Column[]> {
    return this.queryColumns(select);
  }

  readFiller(bytes: number): Promise<unknown> {
    return this.query(`SELECT lpad('', ${bytes}, 'x')`);
  }

  grantToRead(table: TableName): string {
    return `GRANT SELECT ON ${qualified(table)} TO ${quote(this.session.user)}`;
  }

  async shareSnapshot(_: string[], join: (token: string) => Promise<void>): Promise<string | undefined> {
    try {
      await join((await this.session.value('SELECT pg_export_snapshot()'))!);
    } catch (error) {
      if (isRefusal(error, ...UNKNOWN_SNAPSHOT)) return 'its connections reach different servers';
      if (!isRefusal(error, LOCK_NOT_AVAILABLE)) throw error;
      return 'a schema change is waiting for the table';
    }
  }

  async openSnapshot(token: string | undefined, selects: string[]): Promise<void> {
    await this.session.beginSnapshot(token);
    // This reader could queue behind DDL that itself waits for the describing session, and never get its lock. So it
    // waits only briefly.
    const pin = selects.map((select) => `SELECT FROM (\n${select}\n) AS q LIMIT 0`).join('; ');
    if (await this.session.tryLocking(pin, JOIN_LOCK_MS)) return;
    const advice = 'Run again when it is done, or use --method Auto, which then reads alone.';
    throw new ServerRefusal(
      'LOCK_TIMEOUT',
      `A schema change is waiting for a lock on the source table. ${advice}`,
      LOCK_NOT_AVAILABLE,
      { side: 'source' },
    );
  }

  async *read(select: string, columns: Column[], batch: Batch, arrivals?: Arrival[]): AsyncIterable<Batch> {
    batch.clear();
    const queue = rowQueue(columns, batch);
    const fills = copyOut(this.session, select, 'binary', {
      take(_, start, end) {
        queue.add(start, end);
        return batch.full;
      },
      settle: (inbox) => queue.decode(inbox),
    });
    const decoded = (): Batch => {
      if (this.session.byteEncoding) decodeBytes(batch, columns, arrivals);
      return batch;
    };
    while (!(await fills.next()).done) {
      yield decoded();
      batch.clear();
    }
    if (batch.rows > 0) yield decoded();
  }

  #readRaw(select: string, format: string, listener?: RowListener): AsyncIterable<Payload> {
    return copyOutRaw(this.session, select, format, false, listener);
  }

  #csvReader(columns: Column[], delimiter: string): ((select: string) => AsyncIterable<Payload>) | undefined {
    const recast = csvSelect(columns);
    return (
      recast && ((select) => copyOutRaw(this.session, recast(select), `csv, DELIMITER ${literal(delimiter)}`, true))
    );
  }
}
