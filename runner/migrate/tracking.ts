import { digest } from '../digest/index.js';
import {
  beginIfTransactional,
  commitIfTransactional,
  type Dialect,
  type TableName,
  type Target,
} from '../engines/api/index.js';
import { Failure, quoted, shorten } from '../errors.js';
import type { MigrateJob, Task } from '../job/index.js';
import type { Log } from '../log/index.js';
import type { TargetPool } from '../runtime/index.js';
import { displayName, OWN_PREFIX } from '../sql/index.js';
import { keyOf, piecesOf, refusePublishedState, requireFormat, SHORTEST_TEXT } from '../state/index.js';
import {
  replay,
  type RowKind,
  type RunSettings,
  type StoredMigration,
  TRACKING_FORMAT,
  trackingColumns,
} from './tracking-format.js';

const NAME = `${OWN_PREFIX}_migrations`;
const ROWS_PER_INSERT = 500;
/** Rows wait this long before they are written, so that those of several tables share one INSERT. */
const GATHER_MS = 100;

/**
 * The tracking table is a log of runs, to which rows are only ever added. A row is written after the work that it
 * records, so a crash between the two makes a resumed run repeat that work, which is safe.
 */
export class Tracking {
  readonly table: TableName;
  #sequence = 0;
  #queue: string[] = [];
  #written: Promise<void> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly sessions: TargetPool,
    private readonly dialect: Dialect,
    schema: string,
    private readonly run: { id: string; sourceKey: string; project?: string; log: Log },
  ) {
    this.table = { schema, name: NAME };
  }

  get #sql(): string {
    return this.dialect.table(this.table);
  }

  get #key(): string {
    return digest(this.run.id);
  }

  /** Creates the table if it is missing, and removes the earlier runs that the job asks to forget. */
  prepare({ migrationDbMode: mode, force }: MigrateJob): Promise<void> {
    const { dialect, table } = this;
    return this.sessions.use(async (session) => {
      const create = dialect.createStateTable(table, trackingColumns(dialect.stateTypes, session.hasTransactions));
      await refusePublishedState(
        { session, schema: table.schema },
        new Map([[table.name, create]]),
        'keep it in another database, with --migrationdbauthid',
      );
      const forgets = mode === 'truncate' || force;
      // A server without transactions is not asked to delete rows. Its table is dropped and created again instead.
      const drops = mode === 'drop' || (forgets && !session.hasTransactions);
      if (session.transactionalDdl) await session.lock(keyOf(table), true);
      await session.execute(drops ? [dialect.dropTable(table), create] : [create]);
      if (forgets && !drops) {
        const where = mode === 'truncate' ? '' : ` WHERE source_key = '${this.run.sourceKey}'`;
        await session.query(`DELETE FROM ${this.#sql}${where}`);
      }
      const [[last]] = await session.query(`SELECT MAX(seq) FROM ${this.#sql} WHERE run_key = '${this.#key}'`);
      this.#sequence = Number(last ?? 0);
      await commitIfTransactional(session);
    });
  }

  /** Reads the state of the run that is to be resumed. */
  async load(): Promise<StoredMigration> {
    const [table, id] = [displayName(this.table), quoted(this.run.id)];
    const found = await this.sessions.use((session) =>
      session.query(`SELECT format_version, source_schema, source_table, task, status, detail FROM ${this.#sql}
        WHERE run_key = '${this.#key}' ORDER BY seq`),
    );
    for (const [format] of found) requireFormat(table, format, TRACKING_FORMAT);
    const rows = found.map(([, schema, name, task, status, detail]) => ({ schema, name, task, status, detail }));
    const stored = replay(rows, `Run ${id} in ${table}`);
    if (stored) return stored;
    throw new Failure('NOT_FOUND', `${table} has no run ${id}. Check the id and the databases, or start a new run.`, {
      side: 'target',
      table,
    });
  }

  /** Writes the run's settings, and for a new run the list of its tables. */
  begin(settings: RunSettings, tables: TableName[] | 'resumed'): Promise<void> {
    const first = tables === 'resumed' ? 'RESUMED' : 'STARTED';
    for (const [i, piece] of piecesOf(settings, SHORTEST_TEXT).entries())
      this.#add(undefined, 'run', i > 0 ? 'DONE' : first, piece);
    if (tables !== 'resumed') for (const table of tables) this.#add(table, 'select', 'DONE', '');
    return this.flush();
  }

  /** Queues a row, which is written shortly afterwards. If that write fails, the next `flush` reports it. */
  record(table: TableName, task: Task, status: RowKind['status'], detail: string): void {
    const text = status === 'FAILED' ? shorten(this.run.log.redactor.mask(detail), SHORTEST_TEXT / 4) : detail;
    this.#add(table, task, status, text);
    this.#timer ??= setTimeout(() => void this.flush().catch(() => {}), GATHER_MS).unref();
  }

  #add(table: TableName | undefined, task: RowKind['task'], status: RowKind['status'], detail: string): void {
    const { id, sourceKey, project = '', log } = this.run;
    const texts = [
      sourceKey,
      log.redactor.mask(id),
      project,
      table?.schema ?? '',
      table?.name ?? '',
      task,
      status,
      detail,
    ];
    const literals = texts.map((text) => this.dialect.literal(text.replaceAll('\0', '')));
    this.#queue.push(`'${this.#key}', ${++this.#sequence}, ${TRACKING_FORMAT}, ${literals.join(', ')}`);
  }

  /** Writes the queued rows. It fails if any row so far could not be written. */
  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const rows = this.#queue.splice(0);
    if (rows.length > 0)
      this.#written = this.#written.then(() => this.sessions.use((session) => this.#insert(session, rows)));
    return this.#written;
  }

  async #insert(session: Target, rows: string[]): Promise<void> {
    const names =
      'run_key, seq, format_version, source_key, run_id, project, source_schema, source_table, task, status, detail';
    // On a server without transactions, the column's default gives the time.
    const [stamp, now] = session.hasTransactions ? [', written_at', ', CURRENT_TIMESTAMP'] : ['', ''];
    const size = this.dialect.insertsManyRows ? ROWS_PER_INSERT : 1;
    await beginIfTransactional(session);
    for (let at = 0; at < rows.length; at += size) {
      const values = rows.slice(at, at + size).map((row) => `(${row}${now})`);
      await session.query(`INSERT INTO ${this.#sql} (${names}${stamp}) VALUES ${values.join(', ')}`);
    }
    await commitIfTransactional(session);
  }
}
