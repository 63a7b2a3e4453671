import * as z from 'zod/mini';
import { maybe, parseStored } from '../codec/stored.js';
import { digest } from '../digest/text-digest.js';
import type { TableName } from '../engines/api/catalog.js';
import type { Dialect } from '../engines/api/dialect.js';
import type { Schemas } from '../engines/api/schema.js';
import { beginIfTransactional, commitIfTransactional, type Target } from '../engines/api/target.js';
import { Failure, quoted, ServerRefusal, shorten } from '../errors.js';
import type { MigrateJob } from '../job/migrate.js';
import type { Task } from '../job/migration-tasks.js';
import type { Log } from '../log/log.js';
import type { TargetPool } from '../runtime/session-pool.js';
import { displayName, findSchema, idOf, OWN_PREFIX, requireSchema } from '../sql/names.js';
import { refusePublishedState } from '../state/published-state.js';
import { piecesOf, requireFormat, SHORTEST_TEXT } from '../state/state-tables.js';
import { keyOf } from '../state/work-tables.js';

/** Users keep this table across releases. A change to it, or to what its rows mean, needs a new number. */
const FORMAT = 1;
const NAME = `${OWN_PREFIX}_migrations`;
const ROWS_PER_INSERT = 500;
const GATHER_MS = 100;

/** `run` rows hold the settings, in pieces. `select` rows list the tables. Of a table's rows for a task, the last counts. */
type Step = Task | 'run' | 'select';
type Status = 'STARTED' | 'DONE' | 'FAILED' | 'RESUMED';

const settingsSchema = z.object({
  /** The flags that the run was given, without those that say where the databases are. */
  flags: z.record(z.string(), z.unknown()),
  /** Digests of the two databases' addresses. */
  source: z.string(),
  target: z.string(),
  /** A digest of the source server's own identity, if it gave one. */
  sourceServer: maybe(z.string()),
});

export interface StoredMigration extends z.output<typeof settingsSchema> {
  tables: { name: TableName; done: Map<Task, string> }[];
}

/** On the target it is a schema of its own, unless the account may not make one or use the one that is there. */
export async function trackingSchema(sessions: TargetPool, schemas: Schemas, log: Log): Promise<string> {
  const nameIn = ({ database }: Target): string =>
    schemas.schemaIsDatabase ? `${OWN_PREFIX}_${database}`.slice(0, 64) : OWN_PREFIX;
  // Apart from the rest, as a refusal may end the transaction.
  const refusal = await sessions
    .use(async (target) => {
      if (await findSchema(target, nameIn(target))) return undefined;
      const { statements, lacks } = schemas.ddl(target).createSchema(nameIn(target));
      return lacks ?? void (await target.execute(statements));
    })
    .catch((error: Error) => (error instanceof ServerRefusal ? error.message : Promise.reject(error)));
  if (refusal !== undefined) log.debug(`No schema for the tracking table: ${refusal}`);
  return sessions.use(async (target) => {
    const name = nameIn(target);
    // Another account may have made it, or another run just now.
    const isUsable = (await findSchema(target, name)) && !(await target.missingGrantToCreate(name));
    return isUsable ? name : requireSchema(target, undefined, 'target');
  });
}

