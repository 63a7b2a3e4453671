import type { Image } from '../../engines/api/index.js';
import { changesReferrers, NEW, OLD } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import { differIn, type Update } from '../net-changes.js';
import { InexactReferences } from './inexact-references.js';
import { type InnerLink, leadsTo } from './links.js';
import { columnsOf, type Replica, type ReplicaContext } from './replica.js';
import type { PlacedPair } from './row-writer.js';
import { earlierOf, type WorkTable } from './work-table.js';

/** One of the source's foreign keys, with the work tables that hold the parent's values on which it acts. */
interface Action extends InnerLink {
  columns: Column[];
  referred: PlacedPair[];
  /** The values of deleted parents. */
  gone: WorkTable;
  /** The new values of updated parents, and beside them the `earlier` ones. */
  changed: WorkTable;
  earlier: Column[];
  /** Absent if the target compares the key's values as the source does. */
  inexact?: InexactReferences;
}

/**
 * Repeats the actions of the source's foreign keys with statements, so that the target needs no foreign keys of its
 * own.
 */
export class EmulatedCascades {
  readonly #actions: Action[];

  /** `isNative` tells whether one of the target's own foreign keys performs a link's ON UPDATE action. */
  constructor(
    private readonly context: ReplicaContext,
    links: InnerLink[],
    private readonly isNative: (link: InnerLink) => boolean,
  ) {
    this.#actions = links.map((link) => {
      const { key, parent, child } = link;
      const referred = parent.pairsOf(key.parentColumns);
      const model = { table: key.parent, columns: columnsOf(referred) };
      const earlier = model.columns.map(earlierOf);
      const referring = child.pairsOf(key.columns);
      return {
        ...link,
        columns: columnsOf(referring),
        referred,
        gone: context.workTable({ ...model, isSearched: true }),
        changed: context.workTable({ ...model, extra: earlier }),
        earlier,
        inexact: InexactReferences.of(link, referring, referred),
      };
    });
  }

  workTables(): WorkTable[] {
    return this.#actions.flatMap(({ key, gone, changed }) => [
      ...(changesReferrers(key.onDelete) ? [gone] : []),
      ...(changesReferrers(key.onUpdate) ? [changed] : []),
    ]);
  }

  #onDelete(parent: Replica): Action[] {
    return this.#actions.filter((action) => action.parent === parent && changesReferrers(action.key.onDelete));
  }

  #onUpdate(): Action[] {
    return this.#actions.filter((action) => changesReferrers(action.key.onUpdate) && !this.isNative(action));
  }

  /** The condition that a row of the child, known as `own`, holds the `values` of a row of `NEW`. */
  #refers({ columns, inexact }: Action, own: string, values: Column[]): string {
    const { sql } = this.context;
    return inexact ? sql.sameKey(own, columns, NEW, values) : sql.equal(own, columns, NEW, values);
  }

  /**
   * Call it before the rows are deleted. It finds all the rows that the delete cascades to, and changes the farthest
   * first.
   */
  async beforeDelete(parent: Replica, rows: Image[]): Promise<void> {
    const reached = this.#onDelete(parent);
    for (const { gone, referred } of reached) await gone.add(() => parent.writer.write(referred, rows, gone.name));
    // A foreign key is visited again only when it gains values, so the loop ends even if the keys form a cycle.
    for (const action of reached) {
      if (action.key.onDelete !== 'CASCADE') continue;
      for (const next of this.#onDelete(action.child)) if ((await this.#spread(action, next)) > 0) reached.push(next);
    }
    const actions = [...new Set(reached.toReversed())];
    for (const { inexact, gone, referred } of actions) await inexact?.refuseAmong(gone, columnsOf(referred));
    for (const action of actions) {
      const { key, gone, referred } = action;
      const values = columnsOf(referred);
      if (key.onDelete === 'CASCADE')
        await this.context.sql.delete(key.table, gone.as(NEW), (own) => this.#refers(action, own, values));
      else await this.#update(action, gone, values, false);
      await gone.clear();
    }
  }

  /**
   * Adds the values of the rows that the first action deletes to the second's work table, and returns how many are new.
   */
  #spread(action: Action, { gone, referred }: Action): Promise<number> {
    const { sql, target } = this.context;
    const values = columnsOf(referred);
    const rows = `(SELECT ${values.map((column) => sql.column(OLD, column)).join(', ')}
      FROM ${action.gone.as(NEW)} JOIN ${sql.table(action.key.table)} ${OLD} ON ${this.#refers(action, OLD, columnsOf(action.referred))}
      WHERE ${sql.present(OLD, values)} AND NOT EXISTS (SELECT 1 FROM ${gone.sql} g WHERE ${sql.sameKey(OLD, values, 'g')})) reached`;
    return gone.add(() => target.session.copyRows(action.key.table, gone.name, values, rows));
  }

  /** Repeats the ON UPDATE actions of the changes. `update` changes the parent's own rows. */
  async aroundUpdate(parent: Replica, changes: Update[], update: () => Promise<void>): Promise<void> {
    const actions = this.#onUpdate().filter((action) => action.parent === parent);
    const width = parent.plan.source.columns.length;
    for (const { changed, referred, earlier } of actions) {
      const places = referred.map(({ place }) => place);
      const rows = changes.flatMap(({ before, after }) =>
        differIn(before!, after, places) ? [[...after, ...before!]] : [],
      );
      const pairs = [
        ...referred,
        ...referred.map((pair, i) => ({ ...pair, to: earlier[i], place: width + pair.place })),
      ];
      await changed.add(() => parent.writer.write(pairs, rows, changed.name));
    }
    await this.#passOn(actions, update);
  }

  async #passOn(actions: Action[], update: () => Promise<unknown>): Promise<void> {
    const due = actions.filter(({ changed }) => changed.rows > 0);
    for (const { inexact, changed, earlier } of due) await inexact?.refuseAmong(changed, earlier);
    await update();
    for (const action of due) {
      await this.#update(action, action.changed, action.earlier, action.key.onUpdate === 'CASCADE');
      await action.changed.clear();
    }
  }

  /**
   * Updates the children that hold the work table's `earlier` values, to its new values if `cascades` and otherwise to
   * NULL.
   */
  async #update(action: Action, work: WorkTable, earlier: Column[], cascades: boolean): Promise<void> {
    const { sql, target } = this.context;
    const quote = (name: string): string => target.dialect.quote(name);
    const { key, child, columns, referred } = action;
    const was = earlier.map(earlierOf);
    const selected = columns.flatMap((column, i) => {
      const [before, after] = [earlier[i], referred[i].to].map((value) => sql.column('w', value));
      // A bare NULL would have no type.
      return [
        `${before} AS ${quote(was[i].name)}`,
        `${cascades ? after : `NULLIF(${before}, ${before})`} AS ${quote(column.name)}`,
      ];
    });
    const staged = `(SELECT ${selected.join(', ')} FROM ${work.as('w')}) ${NEW}`;
    const on = this.#refers(action, OLD, was);
    // The source refuses an update that cascades back to a table which it has passed, so these work tables are still
    // empty.
    const further = this.#onUpdate().filter((next) => leadsTo(action, next) && next.changed.rows === 0);
    for (const next of further) {
      const values = columnsOf(next.referred).flatMap((column, i) => [
        `${sql.column(key.columns.includes(column.name) ? NEW : OLD, column)} AS ${quote(column.name)}`,
        `${sql.column(OLD, column)} AS ${quote(next.earlier[i].name)}`,
      ]);
      const rows = `(SELECT ${values.join(', ')} FROM ${staged} JOIN ${sql.table(key.table)} ${OLD} ON ${on}) reached`;
      const names = [...columnsOf(next.referred), ...next.earlier];
      await next.changed.add(() => target.session.copyRows(key.table, next.changed.name, names, rows));
    }
    const kept = child.plan.columns.filter(({ name }) => !key.columns.includes(name));
    await this.#passOn(further, () =>
      sql.update({ table: key.table, staged, key: [], others: columns, on, hasOtherTypes: true }, kept),
    );
  }
}
