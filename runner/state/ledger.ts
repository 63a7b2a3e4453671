import { askEach, together } from '../connection/index.js';
import * as z from 'zod/mini';
import { checkStored } from '../codec/index.js';
import type { TableName, Target } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { displayName } from '../sql/index.js';
import { type Receipt, receiptId, receiptIs } from './receipts.js';
import { type StateTable, StateTables } from './state-tables.js';

/**
 * A `loading` run dies with its process. A `resumable` or `sharded` one is kept until it is superseded or published.
 */
const runStateSchema = z.enum(['loading', 'resumable', 'sharded', 'superseded', 'published']);
export type RunState = z.output<typeof runStateSchema>;

export interface StoredRun {
  work: TableName;
  /** The id with its secrets masked. `runKey` is a digest of the real one. */
  runId: string;
  runKey: string;
  target: string;
  fingerprint: string;
  state: RunState;
  /** The run does more than add rows, so it must not be published after a later run. */
  overwrites: boolean;
  chunkCount: number;
  startedMs: number;
  renewedMs: number;
}

/** The state of transfers on a server with transactions: runs, their chunks, and receipts. It commits with the rows. */
export class TableLedger {
  readonly kind = 'tables';

  /** `recording` is shared by the ledgers of one run. It has no answer until one of them has asked the server. */
  constructor(
    readonly tables: StateTables,
    private readonly recording: { answer?: boolean },
  ) {}

  get schema(): string {
    return this.tables.schema;
  }

  on(session: Target): TableLedger {
    return new TableLedger(new StateTables(session, this.tables.dialect, this.schema), this.recording);
  }

  /**
   * A logical replication subscriber halts when it is sent a row of a table that it lacks. So where the ledger's rows
   * would be sent to one, a run that ends with its process does without them.
   */
  async recordsRuns(): Promise<boolean> {
    return (this.recording.answer ??= !(await this.tables.session.logReaderOf?.(this.schema)));
  }

  has(table: StateTable): Promise<boolean> {
    return this.tables.has(table);
  }

  create(tables: StateTable[]): Promise<void> {
    return this.tables.create(tables);
  }

  missingGrantForReceipts(): Promise<string | undefined> {
    return this.tables.missingGrant('receipts', ['INSERT']);
  }

  async missingGrantForStaging(): Promise<string | undefined> {
    const { tables } = this;
    const grants = await together(
      tables.session,
      () => tables.session.missingGrantToCreate(this.schema),
      () => tables.missingGrant('runs', ['INSERT', 'DELETE']),
      () => tables.missingGrant('chunks', ['INSERT', 'DELETE']),
    );
    return grants.find((grant) => grant !== undefined);
  }

  #of(work: TableName): string {
    return `work_table = ${this.tables.dialect.literal(work.name)}`;
  }

  openRun(run: StoredRun): Promise<void> {
    const { work, runId, runKey, target, fingerprint, state, overwrites, chunkCount, startedMs, renewedMs } = run;
    const figures = [Number(overwrites), chunkCount, startedMs, renewedMs];
    return this.tables.insert('runs', [work.name, work.schema, runId, runKey, target, fingerprint, state, ...figures]);
  }

  async #set(work: TableName, assignment: string): Promise<void> {
    await this.tables.session.query(`UPDATE ${this.tables.sqlOf('runs')} SET ${assignment} WHERE ${this.#of(work)}`);
  }

  endRun(work: TableName, state: 'superseded' | 'published'): Promise<void> {
    return this.#set(work, `state = '${state}'`);
  }

  /** Call it in the transaction that holds the chunk's rows. Its key keeps a chunk from being loaded twice. */
  async recordChunk(work: TableName, chunk: number, rows: number): Promise<void> {
    await together(
      this.tables.session,
      () => this.tables.insert('chunks', [work.name, chunk, rows]),
      () => this.#set(work, `renewed_ms = ${Date.now()}`),
    );
  }

  /** The number of rows in each committed chunk, by the chunk's number. */
  async chunksOf(work: TableName): Promise<Map<number, number>> {
    const rows = await this.tables.select('chunks', 'chunk, row_count', `WHERE ${this.#of(work)}`);
    return new Map(rows.map(([chunk, count]) => [Number(chunk), Number(count)]));
  }

  /** Fails unless the run still owns its work table, and every chunk is in it. */
  async verifyRun(work: TableName, chunks: number, rows: number): Promise<void> {
    const open = "state IN ('loading', 'resumable', 'sharded')";
    const [owned, recorded] = await together(
      this.tables.session,
      () => this.tables.select('runs', 'state', `WHERE ${this.#of(work)} AND ${open}`),
      () => this.chunksOf(work),
    );
    const counts = [...recorded.values()];
    if (owned.length === 1 && counts.length === chunks && counts.reduce((sum, count) => sum + count, 0) === rows)
      return;
    throw new Failure(
      'STATE_MISMATCH',
      `The ledger ${displayName(this.tables.nameOf('runs'))} no longer matches this run, so nothing was published. Run it again.`,
      { side: 'target' },
    );
  }

  async #mayEdit(): Promise<boolean> {
    return (await this.has('chunks')) && !(await this.tables.missingGrant('runs', ['DELETE']));
  }

  /** The stored runs. Unless they are only `forShow`, an account that may not remove them gets none. */
  async runs(forShow = false): Promise<StoredRun[]> {
    if (!(await (forShow ? this.has('chunks') : this.#mayEdit()))) return [];
    const columns = `work_schema, work_table, run_id, run_key, target_table, fingerprint, state, overwrites, chunk_count,
      started_ms, renewed_ms`;
    const rows = (await this.tables.select('runs', columns, 'ORDER BY started_ms')) as string[][];
    return rows.map(([schema, name, runId, runKey, target, fingerprint, state, ...figures]) => {
      const [overwrites, chunkCount, startedMs, renewedMs] = figures.map(Number);
      const run = { runId, runKey, target, fingerprint, chunkCount, startedMs, renewedMs };
      const what = `The state of run ${quoted(runId)} in ${displayName(this.tables.nameOf('runs'))}`;
      return {
        ...run,
        work: { schema, name },
        state: checkStored(runStateSchema, state, what, 'Delete that row.'),
        overwrites: overwrites === 1,
      };
    });
  }

  async forget(work: TableName): Promise<void> {
    const { tables } = this;
    const [mayEdit, noted] = await together(
      tables.session,
      () => this.#mayEdit(),
      async () => (await this.has('notes')) && !(await tables.missingGrant('notes', ['DELETE'])),
    );
    const emptied = [...(noted ? ['notes' as const] : []), 'chunks', 'runs'] as const;
    if (mayEdit) await askEach(tables.session, emptied, (table) => tables.delete(table, this.#of(work)));
  }

  async findReceipt(target: TableName, key: string): Promise<Receipt | undefined> {
    if (!(await this.has('receipts')) || (await this.missingGrantForReceipts())) return undefined;
    const [found] = await this.tables.select(
      'receipts',
      'run_id, row_count, column_count',
      `WHERE ${receiptIs(target, key)}`,
    );
    return found && { runId: found[0]!, rows: Number(found[1]), columns: Number(found[2]) };
  }

  /** Call it in the publishing transaction. */
  recordReceipt(target: TableName, key: string, { runId, rows, columns }: Receipt): Promise<void> {
    const receipt = receiptId(target, key);
    return this.tables.insert('receipts', [receipt, displayName(target), runId, rows, columns, Date.now()]);
  }

  forgetReceipt(target: TableName, key: string): Promise<void> {
    return this.tables.delete('receipts', receiptIs(target, key));
  }
}
