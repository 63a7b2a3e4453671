import { expect } from 'vitest';
import { otherSessions, until, Watcher, within } from './activity.js';
import type { Database, Session } from './database.js';
import { type Engine, has } from './engines/engine.js';
import { guests, mysql, mysqlWithoutLoadData, postgres } from './engines/index.js';
import { freshDatabase } from './fixtures.js';
import { past, Proxy, type Rule } from './proxy.js';
import { type Endpoint, type Flags, type Run, type Running, startTransfer } from './rowferry.js';

/** How soon a run must end after a fault. It allows for a busy machine, and is far below the default timeouts. */
export const PROMPT_MS = 25_000;
export const OLD_ROWS = 100;
export const ITEMS = 'items (id INT PRIMARY KEY, code INT NOT NULL, pad VARCHAR(2000))';

/** Enough to be well into the rows, and so little that most are still to come. */
export const MID_LOAD_BYTES = 300_000;
/** More bytes than socket buffers hold, so that a reader which is held up is still running on its server. */
export const BULKY = { rows: 20_000, width: 1500 };
export const TINY = { rows: 200, width: 10 };

export const TWO_READERS = { method: 'RangeId', distributekeycolumn: 'id', degree: 2 };
/** Chunks that wait their turn, so that some begin long after others have ended. */
export const queuedChunks = ({ sql }: Engine) => ({
  method: 'DataDriven',
  distributekeycolumn: sql.mod('id', 20),
  degree: 2,
});
export const QUEUED_CHUNKS = queuedChunks(postgres);

export interface Setup {
  from: Engine;
  to: Engine;
  flags?: Flags;
  rows?: number;
  width?: number;
  /** The target's DDL. It must make a table `items` with the columns of `ITEMS`. */
  table?: string;
  oldRows?: number;
  /** The statistics of a PostgreSQL source claim a million rows, so it is read as a large table is, on threads. */
  looksLarge?: boolean;
}

export const WAYS = [
  { way: 'direct', route: 'delete', flags: TWO_READERS },
  { way: 'direct', route: 'swap', flags: { degree: 1 } },
  { way: 'staged', route: 'delete', flags: { ...TWO_READERS, useworktables: true } },
  { way: 'staged', route: 'swap', flags: { ...TWO_READERS, useworktables: true } },
] as const;

function scenario(from: Engine, to: Engine, { way, route, flags }: (typeof WAYS)[number]) {
  const name = `${way} ${route}, ${from.name} to ${to.name}`;
  return { name, from, to, way, route, flags: { ...flags, publish: route } };
}

export const waysInto = (engine: Engine) => WAYS.filter(({ route }) => route !== 'swap' || has(engine, 'swap'));

/** A fault is placed by a proxy, and its aftermath is awaited by watching sessions. */
export const takesFaults = (engine: Engine) => has(engine, 'network', 'sessions', 'transactions');

/** Each engine reads and writes in every way. */
export const scenarios = [mysql, ...guests.filter(takesFaults)].flatMap((other) => [
  ...WAYS.map((way) => scenario(other, postgres, way)),
  ...waysInto(other).map((way) => scenario(postgres, other, way)),
]);

/** Undecoded COPY, loading by INSERT, and writers on their lanes' threads are data paths of their own. */
export const dataPathScenarios = [
  scenario(postgres, postgres, WAYS[0]),
  scenario(mysql, mysqlWithoutLoadData, WAYS[0]),
  { ...scenario(postgres, postgres, WAYS[3]), name: 'staged swap on threads', looksLarge: true },
];

export const INFLATE_STATISTICS = `ALTER TABLE items SET (autovacuum_enabled = false); ANALYZE items;
  UPDATE pg_class SET reltuples = 1e6 WHERE oid = 'items'::regclass`;

export function insertItems(engine: Engine, rows: number, width: number, id = 'n', table = 'items'): string {
  const pad = engine.sql.concat('n', engine.sql.repeat("'x'", width));
  return `INSERT INTO ${table} (id, code, pad)
    SELECT ${id}, ${id}, ${pad} FROM ${engine.series(rows)} ORDER BY n`;
}

export const contents = (session: Session, from = 'items') => session.checksum(from, ['id', 'code', 'pad']);

export async function workTables(database: Database, schema?: string): Promise<string[]> {
  return (await database.tables(schema)).filter((table) => /^_rowferry_work_/i.test(table));
}

/** Cheap enough to poll, and different for each set of rows that these tests load. */
const GLANCE = 'SELECT COUNT(*), SUM(id) FROM';

/** A source table `items`, and a target `items` whose old rows, with negative ids, are to be replaced by it. */
export class Scene {
  private readonly ownSessions = new Set<string>();
  private oldContents = '';
  private watcher?: Watcher;
  private readonly wholeStates: string[] = [];

  private constructor(
    readonly source: Database,
    readonly target: Database,
    private readonly flags: Flags,
  ) {}

