import { notNull, type Payload } from '../../codec/index.js';
import { askEach, together } from '../../connection/index.js';
import { Failure, isRefusal, ServerRefusal } from '../../errors.js';
import { deletionOf, displayName, isSameTable } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type {
  Deletion,
  Destination,
  Hazards,
  HiddenKeys,
  InPlace,
  LinkedLoad,
  LinkedLoads,
  OlderSnapshots,
  Right,
  RowIsolation,
  ShadowTable,
  SwapOutcome,
  TableName,
  TargetTable,
  TransactionalTarget,
  WireFormat,
} from '../api/index.js';
import { MysqlCatalog, type TableFacts } from './catalog.js';
import { refuseClashes } from './clashes.js';
import { deleteLayer, deleteRows, deleteUnreferred, ROW_IS_REFERENCED } from './deleting.js';
import { designColumns } from './design.js';
import { foreignKeysOf, type KeyColumns, verifyForeignKeys, withoutKeyChecks } from './foreign-keys.js';
import { findHiddenKeys, hiddenKeysTo, mayHideKeys } from './hidden-keys.js';
import { describeInPlace, isSameRow, lockAllRows } from './in-place.js';
import { planNewTable } from './new-table.js';
import { openSnapshots } from './open-snapshots.js';
import { ROW_ISOLATION } from './row-isolation.js';
import { ACCESS_DENIED, DEADLOCK, holderOf } from './session.js';
import { MysqlSource } from './source.js';
import { columnList, isTable, qualified, quote } from './sql.js';
import { differenceOfCopy } from './swap/definition.js';
import { planSwap } from './swap/plan.js';
import { insert, loadData } from './writer.js';

/** What has to be known of a table in order to fill it. */
interface Filling extends TableFacts {
  keys: KeyColumns[];
}

function insertFrom(from: TableName, to: TableName, columns: Column[], rows = qualified(from)): string {
  const names = columnList(columns);
  return `INSERT INTO ${qualified(to)} (${names}) SELECT ${names} FROM ${rows}`;
}

