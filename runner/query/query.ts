import type { Endpoint } from '../connection/index.js';
import type { Dialect } from '../engines/api/index.js';
import { loadEngine } from '../engines/index.js';
import { Failure } from '../errors.js';
import { elapsedMs, type Log, logFigures, logOutput } from '../log/index.js';
import { inScope, lockFiles } from '../runtime/index.js';
import { codeOf } from '../sql/index.js';

/**
 * The first row becomes a task's output. Orchestrators store outputs in their own databases, so its size is limited.
 */
const LARGEST_ROW = 4096;

/** Cuts a script at the semicolons that are outside its strings and comments. */
function splitScript(dialect: Dialect, text: string): { script: string; statements: string[] } {
  const spans = [...codeOf(dialect, text).matchAll(/[^;]+/g)]
    .filter(([code]) => code.trim() !== '')
    .map(({ index, 0: code }) => ({ start: index, end: index + code.length }));
  const last = spans.at(-1);
  if (!last) throw new Failure('USAGE', 'The script holds no SQL.');
  return {
    // A server may treat a comment after the last semicolon as a statement, whose empty result would then be the last.
    script: text.slice(0, last.end),
    statements: spans.map(({ start, end }) => text.slice(start, end)),
  };
}

/** Runs the user's statements on the target. They share one transaction unless `autocommit` is set. */
export async function runQuery(
  text: string,
  autocommit: boolean,
  endpoint: Endpoint,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  const engine = await loadEngine(endpoint.engine);
  const { script, statements } = splitScript(engine.dialect, text);
  const { rows, first } = await inScope(stop, async (scope) => {
    const scripting = { ...endpoint, runsScripts: true, visibleRowsOnly: true };
    await lockFiles([{ endpoint: scripting, intent: 'create' }], scope, log);
    const session = await scope.own(engine.openScript(scripting, scope.run));
    log.target = session.database;
    return session.runScript({ script, statements, autocommit });
  });
  if (first && JSON.stringify(first).length > LARGEST_ROW)
    log.warn(`The first row is past ${LARGEST_ROW} characters, so it is not reported`);
  else if (first) logOutput(log, 'firstRow', first);
  logFigures(log, { totalRows: rows, totalMs: elapsedMs() });
  log.summary('Completed Query');
}
