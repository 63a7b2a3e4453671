import type { Change, Image } from '../../engines/api/index.js';
import { Failure, quoted, shorten } from '../../errors.js';
import { displayName, NEW, OLD } from '../../sql/index.js';
import { type Column, isNumber } from '../../types/index.js';
import { listAt } from '../list-at.js';
import { isWhole, NetChanges, type Update } from '../net-changes.js';
import { columnsOf, Replica } from './replica.js';
import type { PlacedPair } from './row-writer.js';
import { earlierOf, type WorkTable } from './work-table.js';

/** A table whose rows are found by their key. */
export class KeyedReplica extends Replica {
  readonly key = columnsOf(this.plan.key);
  readonly #earlierKey = this.key.map(earlierOf);
  readonly #moved = this.context.workTable({
    table: this.plan.table,
    columns: columnsOf(this.all),
    extra: this.#earlierKey,
  });
  readonly #on = this.context.sql.sameKey(OLD, this.key, NEW);
  readonly #own = `${this.context.sql.table(this.plan.table)} ${OLD}`;
  net = new NetChanges(this.plan.key.map(({ place }) => place));
  #mayLackRows = false;

  changesKey(change: Change): boolean {
    return change.kind === 'update' && this.net.changesKey(change);
  }

  workTables(): WorkTable[] {
    return [this.staged, this.#moved];
  }

  needs(): WorkTable[] {
    for (const { isNew } of this.net.byKey.values()) if (!isNew || this.stagesInserts) return [this.staged];
    return [];
  }

  forget(): void {
    this.net = new NetChanges(this.plan.key.map(({ place }) => place));
  }

  /** Returns the rows whose deletes are pending. */
  gone(): Image[] {
    return [...this.net.byKey.values()].filter(({ row }) => !row).map(({ keyed }) => keyed);
  }

  async remove(gone = this.gone()): Promise<void> {
    if (gone.length > 0) await this.stage(this.plan.key, gone, (staged) => this.removeStaged(staged, gone.length));
  }

  /** `staged` is a FROM item of keys, with the alias `NEW`. */
  async removeStaged(staged: string, count: number): Promise<void> {
    const { sql } = this.context;
    this.#requireOneEach(await sql.delete(this.plan.table, staged, (own) => sql.sameKey(own, this.key, NEW)), count);
    if (this.plan.triggers.length === 0) return;
    const kept = await sql.first(`SELECT ${this.#keyList()} FROM ${staged} JOIN ${this.#own} ON ${this.#on}`);
    if (!kept) return;
    const row = this.rowName(kept);
    throw this.differs(`keeps the row ${row}, which the source has deleted`, [], { row });
  }

  async put(mayLackRows = false): Promise<void> {
    this.#mayLackRows = mayLackRows;
    const added: Image[] = [];
    const changed: Image[] = [];
    for (const { row, isNew } of this.net.byKey.values()) if (row) (isNew ? added : changed).push(row);
    for (const [present, rows] of this.#byColumns(changed, (row) => row)) {
      const others = present.filter((pair) => !this.plan.key.includes(pair));
      await this.stage(present, rows, (staged) =>
        this.#update(present, { staged, on: this.#on, key: this.key, others }, rows),
      );
    }
    this.#mayLackRows = false;
    await this.insert(added);
  }

  async move(changes: Update[]): Promise<void> {
    for (const [present, alike] of this.#byColumns(changes, ({ after }) => after)) {
      const rows = alike.map(({ after }) => after);
      await this.stageMoves(present, alike, (staged, on) =>
        this.#update(present, { staged, on, key: [], others: present }, rows),
      );
    }
  }

  /** Stages the new values beside the earlier keys. `use` is also given the condition that finds a row by the latter. */
  stageMoves(
    pairs: PlacedPair[],
    changes: Update[],
    use: (staged: string, on: string) => Promise<unknown>,
  ): Promise<void> {
    const width = this.plan.source.columns.length;
    const earlier = this.plan.key.map((pair, i) => ({ ...pair, to: this.#earlierKey[i], place: width + pair.place }));
    const on = this.context.sql.sameKey(OLD, this.key, NEW, this.#earlierKey);
    const rows = changes.map(({ before, after }) => [...after, ...(before ?? after)]);
    return this.stage([...pairs, ...earlier], rows, (staged) => use(staged, on), this.#moved);
  }

  /**
   * The log omits a large value that an update left alone. A statement needs the same columns in all its rows, so the
   * rows are grouped by the columns that they have.
   */
  #byColumns<T>(items: T[], rowOf: (item: T) => Image): [present: PlacedPair[], items: T[]][] {
    const byOmitted = new Map<string, T[]>();
    for (const item of items) {
      const row = rowOf(item);
      const omitted = isWhole(row)
        ? ''
        : this.all.flatMap(({ place }) => (row[place] === undefined ? place : [])).join();
      listAt(byOmitted, omitted).push(item);
    }
    return [...byOmitted.values()].map((alike) => [
      this.all.filter(({ place }) => rowOf(alike[0])[place] !== undefined),
      alike,
    ]);
  }

  async #update(
    present: PlacedPair[],
    { staged, on, key, others }: { staged: string; on: string; key: Column[]; others: PlacedPair[] },
    rows: Image[],
  ): Promise<void> {
    const isMove = key.length === 0;
    const skipped = [...this.plan.generated, ...(await this.#unchangedFixed(others, staged, on))];
    const columns = columnsOf(others.filter((pair) => !skipped.includes(pair)));
    const omitted = await this.#stageOmitted(present, isMove);
    await this.beforeUpdate?.({ staged, on, columns, moved: isMove ? this.#moved : undefined });
    const updated = await this.context.sql.update({ table: this.plan.table, staged, key, others: columns, on });
    this.#requireOneEach(updated, rows.length);
    // A server need not count a row whose values stay the same, so a lower count is checked with a query.
    if (updated !== rows.length && !this.#mayLackRows) await this.#requireStaged(staged);
    await this.written(staged, [...present, ...omitted], rows);
  }

  async #unchangedFixed(pairs: PlacedPair[], staged: string, on: string): Promise<PlacedPair[]> {
    const { sql } = this.context;
    const unchanged: PlacedPair[] = [];
    for (const pair of pairs.filter((pair) => this.plan.fixed.includes(pair))) {
      const same = sql.identical(sql.column(OLD, pair.to), sql.column(NEW, pair.to), pair.to);
      if (!(await sql.first(`SELECT 1 FROM ${staged} JOIN ${this.#own} ON ${on} WHERE NOT ${same}`)))
        unchanged.push(pair);
    }
    return unchanged;
  }

  /** A trigger may change a value that the log omits, so the work table gets the target's value to compare with. */
  async #stageOmitted(present: PlacedPair[], isMove: boolean): Promise<PlacedPair[]> {
    const { sql } = this.context;
    const { table, pairs, triggers } = this.plan;
    const omitted = pairs.filter((pair) => !present.includes(pair) && sql.canCompare(pair.to));
    if (omitted.length === 0 || !triggers.some(({ firesOnUpdate }) => firesOnUpdate)) return [];
    const [work, workKey] = isMove ? [this.#moved, this.#earlierKey] : [this.staged, this.key];
    const on = sql.sameKey(NEW, this.key, OLD, workKey);
    await sql.update({
      table: work.name,
      staged: `${sql.table(table)} ${NEW}`,
      key: [],
      others: columnsOf(omitted),
      on,
    });
    return omitted;
  }

  /**
   * Fails if more rows changed than there were keys. Some servers count a trigger's rows too, so a table with triggers
   * is exempt.
   */
  #requireOneEach(changed: number, keys: number): void {
    const { table, source, triggers } = this.plan;
    if (changed <= keys || triggers.length > 0) return;
    throw new Failure(
      'KEY_CONFLICT',
      `One of the source's keys matches several rows of the target's ${displayName(table)}. If its collation takes two keys for one, give the key a binary collation. Otherwise add --recopy ${displayName(source.name)}.`,
      { side: 'target', table: displayName(table) },
    );
  }

  async #requireStaged(staged: string): Promise<void> {
    const { session, dialect } = this.context.target;
    const [[absent]] = await session.query(`SELECT ${dialect.countAll} FROM ${staged}
      WHERE NOT EXISTS (SELECT 1 FROM ${this.#own} WHERE ${this.#on})`);
    if (absent !== '0') throw this.lacksRows(`updated ${absent} rows`);
  }

  /** Fails unless the table holds these whole rows as they are. */
  requireStored(rows: Image[]): Promise<void> {
    return this.stage(this.all, rows, (staged) => this.verify(staged, this.all));
  }

  protected async verify(staged: string, pairs: PlacedPair[]): Promise<void> {
    const { sql } = this.context;
    const { triggers, generated } = this.plan;
    const compared = pairs.filter(
      (pair) => (triggers.length > 0 || generated.includes(pair)) && sql.canCompare(pair.to),
    );
    if (compared.length === 0) return;
    const agrees = ({ to }: PlacedPair): string => {
      const [stored, sent] = [OLD, NEW].map((alias) => sql.column(alias, to));
      // An expression may give 119.00 where the source has 119.
      const isEqual = to.generated && isNumber(to.type) ? `${stored} = ${sent} OR ` : '';
      return `CASE WHEN ${isEqual}${sql.identical(stored, sent, to)} THEN 1 ELSE 0 END`;
    };
    const firstDifferent = `CASE ${compared.map((pair, i) => `WHEN ${agrees(pair)} = 0 THEN ${i}`).join(' ')} END`;
    const join = `${this.#mayLackRows ? '' : 'LEFT '}JOIN ${this.#own} ON ${this.#on}`;
    const found = await sql.first(`SELECT ${this.#keyList()}, ${firstDifferent} FROM ${staged} ${join}
      WHERE ${firstDifferent} IS NOT NULL`);
    if (!found) return;
    const pair = compared[Number(found.at(-1))];
    const row = this.rowName(found);
    if (this.plan.key.includes(pair)) throw this.differs(`does not keep the row ${row}`, [], { row });
    throw this.differs(`stores another value than the source's in column ${quoted(pair.to.name)}, row ${row}`, [pair], {
      column: pair.to.name,
      row,
    });
  }

  #keyList(): string {
    return this.key.map((column) => this.context.sql.column(NEW, column)).join(', ');
  }

  rowName(values: (string | null)[]): string {
    return this.key
      .map(({ name }, i) => `${name}=${JSON.stringify(shorten(values[i] ?? '', 64)).slice(1, -1)}`)
      .join(', ');
  }
}