export class MysqlTarget extends MysqlCatalog implements TransactionalTarget {
  readonly hasTransactions = true;
  readonly transactionalDdl = false;
  readonly parallelWriters = 'faster';
  readonly rowIsolation: RowIsolation = { ...ROW_ISOLATION, attempt: (work) => this.#attempt(work) };
  readonly hiddenKeys: HiddenKeys = {
    mayExist: () => mayHideKeys(this),
    find: (table, known) => hiddenKeysTo(this.session, table, known),
    refuseDeletion: async (table, deletion) => void (await findHiddenKeys(this.session, table, deletion)),
  };
  readonly olderSnapshots: OlderSnapshots = {
    list: () => openSnapshots(this.session),
  };
  readonly inPlace: InPlace = {
    random: 'RAND()',
    stillReferredCodes: ROW_IS_REFERENCED,
    isSameRow,
    reader: (run) => new MysqlSource(this.session, run),
    describe: (table) => describeInPlace(this.session, table),
    lockAllRows: (table) => this.begin().then(() => lockAllRows(this.session, table)),
    deleteLeaves: (...rows) => deleteUnreferred(this.session, ...rows),
  };
  readonly #sees = new Map<string, boolean>();
  /** The table that the open transaction has emptied. Its lock keeps the definition as it is until the commit. */
  #emptied: { table: TableName; filling: Filling } | undefined;

  writeFiller(bytes: number): Promise<unknown> {
    return this.query(`SELECT${' '.repeat(Math.min(bytes, this.session.maxPacket >> 1))}1`);
  }

  async sees(tag: string): Promise<boolean> {
    // Two sessions stay on their servers, so the answer holds for as long as both are open.
    const sees = this.#sees.get(tag) ?? (await this.session.value(`SELECT ${holderOf(tag)}`)) !== null;
    this.#sees.set(tag, sees);
    return sees;
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    const { kind, estimatedRows = 0, estimatedBytes, transactional, indexes, columns } = await this.tableDetails(table);
    if (kind === 'VIEW')
      throw new Failure('UNSUPPORTED', `${displayName(table)} is a view. Load into the table behind it.`, {
        side: 'target',
        table: displayName(table),
      });
    // InnoDB stores the rows in the primary key, so only other indexes can be built after the load.
    const indexed = indexes.some(({ unique }) => !unique);
    return { columns, estimatedRows, bytesToDelete: estimatedBytes, indexed, transactional };
  }

  async hazards(table: TableName): Promise<Hazards> {
    // A locking read sees the current rows, and not those of the transaction's snapshot. It takes the lock that a DELETE
    // takes first, since a writer that queued behind any other would deadlock with the DELETE.
    const [scan, lock] = this.session.inTransaction ? [' USE INDEX ()', ' FOR UPDATE'] : ['', ''];
    const [referrers, triggers, firstRows] = await together(
      this,
      () =>
        this.query(`SELECT DISTINCT TABLE_SCHEMA, TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE
          WHERE ${isTable(table, 'REFERENCED_TABLE_SCHEMA', 'REFERENCED_TABLE_NAME')}`),
      () =>
        this.query(`SELECT EVENT_MANIPULATION, TRIGGER_NAME FROM information_schema.TRIGGERS
          WHERE ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}`),
      () => this.session.queryIfAllowed(`SELECT 1 FROM ${qualified(table)}${scan} LIMIT 1${lock}`),
    );
    const fired = (event: string): string[] =>
      triggers.filter(([on]) => on === event).map(([, name]) => `trigger ${name}`);
    return {
      isEmpty: firstRows?.length === 0,
      referrers: notNull(referrers)
        .map(([schema, name]) => ({ schema, name }))
        .filter((referrer) => !isSameTable(referrer, table))
        .map(displayName),
      children: [],
      onDelete: fired('DELETE'),
      onInsert: fired('INSERT'),
    };
  }

  /**
   * The catalog does not add up the rights that come through roles, so the right is tested by preparing a statement.
   */
  async missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined> {
    const names = columns.map(quote);
    const statements: Partial<Record<Right, string>> = {
      INSERT: `INSERT INTO ${qualified(table)} (${names.join(', ')}) VALUES (${names.map(() => '?').join(', ')})`,
      UPDATE: `UPDATE ${qualified(table)} SET ${names.map((name) => `${name} = ?`).join(', ')}`,
    };
    try {
      await this.session.check(statements[right] ?? `DELETE FROM ${qualified(table)}`);
    } catch (error) {
      if (!isRefusal(error, ...ACCESS_DENIED)) throw error;
      return `GRANT ${right} ON ${qualified(table)} TO ${this.session.account}`;
    }
  }

  /**
   * The server checks the ALTER, DROP, CREATE and INSERT rights before it renames a table. So the rights are tested on
   * tables that do not exist, which changes nothing.
   */
  async requiresPrimaryKeys(): Promise<boolean> {
    // Each kind of server has only some of these variables. The last two belong to clusters.
    const names =
      "'sql_require_primary_key', 'innodb_force_primary_key', 'pxc_strict_mode', 'group_replication_group_name'";
    const settings = await this.query(`SHOW VARIABLES WHERE Variable_name IN (${names})`);
    return settings.some(([, value]) => value && !['OFF', 'DISABLED', 'PERMISSIVE'].includes(value));
  }

  async missingGrantToCreate(schema: string): Promise<string | undefined> {
    const absent = (suffix: string): string => qualified({ schema, name: `_rowferry_absent_${this.tag}${suffix}` });
    const probes = [
      `RENAME TABLE ${absent('a')} TO ${absent('b')}`,
      `SELECT 1 FROM ${absent('a')}`,
      `UPDATE ${absent('a')} SET a = 1`,
      `DELETE FROM ${absent('a')}`,
    ];
    const denials = await askEach(this, probes, async (probe) => {
      const error = await this.session.run(probe).catch((refusal: unknown) => refusal);
      if (error instanceof Error && !(error instanceof ServerRefusal)) throw error;
      return isRefusal(error, ...ACCESS_DENIED);
    });
    if (denials.includes(true))
      return `GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP ON ${quote(schema)}.* TO ${this.session.account}`;
  }

  async designColumns(columns: Column[], primaryKey: string[]): Promise<Column[]> {
    const { isMariaDb, version } = this.session;
    const [major, minor] = version.split('.').map(Number);
    const isRecentMariaDb = isMariaDb && major * 100 + minor >= 1010;
    // Recent MariaDB lists some collations without their character set, except in this view.
    const collations = (this.session.collations ??= new Set(
      await this.session.values(
        `SELECT ${isRecentMariaDb ? 'FULL_' : ''}COLLATION_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY`,
      ),
    ));
    return designColumns(columns, primaryKey, { isMariaDb, collations, hasUuid: isRecentMariaDb });
  }

  chooseFormat(): WireFormat {
    return { name: this.session.allowsLocalInfile ? 'load' : 'insert' };
  }

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    return planNewTable(table, work, columns, primaryKey);
  }

