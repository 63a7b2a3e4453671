import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, isRefusal } from '../../errors.js';
import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import { ClickhouseCatalog } from './catalog.js';
import { parseTabSeparated } from './escapes.js';
import type { Reply } from './http.js';
import { CODES, recordsOf, WHOLE_RESULT } from './session.js';

const NEWLINE = 0x0a;
const LOCKED_TRIES = 20;

export class ClickhouseScriptRunner extends ClickhouseCatalog implements ScriptRunner {
  async runScript({ statements, autocommit }: Script): Promise<ScriptResult> {
    if (statements.length > 1 && !autocommit) {
      throw new Failure(
        'USAGE',
        'ClickHouse has no transactions, so a failure would leave the earlier statements done. Add --autocommit to accept that.',
      );
    }
    let result: ScriptResult = { rows: 0 };
    for (const statement of statements) result = await this.#summarize(await this.#start(statement));
    return result;
  }

  /**
   * SET and temporary tables need a server session, which stays locked for a moment after each reply. So a statement
   * that finds it locked is tried again.
   */
  async #start(statement: string): Promise<Reply> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.session.start(statement, { ...WHOLE_RESULT, session_id: `rowferry-${this.session.tag}` });
      } catch (error) {
        if (tries === LOCKED_TRIES || !isRefusal(error, ...CODES.sessionLocked)) throw error;
        await sleep(tries * 10);
      }
    }
  }

  /** Counts the rows, and keeps only the first. */
  #summarize({ body, headers, writtenRows }: Reply): Promise<ScriptResult> {
    return this.session.call(async () => {
      const head: Buffer[] = [];
      let lines = 0;
      for await (const bytes of body as AsyncIterable<Buffer>) {
        if (lines < 2) head.push(bytes);
        for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) lines++;
      }
      // A FORMAT clause of the user's gives lines that are not rows.
      const isTable = (headers['x-clickhouse-format'] ?? WHOLE_RESULT.default_format) === WHOLE_RESULT.default_format;
      if (lines === 0 || !isTable) return { rows: writtenRows ?? 0 };
      return { rows: lines - 1, first: recordsOf(parseTabSeparated(Buffer.concat(head)).slice(0, 2))[0] };
    });
  }
}
