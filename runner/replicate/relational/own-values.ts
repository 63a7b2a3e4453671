import type { Image } from '../../engines/api/changes.js';
import { NEW, OLD } from '../../sql/merging.js';
import { displayName } from '../../sql/names.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/column.js';
import { type Update, identityIn } from '../net-changes.js';
import type { KeyedReplica } from './keyed-replica.js';
import type { Staging } from './staging.js';
import { isSetBy } from './triggers.js';

/** `isSure` is false if the log does not say whether the two rows are one. */
type Passage = Update & { before: Image; isSure: boolean };

/** The work table holds the values of those columns under the new keys. */
type Keeping = { columns: Column[]; work: Staging };

/** The server makes up another value for each new row, so two rows may be unable to share one. */
const isRowId = ({ counter, hasDefault, type }: Column): boolean =>
  counter !== undefined || (hasDefault !== false && type.kind === 'uuid');

const isStamp = ({ hasDefault, type }: Column): boolean =>
  hasDefault !== false && (type.kind === 'timestamp' || type.kind === 'date');

/**
 * The values in columns that only the target has, while a row gets another key by a DELETE and an INSERT. They are put
 * aside and given to the new row. If the new row may be an unrelated one, the pipeline stops rather than lose any.
 */
export class OwnValues {
  /** By the key that the row has now. */
  readonly #passages = new Map<string, Passage>();
  readonly #sure: Keeping;
  readonly #doubtful: Keeping;
  /** The keys that rows are known to have moved away from. */
  readonly #vacated = new Set<string>();
  /** The new rows whose values are put aside. */
  #arrived: Image[] = [];
  #left: Pick<Passage, 'before' | 'isSure'> | undefined;

  constructor(private readonly replica: KeyedReplica) {
    const { context, plan, key, ownColumns } = replica;
    const keeping = (columns: Column[]): Keeping => ({
      columns,
      work: context.staging({ table: plan.table, columns: [...key, ...columns] }),
    });
    const kept = ownColumns.filter((column) => !isRowId(column));
    const isFilledAgain = (column: Column): boolean =>
      isStamp(column) || plan.triggers.some((trigger) => isSetBy(trigger, column.name));
    this.#sure = keeping(kept);
    this.#doubtful = keeping(kept.filter((column) => !isFilledAgain(column)));
  }

  get isEmpty(): boolean {
    return this.#passages.size === 0;
  }

  workTables(): Staging[] {
    return [this.#sure.work, this.#doubtful.work];
  }

  #idOf(row: Image): string {
    return identityIn(
      row,
      this.replica.plan.key.map(({ place }) => place),
    );
  }

  /** The row is deleted, or gives up its key. */
  leave(before: Image): void {
    const id = this.#idOf(before);
    this.#left = this.#passages.get(id) ?? { before, isSure: true };
    this.#passages.delete(id);
  }

  /** The row that left last is, or may be, this one. */
  arrive(after: Image, table: number, isSure: boolean): void {
    if (!this.#left) return;
    const { before } = this.#left;
    this.#passages.set(this.#idOf(after), {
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

  /** Call it before the deletes are applied. */
  async putAside(): Promise<void> {
    const { context, plan, key } = this.replica;
    const { sql, target } = context;
    const { net } = this.replica;
    if (net.truncated) this.#passages.clear();
    this.#arrived = [...this.#passages].flatMap(([id, { isSure }]) => (isSure ? [net.byKey.get(id)!.row!] : []));
    for (const kind of [this.#sure, this.#doubtful]) {
      const { columns, work } = kind;
      const passages = [...this.#passages.values()].filter(({ isSure }) => isSure === (kind === this.#sure));
      if (passages.length === 0 || columns.length === 0) continue;
      const values = [...key.map((one) => sql.column(NEW, one)), ...columns.map((one) => sql.column(OLD, one))];
      await this.replica.stageMoves(plan.key, passages, (staged, on) => {
        const rows = `(SELECT ${values.join(', ')} FROM ${staged} JOIN ${sql.table(plan.table)} ${OLD} ON ${on}) own`;
        return work.add(() => target.session.copyRows(plan.table, work.name, [...key, ...columns], rows));
      });
    }
    this.#passages.clear();
    this.#vacated.clear();
  }

  /** Call it once the new rows are in. */
  async putBack(): Promise<void> {
    const { context, plan, key } = this.replica;
    const { columns, work } = this.#sure;
    if (work.rows === 0) return;
    const on = context.sql.sameKey(OLD, key, NEW);
    const kept = plan.columns.filter((column) => !columns.includes(column));
    await context.sql.update({ table: plan.table, staged: work.as(NEW), key, others: columns, on }, kept);
    await work.clear();
    if (plan.triggers.some(({ firesOnUpdate }) => firesOnUpdate)) await this.replica.requireStored(this.#arrived);
  }

  /** Call it once the rows that may have come from another partition are in. */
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
      );
    }
    await this.#doubtful.work.clear();
  }
}
