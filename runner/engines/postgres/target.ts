import type { Payload } from '../../codec/index.js';
import { askEach, together } from '../../connection/index.js';
import { Failure, quoted, ServerRefusal } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import { type Column, haveSameType } from '../../types/index.js';
import type {
  Destination,
  Hazards,
  InPlace,
  LogReader,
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
import { PostgresCatalog } from './catalog.js';
import { copyIn } from './copy.js';
import { copyFrozen } from './frozen-copy.js';
import { hazardsOf, RULE_ON } from './hazards.js';
import { describeInPlace } from './in-place.js';
import { logReaderOf } from './log-readers.js';
import { isSameRow } from './merging.js';
import { planNewTable } from './new-table.js';
import { ROW_ISOLATION } from './row-isolation.js';
import { advanceSequences, type Extremes, extremesOf } from './sequences.js';
import { holderOf } from './session.js';
import { PostgresSource } from './source.js';
import { columnList, literal, oidOf, qualified, quote } from './sql.js';
import { LOCK_TRY_MS, tryExclusive, trySwap, writersLock } from './swap/install.js';
import { planSwap } from './swap/plan.js';
import { isBuiltIn, nativeTypes, PORTABLE_BINARY, travelsAsText } from './types.js';

/**
 * PostgreSQL caches pg_stat_activity for the rest of a transaction, so the cache is cleared first. Autovacuum workers
 * have no user, and are left out because they are not readers.
 */
const OPEN_SNAPSHOTS = `SELECT pg_stat_clear_snapshot();
  SELECT pid || ' ' || backend_xmin || ' ' || virtualxid FROM pg_stat_activity JOIN pg_locks USING (pid)
  WHERE datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL
    AND backend_xmin IS NOT NULL AND locktype = 'virtualxid' AND granted
    AND pid NOT IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND NOT granted)`;

export class PostgresTarget extends PostgresCatalog implements TransactionalTarget {
  readonly hasTransactions = true;
  readonly transactionalDdl = true;
  readonly parallelWriters = 'faster';
  readonly rowIsolation: RowIsolation = { ...ROW_ISOLATION, attempt: (work) => this.#attempt(work) };
  readonly olderSnapshots: OlderSnapshots = {
    list: () => this.session.values(OPEN_SNAPSHOTS),
    leftEmpty: (table) => this.#readersLeftEmpty(table),
  };
  readonly inPlace: InPlace = {
    random: 'random()',
    stillReferredCodes: ['23503', '23001'],
    isSameRow,
    reader: () => new PostgresSource(this.session),
    describe: (table) => describeInPlace(this.session, table),
    lockAllRows: (table) => this.lockOutWriters(table),
  };
  readonly #sees = new Map<string, boolean>();
  /** The tables that the account is known to be allowed to read. */
  readonly #readable = new Set<string>();
  readonly #hasTypes = new Map<string, boolean>();
  /** The tables that the open transaction has truncated, and has not filled with frozen rows. */
  readonly #unfrozen = new Set<string>();
  /** For each table that is about to be swapped, the extremes of the counted columns in its shadow table. */
  readonly #measured = new Map<string, Extremes>();

  writeFiller(bytes: number): Promise<unknown> {
    return this.query(`SELECT${' '.repeat(bytes)}1`);
  }

  async sees(tag: string): Promise<boolean> {
    // The source may be of another engine, whose tags are not numbers.
    if (!/^\d+$/.test(tag)) return false;
    // Two sessions stay on their servers, so the answer holds for as long as both are open.
    const sees = this.#sees.get(tag) ?? (await this.query(holderOf(tag))).length > 0;
    this.#sees.set(tag, sees);
    return sees;
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    const facts = `
      SELECT relkind, reltuples, EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid), row_security_active(oid),
        CASE WHEN relkind = 'r' THEN pg_table_size(oid) END,
        has_any_column_privilege(oid, 'SELECT')
      FROM pg_class c WHERE oid = ${oidOf(table)}`;
    const [[[kind, rows, indexed, secured, bytes, readable]], columns] = await together(
      this,
      () => this.query(facts),
      () => this.tableColumns(table),
    );
    if (kind !== 'r' && kind !== 'p') {
      throw new Failure(
        'UNSUPPORTED',
        `${displayName(table)} is a view or a foreign table. Load into the table behind it.`,
        { side: 'target', table: displayName(table) },
      );
    }
    if (secured === 't') {
      throw new Failure(
        'PERMISSION_DENIED',
        `Row security on ${displayName(table)} bars bulk loads. Use its owner, or a role with BYPASSRLS.`,
        { side: 'target', table: displayName(table) },
      );
    }
    if (readable === 't') this.#readable.add(qualified(table));
    return {
      columns,
      estimatedRows: Math.max(Number(rows), 0),
      bytesToDelete: bytes === null ? undefined : Number(bytes),
      indexed: indexed === 't',
      transactional: true,
    };
  }

  hazards(table: TableName): Promise<Hazards> {
    return hazardsOf(this, table, this.#readable.has(qualified(table)));
  }

  logReaderOf(schema: string): Promise<LogReader | undefined> {
    return logReaderOf(this.session, schema);
  }

  async missingGrant(right: Right, table: TableName, columns: string[]): Promise<string | undefined> {
    const tests =
      right === 'INSERT'
        ? columns.map((name) => `has_column_privilege(${oidOf(table)}, ${literal(name)}, 'INSERT')`)
        : [`has_table_privilege(${oidOf(table)}, '${right}')`];
    const held = (await this.session.value(`SELECT ${tests.join(' AND ')}`)) === 't';
    return held ? undefined : `GRANT ${right} ON ${qualified(table)} TO ${quote(this.session.user)}`;
  }

  async missingGrantToCreate(schema: string): Promise<string | undefined> {
    const held = (await this.session.value(`SELECT has_schema_privilege(${literal(schema)}, 'CREATE')`)) === 't';
    return held ? undefined : `GRANT CREATE ON SCHEMA ${quote(schema)} TO ${quote(this.session.user)}`;
  }

  async designColumns(columns: Column[]): Promise<Column[]> {
    const verdicts = this.#hasTypes;
    const natives: string[] = [];
    for (const { engine, native, codec, type } of columns) {
      const candidates = [...(engine === 'postgres' && codec !== 'largeobject' ? [native] : []), ...nativeTypes(type)];
      for (const candidate of candidates.slice(0, -1)) {
        if (!verdicts.has(candidate)) verdicts.set(candidate, await this.#hasType(candidate));
        if (verdicts.get(candidate)) break;
      }
      natives.push(candidates.find((candidate) => verdicts.get(candidate)) ?? candidates.at(-1)!);
    }
    const typed = await this.#columnsOfTypes(natives);
    return columns.map(({ name, nullable, counter }, i) => ({
      ...typed[i],
      native: natives[i],
      name,
      nullable,
      counter,
    }));
  }

  async #columnsOfTypes(natives: string[]): Promise<Column[]> {
    const { byNative } = this.session.builtIn;
    const known = natives.flatMap((native) => byNative.get(native) ?? []);
    if (known.length === natives.length && known.length > 0) return known;
    const typed = await this.queryColumns(
      `SELECT ${natives.map((native) => `NULL::${native}`).join(', ')} WHERE false`,
    );
    for (const [i, native] of natives.entries()) if (isBuiltIn(native)) byNative.set(native, typed[i]);
    return typed;
  }

  async #hasType(native: string): Promise<boolean> {
    if (this.session.builtIn.byNative.has(native)) return true;
    try {
      const test = `SELECT typtype <> 'p' FROM pg_type WHERE oid = ${literal(native)}::regtype`;
      return (await this.session.withSavepoint(() => this.session.value(test))) === 't';
    } catch (error) {
      if (error instanceof ServerRefusal) return false;
      throw error;
    }
  }

  chooseFormat(from: Column[], to: Column[]): WireFormat {
    const largeObject = to.find(({ codec }) => codec === 'largeobject');
    if (largeObject) {
      throw new Failure(
        'UNSUPPORTED_TYPE',
        `Column ${quoted(largeObject.name)} refers to large objects, which cannot be loaded. Make it a bytea.`,
        { side: 'target', column: largeObject.name },
      );
    }
    const identical = to.every((column, i) => haveSameType(column, from[i]));
    if (identical && to.every((column) => !travelsAsText(column) || PORTABLE_BINARY.test(column.native))) {
      return { name: 'binary', raw: true };
    }
    if (!to.some(travelsAsText)) return { name: 'binary' };
    // Money prints in each server's own locale.
    return { name: 'text', varies: true, raw: identical && to.every(({ codec }) => codec !== 'money') };
  }

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    return planNewTable(table, work, columns, primaryKey);
  }

  planSwap(table: TableName, work: TableName): Promise<ShadowTable | string> {
    return planSwap(this.session, table, work);
  }

  /**
   * A staging table is unlogged, because it is only copied from. A crash empties it, which the row count at publishing
   * detects.
   */
  async planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string> {
    // A merge must know which keys the table treats as equal, so nondeterministic collations are copied. Other
    // collations tell all spellings apart.
    const lenient = await this.query(`SELECT attname, format(' COLLATE %s.%I', collnamespace::regnamespace, collname)
      FROM pg_attribute JOIN pg_collation c ON c.oid = attcollation
      WHERE attrelid = to_regclass(${literal(qualified(table))}) AND NOT collisdeterministic`);
    const collations = new Map(lenient as [string, string][]);
    const definitions = columns.map(({ name, native }) => `${quote(name)} ${native}${collations.get(name) ?? ''}`);
    return `CREATE UNLOGGED TABLE ${qualified(work)} (${definitions.join(', ')})`;
  }

  async lock(key: string, wait: boolean): Promise<boolean> {
    const number = BigInt(`0x${key}`);
    if (!wait) return (await this.query(`SELECT pg_try_advisory_xact_lock(${number})`))[0][0] === 't';
    return this.session.tryLocking(`SELECT pg_advisory_xact_lock(${number})`, this.session.endpoint.lockMs);
  }

  begin(): Promise<void> {
    return this.session.begin();
  }

  commit(): Promise<void> {
    this.#unfrozen.clear();
    this.#measured.clear();
    return this.session.commit();
  }

  /** After one statement has failed, the server refuses the rest of the transaction. So they can be sent at once. */
  async execute(statements: string[]): Promise<void> {
    await askEach(this, statements, (statement) => this.query(statement));
  }

  async lockOutWriters(table: TableName): Promise<void> {
    await this.query(writersLock(table));
  }

  async empty(table: TableName, how: 'delete' | 'truncate'): Promise<void> {
    await (how === 'delete' ? this.query(`DELETE FROM ${qualified(table)}`) : this.truncate([table]));
  }

  async truncate(tables: TableName[]): Promise<void> {
    const deadline = performance.now() + this.session.endpoint.lockMs;
    // Every new reader queues behind a waiting TRUNCATE, so the lock is requested in short attempts.
    while (!(await tryExclusive(this.session, tables))) {
      if (performance.now() > deadline) {
        throw new Failure(
          'LOCK_TIMEOUT',
          `Readers kept a lock on ${tables.map(displayName).join(' or ')}. Raise --locktimeout, or use --publish delete.`,
          { side: 'target', ...(tables.length === 1 && { table: displayName(tables[0]) }) },
        );
      }
      await this.query(`SELECT pg_sleep(${LOCK_TRY_MS / 1000})`);
    }
    await this.query(`TRUNCATE ${tables.map(qualified).join(', ')}`);
    for (const table of tables) this.#unfrozen.add(qualified(table));
  }

  /**
   * Frozen rows are visible to older snapshots, which would otherwise find the table empty. COPY FREEZE does not work
   * on a partitioned table.
   */
  async #freezes(table: TableName): Promise<boolean> {
    const freezes = (await this.session.value(`SELECT relkind FROM pg_class WHERE oid = ${oidOf(table)}`)) === 'r';
    if (freezes) this.#unfrozen.delete(qualified(table));
    return freezes;
  }

  /**
   * Uses one COPY whatever the batch size, because a self-referencing foreign key is checked when the statement ends.
   */
  async write(
    { table, isWork, columns, format }: Destination,
    payloads: AsyncIterable<Payload>,
    fresh: boolean,
  ): Promise<number> {
    await this.begin();
    if (format.name === 'text' && columns.some(({ codec }) => codec === 'money')) {
      await this.query(`SET LOCAL lc_monetary = 'C'`);
    }
    // A work table is never partitioned.
    const freeze = fresh && (isWork || (await this.#freezes(table)));
    const statement = `COPY ${qualified(table)} (${columnList(columns)}) FROM STDIN (FORMAT ${format.name}, FREEZE ${freeze})`;
    return copyIn(this.session, statement, format.name, payloads);
  }

  async copyRows(from: TableName, to: TableName, columns: Column[], rows?: string): Promise<number> {
    this.#measured.delete(qualified(to));
    // A subset of the rows is copied under a savepoint, where the server refuses COPY FREEZE.
    if (
      rows === undefined &&
      this.#unfrozen.has(qualified(to)) &&
      (await this.#takesCopy(to)) &&
      (await this.#freezes(to))
    )
      return copyFrozen(this.session, from, to, columns);
    const names = columnList(columns);
    const insert = `INSERT INTO ${qualified(to)} (${names}) OVERRIDING SYSTEM VALUE SELECT ${names} FROM ${rows ?? qualified(from)}`;
    return this.change(insert);
  }

  /** COPY ignores the table's rules, so a table with a rule on INSERT must be filled by INSERT. */
  async #takesCopy(table: TableName): Promise<boolean> {
    const rules = `SELECT FROM pg_rewrite WHERE ev_class = ${oidOf(table)} AND ev_enabled <> 'D' AND ev_type = '${RULE_ON.insert}'`;
    return (await this.query(rules)).length === 0;
  }

  #attempt<T>(work: () => Promise<T>): Promise<T> {
    return this.session.withSavepoint(async () => {
      const result = await work();
      await this.session.run('SET CONSTRAINTS ALL IMMEDIATE');
      return result;
    });
  }

  /** rowferry's readers lock their tables before they take a snapshot, so none of them can be reading this table. */
  async #readersLeftEmpty(table: TableName): Promise<string[]> {
    if (!this.#unfrozen.has(qualified(table))) return [];
    return this.session.values(`${OPEN_SNAPSHOTS} AND application_name <> 'rowferry'`);
  }

  install(shadow: ShadowTable): Promise<void> {
    return this.execute(shadow.install);
  }

  trySwap(table: TableName, shadow: ShadowTable, verify: () => Promise<boolean>): Promise<SwapOutcome> {
    return trySwap(this.session, table, shadow, verify);
  }

  async measureCounters(table: TableName, shadow: TableName, columns: Column[]): Promise<void> {
    this.#measured.set(qualified(table), await extremesOf(this.session, shadow, columns));
  }

  advanceCounters(table: TableName, columns: Column[]): Promise<string[]> {
    return advanceSequences(this.session, table, columns, this.#measured.get(qualified(table)));
  }

  /** ANALYZE skips a table that the account does not own, without an error. */
  async refreshStatistics(table: TableName): Promise<void> {
    await this.session.commitAlone(`ANALYZE (SKIP_LOCKED) ${qualified(table)}`);
  }
}
