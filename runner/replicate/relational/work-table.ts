import { digest } from '../../digest/index.js';
import type { TableName, TransactionalTarget } from '../../engines/api/index.js';
import type { Connected } from '../../runtime/index.js';
import { additionOf } from '../../transfer/index.js';
import type { Column } from '../../types/index.js';

/**
 * Deleted rows slow down scans until their transaction ends, and a large transaction fills the same work table many
 * times. The table is truncated once it has this many.
 */
const MOST_DEAD_ROWS = 5000;

const prefixOf = (pipeline: string): string => `_rowferry_stage_${digest(pipeline).slice(0, 12)}_`;

/** The column of a work table that holds what another column held before a change. */
export const earlierOf = (column: Column, index: number): Column => ({
  ...column,
  name: `rowferry_was_${index}`,
  nullable: true,
  counter: undefined,
});

/** Drops the pipeline's work tables. Call it outside a transaction, with the pipeline claimed. */
export async function dropWorkTables(
  { session, dialect }: Connected<TransactionalTarget>,
  schema: string,
  pipeline: string,
): Promise<void> {
  const names = await session.listTables(schema, prefixOf(pipeline));
  await session.execute(names.map((name) => dialect.dropTable({ schema, name })));
  await session.commit();
}

export interface WorkTableModel {
  table: TableName;
  /** The columns that the work table takes from the table. */
  columns: Column[];
  /** Columns that the table does not have. */
  extra?: Column[];
  /** Rows are looked up by `columns`, so the work table may need an index. */
  isSearched?: boolean;
}

/** Returns a function that names a pipeline's work tables. None of them exists until it is created or filled. */
export function workTablesIn(
  target: Connected<TransactionalTarget>,
  schema: string,
  pipeline: string,
): (model: WorkTableModel) => WorkTable {
  let count = 0;
  return (model) => new WorkTable(target, { schema, name: prefixOf(pipeline) + count++ }, model);
}

/** A work table, which is empty again by the end of each transaction. */
export class WorkTable {
  readonly sql: string;
  rows = 0;
  #exists = false;
  #dead = 0;

  constructor(
    private readonly target: Connected<TransactionalTarget>,
    readonly name: TableName,
    private readonly model: WorkTableModel,
  ) {
    this.sql = target.dialect.table(name);
  }

  /** Returns a FROM item for the rows that the work table holds. */
  as(alias: string): string {
    return `${this.target.dialect.merging.sized(this.sql, this.rows)} ${alias}`;
  }

  /** On a server whose DDL commits, call this before the transaction that fills the table. */
  async create(): Promise<void> {
    if (this.#exists) return;
    const { session, dialect } = this.target;
    const { table, columns, extra = [], isSearched } = this.model;
    await session.execute([
      await session.planStaging(table, this.name, columns),
      ...extra.map((column) => additionOf(dialect, this.name, column)),
      ...(isSearched ? dialect.merging.prepare(this.name, columns) : []),
    ]);
    this.#exists = true;
  }

  /** `fill` returns the number of rows that it inserted, which this returns in turn. */
  async add(fill: () => Promise<number>): Promise<number> {
    await this.create();
    const rows = await fill();
    this.rows += rows;
    return rows;
  }

  async clear(): Promise<void> {
    if (this.rows === 0) return;
    const { session } = this.target;
    this.#dead += this.rows;
    this.rows = 0;
    const truncates = session.transactionalDdl && this.#dead > MOST_DEAD_ROWS;
    await (truncates ? session.empty(this.name, 'truncate') : session.change(`DELETE FROM ${this.sql}`));
    if (truncates) this.#dead = 0;
  }
}
