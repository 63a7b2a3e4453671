import type { Endpoint } from '../connection/endpoint.js';
import { loadEngine } from '../engines/registry.js';
import { Failure } from '../errors.js';
import type { Log } from '../log/log.js';
import { elapsedMs, logFigures, logOutput } from '../log/summary.js';
import { lockFiles } from '../runtime/lock-files.js';
import { inScope } from '../runtime/scope.js';
import { codeOf } from '../sql/lexing.js';

/** The row becomes a task's output, which orchestrators keep in their own databases. */
const LARGEST_ROW = 4096;

/** Runs users' statements on the target: in one transaction, unless `autocommit` is set. */
export async function runQuery(
  text: string,
  autocommit: boolean,
  endpoint: Endpoint,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  const engine = await loadEngine(endpoint.engine);
  const spans = [...codeOf(engine.dialect, text).matchAll(/[^;]+/g)]
    .filter(([code]) => code.trim() !== '')
    .map(({ index, 0: code }) => [index, index + code.length]);
  if (spans.length === 0) throw new Failure('USAGE', 'The script holds no SQL.');
  const statements = spans.map(([start, end]) => text.slice(start, end));
  // A server may answer a closing comment as a statement of its own, whose empty result would be the last.
  const script = text.slice(0, spans.at(-1)![1]);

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