/** A log of runs, to which rows are only ever added. They follow the work that they record, which is safe to repeat. */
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
    private readonly run: { id: string; source: string; project?: string; log: Log },
  ) {
    this.table = { schema, name: NAME };
  }

  get #sql(): string {
    return this.dialect.table(this.table);
  }

  get #key(): string {
    return digest(this.run.id);
  }

  prepare({ migrationDbMode: mode, force }: MigrateJob): Promise<void> {
    const { text, bigint, instant } = this.dialect.stateTypes;
    const columns = `run_key char(64) NOT NULL, seq ${bigint} NOT NULL, format_version int NOT NULL, source_key char(64) NOT NULL,
      run_id ${text} NOT NULL, project ${text}, source_schema ${text}, source_table ${text}, task varchar(16) NOT NULL,
      status varchar(16) NOT NULL, detail ${text}, written_at ${instant} NOT NULL, PRIMARY KEY (run_key, seq)`;
    return this.sessions.use(async (session) => {
      // A server without transactions has no keys or NOT NULL either.
      const bare = columns
        .replace(/ NOT NULL|, PRIMARY.*/g, '')
        .replace(/(var)?char\(\d+\)/g, text)
        .replace(' int,', ` ${bigint},`);
      const clears = mode === 'drop' || (!session.hasTransactions && (mode === 'truncate' || force));
      const create = this.dialect.createStateTable(this.table, session.hasTransactions ? columns : bare);
      const place = { session, dialect: this.dialect, schema: this.table.schema };
      await refusePublishedState(
        place,
        new Map([[this.table.name, create]]),
        'keep it in another database, with --migrationdbauthid',
      );
      if (session.transactionalDdl) await session.lock(keyOf(this.table), true);
      await session.execute([...(clears ? [this.dialect.dropTable(this.table)] : []), create]);
      if (!clears && (mode === 'truncate' || force))
        await session.query(
          `DELETE FROM ${this.#sql}${mode === 'truncate' ? '' : ` WHERE source_key = '${this.run.source}'`}`,
        );
      const [[last]] = await session.query(`SELECT MAX(seq) FROM ${this.#sql} WHERE run_key = '${this.#key}'`);
      this.#sequence = Number(last ?? 0);
      await commitIfTransactional(session);
    });
  }

  async load(): Promise<StoredMigration> {
    const rows = await this.sessions.use((session) =>
      session.query(`SELECT format_version, source_schema, source_table, task, status, detail FROM ${this.#sql}
        WHERE run_key = '${this.#key}' ORDER BY seq`),
    );
    let settings = '';
    let tables = new Map<string, StoredMigration['tables'][number]>();
    for (const [format, schema, name, step, status, detail] of rows) {
      requireFormat(displayName(this.table), format, FORMAT);
      const table = { schema: schema!, name: name! };
      if (step === 'run') {
        if (status === 'STARTED') tables = new Map();
        settings = (status === 'DONE' ? settings : '') + detail;
      } else if (step === 'select') {
        tables.set(idOf(table), { name: table, done: new Map() });
      } else if (status === 'DONE') {
        tables.get(idOf(table))?.done.set(step as Task, detail ?? '');
      } else {
        tables.get(idOf(table))?.done.delete(step as Task);
      }
    }
    if (settings)
      return {
        ...parseStored(
          settingsSchema,
          settings,
          `Run ${quoted(this.run.id)} in ${displayName(this.table)}`,
          'Start a new run.',
        ),
        tables: [...tables.values()],
      };
    throw new Failure(
      'NOT_FOUND',
      `${displayName(this.table)} has no run ${quoted(this.run.id)}. Check the id and the databases, or start a new run.`,
    );
  }

  /** A run that is not resumed starts afresh, even under an id that has been used. */
  begin(run: Omit<StoredMigration, 'tables'>, tables: TableName[] | 'resumed'): Promise<void> {
    const first = tables === 'resumed' ? 'RESUMED' : 'STARTED';
    for (const [i, piece] of piecesOf(run, SHORTEST_TEXT).entries())
      this.#add(undefined, 'run', i > 0 ? 'DONE' : first, piece);
    if (tables !== 'resumed') for (const table of tables) this.#add(table, 'select', 'DONE', '');
    return this.flush();
  }

  /** Is written within a moment, together with whatever else ends by then. */
  record(table: TableName, task: Task, status: Status, detail: string): void {
    const text = status === 'FAILED' ? shorten(this.run.log.redactor.mask(detail), SHORTEST_TEXT / 4) : detail;
    this.#add(table, task, status, text);
    this.#timer ??= setTimeout(() => void this.flush().catch(() => {}), GATHER_MS).unref();
  }

  #add(table: TableName | undefined, step: Step, status: Status, detail: string): void {
    const { id, source, project = '', log } = this.run;
    const texts = [
      source,
      log.redactor.mask(id),
      project,
      table?.schema ?? '',
      table?.name ?? '',
      step,
      status,
      detail,
    ];
    const literals = texts.map((text) => this.dialect.literal(text.replaceAll('\0', '')));
    this.#queue.push(`'${this.#key}', ${++this.#sequence}, ${FORMAT}, ${literals.join(', ')}`);
  }

  /** Fails if any row so far could not be written. */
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
