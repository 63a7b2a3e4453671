import { Batch } from '../../batch/index.js';
import { codeOf, glance } from '../../sql/index.js';
import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import { OracleCatalog } from './catalog.js';
import { driverMessage } from './connect.js';
import { readRows } from './reader.js';
import { dialect, quote } from './sql.js';

const PLSQL =
  /^\s*(<<|(declare|begin|create\s+(or\s+replace\s+)?((non)?editionable\s+)?(function|procedure|package|trigger|type))\b)/i;
const QUERY_WITH_PLSQL = /^\s*with\s+(function|procedure)\s+[\w$#]+\s*(\(|return\b|is\b|as\s+\w)/i;
const QUERY = /^[\s(]*(select|with)\b/i;
const SLASH_LINE = /^[ \t]*\/[ \t]*\r?$/gm;

/** Oracle runs one statement at a time. As in SQL*Plus, a PL/SQL block ends at a line that holds only a slash. */
export function splitScript(script: string): string[] {
  const code = codeOf(dialect, script);
  // Comments are blanked in `code`, where a division's slash could seem to stand alone, so `script` is searched.
  const slashes = [...script.matchAll(SLASH_LINE)]
    .map(({ index, 0: line }) => index + line.indexOf('/'))
    .filter((at) => code[at] === '/');
  const statements: string[] = [];
  for (let start = 0; start < code.length;) {
    const section = code.slice(
      start,
      slashes.find((at) => at >= start),
    );
    const isBlock = PLSQL.test(section);
    const own = isBlock || QUERY_WITH_PLSQL.test(section) ? section : section.split(';', 1)[0];
    const length = own.trimEnd().replace(/;$/, '').length;
    // Oracle refuses SQL that ends in a semicolon, and PL/SQL that does not.
    if (length > 0) statements.push(script.slice(start + own.search(/\S/), start + length) + (isBlock ? ';' : ''));
    start += own.length + 1;
  }
  return statements;
}

export class OracleScriptRunner extends OracleCatalog implements ScriptRunner {
  async runScript({ script, autocommit }: Script): Promise<ScriptResult> {
    let result: ScriptResult = { rows: 0 };
    for (const statement of splitScript(script)) {
      result = await (QUERY.test(codeOf(dialect, statement))
        ? this.#firstRowAndCount(statement)
        : this.#change(statement));
      if (autocommit) await this.session.runCommit('COMMIT WRITE WAIT');
    }
    await this.session.runCommit('COMMIT WRITE WAIT');
    return result;
  }

  async #change(statement: string): Promise<ScriptResult> {
    const { rowsAffected = 0, warning } = await this.session.use((connection) => connection.execute(statement));
    // Oracle stores a routine that does not compile and reports success, so its warning is treated as an error.
    if (warning?.code === 'NJS-700')
      throw this.session.refusal('SERVER_REFUSED', [driverMessage(warning), 'USER_ERRORS has them'], warning.code);
    return { rows: rowsAffected };
  }

  /** Counts a query's rows, and keeps the first. */
  async #firstRowAndCount(query: string): Promise<ScriptResult> {
    const described = await this.describeQuery(query);
    const names = described.map(({ name }) => name);
    const renamed = new Set(names).size < names.length || names.some((name) => name.includes('"'));
    const columns = renamed ? described.map((column, i) => ({ ...column, name: `c${i}` })) : described;
    const values = columns.map((column) => dialect.selectValue(column));
    const { from } = dialect.subquery(query, renamed ? columns.map(({ name }) => name) : undefined);
    const isPlain = columns.every(({ name }, i) => values[i] === quote(name));
    const select = isPlain ? query : `SELECT ${values.join(', ')} FROM ${from}`;
    return glance(readRows(this.session, select, columns, new Batch(columns.length)), described);
  }
}
