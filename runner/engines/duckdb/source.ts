import type { Batch } from '../../batch/index.js';
import type { Rows } from '../../codec/index.js';
import { Failure, quoted } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { Source, SourceTable, TableName } from '../api/index.js';
import { about, DuckdbCatalog } from './catalog.js';
import { decodeChunk } from './decoder.js';
import { ExactFiles } from './exact-files.js';
import { resultShapes } from './logical-types.js';
import { dialect } from './sql.js';
import { declaration } from './types.js';

const READS_FILES = /"Function": "(READ_\w+|\w+_SCAN|GLOB)"/;
const LOCAL_PATTERN = /^'(?!\w+:\/\/)[^']*[*?][^']*\.(csv|tsv|jsonl|ndjson|json|parquet)(\.gz)?'$/i;
const FILES_MAY_CHANGE = 'nothing keeps the files that it reads from changing';

export class DuckdbSource extends DuckdbCatalog implements Source {
  readonly keepsSnapshot = false;
  readonly #exactFiles = new ExactFiles({
    query: (sql) => this.session.query(sql),
    describe: (select) => this.describeAsWritten(select),
  });

  override async query(sql: string): Promise<Rows> {
    return super.query(await this.#exact(sql));
  }

  override async describeQuery(select: string): Promise<Column[]> {
    return super.describeQuery(await this.#exact(select));
  }

  /** An import has already inspected its files, so its queries are not rewritten. */
  async #exact(sql: string): Promise<string> {
    return this.session.endpoint.extras.importing ? sql : this.#exactFiles.rewrite(sql);
  }

  get needsMainThread(): boolean {
    return this.session.instance.catalog !== undefined;
  }

  async describeTable(table: TableName): Promise<SourceTable> {
    const columns = (await this.tableColumns(table)).map(([column]) => column);
    const primaryKey = await this.session.values(`SELECT unnest(constraint_column_names) FROM duckdb_constraints()
      WHERE ${about(table)} AND constraint_type = 'PRIMARY KEY'`);
    const [rows] = await this.session.values(`SELECT estimated_size FROM duckdb_tables() WHERE ${about(table)}`);
    return {
      columns,
      primaryKey,
      estimatedRows: rows === undefined ? undefined : Number(rows),
      isView: rows === undefined,
    };
  }

  async filesMatchedBy(query: string): Promise<string[]> {
    const patterns = (query.match(dialect.lexeme) ?? []).filter((text) => LOCAL_PATTERN.test(text));
    return patterns.length === 0 ? [] : this.session.values(`SELECT file FROM glob([${patterns.join(', ')}])`);
  }

  grantToRead(): string {
    return 'SHOW ALL TABLES, in DuckDB, lists what is there';
  }

  /**
   * No other process can write while the file is open here. This process's own commits are held back until the readers
   * have joined.
   */
  async shareSnapshot(selects: string[], join: (token: string) => Promise<void>): Promise<string | undefined> {
    if (await this.#readsFiles(selects)) return FILES_MAY_CHANGE;
    await this.session.instance.betweenCommits(() => join(this.tag));
  }

  async whyNoSnapshot(selects: string[], chunks: number): Promise<string | undefined> {
    return chunks > 1 && (await this.#readsFiles(selects)) ? FILES_MAY_CHANGE : undefined;
  }

  async #readsFiles(selects: string[]): Promise<boolean> {
    for (const select of selects) {
      if (READS_FILES.test(String(await this.query(`EXPLAIN (FORMAT json) ${select}`)))) return true;
    }
    return false;
  }

  async openSnapshot(): Promise<void> {
    await this.session.begin('READ ONLY');
    // DuckDB starts the transaction in a catalog when it first reads that catalog. This query reads them all.
    await this.query('SELECT count(*) FROM duckdb_sequences()');
  }

  async *read(select: string, columns: Column[], batch: Batch): AsyncIterable<Batch> {
    const { session } = this;
    await session.begin('READ ONLY');
    const [statement, dropStatement] = await this.prepareSelect(await this.#exact(select));
    const [result, dropResult] = await session.stream(statement);
    const shapes = resultShapes(result);
    const changed = columns.findIndex(({ definition }, i) => JSON.stringify(shapes[i]) !== definition);
    if (changed >= 0 || shapes.length !== columns.length) {
      const { name, native } = columns[changed] ?? {};
      const what = shapes[changed] ? `: ${quoted(name)} was ${native}, and is ${declaration(shapes[changed])}` : '';
      throw new Failure('SOURCE_CHANGED', `The source's columns changed during the run${what}. Run it again.`, {
        side: 'source',
        column: name,
      });
    }
    for await (const chunk of session.chunks(result)) {
      session.requireOpen();
      for (const filled of decodeChunk(chunk, shapes, batch)) {
        yield filled;
        session.requireOpen();
      }
    }
    dropResult();
    dropStatement();
  }
}
