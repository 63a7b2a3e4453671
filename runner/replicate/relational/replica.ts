import type { Change, Image, TableName, Trigger } from '../../engines/api/index.js';
import { Failure, quoted, type Subject } from '../../errors.js';
import { displayName, NEW } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { NetChanges, NetCopies, Update } from '../net-changes.js';
import type { ReplicatedTable } from '../pipeline.js';
import type { TableDestination } from './destination.js';
import { type PlacedPair, RowWriter, type WriterContext } from './row-writer.js';
import type { Statements } from './statements.js';
import { turnOff } from './triggers.js';
import type { WorkTable, WorkTableModel } from './work-table.js';

export const columnsOf = (pairs: PlacedPair[]): Column[] => pairs.map(({ to }) => to);

export interface ReplicaContext extends WriterContext {
  sql: Statements;
  workTable(model: WorkTableModel): WorkTable;
}

export interface ReplicaPlan {
  source: ReplicatedTable<TableDestination>;
  table: TableName;
  /** All the columns of the target's table. */
  columns: Column[];
  /** The columns that are written. */
  pairs: PlacedPair[];
  /** The columns that the target generates, and of which the log has the source's values. */
  generated: PlacedPair[];
  /** The identity columns that an UPDATE may be unable to set, even to the value that they have. */
  fixed: PlacedPair[];
  /** The source's unique keys, each as the names of its columns in the source. */
  uniques: string[][];
  /** The pairs that tell one row from another. A table without a key has none. */
  key: PlacedPair[];
  triggers: Trigger[];
}

/** Rows in a work table, with the alias `NEW`, and the condition that finds each in the table, with the alias `OLD`. */
export interface StagedRows {
  staged: string;
  on: string;
  /** The columns that are being set. */
  columns: Column[];
  /** The work table itself, if the rows may be getting new keys. */
  moved?: WorkTable;
}

/**
 * One table of the target, with its pending changes. New rows are written directly, and the others go through a work
 * table.
 */
export abstract class Replica {
  readonly writer: RowWriter;
  readonly staged: WorkTable;
  /** The columns that are staged: those that are written, and those that are only compared. */
  protected readonly all: PlacedPair[];
  abstract net: NetChanges | NetCopies;
  beforeUpdate?: (rows: StagedRows) => Promise<void>;
  /** Each is given the rows that were inserted or updated, as a FROM item with the alias `NEW`. */
  readonly afterWrite: ((staged: string) => Promise<void>)[] = [];

  constructor(
    readonly context: ReplicaContext,
    readonly plan: ReplicaPlan,
  ) {
    this.writer = new RowWriter(context, plan.source, plan.table);
    this.all = [...plan.pairs, ...plan.generated];
    this.staged = context.workTable({ table: plan.table, columns: columnsOf(this.all) });
  }

  /** The columns that only the target has, and that it does not generate. */
  get targetOnlyColumns(): Column[] {
    const { columns, source } = this.plan;
    return columns.filter(({ name, generated }) => !generated && !source.destination.columns.includes(name));
  }

  /** Whether no two rows of the source have the same values in these columns of the target. */
  isUnique(names: string[]): boolean {
    const inSource = this.all.filter(({ to }) => names.includes(to.name)).map(({ from }) => from.name);
    return this.plan.uniques.some((unique) => unique.every((name) => inSource.includes(name)));
  }

  /** Returns where the given columns of the target are in the log's rows. It skips those that the log lacks. */
  placesOf(names: string[]): number[] {
    return this.all.filter(({ to }) => names.includes(to.name)).map(({ place }) => place);
  }

  /** Returns the pairs of the given columns of the target, in the given order. It skips those that the log lacks. */
  pairsOf(names: string[]): PlacedPair[] {
    return names.flatMap((name) => this.all.find(({ to }) => to.name === name) ?? []);
  }

  /** Whether the change is an update that gives a row another key. */
  abstract changesKey(change: Change): boolean;
  /** `workTables` returns all the table's work tables, and `needs` only those that the pending changes need. */
  abstract workTables(): WorkTable[];
  abstract needs(): WorkTable[];
  /** Deletes the given rows, or by default those whose deletes are pending. */
  abstract remove(gone?: Image[]): Promise<void>;
  /**
   * Applies the pending inserts and updates. With `mayLackRows`, an update of a row that the target lacks is not an
   * error.
   */
  abstract put(mayLackRows?: boolean): Promise<void>;
  abstract forget(): void;
  /**
   * Applies updates immediately, as one UPDATE where possible, even if they change keys. No two of them are of the same
   * row.
   */
  abstract move(changes: Update[]): Promise<void>;
  /** Fails unless the table holds the staged rows as they are. */
  protected abstract verify(staged: string, pairs: PlacedPair[], rows: Image[]): Promise<void>;

  /**
   * A trigger or a generated column may make the target store other values than it is sent, so such rows are read back.
   */
  protected get isVerified(): boolean {
    return this.plan.triggers.length > 0 || this.plan.generated.length > 0;
  }

  protected get stagesInserts(): boolean {
    return this.isVerified || this.afterWrite.length > 0;
  }

  /** Puts the rows into a work table while `use` runs. `use` is given them as a FROM item with the alias `NEW`. */
  async stage(
    pairs: PlacedPair[],
    rows: Image[],
    use: (staged: string) => Promise<unknown>,
    into = this.staged,
  ): Promise<void> {
    await into.add(() => this.writer.write(pairs, rows, into.name));
    await use(into.as(NEW));
    await into.clear();
  }

  protected async written(staged: string, pairs: PlacedPair[], rows: Image[]): Promise<void> {
    if (this.isVerified) await this.verify(staged, pairs, rows);
    for (const listener of this.afterWrite) await listener(staged);
  }

  protected async insert(rows: Image[]): Promise<void> {
    const { table, pairs } = this.plan;
    if (rows.length === 0 || !this.stagesInserts) return void (await this.writer.write(pairs, rows));
    await this.stage(this.all, rows, async (staged) => {
      await this.context.target.session.copyRows(this.staged.name, table, columnsOf(pairs));
      await this.written(staged, this.all, rows);
    });
  }

  protected lacksRows(what: string): Failure {
    const { table, source } = this.plan;
    return new Failure(
      'TARGET_CHANGED',
      `The source has ${what} that the target's ${displayName(table)} lacks, so another writer or a foreign key's action has changed it. Add --recopy ${displayName(source.name)}.`,
      { side: 'target', table: displayName(table) },
    );
  }

  /** `what` completes "The target's TABLE ...". Any of the `suspects` may be the column that differs. */
  protected differs(what: string, suspects: PlacedPair[], subject: Subject = {}): Failure {
    const { table, source, generated, triggers } = this.plan;
    const computed = suspects.filter((pair) => generated.includes(pair));
    const remedies = [
      computed.length > 0 &&
        `It generates ${computed.map(({ to }) => quoted(to.name)).join(', ')}. Mend the expression, or add --excludecolumns ${computed.map(({ from }) => `${source.name.name}.${from.name}`).join()}.`,
      triggers.length > 0 && turnOff(triggers),
    ];
    return new Failure(
      'TARGET_CHANGED',
      `The target's ${displayName(table)} ${what}, so the change was not applied. ${remedies.filter(Boolean).join(' ')}`,
      { side: 'target', table: displayName(table), ...subject },
    );
  }
}
