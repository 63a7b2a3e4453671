import { notNull, type Payload, type Rows } from '../../codec/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { displayName, isSameTable, matchName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type {
  Destination,
  Hazards,
  Right,
  RowIsolation,
  ShadowTable,
  SwapOutcome,
  TableName,
  TargetTable,
  TransactionalTarget,
  WireFormat,
} from '../api/index.js';
import { OracleCatalog } from './catalog.js';
import { designColumns } from './design.js';
import { takeRunLock } from './locks.js';
import { ROW_ISOLATION } from './row-isolation.js';
import { BUSY, DENIED, unless } from './session.js';
import { planNewTable } from './shadow-table.js';
import { columnList, isTable, literal, qualified, quote } from './sql.js';
import { isLob, isLong, refuseUnsupported } from './types.js';
import { claimForInsert, insertRows } from './writer.js';

const ARRAY_BINDS = 'array binds';
const DIRECT_PATH = 'array binds, by the direct path into a new table';

const NO_SWAP = 'Oracle cannot rename two tables in one step';

const RIGHTS_ELSEWHERE = ['CREATE', 'ALTER', 'DROP', 'LOCK', 'SELECT', 'INSERT', 'UPDATE', 'DELETE'].map(
  (right) => `${right} ANY TABLE`,
);
/** DBMS_STATS raises these for a missing right, and for statistics that their owner has locked. */
const STATISTICS_REFUSED = ['ORA-20000', 'ORA-20005'];

export class OracleTarget extends OracleCatalog implements TransactionalTarget {
  readonly hasTransactions = true;
  readonly transactionalDdl = false;
  readonly parallelWriters = 'unknown';
  readonly rowIsolation: RowIsolation = { ...ROW_ISOLATION, attempt: (work) => this.#attempt(work) };
  #inTransaction = false;
  /** Maps each GENERATED ALWAYS column to the statement that would let it accept values. */
  readonly #alwaysGenerated = new WeakMap<Column, string>();

  get #account(): string {
    return quote(this.session.user);
  }

  /** A database has the same names as its clone, so the other session's id is also checked where it is known. */
  async sees(tag: string): Promise<boolean> {
    const { place } = this.session;
    if (!tag.startsWith(place)) return false;
    if (tag === place) return true;
    const isAlive = `SYS.DBMS_SESSION.IS_SESSION_ALIVE(${literal(tag.slice(place.length))})`;
    return (await this.session.evaluate(`CASE WHEN ${isAlive} THEN 1 ELSE 0 END`)) !== '0';
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    const { kind, estimatedRows = 0 } = await this.tableFacts(table);
    if (kind === 'view')
      throw new Failure('UNSUPPORTED', `${displayName(table)} is a view. Load into the table behind it.`, {
        side: 'target',
        table: displayName(table),
      });
    if (kind === 'temporary')
      throw new Failure(
        'UNSUPPORTED',
        `${displayName(table)} is temporary, so its rows would end with the run. Load another table.`,
        { side: 'target', table: displayName(table) },
      );
    const identity = await this.identityOf(table);
    const columns = await this.tableColumns(table, identity);
    const always = identity?.always && columns.find(({ name }) => name === identity.column);
    if (always) this.#alwaysGenerated.set(always, identityChange(table, always.name, false));
    const indexes = await this.session.value(`SELECT COUNT(*) FROM all_indexes WHERE ${isTable(table, 'table_owner')}`);
    return { columns, estimatedRows, indexed: indexes !== '0', transactional: true };
  }

