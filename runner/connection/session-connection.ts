import type { Rows } from '../codec/index.js';
import type { Connection } from './connection.js';

interface Counting {
  run(sql: string): Promise<{ count: number }>;
}

/** A session, as the rest of the runner sees it. */
export class SessionConnection<Own extends Connection> implements Connection {
  constructor(protected readonly session: Own) {}

  get version(): string {
    return this.session.version;
  }

  get database(): string {
    return this.session.database;
  }

  get tag(): string {
    return this.session.tag;
  }

  get pipelines(): boolean {
    return this.session.pipelines ?? false;
  }

  query(sql: string): Promise<Rows> {
    return this.session.query(sql);
  }

  async change(this: SessionConnection<Connection & Counting>, sql: string): Promise<number> {
    return (await this.session.run(sql)).count;
  }

  close(): Promise<void> {
    return this.session.close();
  }
}
