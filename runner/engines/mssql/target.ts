import type { Payload } from '../../codec/index.js';
import { Failure, ServerRefusal } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import { type Column, isWholeNumber } from '../../types/index.js';
import type {
  Deletion,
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
import { type CatalogRow, MssqlCatalog } from './catalog.js';
import { designTypes } from './design.js';
import { deleteWatched } from './hidden-keys.js';
import { ROW_ISOLATION } from './row-isolation.js';
import { isHeld } from './session.js';
import { createTable, planNewTable } from './shadow-table.js';
import { EXCLUSIVE_TRY_MS, trySwitch } from './swap/install.js';
import { planSwap } from './swap/plan.js';
import { identityColumnOf, identityOf, idsIn, reseed } from './identity.js';
import { columnList, literal, objectId, qualified, quote } from './sql.js';
import { mssqlColumn } from './types.js';
import { bulkInsert } from './writer.js';

/** A table has one identity column at most, which a staging table may need to number its rows. */
const withoutIdentity = (columns: Column[]): Column[] => columns.map((column) => ({ ...column, counter: undefined }));

const deleteFrom = (table: TableName): string => `DELETE FROM ${qualified(table)} WITH (TABLOCK)`;

export class MssqlTarget extends MssqlCatalog implements TransactionalTarget {
  readonly hasTransactions = true;
  readonly transactionalDdl = true;
  readonly parallelWriters = 'unknown';
  readonly rowIsolation: RowIsolation = { ...ROW_ISOLATION, attempt: (work) => this.#attempt(work) };
  readonly #locks = new Set<string>();
  /** True once the open transaction has changed a table other than a work table. */
  #publishing = false;

  /** A statement is sent as UTF-16. */
  writeFiller(bytes: number): Promise<unknown> {
    return this.query(`SELECT${' '.repeat(bytes / 2)}1`);
  }

  async sees(tag: string): Promise<boolean> {
    return (await this.query(`SELECT 1 WHERE ${isHeld(tag)}`)).length > 0;
  }

  /**
   * The catalog gives only a collation's name. Its five-byte wire form comes with any result that uses the collation,
   * so such a result is selected.
   */
  async #onTheWire(collationNames: (string | undefined)[]): Promise<Map<string, string>> {
    const names = [...new Set(collationNames)].filter((name) => name !== undefined);
    if (names.length === 0) return new Map();
    const { columns } = await this.session.result(
      `SELECT ${names.map((name) => `CAST(NULL AS nvarchar(1)) COLLATE ${name}`).join(', ')}`,
    );
    return new Map(names.map((name, i) => [name, columns[i].type.collation]));
  }

  async #writtenColumns(table: TableName, facts: CatalogRow[]): Promise<Column[]> {
    return this.columnsOf(table, facts, await this.#onTheWire(facts.map(({ collation_name }) => collation_name)));
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    if (!(await this.tableFacts(table)))
      throw new Failure('UNSUPPORTED', `${displayName(table)} is a view. Load into the table behind it.`, {
        side: 'target',
        table: displayName(table),
      });
    const [[indexes, versioned]] = await this
      .query(`SELECT (SELECT COUNT(*) FROM sys.indexes WHERE object_id = ${objectId(table)} AND type > 0),
      is_read_committed_snapshot_on FROM sys.databases WHERE name = DB_NAME()`);
    return {
      columns: await this.#writtenColumns(table, await this.columnFacts(table)),
      estimatedRows: (await this.estimatedRows(table)) ?? 0,
      indexed: indexes !== '0',
      transactional: true,
      stageBecause: versioned === 'true' ? undefined : 'readers of the table would wait for the whole load',
    };
  }

  async #referrers(table: TableName): Promise<{ others: string[]; itself: boolean }> {
    const id = objectId(table);
    const keys = await this.query(`SELECT DISTINCT OBJECT_SCHEMA_NAME(parent_object_id), OBJECT_NAME(parent_object_id),
      CASE WHEN parent_object_id = referenced_object_id THEN 1 ELSE 0 END FROM sys.foreign_keys WHERE referenced_object_id = ${id}`);
    const others = keys.filter(([, , own]) => own === '0').map(([schema, name]) => `${schema}.${name}`);
    // The catalog hides the keys of tables that the account cannot see, and DELETE would still cascade into them.
    const hidden =
      keys.length === 0 && (await this.session.value(`SELECT OBJECTPROPERTY(${id}, 'TableHasForeignRef')`)) === '1';
    return { others: hidden ? ['a table that the account cannot see'] : others, itself: others.length < keys.length };
  }

  async hazards(table: TableName): Promise<Hazards> {
    const triggers = await this
      .query(`SELECT name, OBJECTPROPERTY(object_id, 'ExecIsInsertTrigger'), OBJECTPROPERTY(object_id, 'ExecIsDeleteTrigger')
      FROM sys.triggers WHERE parent_id = ${objectId(table)} AND is_disabled = 0 ORDER BY name`);
    const fired = (event: number): string[] =>
      triggers.filter((row) => row[event] !== '0').map(([name]) => `trigger ${name}`);
    const filtered = await this.isFiltered(table);
    return {
      isEmpty:
        // A policy that the account cannot see may hide every row from a query, but not from the catalog's row count.
        ((await this.estimatedRows(table)) ?? 0) <= 0 &&
        (await this.may('SELECT', table)) &&
        (await this.query(`SELECT TOP 1 1 FROM ${qualified(table)}`)).length === 0,
      referrers: (await this.#referrers(table)).others,
      children: [],
      onInsert: fired(1),
      onDelete: fired(2),
      barsDelete: filtered ? 'a security policy would hide rows from it, and needs STATE = OFF' : undefined,
    };
  }

  /** A bulk load needs SELECT as well as INSERT, and needs ALTER to keep identity values. */
  async missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined> {
    const needed = right === 'INSERT' ? ['INSERT', 'SELECT'] : [right === 'TRUNCATE' ? 'ALTER' : right];
    const identity = await identityColumnOf(this.session, table);
    if (identity !== null && columns.includes(identity)) needed.push('ALTER');
    const missing: string[] = [];
    for (const permission of needed) if (!(await this.may(permission, table))) missing.push(permission);
    return missing.length > 0 ? this.grant(missing.join(', '), table) : undefined;
  }

  /** A new table belongs to the schema's owner, so its creator has only the rights that it holds on the schema. */
  async missingGrantToCreate(schema: string): Promise<string | undefined> {
    const rights = ['ALTER', 'SELECT', 'INSERT', 'UPDATE', 'DELETE'];
    const [held] = await this
      .query(`SELECT HAS_PERMS_BY_NAME(${literal(quote(this.database))}, 'DATABASE', 'CREATE TABLE'),
      ${rights.map((right) => `HAS_PERMS_BY_NAME(${literal(quote(schema))}, 'SCHEMA', '${right}')`).join(', ')}`);
    if (!held.includes('0')) return undefined;
    const user = quote(this.session.user);
    return `GRANT CREATE TABLE TO ${user}; GRANT ${rights.join(', ')} ON SCHEMA::${quote(schema)} TO ${user}`;
  }

  async designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]> {
    const defaultCollation = await this.session.value(
      `SELECT collation_name FROM sys.databases WHERE name = DB_NAME()`,
    );
    const designs = designTypes(columns, primaryKey, defaultCollation!);
    const collations = await this.#onTheWire(designs.map(({ collationName }) => collationName));
    const typed = designs.map((facts, i) =>
      mssqlColumn(columns[i].name, { ...facts, collation: facts.collationName && collations.get(facts.collationName) }),
    );
    // A table has one identity column at most.
    const identity = columns.findIndex(({ counter }, i) => counter !== undefined && isWholeNumber(typed[i].type));
    return columns.map(({ nullable, counter }, i) => ({
      ...typed[i],
      nullable,
      counter: i === identity ? counter : undefined,
    }));
  }

  chooseFormat(): WireFormat {
    return { name: 'bulk' };
  }

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    return planNewTable(table, work, columns, primaryKey);
  }

  async planSwap(table: TableName, work: TableName, loaded: Column[]): Promise<ShadowTable | string> {
    if (await this.isFiltered(table)) return 'it has a security policy';
    const columns = await this.columnFacts(table);
    const typed = await this.#writtenColumns(table, columns);
    if (typed.some(({ counter }) => counter !== undefined) && !(await this.#mayReseed(table)))
      return 'the account may not reseed its identity, which takes CONTROL or db_ddladmin';
    return planSwap(this.session, table, work, { table: (await this.tableFacts(table))!, columns, typed }, loaded);
  }

  async #mayReseed(table: TableName): Promise<boolean> {
    return (await this.may('CONTROL', table)) || (await this.session.value(`SELECT IS_MEMBER('db_ddladmin')`)) === '1';
  }

  planStaging(_: TableName, work: TableName, columns: Column[]): Promise<string> {
    return Promise.resolve(createTable(work, withoutIdentity(columns)));
  }

  /** The lock is owned by the session, so holding it keeps no transaction open. */
  async lock(key: string, wait: boolean): Promise<boolean> {
    if (this.#locks.has(key) || (await this.session.lock(key, wait ? this.session.endpoint.lockMs : 0)))
      this.#locks.add(key);
    return this.#locks.has(key);
  }

  begin(): Promise<void> {
    return this.session.begin();
  }

  async commit(): Promise<void> {
    await this.session.commit();
    this.#publishing = false;
    // If unlocking fails, the lock was released with the lost connection, and the commit still stands.
    for (const key of this.#locks) await this.session.unlock(key).catch(() => {});
    this.#locks.clear();
  }

  async execute(statements: string[]): Promise<void> {
    for (const statement of statements) await this.session.run(statement);
  }

  async lockOutWriters(table: TableName): Promise<void> {
    await this.begin();
    await this.query(`SELECT TOP 1 1 FROM ${qualified(table)} WITH (TABLOCK, HOLDLOCK)`);
  }

  async empty(table: TableName, how: 'delete' | 'truncate', guard?: Deletion): Promise<void> {
    if (how === 'delete')
      return guard ? deleteWatched(this.session, table, deleteFrom(table)) : this.execute([deleteFrom(table)]);
    const identity = await identityOf(this.session, table);
    const deadline = performance.now() + this.session.endpoint.lockMs;
    while (!(await this.session.tryLocking(`TRUNCATE TABLE ${qualified(table)}`, EXCLUSIVE_TRY_MS))) {
      if (performance.now() > deadline) {
        throw new Failure(
          'LOCK_TIMEOUT',
          `Readers kept a lock on ${displayName(table)}. Raise --locktimeout, or use --publish delete.`,
          { side: 'target', table: displayName(table) },
        );
      }
      await this.query(`WAITFOR DELAY '00:00:00.${EXCLUSIVE_TRY_MS}'`);
    }
    // TRUNCATE resets the identity, which would reuse old ids, so the identity is reseeded.
    if (identity && (identity.used || identity.next !== (await identityOf(this.session, table))?.next))
      await this.session.run(reseed(table, identity.next));
  }

  async write(destination: Destination, payloads: AsyncIterable<Payload>, fresh: boolean): Promise<number> {
    await this.begin();
    this.#publishing ||= !destination.isWork;
    // SQL Server checks foreign keys when a statement ends, so a table that refers to itself is loaded in one
    // statement.
    const batchSize = (await this.#referrers(destination.table)).itself ? Infinity : destination.batchSize;
    const counted = destination.columns.find(({ counter }) => counter !== undefined);
    const isStaging =
      destination.isWork && counted && (await identityColumnOf(this.session, destination.table)) !== counted.name;
    const columns = isStaging ? withoutIdentity(destination.columns) : destination.columns;
    // On a heap, a bulk load's table lock admits other bulk loads and avoids most of the logging.
    return bulkInsert(this.session, { ...destination, columns, batchSize }, payloads, fresh || destination.isWork);
  }

  async copyRows(from: TableName, to: TableName, columns: Column[], rows = qualified(from)): Promise<number> {
    const identityInsert = (state: string): string[] =>
      columns.some(({ counter }) => counter !== undefined) ? [`SET IDENTITY_INSERT ${qualified(to)} ${state}`] : [];
    const names = columnList(columns);
    this.#publishing = true;
    await this.execute(identityInsert('ON'));
    const count = await this.change(`INSERT INTO ${qualified(to)} (${names}) SELECT ${names} FROM ${rows}`);
    await this.execute(identityInsert('OFF'));
    return count;
  }

  async #attempt<T>(work: () => Promise<T>): Promise<T> {
    await this.session.run('SAVE TRANSACTION attempt');
    try {
      return await work();
    } catch (error) {
      if (error instanceof ServerRefusal && ROW_ISOLATION.rowFaults.test(error.serverCode))
        await this.session.run('ROLLBACK TRANSACTION attempt');
      throw error;
    }
  }

  async install(shadow: ShadowTable): Promise<void> {
    await this.begin();
    this.#publishing = true;
    await this.execute(shadow.install);
  }

  /**
   * A refused SWITCH may roll back the whole transaction. The shadow table is therefore committed first, and a swap is
   * not tried if the transaction has changed another table.
   */
  async trySwap(
    table: TableName,
    shadow: ShadowTable,
    verify: () => Promise<boolean>,
    work: TableName,
  ): Promise<SwapOutcome> {
    if (this.#publishing) return { refused: 'the transaction has changed another table' };
    await this.session.commit();
    const loadedIds = await idsIn(this.session, work);
    await this.lockOutWriters(table);
    const outcome = await trySwitch(this.session, table, shadow, verify, loadedIds);
    if (outcome === 'done') this.#publishing = true;
    else await this.session.rollBack();
    return outcome;
  }

  /**
   * SQL Server moves the identity past each loaded value by itself. This also moves it past the ids that the source
   * used and then deleted.
   */
  async advanceCounters(table: TableName, [{ counter, type }]: Column[]): Promise<string[]> {
    const identity = await identityOf(this.session, table);
    const limit = type.kind === 'integer' ? type.max : type.kind === 'decimal' ? 10 ** type.precision : 0;
    // The counter is never moved past the column's range, where it could generate no more values.
    if (
      !identity ||
      counter === undefined ||
      identity.step < 0n ||
      BigInt(counter) <= identity.next ||
      Number(counter) >= limit
    )
      return [];
    const statement = reseed(table, BigInt(counter) - (identity.used ? identity.step : 0n));
    if (!(await this.#mayReseed(table)))
      return [`The counter is past the loaded ids, but behind the source's. To move it, run: ${statement}`];
    await this.session.run(statement);
    return [];
  }

  async refreshStatistics(table: TableName): Promise<void> {
    if (await this.may('ALTER', table)) await this.session.run(`UPDATE STATISTICS ${qualified(table)}`);
  }
}
