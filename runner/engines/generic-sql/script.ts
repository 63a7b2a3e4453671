import { Batch } from '../../batch/index.js';
import { Failure, quoted } from '../../errors.js';
import { codeOf, glance, outerCodeOf } from '../../sql/index.js';
import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import { GenericCatalog } from './catalog.js';
import { readRows } from './reader.js';
import { cellText } from './session.js';

/** Matches a routine or a block, inside which semicolons do not end the statement. */
const ONE_BLOCK = /^\s*(begin\s+\w|(do|create|replace)\b[^;]*\bbegin\b)[^]*\bend\s*$/i;
const QUERY = /^[\s(]*(select|with|values)\b/i;
const CHANGES = /\b(insert|update|delete|merge|into)\b/i;

export class GenericScriptRunner extends GenericCatalog implements ScriptRunner {
  async runScript({ script, statements, autocommit }: Script): Promise<ScriptResult> {
    const { session, product } = this;
    const all = ONE_BLOCK.test(codeOf(product.dialect, script)) ? [script] : statements;
    if (!autocommit) {
      await session.begin();
      if (product.holdDdl) await session.run(product.holdDdl);
    }
    let result: ScriptResult = { rows: 0 };
    for (const [i, statement] of all.entries()) {
      const isLast = i === all.length - 1;
      result = await (this.#canWrap(statement) ? this.#glance(statement) : this.#runAsTyped(statement, isLast));
      if (autocommit) await session.commit();
    }
    await session.commit();
    return result;
  }

  #canWrap(statement: string): boolean {
    const { dialect, keepsOrder, exactAsTyped } = this.product;
    const code = codeOf(dialect, statement);
    const isOrdered = /\border\s+by\b/i.test(outerCodeOf(dialect, statement));
    return !exactAsTyped && QUERY.test(code) && !CHANGES.test(code) && (keepsOrder === true || !isOrdered);
  }

  async #runAsTyped(statement: string, isReported: boolean): Promise<ScriptResult> {
    const result: ScriptResult = { rows: 0 };
    for await (const { rows, fields, count } of this.session.stream(statement)) {
      result.rows += fields.length > 0 ? rows.length : count;
      if (rows.length === 0 || result.first || !isReported) continue;
      const inexact = fields.find((field, i) => field.inexact && rows[0][i] !== null);
      if (inexact)
        throw new Failure(
          'VALUE_UNREADABLE',
          `The driver would round the result's column ${quoted(inexact.name)}. Cast it to text.`,
          { side: this.session.endpoint.side, column: inexact.name },
        );
      result.first = Object.fromEntries(fields.map(({ name }, i) => [name, cellText(rows[0][i])]));
    }
    return result;
  }

  /** Counts a query's rows and keeps the first, with each value cast as a transfer would cast it. */
  async #glance(query: string): Promise<ScriptResult> {
    const { session } = this;
    const { dialect, declaresCursors } = this.product;
    if (declaresCursors) await session.begin();
    const described = await this.describeQuery(query);
    const names = described.map((_, i) => `c${i}`);
    const columns = described.map((column, i) => ({ ...column, name: names[i] }));
    const values = columns.map((column) => dialect.selectValue(column));
    const select = `SELECT ${values.join(', ')} FROM ${dialect.subquery(query, names).from}`;
    return glance(readRows(session, select, described, new Batch(columns.length)), described);
  }
}
