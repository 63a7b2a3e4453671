import type { Image } from '../../engines/api/index.js';
import { Failure, quoted } from '../../errors.js';
import { displayName, NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { identityIn, type UpdateWithBefore } from '../net-changes.js';
import type { KeyedReplica } from './keyed-replica.js';
import { isSetBy } from './triggers.js';
import type { WorkTable } from './work-table.js';

/**
 * A row's move to another key. `isSure` is false if the log does not say whether the old and the new row are the same
 * one.
 */
type KeyMove = UpdateWithBefore & { isSure: boolean };

/** Some of the target's own columns, and the work table that holds their values under the rows' new keys. */
type SavedColumns = { columns: Column[]; work: WorkTable };

/**
 * The server generates such a value for each new row, and two rows may be unable to share one, so it is not carried
 * over.
 */
const isRowId = ({ counter, hasDefault, type }: Column): boolean =>
  counter !== undefined || (hasDefault !== false && type.kind === 'uuid');

const isStamp = ({ hasDefault, type }: Column): boolean =>
  hasDefault !== false && (type.kind === 'timestamp' || type.kind === 'date');

/**
 * A change of key that is applied as a DELETE and an INSERT would lose the values in columns that only the target has.
 * This class saves those values and gives them to the new row. If the new row may be an unrelated one, the pipeline
 * stops rather than lose a value.
 */
export class TargetOnlyValues {
  /** The pending moves, by the key that each row has after its move. */
  readonly #moves = new Map<string, KeyMove>();
  readonly #sure: SavedColumns;
  readonly #doubtful: SavedColumns;
  /** The keys that rows are known to have moved away from. */
  readonly #vacated = new Set<string>();
  /** The new rows whose values have been saved. */
  #arrived: Image[] = [];
  #left: Pick<KeyMove, 'before' | 'isSure'> | undefined;

  constructor(private readonly replica: KeyedReplica) {
    const { context, plan, key, targetOnlyColumns } = replica;
    const saving = (columns: Column[]): SavedColumns => ({
      columns,
      work: context.workTable({ table: plan.table, columns: [...key, ...columns] }),
    });
    const kept = targetOnlyColumns.filter((column) => !isRowId(column));
    const isFilledAgain = (column: Column): boolean =>
      isStamp(column) || plan.triggers.some((trigger) => isSetBy(trigger, column.name));
    this.#sure = saving(kept);
    this.#doubtful = saving(kept.filter((column) => !isFilledAgain(column)));
  }

  get isEmpty(): boolean {
    return this.#moves.size === 0;
  }

  workTables(): WorkTable[] {
    return [this.#sure.work, this.#doubtful.work];
  }

  #idOf(row: Image): string {
    return identityIn(
      row,
      this.replica.plan.key.map(({ place }) => place),
    );
  }

  /** Notes that a row is deleted, or gives up its key. */
  leave(before: Image): void {
    const id = this.#idOf(before);
    this.#left = this.#moves.get(id) ?? { before, isSure: true };
    this.#moves.delete(id);
  }

  /** Notes that this row is, or may be, the one that left last. */
  arrive(after: Image, table: number, isSure: boolean): void {
    if (!this.#left) return;
    const { before } = this.#left;
    this.#moves.set(this.#idOf(after), {
      kind: 'update',
      table,
      before,
      after,
      isSure: isSure && this.#left.isSure,
    });
    if (isSure) this.#vacated.add(this.#idOf(before));
    this.#left = undefined;
  }

  /** Whether the target's row with that key belongs to another key now, so that a new row must not take it over. */
  isVacated(row: Image): boolean {
    return this.#vacated.has(this.#idOf(row));
  }

  /** Saves the values. Call it before the deletes are applied. */
  async save(): Promise<void> {
    const { context, plan, key } = this.replica;
    const { sql, target } = context;
    const { net } = this.replica;
    if (net.truncated) this.#moves.clear();
    this.#arrived = [...this.#moves].flatMap(([id, { isSure }]) => {
      const row = isSure && net.byKey.get(id)?.row;
      return row ? [row] : [];
    });
    for (const kind of [this.#sure, this.#doubtful]) {
      const { columns, work } = kind;
      const moves = [...this.#moves.values()].filter(({ isSure }) => isSure === (kind === this.#sure));
      if (moves.length === 0 || columns.length === 0) continue;
      const values = [...key.map((one) => sql.column(NEW, one)), ...columns.map((one) => sql.column(OLD, one))];
      await this.replica.stageMoves(plan.key, moves, (staged, on) => {
        const rows = `(SELECT ${values.join(', ')} FROM ${staged} JOIN ${sql.table(plan.table)} ${OLD} ON ${on}) own`;
        return work.add(() => target.session.copyRows(plan.table, work.name, [...key, ...columns], rows));
      });
    }
    this.#moves.clear();
    this.#vacated.clear();
  }

  /** Restores the values. Call it once the new rows have been inserted. */
  async restore(): Promise<void> {
    const { context, plan, key } = this.replica;
    const { columns, work } = this.#sure;
    if (work.rows === 0) return;
    const on = context.sql.sameKey(OLD, key, NEW);
    const kept = plan.columns.filter((column) => !columns.includes(column));
    await context.sql.update({ table: plan.table, staged: work.as(NEW), key, others: columns, on }, kept);
    await work.clear();
    if (plan.triggers.some(({ firesOnUpdate }) => firesOnUpdate)) await this.replica.requireStored(this.#arrived);
  }

  /**
   * Fails if a doubtful move has lost a value. Call it once the rows that may come from another partition have been
   * inserted.
   */
  async refuseLost(): Promise<void> {
    if (this.#doubtful.work.rows === 0) return;
    const { context, plan, key } = this.replica;
    const { sql } = context;
    const on = sql.sameKey(OLD, key, NEW);
    for (const column of this.#doubtful.columns) {
      const [had, has] = [NEW, OLD].map((alias) => sql.column(alias, column));
      const differs = sql.canCompare(column) ? ` AND NOT ${sql.identical(had, has, column)}` : '';
      const lost = await sql.first(`SELECT ${key.map((one) => sql.column(NEW, one)).join(', ')}
        FROM ${this.#doubtful.work.as(NEW)} JOIN ${sql.table(plan.table)} ${OLD} ON ${on} WHERE ${had} IS NOT NULL${differs}`);
      if (!lost) continue;
      throw new Failure(
        'CANNOT_REPLICATE',
        `A row of ${displayName(plan.source.name)} was deleted or moved to another partition as ${this.replica.rowName(lost)}, and the source's log does not say which. It has a value in the target's own column ${quoted(column.name)}, which would be lost. Save the value, set the column to its default in that row, and run this again. Then give the value to the new row if it is the same one.`,
        { side: 'target', table: displayName(plan.table), column: column.name, row: this.replica.rowName(lost) },
      );
    }
    await this.#doubtful.work.clear();
  }
}
