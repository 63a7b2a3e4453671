import type { Rows } from '../codec/payload.js';

export interface Connection {
  readonly version: string;
  readonly database: string;
  /** Identifies this session to others on its server, which `Target.sees`. It is a 63-bit number. */
  readonly tag: string;
  query(sql: string): Promise<Rows>;
  /** Rolls back what is open. Never fails. */
  close(): Promise<void>;
}
