import { yesOrNo } from '../../runner/job/index.js';
import { type LogFields, PROGRESS_LEVEL, type RecordWithFields } from '../../runner/log/index.js';
import type { Outcome } from './attempt.js';
import { CHANGES, isUnderWay, type TableRecord } from './run-record.js';
import type { TaskRun } from './task-run.js';

const MOST_WARNINGS = 10;

const isOn = (setting = ''): boolean => setting !== '' && yesOrNo(setting) !== false;

/** Whether the job has a list of tables, whose events each name their own. Otherwise all events are about one table. */
function hasList(command: string, { tables, sourceTable, query }: Record<string, string>): boolean {
  if (command === 'diff') return sourceTable === undefined && query === undefined;
  return command === 'migrate' || (command === 'transfer' && tables !== undefined);
}

/**
 * Keeps a task's tables and warnings up to date, from the fields of its runner's events. One watcher follows one attempt.
 * Without a `command`, as for a container of the user's, it keeps only the warnings. Nothing that it keeps is masked yet.
 */
export class JobWatcher {
  /** The job's only table, unless it has a list of them or is a query. */
  readonly #only: TableRecord | undefined;
  readonly #tables: Map<string, TableRecord>;
  /** The summary of a single table has one figure in each event. */
  readonly #summary: LogFields = {};

  constructor(
    private readonly run: TaskRun,
    private readonly command?: string,
    settings: Record<string, string> = {},
  ) {
    run.warnings = [];
    run.isTrial = isOn(settings.dryRun) || isOn(settings.check);
    this.#tables = new Map(run.tables.map((table) => [table.name, table]));
    if (command === undefined || command === 'query' || hasList(command, settings)) return;
    const { name, sourceTable, targetTable, fileOutput } = settings;
    this.#only = this.#open(name ?? sourceTable ?? targetTable ?? fileOutput ?? run.id);
    Object.assign(this.#only, { state: 'running', startedAt: Date.now() });
  }

  read(event: RecordWithFields): void {
    const table = this.#only ?? (event.table === undefined ? undefined : this.#tables.get(event.table));
    for (const name of event.tables ?? []) this.#open(name);
    if (event.level === 'WARNING') this.#warn(event, table);
    if (!table) return;
    if (event.target !== '' && event.target !== event.table) table.target = event.target;
    if (event.level === PROGRESS_LEVEL) return this.#advance(table, event);
    if (event.route && this.command !== 'replicate') table.route = event.route;
    if (event.code === 'DIFFERENCES' && event.level === 'WARNING') table.cause ??= event.message;
    if (event.state === 'EQUAL' || event.state === 'DIFFERENT') {
      table.readRows = event.totalRows;
      this.#settle(table, event.state === 'EQUAL' ? 'equal' : 'different');
    } else if (this.#only) {
      if (event.chunk === undefined) Object.assign(this.#summary, event);
    } else if (event.status) {
      this.#publish(table, event);
    } else if (event.level === 'ERROR' && event.code) {
      this.#fail(table, event, event.message.replace(/^(Table .*? failed( in \w+)?|Message) : /, ''));
    }
  }

  /** Settles the tables of which the runner has not said how they ended. */
  close({ error, failure }: Pick<Outcome, 'error' | 'failure'>): void {
    const only = this.#only;
    if (only && this.#summary.status) this.#publish(only, this.#summary);
    else if (only && this.command === 'replicate') this.#count(only, this.#summary);
    for (const table of this.run.tables.filter(isUnderWay)) {
      if (error === undefined) this.#settle(table, this.run.isTrial ? 'checked' : 'done');
      // A runner that was killed may have committed just before.
      else if (!failure) this.#settle(table, 'unknown', error);
      else if (table.state === 'waiting' && this.run.tables.length > 1) this.#settle(table, 'not started');
      else this.#fail(table, failure, error);
    }
  }

  /** A table keeps the changes that an earlier attempt has committed. */
  #open(name: string): TableRecord {
    let table = this.#tables.get(name);
    if (!table) {
      table = { name, state: 'waiting' };
      this.#tables.set(name, table);
      this.run.tables.push(table);
    }
    return Object.assign(table, { state: 'waiting', cause: undefined, startedAt: undefined, endedAt: undefined });
  }

  #warn({ message, failedTables }: RecordWithFields, table: TableRecord | undefined): void {
    // The runner's advice on its failed tables is a command line, and a flow gives its own.
    if (failedTables || this.run.warnings.length >= MOST_WARNINGS) return;
    const needsName = table && !this.#only && !message.startsWith(table.name);
    this.run.warnings.push(needsName ? `${table.name}: ${message}` : message);
  }

  #advance(table: TableRecord, { readRows, estimatedRows }: RecordWithFields): void {
    // A migration reads a loaded table again to compare it, and a pipeline copies several tables at once.
    if (!isUnderWay(table) || this.command === 'replicate') return;
    Object.assign(table, { state: 'running', startedAt: table.startedAt ?? Date.now(), readRows, estimatedRows });
  }

  #publish(table: TableRecord, figures: LogFields): void {
    if (figures.status === 'skipped')
      return this.#settle(table, table.insertedRows === undefined ? 'skipped' : 'loaded');
    this.#count(table, figures);
    this.#settle(table, this.command === 'export' ? 'exported' : 'loaded');
  }

  #count(table: TableRecord, figures: LogFields): void {
    const { totalRows, rejectedRows, unchangedRows = 0, copiedRows = 0 } = figures;
    if (totalRows === undefined) return;
    Object.assign(table, { readRows: totalRows + (rejectedRows ?? 0), rejectedRows });
    // A load that does not compare rows writes all of them, and one that does finds only what is left to change.
    if (figures.insertedRows === undefined) table.insertedRows = totalRows - unchangedRows;
    for (const change of CHANGES) {
      const rows = figures[change];
      if (rows !== undefined)
        table[change] = (table[change] ?? 0) + rows + (change === 'insertedRows' ? copiedRows : 0);
    }
  }

  #fail(table: TableRecord, { code }: LogFields, cause: string | undefined): void {
    const states = { DIFFERENCES: 'different', STOPPED: 'stopped', COMMIT_IN_DOUBT: 'unknown' } as const;
    this.#settle(table, code && code in states ? states[code as keyof typeof states] : 'failed', cause);
  }

  #settle(table: TableRecord, state: TableRecord['state'], cause?: string): void {
    const endedAt = table.startedAt === undefined ? undefined : Date.now();
    Object.assign(table, { state, cause, endedAt, estimatedRows: undefined });
  }
}
