import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import type { Database, Session } from './database.js';
import type { Engine } from './engines/engine.js';

interface ActivitySql {
  /** Gives id, client port and statement of the database's other sessions. */
  sessions: string;
  kill(id: string): string;
  /** An expression that takes that long, and is 0. */
  sleep(seconds: number): string;
  /** Begins a transaction whose snapshot is taken at once, with no table locked. */
  openSnapshot: string;
  /** Keeps out readers and writers until the session ends. */
  lockOut(table: string): string;
  /** A row trigger. `body` is one statement, in which `NEW.x` may be read. */
  trigger(name: string, event: string, table: string, body: string): string;
  /** A statement for a trigger's body that evaluates an expression. */
  perform(expression: string): string;
}

const ACTIVITY: Record<string, ActivitySql> = {
  postgres: {
    sessions: `SELECT pid, client_port, CASE WHEN state = 'active' THEN query END FROM pg_stat_activity
      WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`,
    kill: (id) => `SELECT pg_terminate_backend(${id})`,
    sleep: (seconds) => `length(pg_sleep(${seconds})::text)`,
    openSnapshot: 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1',
    lockOut: (table) => `BEGIN; LOCK TABLE ${table}`,
    trigger: (name, event, table, body) => `
      CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; RETURN coalesce(NEW, OLD); END $$;
      CREATE TRIGGER ${name} ${event} ON ${table} FOR EACH ROW EXECUTE FUNCTION ${name}()`,
    perform: (expression) => `PERFORM ${expression}`,
  },
  mysql: {
    sessions: `SELECT id, SUBSTRING_INDEX(host, ':', -1), info FROM information_schema.processlist
      WHERE db = DATABASE() AND id <> CONNECTION_ID()`,
    kill: (id) => `KILL ${id}`,
    sleep: (seconds) => `SLEEP(${seconds})`,
    openSnapshot: 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH CONSISTENT SNAPSHOT',
    lockOut: (table) => `LOCK TABLES ${table} WRITE`,
    trigger: (name, event, table, body) => `CREATE TRIGGER ${name} ${event} ON ${table} FOR EACH ROW ${body}`,
    perform: (expression) => `SET @unused = ${expression}`,
  },
};

export const activity = (engine: Engine) => ACTIVITY[engine.dialect];

export async function otherSessions(database: Database) {
  const rows = await database.rows(activity(database.engine).sessions);
  return rows.map(([id, port, statement]) => ({ id: id!, port: Number(port), statement: statement ?? '' }));
}

export async function until(what: string, condition: () => Promise<boolean>, limitMs = 30_000): Promise<void> {
  const deadline = Date.now() + limitMs;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Waited ${limitMs} ms for ${what}.`);
    await sleep(25);
  }
}

/** Waits until another session is in the middle of such a statement. */
export function untilRunning(database: Database, statement: RegExp): Promise<void> {
  return until(`a session to run ${statement}`, async () =>
    (await otherSessions(database)).some((session) => statement.test(session.statement)),
  );
}

export async function within<T>(limitMs: number, what: string, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(new Error(`Waited ${limitMs} ms for ${what}.`)), limitMs);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** A reader that repeats one query until it is stopped. */
export class Watcher {
  /** Each distinct answer or error. */
  readonly seen = new Set<string>();
  slowestMs = 0;
  private stopping = false;
  private readonly stopped: Promise<void>;

  constructor(session: Session, sql: string) {
    this.stopped = this.watch(session, sql);
    onTestFinished(() => void (this.stopping = true));
  }

  async stop(): Promise<this> {
    this.stopping = true;
    await this.stopped;
    return this;
  }

  private async watch(session: Session, sql: string): Promise<void> {
    while (!this.stopping) {
      const start = performance.now();
      this.seen.add(await session.rows(sql).then(String, String));
      this.slowestMs = Math.max(this.slowestMs, performance.now() - start);
      await sleep(25);
    }
  }
}
