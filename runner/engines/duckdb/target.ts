import { notNull, type Payload } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import { displayName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type {
  Destination,
  Hazards,
  RowIsolation,
  ShadowTable,
  SwapOutcome,
  TableName,
  TargetTable,
  TransactionalTarget,
  WireFormat,
} from '../api/index.js';
import { about, DuckdbCatalog, sequenceIn } from './catalog.js';
import { ROW_ISOLATION } from './row-isolation.js';
import { planNewTable, planSwap } from './shadow-table.js';
import { type Shape, shapeOf } from './shape.js';
import { columnList, literal, qualified, quote } from './sql.js';
import { columnOf, isWritable, neutralType, shapeFor } from './types.js';
import { insertRows } from './writer.js';

/** A generous estimate of the bytes that one row takes in one index, including the copy made at the commit. */
const KEY_BYTES = 256;

function designShape(column: Column): Shape {
  const own = column.engine === 'duckdb' && column.definition !== undefined && shapeOf(column);
  const keeps = own && isWritable(own) && JSON.stringify(neutralType(own)) === JSON.stringify(column.type);
  return keeps ? own : shapeFor(column.type);
}

/**
 * The target begins a transaction only when it changes something, so until then it sees what the run's other sessions
 * commit.
 */
export class DuckdbTarget extends DuckdbCatalog implements TransactionalTarget {
  readonly hasTransactions = true;
  readonly transactionalDdl = true;
  readonly parallelWriters = 'no faster';
  readonly rowIsolation: RowIsolation = { ...ROW_ISOLATION, attempt: (work) => this.session.attempt(work) };
  #written = 0;

  sees(tag: string): Promise<boolean> {
    return Promise.resolve(this.session.instance.tags.has(tag));
  }

  /** Returns undefined for a view. */
  async #sizeOf(table: TableName): Promise<{ rows: number; indexes: number } | undefined> {
    const [found] = await this.query(`SELECT estimated_size, index_count FROM duckdb_tables() WHERE ${about(table)}`);
    return found && { rows: Number(found[0]), indexes: Number(found[1]) };
  }

  async describeTable(table: TableName): Promise<TargetTable> {
    const size = await this.#sizeOf(table);
    if (!size)
      throw new Failure('UNSUPPORTED', `${displayName(table)} is a view. Load into the table behind it.`, {
        side: 'target',
        table: displayName(table),
      });
    const described = await this.tableColumns(table);
    const generated = await this.session.values(
      `SELECT column_name FROM duckdb_columns() WHERE ${about(table)} AND is_generated`,
    );
    const columns = described.map(([column, fallback]) => ({
      ...column,
      generated: generated.includes(column.name),
      needsValue: !column.nullable && fallback === null,
    }));
    return { columns, estimatedRows: size.rows, indexed: size.indexes > 0, transactional: true };
  }

  /**
   * DuckDB refuses to delete a row together with the rows that refer to it, so a table that refers to itself counts as
   * its own referrer.
   */
  async hazards(table: TableName): Promise<Hazards> {
    const found = notNull(
      await this.query(`
      SELECT 'referrer', schema_name || '.' || table_name FROM duckdb_constraints() WHERE ${about(table, 'referenced_table')}
      UNION SELECT event_manipulation, 'trigger ' || trigger_name FROM duckdb_triggers() WHERE ${about(table)}
      UNION (SELECT 'row', '' FROM ${qualified(table)} LIMIT 1) ORDER BY 2`),
    );
    const named = (kind: string): string[] => found.filter((row) => row[0] === kind).map((row) => row[1]);
    return {
      isEmpty: named('row').length === 0,
      referrers: named('referrer'),
      children: [],
      onDelete: named('DELETE'),
      onInsert: named('INSERT'),
    };
  }

  missingGrant(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  missingGrantToCreate(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  designColumns(columns: Column[]): Promise<Column[]> {
    return Promise.resolve(
      columns.map((column) => ({
        ...columnOf(column.name, designShape(column)),
        nullable: column.nullable,
        counter: column.counter,
      })),
    );
  }

  chooseFormat(_: Column[], to: Column[]): WireFormat {
    const barred = to.find((column) => !isWritable(shapeOf(column)));
    if (!barred) return { name: 'data chunks' };
    throw new Failure(
      'UNSUPPORTED_TYPE',
      `Column ${quoted(barred.name)} (${barred.native}) cannot be loaded. Load a BLOB or a JSON column, and cast it with rowferry query.`,
      { side: 'target', column: barred.name },
    );
  }

  planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
    return planNewTable(table, work, columns, primaryKey);
  }

  planSwap(table: TableName, work: TableName): Promise<ShadowTable | string> {
    return planSwap(this.session, table, work);
  }

  planStaging(table: TableName, work: TableName, columns: Column[]): Promise<string> {
    return Promise.resolve(
      `CREATE TABLE ${qualified(work)} AS SELECT ${columnList(columns)} FROM ${qualified(table)} LIMIT 0`,
    );
  }

  lock(key: string, wait: boolean): Promise<boolean> {
    return this.session.lock(key, wait);
  }

  begin(): Promise<void> {
    return this.session.begin();
  }

  commit(): Promise<void> {
    return this.session.commit();
  }

  rollBack(): Promise<void> {
    return this.session.rollBack();
  }

  async execute(statements: string[]): Promise<void> {
    await this.begin();
    for (const statement of statements) await this.query(statement);
  }

  /**
   * No table lock is needed: the file's lock keeps out other processes, and the run's lock keeps out the other loads of
   * this process.
   */
  lockOutWriters(): Promise<void> {
    return this.begin();
  }

  /** Raises the memory limit so that the table's indexes can grow by `moreRows` rows. */
  async makeRoom(table: TableName, moreRows: number): Promise<void> {
    const { rows, indexes } = (await this.#sizeOf(table))!;
    if (indexes > 0) await this.session.instance.makeRoomForIndexes((rows + moreRows) * indexes * KEY_BYTES);
  }

  /** DuckDB's TRUNCATE is a DELETE and fires triggers. To truncate, the triggers are dropped and then created again. */
  async empty(table: TableName, how: 'delete' | 'truncate'): Promise<void> {
    const triggers = notNull(
      await this.query(`SELECT trigger_name, sql FROM duckdb_triggers()
      WHERE ${about(table)} AND event_manipulation = 'DELETE' AND ${how === 'truncate'}`),
    );
    await this.makeRoom(table, 0);
    await this.execute([
      ...triggers.map(([name]) => `DROP TRIGGER ${quote(name)} ON ${qualified(table)}`),
      `DELETE FROM ${qualified(table)}`,
      ...triggers.map(([, sql]) => sql),
    ]);
  }

  /**
   * The writers of one table run one at a time, each with a fresh snapshot. Otherwise their changes to the ledger would
   * conflict.
   */
  async write(destination: Destination, payloads: AsyncIterable<Payload>): Promise<number> {
    const { session } = this;
    await session.lock(`rows of ${qualified(destination.table)}`, true);
    await this.begin();
    const { indexes } = (await this.#sizeOf(destination.table))!;
    const makeRoom = async (): Promise<void> => void (indexes > 0 && (await session.instance.makeRoomForIndexes(0)));
    this.#written = await insertRows(session, destination, payloads, makeRoom);
    await makeRoom();
    return this.#written;
  }

  async copyRows(from: TableName, to: TableName, columns: Column[], rows = qualified(from)): Promise<number> {
    await this.makeRoom(to, (await this.#sizeOf(from))!.rows);
    const names = columnList(columns);
    return this.change(`INSERT INTO ${qualified(to)} (${names}) SELECT ${names} FROM ${rows}`);
  }

  /** Statements that end in a query give their count as its one value. */
  override async change(sql: string): Promise<number> {
    const { rows, count } = await this.session.run(sql);
    return rows.length > 0 ? Number(rows[0][0]) : count;
  }

  install(shadow: ShadowTable): Promise<void> {
    return this.execute(shadow.install);
  }

  async trySwap(table: TableName, shadow: ShadowTable, verify: () => Promise<boolean>): Promise<SwapOutcome> {
    if (!(await verify())) return 'changed';
    if (shadow.install.some((statement) => statement.startsWith('CREATE'))) await this.makeRoom(table, this.#written);
    await this.install(shadow);
    return 'done';
  }

  /** A rollback does not undo `setval`, so a sequence is only ever moved forward. */
  async advanceCounters(table: TableName, columns: Column[]): Promise<string[]> {
    for (const [{ name }, fallback] of await this.tableColumns(table)) {
      const column = columns.find((loaded) => loaded.name === name);
      const spelled = sequenceIn(fallback);
      const sequence = column && spelled && (await this.sequence(spelled, table));
      if (!sequence) continue;
      const follows = column.counter !== undefined && BigInt(column.counter) < BigInt(sequence.max);
      await this.query(`SELECT setval(${literal(qualified(sequence.name))}, least(used, ${sequence.max})::BIGINT)
        FROM (SELECT greatest(max(${quote(name)}), ${follows ? `${column.counter} - 1` : 'NULL'}) AS used FROM ${qualified(table)})
        WHERE used >= ${sequence.next}`);
    }
    return [];
  }
}
