import { randomBytes } from 'node:crypto';
import type { Dialect, TableName, Target } from '../engines/api/index.js';
import { Failure, ServerRefusal } from '../errors.js';
import { displayName } from '../sql/index.js';
import { type Receipt, receiptId, receiptIs } from './receipts.js';
import { requireFormat } from './state-tables.js';

/** Users keep this table across releases. A change to it needs a new number and a migration. */
const FORMAT = 1;
const NAME = '_rowferry_journal';

/**
 * An attempt is `begun` before its rows are sent to the table. Unless it dies, it is then `published` or `withdrawn`.
 */
type Event = 'begun' | 'published' | 'withdrawn';

/**
 * The state of a target without transactions: one table, to which rows are only ever added. It records no runs or
 * chunks, as nothing could commit together with them. A work table's name says whose it is, and its rows are counted.
 */
export class Journal {
  readonly kind = 'journal';
  readonly #table: TableName;

  constructor(
    private readonly session: Target,
    private readonly dialect: Dialect,
    readonly schema: string,
    private readonly attempt = randomBytes(8).toString('hex'),
  ) {
    this.#table = { schema, name: NAME };
  }

  on(session: Target): Journal {
    return new Journal(session, this.dialect, this.schema, this.attempt);
  }

  /** Whether the journal exists. It stands in for the table of receipts, the only state that such a target needs. */
  async has(): Promise<boolean> {
    return (await this.session.findTables(NAME, this.schema)).length > 0;
  }

  async missingGrantForReceipts(): Promise<string | undefined> {
    if (!(await this.has())) return this.session.missingGrantToCreate(this.schema);
    return (await this.session.missingGrant('INSERT', this.#table, []))?.replace('INSERT', 'SELECT, INSERT');
  }

  missingGrantForStaging(): Promise<string | undefined> {
    return this.session.missingGrantToCreate(this.schema);
  }

  create(): Promise<void> {
    const { text, bigint, instant } = this.dialect.stateTypes;
    const columns = `receipt ${text}, format_version ${bigint}, target_table ${text}, run_id ${text}, attempt ${text},
      event ${text}, row_count ${bigint}, column_count ${bigint}, written_at ${instant}`;
    return this.session.execute([this.dialect.createStateTable(this.#table, columns)]);
  }

  /** Fails if an attempt died while it was publishing, since loading them again might double them. */
  async findReceipt(target: TableName, key: string): Promise<Receipt | undefined> {
    if (!(await this.has()) || (await this.missingGrantForReceipts())) return undefined;
    const entries = await this.session.query(`SELECT format_version, event, attempt, run_id, row_count, column_count
      FROM ${this.dialect.table(this.#table)} WHERE ${receiptIs(target, key)}`);
    for (const [format] of entries) requireFormat(displayName(this.#table), format, FORMAT);
    const published = entries.find(([, event]) => event === 'published');
    if (published) return { runId: published[3]!, rows: Number(published[4]), columns: Number(published[5]) };
    const withdrawn = entries.filter(([, event]) => event === 'withdrawn').map(([, , attempt]) => attempt);
    const open = entries.find(([, , attempt]) => !withdrawn.includes(attempt));
    if (!open) return undefined;
    throw new Failure(
      'COMMIT_IN_DOUBT',
      `Run ${open[3]} ended while it appended ${open[4]} rows to ${displayName(target)} under this idempotency key, ` +
        'and this server cannot tell whether they arrived. Look at the table. To load them again, use another key.',
      { side: 'target', table: displayName(target) },
    );
  }

  async #add(event: Event, target: TableName, key: string, { runId, rows, columns }: Receipt): Promise<void> {
    const texts = [receiptId(target, key), displayName(target), runId, this.attempt, event];
    await this.session.query(`INSERT INTO ${this.dialect.table(this.#table)}
      (receipt, target_table, run_id, attempt, event, format_version, row_count, column_count)
      VALUES (${texts.map((text) => this.dialect.literal(text)).join(', ')}, ${FORMAT}, ${rows}, ${columns})`);
  }

  /** Runs an append in such a way that a later run can tell if it died part way. */
  async guardAppend(target: TableName, key: string, receipt: Receipt, append: () => Promise<void>): Promise<void> {
    await this.#add('begun', target, key, receipt);
    try {
      await append();
    } catch (error) {
      if (error instanceof ServerRefusal) await this.#add('withdrawn', target, key, receipt);
      throw error;
    }
  }

  recordReceipt(target: TableName, key: string, receipt: Receipt): Promise<void> {
    return this.#add('published', target, key, receipt);
  }
}
