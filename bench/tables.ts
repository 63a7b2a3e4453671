import { Database } from '../test/support/database.js';
import type { Engine } from '../test/support/engines/engine.js';
import type { Server, ServerOptions } from '../test/support/servers/sandbox.js';
import type { Shape } from './shapes.js';

const ROWS_PER_INSERT = 100_000;

/** Statements that leave a server with no work pending from an earlier load, which would slow the next. */
const SETTLE: Record<string, { source(table: string): string[]; target: string[] }> = {
  postgres: { source: (table) => [`VACUUM (FREEZE, ANALYZE) ${table}`], target: ['CHECKPOINT'] },
  mysql: {
    source: (table) => [`ANALYZE TABLE ${table}`, `FLUSH TABLES ${table} FOR EXPORT`, 'UNLOCK TABLES'],
    target: ['FLUSH ENGINE LOGS'],
  },
};

export interface Source {
  database: Database;
  rows: number;
  checksum: string;
}

export function checksum(database: Database, shape: Shape): Promise<string> {
  return database.checksum(shape.table, shape.compared ?? shape.columns(database.engine).map(({ name }) => name));
}

export function createTable(engine: Engine, shape: Shape, constraints: string[] = []): string {
  const columns = shape.columns(engine).map(({ name, type }) => `${name} ${type} NOT NULL`);
  return `CREATE TABLE ${shape.table} (${[...columns, ...constraints].join(', ')})`;
}

/** `count` rows, numbered from after `done`. */
export function insertRows(engine: Engine, shape: Shape, done: number, count: number): string {
  const values = shape.columns(engine).map((column) => column.value);
  const numbers = `SELECT n + ${done} AS n FROM ${engine.series(count)}`;
  return `INSERT INTO ${shape.table} SELECT ${values.join(', ')} FROM (${numbers}) AS numbers ORDER BY n`;
}

/** One server for each engine, by default with default settings. Servers and source tables are made when first needed. */
export class Tables {
  private readonly servers = new Map<Engine, Server>();
  private readonly sources: (Source & { shape: Shape })[] = [];
  readonly versions: string[] = [];

  constructor(private readonly optionsFor?: (engine: Engine) => ServerOptions) {}

  async source(engine: Engine, shape: Shape, rows: number): Promise<Source> {
    const made = this.sources.find((it) => it.database.engine === engine && it.shape === shape && it.rows === rows);
    if (made) return made;
    this.sources.push({ ...(await this.generate(engine, shape, rows)), shape });
    return this.sources.at(-1)!;
  }

  async close(): Promise<void> {
    await Promise.all(this.sources.map((source) => source.database.close()));
    await Promise.all([...this.servers.values()].map((server) => server.stop()));
  }

  private async generate(engine: Engine, shape: Shape, rows: number): Promise<Source> {
    console.error(`Generating ${rows.toLocaleString('en')} rows of ${shape.table} in ${engine.name}.`);
    const database = await this.empty(engine);
    await this.fill(database, shape, rows);
    // Reading it all also warms the cache, so the first contender is not at a disadvantage.
    return { database, rows, checksum: await checksum(database, shape) };
  }

  /** Makes a table with its primary key and its rows, runs `afterwards`, and lets the server settle. */
  async fill(database: Database, shape: Shape, rows: number, afterwards: string[] = []): Promise<void> {
    const { engine } = database;
    await database.run(createTable(engine, shape, [`PRIMARY KEY (${shape.key})`]));
    for (let done = 0; done < rows; done += ROWS_PER_INSERT) {
      await database.run(insertRows(engine, shape, done, Math.min(ROWS_PER_INSERT, rows - done)));
    }
    for (const sql of [...afterwards, ...SETTLE[engine.dialect].source(shape.table)]) await database.run(sql);
  }

  /** Lends out a new database, on a server that has settled. */
  async using<T>(engine: Engine, work: (database: Database) => Promise<T>): Promise<T> {
    const database = await this.empty(engine);
    await this.settle(database);
    return work(database).finally(() => database.drop());
  }

  /** A new PostgreSQL database with the contents of one to which nobody is connected. The caller drops it. */
  copyOf({ engine, name: template }: Database): Promise<Database> {
    const createDatabase = (name: string) => `CREATE DATABASE ${name} TEMPLATE ${template} STRATEGY file_copy`;
    return Database.create({ ...engine, createDatabase }, this.servers.get(engine)!.url);
  }

  async settle(database: Database): Promise<void> {
    for (const sql of SETTLE[database.engine.dialect].target) await database.run(sql);
  }

  /** A new database. The caller drops it. */
  async empty(engine: Engine): Promise<Database> {
    const isFirst = !this.servers.has(engine);
    if (isFirst) this.servers.set(engine, await engine.startServer(this.optionsFor?.(engine)));
    const database = await Database.create(engine, this.servers.get(engine)!.url);
    if (isFirst) this.versions.push((await database.value('SELECT version()'))!.split(' ', 2).join(' '));
    return database;
  }
}
