import { Failure, messageOf } from '../../runner/errors.js';
import { jsonInLine, type Log, subjectOf } from '../../runner/log/index.js';
import type { Flow } from '../flow/model.js';
import { FlowHistory } from '../history/flow-history.js';
import { keepRecord } from '../history/recorder.js';
import { runPage } from '../report/run-page.js';
import { execute, type RunOptions } from '../run/execute.js';
import { rerunAdvice } from '../run/rerun-advice.js';
import { runOnSchedule } from '../run/schedule.js';
import { snapshotOf } from '../run/snapshot.js';
import { type Execution, failuresIn, hasFailed, openExecution, unstartedIn } from '../run/task-run.js';
import type { LiveView } from '../terminal/live-view.js';
import { loadFlow } from './actions.js';
import { openReport, type ReportFile } from './report-file.js';

export interface RunCommandOptions extends RunOptions {
  logformat?: 'text' | 'json';
  report?: string;
  keepRuns: number;
}

/** Only a terminal that can move its cursor gets the live view, and only if no format of the log was asked for. */
async function viewFor({ logformat }: RunCommandOptions, log: Log): Promise<LiveView | undefined> {
  if (logformat || !process.stdout.isTTY || process.env.TERM === 'dumb') return undefined;
  return new (await import('../terminal/live-view.js')).LiveView(process.stdout, log);
}

/** Logs how a run has ended, and throws its cause if it has failed. */
function conclude({ state, startedAt, endedAt = Date.now(), tasks }: Execution, log: Log, stop: AbortSignal): void {
  if (state === 'CANCELLED') return log.summary('Flow State : CANCELLED', { state });
  const unstarted = unstartedIn(tasks);
  const names = [...new Set(unstarted.map(({ name }) => name))];
  if (names.length > 0) log.warn(`Tasks not started : ${jsonInLine(names)}`);
  const totalMs = endedAt - startedAt;
  log.summary(`Flow State : ${state} in ${totalMs} ms`, { state, totalMs });
  if (!hasFailed(state)) return;
  const failures = failuresIn(tasks);
  const first = failures.find(({ error }) => error);
  const cause = first ? `Task ${first.label} failed: ${first.error}` : messageOf(stop.reason);
  const advice = rerunAdvice(failures, unstarted);
  // A cause may end in SQL that the user is to copy, so a semicolon separates it from the advice.
  throw new Failure(
    'TASK_FAILED',
    advice && !cause.endsWith('.') ? `${cause};${advice}` : cause + advice,
    subjectOf(first?.failure),
  );
}

/** An error that comes before the first task ends the run too. */
function noteFailure(execution: Execution, error: unknown): void {
  execution.error = messageOf(error);
  if (execution.endedAt !== undefined) return;
  const isStopped = error instanceof Failure && error.code === 'STOPPED';
  Object.assign(execution, { state: isStopped ? 'KILLED' : 'FAILED', endedAt: Date.now() });
}

async function runOnce(
  flow: Flow,
  file: string,
  options: RunCommandOptions,
  { view, log, stop }: { view?: LiveView; log: Log; stop: AbortSignal },
): Promise<void> {
  const history = FlowHistory.of(flow);
  const execution = openExecution(history.flow, file, options.triggerDate);
  const closeRecord = await keepRecord(history, execution, options.keepRuns, log);
  const closeView = view?.follow(execution);
  let report: ReportFile | undefined;
  try {
    report = await openReport(options.report);
    await execute(flow, execution, options, log, stop);
    conclude(execution, log, stop);
  } catch (error) {
    noteFailure(execution, error);
    throw error;
  } finally {
    await closeRecord();
    closeView?.();
    await report?.write(runPage(snapshotOf(execution, log.redactor, { hasChunks: true })));
  }
}

export async function run(file: string, options: RunCommandOptions, log: Log, stop: AbortSignal): Promise<void> {
  const view = await viewFor(options, log);
  const flow = await loadFlow(file, log).catch(async (error: unknown) => {
    // An edit may have broken a flow that cron starts, whose history then has to show the nights that were lost.
    const history = await FlowHistory.lastAt(file);
    if (!history) throw error;
    const execution = openExecution(history.flow, file, options.triggerDate);
    noteFailure(execution, error);
    const closeRecord = await keepRecord(history, execution, options.keepRuns, log);
    await closeRecord();
    throw error;
  });
  await runOnce(flow, file, options, { view, log, stop });
}

export async function schedule(file: string, options: RunCommandOptions, log: Log, stop: AbortSignal): Promise<void> {
  const view = await viewFor(options, log);
  const flow = await loadFlow(file, log);
  await runOnSchedule(
    flow,
    options,
    (own) => runOnce(flow, file, { ...options, ...own }, { view, log, stop }),
    log,
    stop,
  );
}
