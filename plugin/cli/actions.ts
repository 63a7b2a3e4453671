import { open } from 'node:fs/promises';
import { Failure, messageOf } from '../../runner/errors.js';
import { failureFields, jsonInLine, type Log, subjectOf } from '../../runner/log/index.js';
import { compileForAirflow } from '../airflow/compile.js';
import type { AirflowOptions } from '../airflow/operators.js';
import type { Flow } from '../flow/model.js';
import { InvalidFlow } from '../flow/read-flow.js';
import { readFlowFile, withSubflows } from '../flow/subflows.js';
import { writtenPasswords } from '../flow/written-secrets.js';
import { compileForKestra, type KestraOptions } from '../kestra/compile.js';
import { shardProblems } from '../kestra/shards.js';
import { reportHtml } from '../report/html.js';
import { execute, type RunOptions } from '../run/execute.js';
import { failuresIn, hasFailed, unstartedIn } from '../run/record.js';
import { rerunAdvice } from '../run/selection.js';

export async function loadFlow(file: string, log: Log): Promise<Flow> {
  const flow = await readFlowFile(file);
  for (const { password } of withSubflows(flow).flatMap(writtenPasswords)) log.redactor.add(password);
  log.target = `${flow.namespace}.${flow.id}`;
  return flow;
}

/** Refuses a flow that has a password in its text, since the orchestrator stores and shows the compiled flow. */
export async function loadFlowToCompile(file: string, log: Log): Promise<Flow> {
  const flow = await loadFlow(file, log);
  const passwords = writtenPasswords(flow);
  if (passwords.length > 0) throw new InvalidFlow(flow.document, passwords);
  return flow;
}

export async function validate(files: string[], log: Log): Promise<void> {
  const invalid: string[] = [];
  for (const file of files) {
    const own = log.about('');
    try {
      const flow = await loadFlow(file, own);
      for (const problem of [...flow.kestraOnly, ...shardProblems(flow), ...writtenPasswords(flow)])
        own.warn(flow.document.describe(problem));
      own.info(`${file} is valid`);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      for (const line of error instanceof InvalidFlow ? error.lines : [error.message])
        own.error(line, failureFields(error));
      invalid.push(file);
    }
  }
  if (invalid.length > 0) throw new Failure('CONFIGURATION', `Not valid: ${invalid.join(', ')}`);
}

export function compile(flow: Flow, options: { to: string } & KestraOptions & AirflowOptions): string {
  return options.to === 'kestra' ? compileForKestra(flow, options) : compileForAirflow(flow, options);
}

export async function run(
  flow: Flow,
  options: RunOptions & { report?: string },
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  // The report is opened first, so that a wrong path is reported before the work and not after it.
  const report =
    options.report === undefined
      ? undefined
      : await open(options.report, 'a').catch((error: unknown) => {
          throw new Failure(
            'CONFIGURATION',
            `Cannot write --report: ${messageOf(error)}. Check the path and its rights.`,
            {},
            { cause: error },
          );
        });
  try {
    const execution = await execute(flow, options, log, stop);
    if (!execution) return log.summary('Flow State : CANCELLED', { state: 'CANCELLED' });
    await report?.truncate();
    await report?.writeFile(reportHtml(execution));
    const unstarted = unstartedIn(execution.tasks);
    const unstartedIds = [...new Set(unstarted.map(({ task }) => task.id))];
    if (unstartedIds.length > 0) log.warn(`Tasks not started : ${jsonInLine(unstartedIds)}`);
    const totalMs = execution.endedAt - execution.startedAt;
    log.summary(`Flow State : ${execution.state} in ${totalMs} ms`, { state: execution.state, totalMs });
    if (!hasFailed(execution.state)) return;
    const failures = failuresIn(execution.tasks);
    const first = failures.find(({ error }) => error);
    const cause = first ? `Task ${first.label} failed: ${first.error}` : messageOf(stop.reason);
    const advice = rerunAdvice(failures, unstarted);
    // A cause may end in SQL that the user is to copy, so a semicolon separates it from the advice.
    throw new Failure(
      'TASK_FAILED',
      advice && !cause.endsWith('.') ? `${cause};${advice}` : cause + advice,
      subjectOf(first?.failure),
    );
  } finally {
    await report?.close();
  }
}
