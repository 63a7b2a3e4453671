import type { Rows } from '../codec/index.js';

export interface Connection {
  readonly version: string;
  readonly database: string;
  /** A 63-bit number that identifies this session to others on its server. `Target.sees` looks for it. */
  readonly tag: string;
  /** Statements that are asked at the same time share one round trip, and run in the order in which they were asked. */
  readonly pipelines?: boolean;
  query(sql: string): Promise<Rows>;
  /** Rolls back any open transaction and closes the connection. It never fails. */
  close(): Promise<void>;
}
