import { setTimeout as sleep } from 'node:timers/promises';
import type { Batch } from '../../batch/index.js';
import { notNull, type Rows } from '../../codec/index.js';
import { Failure, isRefusal, messageOf, quoted, ServerRefusal } from '../../errors.js';
import { displayName, namesIn, readerOf } from '../../sql/index.js';
import type { Column } from '../../types/index.js';
import type { Source, SourceTable, TableName } from '../api/index.js';
import { declared, isSet, MssqlCatalog } from './catalog.js';
import { resultDecoder } from './reader.js';
import { dialect, execute, literal, objectId, qualified, quote } from './sql.js';
import { Reply } from './tds/reply.js';
import { mssqlColumn } from './types.js';

/** Writers queue behind a table lock that is waiting, so the lock is requested in a few short attempts. */
const LOCK_TRIES = 3;
const LOCK_TRY_MS = 1000;
const PAUSE_BETWEEN_TRIES_MS = 250;

const NO_SNAPSHOT_THERE = ['3952', '7420', '41332'];

const NAME = /(?:\[((?:[^\]]|\]\])+)\]|"([^"]+)"|([\p{L}\p{N}_@#$]+))(\s*\.)?/gu;

/** A select list that holds only column names cannot refer to a table, so it is not searched. */
const PLAIN_LIST = /^SELECT (?:\[(?:[^\]]|\]\])*\],? )+FROM/;

/** The objects that a set of statements may read. */
interface Reach {
  /** Every table whose name occurs in the statements. This may be more tables than they read, but never fewer. */
  tables: TableName[];
  /** The name of a view, function or synonym that occurs in the statements. */
  indirect?: string;
  /** The first database named that lacks snapshot isolation, and the first that lacks READ_COMMITTED_SNAPSHOT. */
  withoutSnapshots?: string;
  withoutVersions?: string;
  otherDatabase?: string;
}

export class MssqlSource extends MssqlCatalog implements Source {
  readonly needsMainThread = false;
  readonly keepsSnapshot = false;
  #opened = false;

  readFiller(bytes: number): Promise<unknown> {
    return this.query(`SELECT REPLICATE(CAST('x' AS varchar(max)), ${bytes})`);
  }

  async describeTable(table: TableName): Promise<SourceTable> {
    const facts = await this.columnFacts(table);
    if (!this.session.endpoint.visibleRowsOnly)
      await this.#refuseHiddenIn(table, facts.find(({ is_masked }) => isSet(is_masked))?.column_name);
    const columns = await this.columnsOf(table, facts);
    const keyIds = await this.session.values(`SELECT k.column_id FROM sys.indexes i
      JOIN sys.index_columns k ON k.object_id = i.object_id AND k.index_id = i.index_id
      WHERE i.object_id = ${objectId(table)} AND i.is_primary_key = 1 AND k.key_ordinal > 0 ORDER BY k.key_ordinal`);
    const stored = await this.tableFacts(table);
    if (!stored) await this.refuseHiddenData(qualified(table), columns);
    const columnstores = await this.query(
      `SELECT 1 FROM sys.indexes WHERE object_id = ${objectId(table)} AND type IN (5, 6)`,
    );
    return {
      columns,
      primaryKey: keyIds.map((id) => facts.find(({ column_id }) => column_id === id)!.column_name!),
      estimatedRows: await this.estimatedRows(table),
      isView: !stored,
      addressable: stored !== undefined && !isSet(stored.is_memory_optimized) && columnstores.length === 0,
    };
  }

