import type { Rows } from '../codec/index.js';
import {
  commitIfTransactional,
  type Dialect,
  type Right,
  type StateTypes,
  type TableName,
  type Target,
} from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { displayName } from '../sql/index.js';
import { refusePublishedState } from './published-state.js';
import { keyOf } from './work-tables.js';

/**
 * Users keep these tables across releases. A change to a table's rows needs a new number, and the older ones must still
 * be read.
 */
const FORMAT = 1;

const PREFIX = '_rowferry_';

/** Every engine's text type for state holds at least this many characters, in any encoding. */
export const SHORTEST_TEXT = 900;

/**
 * The columns after `format_version`. Each table has a primary key, without which DELETE fails in a database that
 * publishes all its tables. A time in `_ms` is the client's, in milliseconds since 1970.
 */
const STATE_TABLES = {
  runs: ({ text, bigint }: StateTypes) => `work_table varchar(64) PRIMARY KEY, work_schema ${text} NOT NULL,
    run_id ${text} NOT NULL, run_key char(64) NOT NULL, target_table ${text} NOT NULL, fingerprint char(64) NOT NULL,
    state varchar(16) NOT NULL, overwrites int NOT NULL, chunk_count int NOT NULL, started_ms ${bigint} NOT NULL,
    renewed_ms ${bigint} NOT NULL`,
  chunks: ({
    bigint,
  }: StateTypes) => `work_table varchar(64) NOT NULL, chunk int NOT NULL, row_count ${bigint} NOT NULL,
    PRIMARY KEY (work_table, chunk)`,
  notes: ({ text }: StateTypes) => `work_table varchar(64) NOT NULL, chunk int NOT NULL, piece int NOT NULL,
    note ${text} NOT NULL, PRIMARY KEY (work_table, chunk, piece)`,
  receipts: ({ text, bigint }: StateTypes) => `receipt char(64) PRIMARY KEY, target_table ${text} NOT NULL,
    run_id ${text} NOT NULL, row_count ${bigint} NOT NULL, column_count int NOT NULL, published_ms ${bigint} NOT NULL`,
  marks: ({ text, bigint }: StateTypes) => `job_key char(64) PRIMARY KEY, target_table ${text} NOT NULL,
    source_name ${text} NOT NULL, column_name ${text} NOT NULL, mark ${text} NOT NULL, compared ${text} NOT NULL,
    run_id ${text} NOT NULL, published_ms ${bigint} NOT NULL`,
  pipelines: ({ text }: StateTypes) => `pipeline varchar(64) NOT NULL, piece int NOT NULL, note ${text} NOT NULL,
    PRIMARY KEY (pipeline, piece)`,
  positions: ({ bigint }: StateTypes) => `pipeline varchar(64) PRIMARY KEY, log_position varchar(700) NOT NULL,
    committed_ms ${bigint} NOT NULL`,
};

export type StateTable = keyof typeof STATE_TABLES;

/** Fails if the state has a newer format than this release knows. `what` names the state for the user. */
export function requireFormat(what: string, format: string | null, known: number): void {
  if (Number(format) <= known) return;
  throw new Failure('STATE_TOO_NEW', `${what} was written by a newer rowferry (format ${format}). Upgrade this one.`, {
    side: 'target',
  });
}

/** JSON that any character set holds, and that no server trims. */
export function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(/[^!-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Cuts a value's JSON into texts that each fit a column. */
export function piecesOf(value: unknown, size: number): string[] {
  return asciiJson(value).match(new RegExp(`.{1,${size}}`, 'g'))!;
}

/** The state tables of one schema. They change in the session's transaction. */
export class StateTables<Session extends Target = Target> {
  constructor(
    readonly session: Session,
    readonly dialect: Dialect,
    readonly schema: string,
  ) {}

  nameOf(table: StateTable): TableName {
    return { schema: this.schema, name: PREFIX + table };
  }

  sqlOf(table: StateTable): string {
    return this.dialect.table(this.nameOf(table));
  }

  async has(table: StateTable): Promise<boolean> {
    return (await this.session.findTables(PREFIX + table, this.schema)).length > 0;
  }

  async missingGrant(table: StateTable, rights: Right[]): Promise<string | undefined> {
    if (!(await this.has(table))) return this.session.missingGrantToCreate(this.schema);
    for (const right of rights) {
      const missing = await this.session.missingGrant(right, this.nameOf(table), ['format_version']);
      if (missing) return missing.replace(right, `SELECT, UPDATE, ${rights.join(', ')}`);
    }
  }

  #definitionOf(table: StateTable): string {
    const columns = `format_version int NOT NULL, ${STATE_TABLES[table](this.dialect.stateTypes)}`;
    return this.dialect.createStateTable(this.nameOf(table), columns);
  }

  /** Fails if making those of the tables that are missing would halt a subscriber. */
  async refusePublishing(tables: StateTable[]): Promise<void> {
    const definitions = new Map(tables.map((table) => [this.nameOf(table).name, this.#definitionOf(table)]));
    await refusePublishedState(
      this,
      definitions,
      'keep the state in a schema that is not published, with --workschema',
    );
  }

  /**
   * Creates the tables, and commits. Two runs that create the same table at once would conflict, so they take a lock
   * first.
   */
  async create(tables: StateTable[]): Promise<void> {
    await this.refusePublishing(tables);
    if (this.session.transactionalDdl) await this.session.lock(keyOf(this.nameOf('runs')), true);
    await this.session.execute(tables.map((table) => this.#definitionOf(table)));
    await commitIfTransactional(this.session);
  }

  piecesOf(value: unknown): string[] {
    return piecesOf(value, /\(\d+\)/.test(this.dialect.stateTypes.text) ? SHORTEST_TEXT : 60_000);
  }

  /** The values follow the columns' order. */
  async insert(table: StateTable, values: (string | number)[], format = FORMAT): Promise<void> {
    const literals = values.map((value) => (typeof value === 'number' ? String(value) : this.dialect.literal(value)));
    await this.session.query(`INSERT INTO ${this.sqlOf(table)} VALUES (${format}, ${literals.join(', ')})`);
  }

  /** `rest` is the SQL that follows the table's name. Fails if a row has a format newer than `newestFormat`. */
  async select(table: StateTable, columns: string, rest = '', newestFormat = FORMAT): Promise<Rows> {
    const rows = await this.session.query(`SELECT format_version, ${columns} FROM ${this.sqlOf(table)} ${rest}`);
    for (const [format] of rows) requireFormat(displayName(this.nameOf(table)), format, newestFormat);
    return rows.map((row) => row.slice(1));
  }

  async delete(table: StateTable, condition: string): Promise<void> {
    await this.session.query(`DELETE FROM ${this.sqlOf(table)} WHERE ${condition}`);
  }
}
