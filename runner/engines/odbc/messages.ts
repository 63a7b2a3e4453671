import type { BindValue } from '../../codec/index.js';
import type { Cells } from '../generic-sql/driver.js';

/** A column as the driver describes it. `dataType` is one of ODBC's SQL type codes. */
export interface Described {
  name: string;
  dataType: number;
  columnSize: number;
  decimalDigits: number;
}

export interface Answer {
  rows: Cells[];
  columns: Described[];
  count: number;
  /** True if the cursor has no more rows and has been closed. */
  ended?: boolean;
}

export type CatalogCall = 'tables' | 'columns' | 'primaryKeys' | 'foreignKeys';

/** The requests that a connection's process handles, one at a time. */
export interface Calls {
  load(): Promise<void>;
  connect(connectionString: string): Promise<void>;
  run(sql: string, values?: BindValue[]): Promise<Answer>;
  repeat(sql: string, lists: BindValue[][]): Promise<number>;
  open(sql: string): Promise<void>;
  fetch(): Promise<Answer>;
  catalog(call: CatalogCall, names: (string | null)[]): Promise<Answer>;
  control(call: 'beginTransaction' | 'commit' | 'rollback' | 'close'): Promise<void>;
  serialize(): Promise<void>;
}

export interface Request {
  call: keyof Calls;
  args: unknown[];
}

export interface Diagnostic {
  state: string;
  message: string;
}

/** `alive` is not an answer. It shows that a long request is making progress. */
export type Response = { value: unknown } | { error: Diagnostic } | { alive: true };