  /** SQL Server filters rows and masks values silently, so a table with a policy or a mask is refused. */
  async #refuseHiddenIn(table: TableName, masked: string | undefined): Promise<void> {
    const accept = 'add --allow rowsecurity to read only what the account sees';
    if (await this.isFiltered(table))
      throw new Failure(
        'HIDDEN_DATA',
        `A security policy filters the rows of ${displayName(table)}. Turn it off, or ${accept}.`,
        { side: 'source', table: displayName(table) },
      );
    if (masked === undefined) return;
    const unmasks = await this.session.value(`SELECT HAS_PERMS_BY_NAME(NULL, 'DATABASE', 'UNMASK')`);
    if (unmasks === '1' || (await this.may('UNMASK', table))) return;
    const grant = `GRANT UNMASK TO ${quote(this.session.user)}`;
    throw new Failure(
      'HIDDEN_DATA',
      `Column ${quoted(masked)} of ${displayName(table)} is masked for this account. Run ${grant}, or ${accept}.`,
      { side: 'source', table: displayName(table), column: masked },
    );
  }

  /**
   * A policy or a mask on a table also applies through each view that depends on the table. Neither feature exists
   * before SQL Server 2016.
   */
  async refuseHiddenData(query: string, columns: Column[]): Promise<void> {
    if (this.session.endpoint.visibleRowsOnly) return;
    const known = `SELECT 1 WHERE OBJECT_ID('sys.security_predicates') IS NOT NULL AND OBJECT_ID('sys.masked_columns') IS NOT NULL`;
    if ((await this.query(known)).length === 0) return;
    const guarded = await this.query(`SELECT OBJECT_SCHEMA_NAME(id), OBJECT_NAME(id), masked FROM (
      SELECT target_object_id AS id, NULL AS masked FROM sys.security_predicates WHERE predicate_type = 0
      UNION ALL SELECT object_id, name FROM sys.masked_columns) AS guarded`);
    if (guarded.length === 0) return;
    const isRead = readerOf(query, [this.defaultSchema, 'dbo'], await this.#usesOfViews());
    const selected = new Set([...namesIn(query), ...columns.map(({ name }) => name.toLowerCase())]);
    for (const [schema, name, masked] of guarded) {
      if (schema && name && isRead({ schema, name }) && (masked === null || selected.has(masked.toLowerCase())))
        await this.#refuseHiddenIn({ schema, name }, masked ?? undefined);
    }
  }

  /** The server shows what a view depends on only to an account with VIEW DEFINITION. */
  async #usesOfViews(): Promise<Rows> {
    try {
      return await this.query(`SELECT DISTINCT OBJECT_SCHEMA_NAME(referencing_id), OBJECT_NAME(referencing_id),
        OBJECT_SCHEMA_NAME(referenced_id), OBJECT_NAME(referenced_id) FROM sys.sql_expression_dependencies
        WHERE referencing_id IN (SELECT object_id FROM sys.objects WHERE type IN ('V', 'IF', 'TF'))`);
    } catch (error) {
      if (error instanceof ServerRefusal && error.code === 'PERMISSION_DENIED') return [];
      throw error;
    }
  }

  async describeQuery(select: string): Promise<Column[]> {
    const described = await this.session.records(execute('sp_describe_first_result_set', select));
    if (described.length === 0) return [];
    // T-SQL needs no semicolon between statements, and has no read-only session. Only a SELECT is valid as a subquery,
    // so running the text as one proves that it is a SELECT.
    const { opening, from, closing } = dialect.subquery(
      select,
      described.map((_, i) => `c${i}`),
    );
    await this.session.run(`${opening}\nSELECT TOP 0 1 FROM ${from}\n${closing}`);
    return described.map((column) =>
      mssqlColumn(column.name ?? '', {
        type: declared((column.system_type_name ?? column.user_type_name)!, column),
        collationName: column.collation_name,
        isClr: column.assembly_qualified_type_name !== undefined,
      }),
    );
  }

  grantToRead(table: TableName): string {
    return this.grant('SELECT', table);
  }

  async #reachOf(selects: string[]): Promise<Reach> {
    const names = [
      ...selects
        .map((select) => select.replace(PLAIN_LIST, ''))
        .join('\n')
        .matchAll(NAME),
    ].map(([, bracketed, doubleQuoted, bare, dot]) => ({
      name: (bracketed?.replaceAll(']]', ']') ?? doubleQuoted ?? bare).toLowerCase(),
      qualifies: dot !== undefined,
    }));
    const listOf = (some: typeof names): string =>
      [...new Set(['', ...some.map(({ name }) => name)])].map(literal).join(', ');
    const objects = notNull(
      await this.query(`SELECT s.name, o.name, RTRIM(o.type) FROM sys.objects o WITH (NOLOCK)
      JOIN sys.schemas s ON s.schema_id = o.schema_id
      WHERE o.type IN ('U', 'V', 'SN', 'IF', 'TF', 'FN') AND LOWER(o.name) IN (${listOf(names)})
        AND (s.name IN (SCHEMA_NAME(), 'dbo') OR LOWER(s.name) IN (${listOf(names)}))`),
    );
    const databases = await this
      .query(`SELECT name, snapshot_isolation_state, is_read_committed_snapshot_on, is_read_only
      FROM sys.databases WHERE name = DB_NAME() OR LOWER(name) IN (${listOf(names.filter(({ qualifies }) => qualifies))})`);
    const changing = databases.filter(([, , , readOnly]) => readOnly !== 'true');
    return {
      tables: objects.filter(([, , type]) => type === 'U').map(([schema, name]) => ({ schema, name })),
      indirect: objects.find(([, , type]) => type !== 'U')?.[1],
      withoutSnapshots: changing.find(([, snapshots]) => snapshots !== '1')?.[0] ?? undefined,
      withoutVersions: changing.find(([, , versions]) => versions !== 'true')?.[0] ?? undefined,
      otherDatabase: databases.find(([name]) => name !== this.database)?.[0] ?? undefined,
    };
  }

  /**
   * Returns the reason why a SNAPSHOT transaction cannot run these queries, if there is one. Linked servers and
   * memory-optimized tables refuse such a transaction.
   */
  async #obstacleToSnapshots(selects: string[], { withoutSnapshots }: Reach): Promise<string | undefined> {
    if (withoutSnapshots)
      return `snapshot isolation is off (ALTER DATABASE ${quote(withoutSnapshots)} SET ALLOW_SNAPSHOT_ISOLATION ON)`;
    await this.session.run('SET TRANSACTION ISOLATION LEVEL SNAPSHOT');
    try {
      for (const select of selects) await this.describeQuery(select);
    } catch (error) {
      if (!isRefusal(error, ...NO_SNAPSHOT_THERE)) throw error;
      await this.session.run('SET TRANSACTION ISOLATION LEVEL READ COMMITTED');
      return `it reads something that has none. ${messageOf(error).replace(/\.$/, '')}`;
    }
  }

  async whyNoSnapshot(selects: string[], chunks: number): Promise<string | undefined> {
    const reach = await this.#reachOf(selects);
    // READ_COMMITTED_SNAPSHOT gives each statement a snapshot of its own.
    return !reach.withoutVersions && chunks === 1 ? undefined : this.#obstacleToSnapshots(selects, reach);
  }

  /** Snapshots that open while this session blocks all writers to the tables see the same rows in those tables. */
  async shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined> {
    const reach = await this.#reachOf(selects);
    const { tables, indirect, otherDatabase } = reach;
    const obstacle = await this.#obstacleToSnapshots(selects, reach);
    if (obstacle) return obstacle;
    await this.session.run('SET TRANSACTION ISOLATION LEVEL READ COMMITTED');
    if (indirect ?? otherDatabase) return `the tables behind ${indirect ?? otherDatabase} are not known, to be locked`;
    if (tables.length === 0) return 'it reads no table that can be locked';
    try {
      for (let tries = 1; !(await this.#holdOffWriters(tables)); tries++) {
        await this.session.rollBack();
        if (tries === LOCK_TRIES || tries * LOCK_TRY_MS >= this.session.endpoint.lockMs)
          return 'writers kept the table busy';
        await sleep(PAUSE_BETWEEN_TRIES_MS);
      }
    } catch (error) {
      if (!(error instanceof ServerRefusal)) throw error;
      await this.session.rollBack();
      return `the table cannot be locked. ${error.message.replace(/\.$/, '')}`;
    }
    await join('');
    await this.session.rollBack();
  }

  async #holdOffWriters(tables: TableName[]): Promise<boolean> {
    await this.session.begin();
    for (const table of tables) {
      const lock = `SELECT TOP 1 1 FROM ${qualified(table)} WITH (TABLOCK, HOLDLOCK)`;
      if (!(await this.session.tryLocking(lock, Math.min(LOCK_TRY_MS, this.session.endpoint.lockMs)))) return false;
    }
    return true;
  }

  /** Without snapshot isolation, each statement reads what is committed, under locks on single rows or pages. */
  async openSnapshot(token: string | undefined, selects: string[]): Promise<void> {
    this.#opened = true;
    const reach = await this.#reachOf(selects);
    if (token === undefined && (await this.#obstacleToSnapshots(selects, reach))) return;
    await this.session.run('SET TRANSACTION ISOLATION LEVEL SNAPSHOT');
    await this.session.begin();
    // SQL Server takes the snapshot when a table is first read, so each table is read at once.
    for (const table of token === undefined ? [] : reach.tables)
      await this.session.run(`SELECT TOP 1 1 FROM ${qualified(table)}`);
  }

  async *read(select: string, columns: Column[], batch: Batch): AsyncIterable<Batch> {
    if (!this.#opened && (await this.#reachOf([select])).withoutVersions) await this.openSnapshot(undefined, [select]);
    let results = 0;
    const reply = new Reply((sent) => {
      if (results++ > 0)
        throw new Failure('INVALID_QUERY', 'The query gives more than one result. Give one SELECT.', {
          side: 'source',
        });
      return resultDecoder(columns, sent, batch);
    });
    yield* this.session.request(select, reply);
    if (results === 0)
      throw new Failure('INVALID_QUERY', 'The query gave no result. Give a SELECT.', { side: 'source' });
  }
}
