import type { Database } from '../test/support/database.js';
import type { Engine } from '../test/support/engines/engine.js';
import { rowferryCommand } from './contenders.js';
import type { Load } from './loads.js';
import { type Sample, outputOf } from './measure.js';
import { type Source, type Tables, checksum, createTable } from './tables.js';

function indexesOf({ engine }: Database, table: string): string {
  return engine.dialect === 'postgres'
    ? `pg_indexes WHERE schemaname = 'public' AND tablename = '${table}'`
    : `information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = '${table}'`;
}

/** Gives each run of a race the target that its load calls for, and checks what the run made of it. */
export class Targets {
  /** A reload leaves a full table, which serves the next. */
  #full: Database | undefined;

  constructor(
    private readonly tables: Tables,
    private readonly engine: Engine,
    private readonly source: Source,
    private readonly load: Load,
  ) {}

  async #prepare(): Promise<Database> {
    const { shape, keyed, extras = [], replaces } = this.load;
    const target = await this.tables.empty(this.engine);
    const table = createTable(this.engine, shape, keyed ? [`PRIMARY KEY (${shape.key})`] : []);
    for (const sql of [table, ...extras]) await target.run(sql);
    const fill = rowferryCommand('transfer', { source: this.source.database, target }, '--sourcetable', shape.table);
    if (replaces) await outputOf(fill, '.');
    return target;
  }

  /** Throws unless the rows arrived unchanged, and the table has kept its indexes and its view. */
  async measure(run: (target: Database) => Promise<Sample>): Promise<Sample> {
    const { shape, replaces } = this.load;
    const target = this.#full ?? (await this.#prepare());
    this.#full = undefined;
    const views = `information_schema.views WHERE table_schema = '${target.schema}'`;
    const attached = async () => `${await target.count(indexesOf(target, shape.table))} ${await target.count(views)}`;
    try {
      // A contender that did nothing must not pass.
      if (replaces) await target.run(`DELETE FROM ${shape.table} WHERE ${shape.key} = 1`);
      const before = await attached();
      await this.tables.settle(target);
      const sample = await run(target);
      if ((await checksum(target, shape)) !== this.source.checksum)
        throw new Error("the rows differ from the source's");
      if ((await attached()) !== before) throw new Error('the table lost an index or its view');
      if (replaces) this.#full = target;
      return sample;
    } finally {
      if (!this.#full) await target.drop();
    }
  }

  async close(): Promise<void> {
    await this.#full?.drop();
  }
}