  static async set(setup: Setup): Promise<Scene> {
    const { from, to, rows = 10_000, width = 200, table = `CREATE TABLE ${ITEMS}`, oldRows = OLD_ROWS } = setup;
    const source = await freshDatabase(from, `CREATE TABLE ${ITEMS}; ${insertItems(from, rows, width)}`);
    if (setup.looksLarge) await source.run(INFLATE_STATISTICS);
    const target = await freshDatabase(to, `${table}; ${insertItems(to, oldRows, 5, '-n')}`);
    const scene = new Scene(source, target, { sourcetable: 'items', loadmode: 'Truncate', retries: 0, ...setup.flags });
    scene.oldContents = await contents(target);
    return scene;
  }

  start(flags: Flags = {}, via: { source?: Endpoint; target?: Endpoint } = {}): Running {
    return startTransfer(via.source ?? this.source, via.target ?? this.target, { ...this.flags, ...flags });
  }

  /** Runs a transfer that must exit with `code`. */
  async run(code: number, ...how: Parameters<Scene['start']>): Promise<Run> {
    return (await this.start(...how).done).expectExit(code);
  }

  /** Starts a run with a proxy on one side, and returns once the proxy holds it: by default, amid the rows. */
  async startHeld(side: 'source' | 'target', flags: Flags = {}, rule?: Rule) {
    const proxy = await Proxy.before(this[side]);
    const held = proxy.hold(rule ?? past(MID_LOAD_BYTES, side === 'source' ? 'down' : 'up'));
    const running = this.start(flags, { [side]: proxy });
    const early = await Promise.race([held, running.done]);
    if (early) throw new Error(`The run ended before the proxy could hold it.\n${early}`);
    return { proxy, running };
  }

  /** A session of the test's own, which `expectNoSessions` overlooks. */
  async session(database = this.target): Promise<Session> {
    const session = await database.session();
    if (has(database.engine, 'sessions')) this.ownSessions.add(`${database.name} ${await session.id()}`);
    return session;
  }

  /** Polls the target from now on. It may hold its present rows, or all those of one of these source tables. */
  async watch(sourceTables = ['items']): Promise<void> {
    this.wholeStates.push(String(await this.target.rows(`${GLANCE} items`)));
    for (const table of sourceTables) this.wholeStates.push(String(await this.source.rows(`${GLANCE} ${table}`)));
    this.watcher = new Watcher(await this.session(), `${GLANCE} items`);
  }

  async expectWatcherSawWholeTables(): Promise<Watcher> {
    const watcher = await this.watcher!.stop();
    expect(watcher.seen).toContain(this.wholeStates[0]);
    expect([...watcher.seen].filter((state) => !this.wholeStates.includes(state))).toEqual([]);
    return watcher;
  }

  async expectOldRows(from = 'items'): Promise<void> {
    expect(await within(PROMPT_MS, 'a read of the target', contents(this.target, from))).toBe(this.oldContents);
  }

  async expectNewRows(sourceRows = 'items'): Promise<void> {
    expect(await contents(this.target)).toBe(await contents(this.source, sourceRows));
  }

  async expectAppendedOnce(): Promise<void> {
    await this.expectOldRows('items WHERE id < 0');
    expect(await contents(this.target, 'items WHERE id > 0')).toBe(await contents(this.source));
  }

  /** For a run that may either succeed or fail. */
  async expectAllOrNothing(run: Run): Promise<void> {
    if (run.code === 0) return this.expectNewRows();
    run.expectExit(1);
    await this.expectOldRows();
  }

  async expectNoSessions(): Promise<void> {
    for (const database of [this.source, this.target].filter(({ engine }) => has(engine, 'sessions'))) {
      const isOwn = ({ id }: { id: string }) => this.ownSessions.has(`${database.name} ${id}`);
      await until("the run's sessions to end", async () => (await otherSessions(database)).every(isOwn), PROMPT_MS);
    }
  }

  async expectNoLeftovers(): Promise<void> {
    expect(await workTables(this.target)).toEqual([]);
    for (const ledger of await this.target.tables()) {
      if (/^_rowferry_(runs|chunks)$/i.test(ledger))
        expect(await this.target.count(this.target.quoted(ledger)), ledger).toBe(0);
    }
  }

  /** What must hold after any fault in a watched run. Gives the next run. */
  async expectRecovery(): Promise<Run> {
    await this.expectNoSessions();
    await this.expectOldRows();
    const next = await this.run(0);
    await this.expectNewRows();
    await this.expectNoLeftovers();
    await this.expectWatcherSawWholeTables();
    return next;
  }
}

export function promptly(running: Running, limitMs = PROMPT_MS): Promise<Run> {
  return within(limitMs, 'the run to end', running.done).catch((error: Error) => {
    throw new Error(`${error.message}\n${running.output()}`);
  });
}
