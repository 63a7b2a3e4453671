import duckdb from '@duckdb/node-bindings';
import { Batch } from '../../batch/index.js';
import { Failure } from '../../errors.js';
import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import { DuckdbCatalog } from './catalog.js';
import { decodeChunk, textRows } from './decoder.js';
import { resultShapes } from './logical-types.js';

export class DuckdbScriptRunner extends DuckdbCatalog implements ScriptRunner {
  async runScript({ script, autocommit }: Script): Promise<ScriptResult> {
    const { session } = this;
    if (script.includes('\0')) throw new Failure('USAGE', 'The script holds a NUL character. Save it as UTF-8 text.');
    // DuckDB splits the script itself, because it expands some statements, such as PIVOT, into several.
    const { extracted_statements: statements, statement_count: count } = await session.call(async () => {
      const cut = await duckdb.extract_statements(session.connection, script);
      if (cut.statement_count === 0) throw new Error(duckdb.extract_statements_error(cut.extracted_statements));
      return cut;
    });
    if (!autocommit) await session.begin();
    let last: ScriptResult = { rows: 0 };
    for (let i = 0; i < count; i++) {
      const [statement, release] = await session.prepare(() =>
        duckdb.prepare_extracted_statement(session.connection, statements, i),
      );
      if (!autocommit && duckdb.prepared_statement_type(statement) === duckdb.StatementType.TRANSACTION) {
        throw new Failure(
          'INVALID_QUERY',
          'The script runs in one transaction. To begin and end your own, add --autocommit.',
        );
      }
      last = await this.#firstRowAndCount(statement);
      release();
    }
    await session.commit();
    return last;
  }

  /** Runs a statement to its end, and keeps only its first row. */
  async #firstRowAndCount(statement: duckdb.PreparedStatement): Promise<ScriptResult> {
    const [result, release] = await this.session.stream(statement);
    const outcome: ScriptResult = { rows: 0 };
    if (duckdb.result_return_type(result) === duckdb.ResultType.QUERY_RESULT) {
      const shapes = resultShapes(result);
      const names = shapes.map((_, column) => duckdb.column_name(result, column));
      for await (const chunk of this.session.chunks(result)) {
        this.session.requireOpen();
        if (!outcome.first) {
          const [batch] = decodeChunk(chunk, shapes, new Batch(shapes.length, 1));
          outcome.first = Object.fromEntries(textRows(batch, shapes)[0].map((text, column) => [names[column], text]));
        }
        outcome.rows += duckdb.data_chunk_get_size(chunk);
      }
    } else {
      outcome.rows = duckdb.rows_changed(result);
    }
    release();
    return outcome;
  }
}
