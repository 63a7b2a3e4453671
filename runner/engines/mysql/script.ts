import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import { MysqlCatalog } from './catalog.js';

export class MysqlScriptRunner extends MysqlCatalog implements ScriptRunner {
  /** The server splits the script itself, since a routine's body holds semicolons. */
  async runScript({ script, autocommit }: Script): Promise<ScriptResult> {
    if (!autocommit) await this.session.run('START TRANSACTION');
    const result = await this.session.runForSummary(script);
    await this.session.runCommit('COMMIT');
    return result;
  }
}
