import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import { PostgresCatalog } from './catalog.js';

export class PostgresScriptRunner extends PostgresCatalog implements ScriptRunner {
  async runScript({ script, statements, autocommit }: Script): Promise<ScriptResult> {
    const { session } = this;
    if (!autocommit) {
      const result = await session.runForSummary(script);
      await session.commit();
      return result;
    }
    await session.leaveTransactions();
    // The server wraps statements that arrive together in one transaction, so they are sent one by one.
    let result: ScriptResult = { rows: 0 };
    for (const statement of statements) result = await session.runForSummary(statement);
    return result;
  }
}