  /** The ALL_ views leave out objects that the account has no right on, so the DBA_ views are tried first. */
  async #fromWidestView(select: (prefix: string) => string): Promise<Rows> {
    return (await this.session.queryIfAllowed(select('dba'))) ?? this.query(select('all'));
  }

  async #referrers(table: TableName): Promise<TableName[]> {
    const rows = await this.#fromWidestView(
      (prefix) => `SELECT DISTINCT c.owner, c.table_name FROM ${prefix}_constraints c
      JOIN ${prefix}_constraints p ON p.owner = c.r_owner AND p.constraint_name = c.r_constraint_name
      WHERE c.constraint_type = 'R' AND c.status = 'ENABLED' AND ${isTable(table, 'p.owner', 'p.table_name')}`,
    );
    return notNull(rows).map(([schema, name]) => ({ schema, name }));
  }

  async hazards(table: TableName): Promise<Hazards> {
    const triggers = await this.#fromWidestView(
      (prefix) => `SELECT triggering_event, trigger_name FROM ${prefix}_triggers
      WHERE ${isTable(table, 'table_owner')} AND status = 'ENABLED'`,
    );
    const fired = (event: string): string[] =>
      triggers.filter(([events]) => events!.includes(event)).map(([, name]) => `trigger ${name}`);
    return {
      isEmpty: (await this.session.queryIfAllowed(`SELECT 1 FROM ${qualified(table)} WHERE ROWNUM = 1`))?.length === 0,
      referrers: (await this.#referrers(table)).filter((referrer) => !isSameTable(referrer, table)).map(displayName),
      children: [],
      onDelete: fired('DELETE'),
      onInsert: fired('INSERT'),
    };
  }

  /**
   * Rights may come through roles, which the dictionary does not add up, so a statement that needs the right is parsed.
   */
  async missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined> {
    let statement = `DELETE FROM ${qualified(table)}`;
    if (right === 'INSERT') {
      // A state table's columns are created without quotes, and so in upper case.
      const known = await this.session.values(`SELECT column_name FROM all_tab_cols WHERE ${isTable(table)}`);
      const names = columns.map((column) => quote(matchName(column, known, (name) => name) ?? column));
      statement = `INSERT INTO ${qualified(table)} (${names.join(', ')}) VALUES (${names.map(() => 'NULL').join(', ')})`;
    }
    if (await unless(DENIED, this.session.parse(statement))) return undefined;
    return `GRANT ${right} ON ${qualified(table)} TO ${this.#account}`;
  }

  #privileges(): Promise<string[]> {
    return this.session.values('SELECT privilege FROM session_privs');
  }

  async missingGrantToCreate(schema: string): Promise<string | undefined> {
    const held = await this.#privileges();
    if (schema !== this.session.user) {
      const missing = [...RIGHTS_ELSEWHERE, 'CREATE ANY INDEX'].filter((right) => !held.includes(right));
      return missing.length > 0 ? `GRANT ${missing.join(', ')} TO ${this.#account}` : undefined;
    }
    if (!held.includes('CREATE TABLE') && !held.includes('CREATE ANY TABLE'))
      return `GRANT CREATE TABLE TO ${this.#account}`;
    if (held.includes('UNLIMITED TABLESPACE')) return undefined;
    // Without a quota, Oracle would create the table and then refuse its first row.
    const [[tablespace, quota]] = await this.query(`SELECT u.default_tablespace, q.max_bytes FROM user_users u
      LEFT JOIN user_ts_quotas q ON q.tablespace_name = u.default_tablespace`);
    return Number(quota) === 0 ? `ALTER USER ${this.#account} QUOTA UNLIMITED ON ${quote(tablespace!)}` : undefined;
  }

  async designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]> {
    const designed = designColumns(columns, primaryKey, this.session.server);
    const identity = designed.find(({ counter }) => counter !== undefined);
    if (identity && !(await this.#privileges()).some((right) => /^CREATE (ANY )?SEQUENCE$/.test(right))) {
      throw new Failure(
        'PERMISSION_DENIED',
        `The target account lacks a right that the identity column ${quoted(identity.name)} needs. Run: GRANT CREATE SEQUENCE TO ${this.#account}`,
        { side: 'target', column: identity.name },
      );
    }
    return designed;
  }

  chooseFormat(_: Column[], to: Column[]): WireFormat {
    for (const column of to) {
      refuseUnsupported(column, 'target');
      const change = this.#alwaysGenerated.get(column);
      if (!change) continue;
      throw new Failure(
        'COLUMN_MISMATCH',
        `Target column ${quoted(column.name)} is GENERATED ALWAYS, so Oracle takes no values for it. Leave it out with ` +
          `--excludecolumns and --mapmethod Name, or run: ${change}`,
        { side: 'target', column: column.name },
      );
    }
    // Rows with LOBs need several statements for each array, and the direct path allows only one before a commit.
    const direct =
      this.session.endpoint.spelling === 'oradirect' && !to.some((column) => isLob(column) || isLong(column));
    return { name: direct ? DIRECT_PATH : ARRAY_BINDS };
  }

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    return planNewTable(table, work, columns, primaryKey);
  }

  planSwap(): Promise<string> {
    return Promise.resolve(NO_SWAP);
  }

  trySwap(): Promise<SwapOutcome> {
    return Promise.resolve({ refused: NO_SWAP });
  }

  planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string> {
    const long = columns.find(isLong);
    if (long) {
      throw new Failure(
        'UNSUPPORTED',
        `Oracle cannot copy the ${long.native} column ${quoted(long.name)} from a work table. Load without --useworktables.`,
        { side: 'target', table: displayName(table), column: long.name },
      );
    }
    const definitions = columns.map(({ name, native }) => `${quote(name)} ${native}`);
    return Promise.resolve(`CREATE TABLE ${qualified(work)} (${definitions.join(', ')})`);
  }

  lock(key: string, wait: boolean): Promise<boolean> {
    this.#requireNoTransaction();
    return takeRunLock(this.session, key, wait);
  }

  /** Oracle starts a transaction implicitly at the first change, so nothing is sent. */
  begin(): Promise<void> {
    this.#inTransaction = true;
    return Promise.resolve();
  }

  /** A database can be configured to acknowledge commits before they are on disk. WRITE WAIT overrides that. */
  async commit(): Promise<void> {
    await this.session.runCommit('COMMIT WRITE WAIT');
    this.#inTransaction = false;
  }

  #requireNoTransaction(): void {
    if (this.#inTransaction) throw new Error('A statement would have ended an open Oracle transaction');
  }

  /** In Oracle, DDL commits the open transaction even if the DDL fails, so none may be open. */
  async execute(statements: string[]): Promise<void> {
    for (const statement of statements) {
      this.#requireNoTransaction();
      await this.session.run(statement);
    }
  }

  /** Oracle's locks never block readers, so the table can be locked exclusively. */
  async lockOutWriters(table: TableName): Promise<void> {
    const policies = await this.policiesOn(table, 'del');
    if (policies.length > 0) {
      throw new Failure(
        'HIDDEN_DATA',
        `Cannot replace the rows of ${displayName(table)}: the policy ${policies.join(', ')} may hide some from DELETE. ` +
          'Use an account with EXEMPT ACCESS POLICY, or --loadmode Append.',
        { side: 'target', table: displayName(table) },
      );
    }
    await this.begin();
    await this.session.run(`LOCK TABLE ${qualified(table)} IN EXCLUSIVE MODE WAIT ${this.session.lockSeconds}`);
  }

  /** TRUNCATE would commit the transaction, so the rows are always deleted. */
  async empty(table: TableName): Promise<void> {
    await this.session.run(`DELETE FROM ${qualified(table)}`);
  }

  async write(destination: Destination, payloads: AsyncIterable<Payload>, fresh: boolean): Promise<number> {
    await this.begin();
    // The direct path commits as it goes. A work table that is not fresh has several writers, whose rows must commit
    // together with the ledger's, so it cannot use that path.
    const direct = destination.isWork && fresh && destination.format.name === DIRECT_PATH;
    return insertRows(this.session, destination, payloads, direct);
  }

  async copyRows(from: TableName, to: TableName, columns: Column[], rows = qualified(from)): Promise<number> {
    await this.begin();
    for (const table of [from, to]) await claimForInsert(this.session, table);
    const list = columnList(columns);
    return this.change(`INSERT INTO ${qualified(to)} (${list}) SELECT ${list} FROM ${rows}`);
  }

  async #attempt<T>(work: () => Promise<T>): Promise<T> {
    await this.session.run('SET CONSTRAINTS ALL IMMEDIATE');
    await this.session.run('SAVEPOINT attempt');
    try {
      return await work();
    } catch (error) {
      if (error instanceof ServerRefusal) await this.session.run('ROLLBACK TO attempt');
      throw error;
    }
  }

  async install({ install: [rename] }: ShadowTable): Promise<void> {
    this.#requireNoTransaction();
    await this.session.runCommit(rename);
  }

  /** An identity's sequence ignores inserted values, so it is moved past them. It is never moved backward. */
  async advanceCounters(table: TableName, columns: Column[]): Promise<string[]> {
    const identity = await this.identityOf(table);
    const column = columns.find(({ name }) => name === identity?.column);
    if (!identity || !column) return [];
    const { limit, cached, onNull } = identity;
    const change = identityChange(table, column.name, onNull);
    const advice = `The identity column ${quoted(column.name)} may be behind the loaded ids. As the table's owner, run: ${change} (START WITH LIMIT VALUE)`;
    const past = await this.session.queryIfAllowed(
      `SELECT NVL(FLOOR(MAX(${quote(column.name)})), 0) + 1 FROM ${qualified(table)}`,
    );
    if (limit === undefined || !past) return [advice];
    const greater = (a: bigint, b: bigint): bigint => (a > b ? a : b);
    const wanted = greater(BigInt(past[0][0]!), BigInt(column.counter ?? 1));
    if (wanted <= limit - cached) return [];
    const moved = await unless(
      [...DENIED, ...BUSY],
      this.session.run(`${change} (START WITH ${greater(wanted, limit)})`),
    );
    return moved ? [] : [advice];
  }

  async refreshStatistics(table: TableName): Promise<void> {
    const names = [table.schema, table.name].map((name) => literal(quote(name))).join(', ');
    await unless(
      [...DENIED, ...STATISTICS_REFUSED],
      this.session.run(`BEGIN SYS.DBMS_STATS.GATHER_TABLE_STATS(${names}); END;`),
    );
  }
}

function identityChange(table: TableName, column: string, onNull: boolean): string {
  return `ALTER TABLE ${qualified(table)} MODIFY ${quote(column)} GENERATED BY DEFAULT${onNull ? ' ON NULL' : ''} AS IDENTITY`;
}
