import { SessionConnection } from '../../connection/index.js';
import { codeOf } from '../../sql/index.js';
import type { Script, ScriptResult, ScriptRunner } from '../api/index.js';
import type { MssqlSession } from './session.js';
import { dialect } from './sql.js';

/** GO on a line of its own is not SQL. It tells Microsoft's tools where a batch ends, so the script is split there. */
function batchesOf(script: string): string[] {
  const code = codeOf(dialect, script);
  const cuts = [...code.matchAll(/^[ \t]*go[ \t;]*\r?$/gim)];
  const starts = [0, ...cuts.map(({ index, 0: line }) => index + line.length)];
  const spans = starts.map((start, i) => [start, cuts.at(i)?.index ?? script.length]);
  return spans
    .filter(([start, end]) => code.slice(start, end).trim() !== '')
    .map(([start, end]) => script.slice(start, end));
}

export class MssqlScriptRunner extends SessionConnection<MssqlSession> implements ScriptRunner {
  async runScript({ script, autocommit }: Script): Promise<ScriptResult> {
    const { session } = this;
    // Without XACT_ABORT, a batch goes on after a statement fails.
    await session.run(`SET XACT_ABORT ON${autocommit ? '' : '; BEGIN TRANSACTION'}`);
    let result: ScriptResult = { rows: 0 };
    for (const batch of batchesOf(script)) {
      // MERGE must end in a semicolon, and the script's last one has been removed, so one is added.
      const {
        columns,
        rows: [first],
        count,
      } = await session.result(`${batch}\n;`, 1);
      result = {
        rows: count,
        first: first && Object.fromEntries(columns.map(({ name }, i) => [name || `column${i + 1}`, first[i]])),
      };
    }
    await session.runCommit('WHILE @@TRANCOUNT > 0 COMMIT TRANSACTION');
    return result;
  }
}