  async planSwap(table: TableName, work: TableName): Promise<ShadowTable | string> {
    return planSwap(this.session, table, work, (await this.tableFacts(table)).transactional);
  }

  /**
   * If the target cannot roll back, the staging table copies its definition, so that a constraint fails there first.
   */
  async planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string> {
    if (!(await this.tableFacts(table)).transactional)
      return `CREATE TABLE ${qualified(work)} LIKE ${qualified(table)}`;
    const definitions = columns.map(({ name, native }) => `${quote(name)} ${native} NULL`);
    return `CREATE TABLE ${qualified(work)} (${definitions.join(', ')}) ENGINE = InnoDB`;
  }

  async lock(key: string, wait: boolean): Promise<boolean> {
    return (
      (await this.session.value(`SELECT GET_LOCK('rowferry-${key}', ${wait ? this.session.lockSeconds : 0})`)) === '1'
    );
  }

  begin(): Promise<void> {
    this.session.begin();
    return Promise.resolve();
  }

  commit(): Promise<void> {
    this.#emptied = undefined;
    return this.session.commit();
  }

  /** DDL would commit an open transaction, and leave the rest of it unprotected. */
  async execute(statements: string[]): Promise<void> {
    if (this.session.inTransaction && statements.length > 0)
      throw new Failure('INTERNAL_ERROR', 'DDL inside a MySQL transaction', { side: 'target' });
    for (const statement of statements) await this.session.run(statement);
  }

  /** Under REPEATABLE READ, the DELETE that follows locks every row and gap. */
  lockOutWriters(): Promise<void> {
    return this.begin();
  }

  /**
   * With foreign key checks on, DELETE would cascade into other tables, and could fail on the table's own keys. Only a
   * transactional table can have a part in a foreign key, so other tables need no guard.
   */
  async empty(table: TableName, _how: 'delete' | 'truncate', guard?: Deletion): Promise<void> {
    const [filling, verdict] = await together(
      this,
      () => this.#filling(table),
      async () => guard && findHiddenKeys(this.session, table, guard).catch((error: Error) => error),
    );
    if (verdict instanceof Error && filling.transactional) throw verdict;
    if (guard && typeof verdict === 'string' && filling.transactional)
      await deleteLayer(this.session, [table], guard, [verdict]);
    else await withoutKeyChecks(this.session, () => this.session.run(`DELETE FROM ${qualified(table)}`));
    if (this.session.inTransaction) this.#emptied = { table, filling };
  }

  async #filling(table: TableName): Promise<Filling> {
    if (this.#emptied && isSameTable(this.#emptied.table, table)) return this.#emptied.filling;
    const [facts, keys] = await together(
      this,
      () => this.tableFacts(table),
      () => foreignKeysOf(this.session, table),
    );
    return { ...facts, keys };
  }

