import type { Batch } from '../../batch/index.js';
import { askEach, ConnectFailure, together } from '../../connection/index.js';
import { isRefusal } from '../../errors.js';
import { hasHiddenColumns } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Source, SourceTable, TableName } from '../api/index.js';
import { MysqlCatalog } from './catalog.js';
import { ReadLockTimeout, withReadLocks } from './read-locks.js';
import { readRows } from './reader.js';
import { ACCESS_DENIED, type MysqlSession } from './session.js';
import { literal, qualified, quote } from './sql.js';
import { mysqlColumn, typeOfField } from './types.js';

/** Writers queue behind a waiting read lock, so we wait in short tries, and not for long. */
const LONGEST_WAIT_MS = 3000;

const WORD = /`((?:[^`]|``)+)`|"([^"]+)"|[\w$\u0080-\uffff]+/g;

export class MysqlSource extends MysqlCatalog implements Source {
  readonly needsMainThread = false;
  readonly keepsSnapshot = false;

  constructor(
    session: MysqlSession,
    private readonly run: AbortController,
  ) {
    super(session);
  }

  readFiller(bytes: number): Promise<unknown> {
    return this.query(`SELECT SPACE(${Math.min(bytes, this.session.maxPacket >> 1)})`);
  }

  async describeTable(table: TableName): Promise<SourceTable> {
    const [{ kind, estimatedRows, estimatedBytes, indexes, columns }, showsAll] = await together(
      this,
      () => this.tableDetails(table),
      () => this.#maySelect('*', table),
    );
    const primaryKey = indexes.find(({ name }) => name === 'PRIMARY')?.columns ?? [];
    const hidesColumns = !showsAll && (await hasHiddenColumns(columns, quote, (list) => this.#maySelect(list, table)));
    return { columns, primaryKey, estimatedRows, estimatedBytes, hidesColumns, isView: kind === 'VIEW' };
  }

  async #maySelect(list: string, table: TableName): Promise<boolean> {
    try {
      await this.session.check(`SELECT ${list} FROM ${qualified(table)}`);
      return true;
    } catch (error) {
      if (isRefusal(error, ...ACCESS_DENIED)) return false;
      throw error;
    }
  }

  checkQuery(select: string): Promise<void> {
    return this.session.check(select);
  }

  async describeQuery(select: string): Promise<Column[]> {
    const fields = await this.fieldsOf(select);
    const types = fields.map(typeOfField);
    const isText = types.map((type) => /^(varchar|longtext)/.test(type));
    const legacy = isText.includes(true) ? await this.#legacyCharsets(select) : [];
    return fields.map(({ name }, i) => {
      const text = isText[i] && { charset: legacy[i] ?? 'utf8mb4', collation: 'unknown' };
      return mysqlColumn(name, { type: types[i], ...text, isMariaDb: this.session.isMariaDb });
    });
  }

  /** A result's metadata gives its columns' own character sets only while conversion is off. */
  async #legacyCharsets(select: string): Promise<(string | undefined)[]> {
    await this.session.run('SET character_set_results = NULL');
    const fields = await this.fieldsOf(select).finally(() => this.session.run('SET character_set_results = utf8mb4'));
    const legacy = await this.query(`SELECT ID, CHARACTER_SET_NAME FROM information_schema.COLLATIONS
      WHERE ID IN (${fields.map(({ characterSet }) => characterSet).join()}) AND CHARACTER_SET_NAME NOT REGEXP '^(utf|ucs|binary)'`);
    return fields.map(({ characterSet }) => legacy.find(([id]) => Number(id) === characterSet)?.[1] ?? undefined);
  }

  grantToRead(table: TableName): string {
    return `GRANT SELECT ON ${qualified(table)} TO ${this.session.account}`;
  }

  /** Lists every table whose name occurs in the statements. That may be more tables than they read, but never fewer. */
  async #tablesNamedIn(selects: string[]): Promise<TableName[]> {
    const found = [...selects.join(' ').matchAll(WORD)];
    const words = new Set(
      found.map(([word, backquoted, doubleQuoted]) => backquoted?.replaceAll('``', '`') ?? doubleQuoted ?? word),
    );
    const list = [...words].map((word) => literal(word.toLowerCase())).join(', ');
    const schemas = await this.session.values(`SELECT SCHEMA_NAME FROM information_schema.SCHEMATA
      WHERE SCHEMA_NAME = DATABASE() OR LOWER(SCHEMA_NAME) IN (${list})`);
    const tables: TableName[] = [];
    for (const schema of schemas) {
      const names = await this.session.values(`SELECT TABLE_NAME FROM information_schema.TABLES
        WHERE TABLE_SCHEMA = ${literal(schema)} AND LOWER(TABLE_NAME) IN (${list})`);
      tables.push(...names.map((name) => ({ schema, name })));
    }
    return tables;
  }

  /**
   * MySQL cannot export a snapshot. Snapshots that open while the tables are read-locked all see the same rows in them.
   */
  async shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined> {
    const tables = await this.#tablesNamedIn(selects);
    const facts = await askEach(this, tables, (table) => this.tableFacts(table));
    const lacking = tables.find((_, i) => facts[i].kind === 'BASE TABLE' && !facts[i].transactional);
    if (lacking) return `the storage engine of ${lacking.name} has no snapshots`;
    if (tables.length === 0) return 'it reads no table that can be locked';
    const { session } = this;
    const locking = { tables, waitMs: Math.min(LONGEST_WAIT_MS, session.endpoint.lockMs), mayFlush: false };
    try {
      await withReadLocks(session, this.run, locking, () => join(''));
    } catch (error) {
      if (error instanceof ReadLockTimeout) return 'writers kept the table busy';
      if (error instanceof ConnectFailure && error.answered) return 'the server allows no further connection';
      if (!isRefusal(error, ...ACCESS_DENIED, '1356')) throw error;
      return `the account may not lock the table (GRANT LOCK TABLES ON \`${tables[0].schema}\`.* TO ${session.account})`;
    }
  }

  async openSnapshot(_: string | undefined, selects: string[]): Promise<void> {
    await this.session.run('START TRANSACTION WITH CONSISTENT SNAPSHOT');
    // A table that is swapped after the snapshot begins could read as empty. Opening it takes a lock that prevents a
    // swap.
    await askEach(this, selects, (select) => this.session.run(`SELECT 1 FROM (\n${select}\n) AS pinned LIMIT 0`));
  }

  read(select: string, columns: Column[], batch: Batch): AsyncIterable<Batch> {
    return readRows(this.session, select, columns, batch);
  }
}
