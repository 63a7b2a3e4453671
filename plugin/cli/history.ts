import { Failure, quoted } from '../../runner/errors.js';
import { type Log, unicodeEscape } from '../../runner/log/index.js';
import { FlowHistory } from '../history/flow-history.js';
import { historyPage } from '../report/history-page.js';
import { runPage } from '../report/run-page.js';
import { plural } from '../report/wording.js';
import { type RunRecord, totalsOf } from '../run/run-record.js';
import { detailLines, listLines } from '../terminal/history-lines.js';
import { paintFor } from '../terminal/text.js';
import { loadFlow } from './actions.js';
import { openReport } from './report-file.js';

export interface HistoryOptions {
  limit: number;
  logformat: 'text' | 'json';
  report?: string;
}

/** A flow that has become invalid, or whose file is gone, is known by the file that it last ran from. */
async function historyOf(file: string, log: Log): Promise<FlowHistory> {
  try {
    return FlowHistory.of(await loadFlow(file, log));
  } catch (error) {
    const history = await FlowHistory.lastAt(file);
    if (!history || !(error instanceof Failure)) throw error;
    log.warn(`${file} is not a valid flow. These are the runs of ${history.flow}, which it held last`);
    return history;
  }
}

function findRun(runs: RunRecord[], wanted: string, flow: string): RunRecord {
  const found = wanted === 'last' ? runs.slice(0, 1) : runs.filter(({ id }) => id.startsWith(wanted.toLowerCase()));
  if (found.length === 1) return found[0];
  if (found.length > 1)
    throw new Failure(
      'AMBIGUOUS_NAME',
      `${found.length} runs have an id that starts with ${quoted(wanted)}. Give more of it.`,
    );
  throw new Failure(
    'NOT_FOUND',
    runs.length === 0
      ? `No run of ${flow} is kept.`
      : `${flow} has no run ${quoted(wanted)}. Leave the id out to list its runs.`,
  );
}

function asJson(run: RunRecord): string {
  const { readRows, changedRows, rejectedRows } = totalsOf(run);
  const { tasks, ...head } = run;
  const json = JSON.stringify({ ...head, readRows, changedRows, rejectedRows, tasks });
  return json.replace(/[\u007f-\uffff]/g, unicodeEscape);
}

function listing(history: FlowHistory, runs: RunRecord[], limit: number): string[] {
  if (runs.length === 0) return [`No run of ${history.flow} is kept in ${history.folder}.`];
  const { stdout } = process;
  const older =
    runs.length > limit ? [`${plural(runs.length - limit, 'older run')} left out. Raise --limit to see more.`] : [];
  return [...listLines(runs.slice(0, limit), paintFor(stdout), stdout.columns || undefined), ...older];
}

/** Prints a flow's runs, the newest first, or else the run that is `wanted`. */
export async function showHistory(
  file: string,
  wanted: string | undefined,
  { limit, logformat, report: path }: HistoryOptions,
  log: Log,
): Promise<void> {
  const history = await historyOf(file, log);
  const runs = await history.runs(log);
  const run = wanted === undefined ? undefined : findRun(runs, wanted, history.flow);
  const report = await openReport(path);
  await report?.write(run ? runPage(run) : historyPage(history.flow, runs));
  const text = (): string[] => (run ? detailLines(run, paintFor(process.stdout)) : listing(history, runs, limit));
  const lines = logformat === 'json' ? (run ? [run] : runs.slice(0, limit)).map(asJson) : text();
  // A reader such as `head` may close the pipe once it has seen enough.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}