  /**
   * The server checks foreign keys row by row, so it would refuse a row that comes before its parent in the same table.
   * Such a table is loaded with the checks off, and verified afterwards.
   */
  async #inAnyOrder(table: TableName, keys: KeyColumns[], load: () => Promise<number>): Promise<number> {
    if (!keys.some(({ parent }) => isSameTable(parent, table))) return load();
    const rows = await withoutKeyChecks(this.session, load);
    await verifyForeignKeys(this.session, table, keys);
    return rows;
  }

  async write(destination: Destination, payloads: AsyncIterable<Payload>): Promise<number> {
    const { table, format } = destination;
    this.session.begin();
    const { nextId, keys } = await this.#filling(table);
    // LOAD DATA may hold the AUTO_INCREMENT lock until it ends. Each payload then gets its own statement, so that other
    // writers do not wait for a slow source.
    const batchSize = nextId === undefined ? destination.batchSize : 1;
    const send = format.name === 'load' ? loadData : insert;
    return this.#inAnyOrder(table, keys, () => send(this.session, { ...destination, batchSize }, payloads));
  }

  async copyRows(from: TableName, to: TableName, columns: Column[], rows?: string): Promise<number> {
    const insert = insertFrom(from, to, columns, rows);
    const { transactional, keys } = await this.#filling(to);
    if (transactional) {
      this.session.begin();
      return this.#inAnyOrder(to, keys, () => this.change(insert));
    }
    await refuseClashes(this.session, from, to, columns);
    // Without transactions each row is permanent once written, so a run that is stopped must let the statement finish.
    return (await this.session.runCommit(insert)).count;
  }

  async #attempt<T>(work: () => Promise<T>): Promise<T> {
    await this.session.run('SAVEPOINT attempt');
    try {
      return await work();
    } catch (error) {
      // After a deadlock the savepoint is gone with the transaction, and the first error says why.
      if (error instanceof ServerRefusal && !isRefusal(error, DEADLOCK)) await this.session.run('ROLLBACK TO attempt');
      throw error;
    }
  }

  /** The server checks keys row by row, so a layer is filled with the checks off, and checked as a whole. */
  async publishLinked(loads: LinkedLoads): Promise<Map<LinkedLoad, number>> {
    const { layers } = loads;
    const emptied = layers.map((layer) => layer.flatMap(({ table, empties }) => (empties ? table : [])));
    await deleteRows(this.session, emptied.filter((layer) => layer.length > 0).reverse(), deletionOf(loads));
    const counts = new Map<LinkedLoad, number>();
    for (const layer of layers) {
      await withoutKeyChecks(this.session, async () => {
        for (const load of layer) counts.set(load, await this.change(insertFrom(load.work, load.table, load.columns)));
      });
      for (const { table } of layer)
        await verifyForeignKeys(this.session, table, await foreignKeysOf(this.session, table));
    }
    return counts;
  }

  async install({ install: [rename] }: ShadowTable): Promise<void> {
    await this.session.runCommit(rename);
  }

  async trySwap(
    table: TableName,
    shadow: ShadowTable,
    verify: () => Promise<boolean>,
    work: TableName,
  ): Promise<SwapOutcome> {
    const difference = await differenceOfCopy(this.session, table, work);
    if (!(await verify())) return 'changed';
    if (difference) return { refused: difference };
    return (await this.session.tryLocking(() => this.install(shadow))) ? 'done' : 'busy';
  }

  /**
   * AUTO_INCREMENT moves past each loaded value by itself. This also moves it past the ids that the source used and
   * deleted.
   */
  async advanceCounters(table: TableName, columns: Column[]): Promise<string[]> {
    // The source's counter is ignored if it is past the column's range, because no id would be left.
    const wanted = columns.find(
      ({ counter, type }) => counter !== undefined && (type.kind !== 'integer' || Number(counter) < type.max),
    )?.counter;
    const nextId = wanted && (await this.tableFacts(table)).nextId;
    if (!nextId || BigInt(nextId) >= BigInt(wanted)) return [];
    const alter = `ALTER TABLE ${qualified(table)} AUTO_INCREMENT = ${wanted}`;
    let allowed = true;
    const ran = await this.session.tryLocking(
      async () => (allowed = (await this.session.queryIfAllowed(alter)) !== undefined),
    );
    return ran && allowed
      ? []
      : [`The counter is past the loaded ids, but behind the source's. To move it, run: ${alter}`];
  }

  async refreshStatistics(table: TableName): Promise<void> {
    await this.session.queryIfAllowed(`ANALYZE TABLE ${qualified(table)}`);
  }
}
