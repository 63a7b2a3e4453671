import { Failure } from '../../runner/errors.js';
import { failureFields, type Log } from '../../runner/log/index.js';
import { airflowProblems, compileForAirflow } from '../airflow/compile.js';
import type { AirflowOptions } from '../airflow/options.js';
import type { Flow } from '../flow/model.js';
import { InvalidFlow } from '../flow/read-flow.js';
import { markedIfCalled, readFlowFile, withSubflows } from '../flow/subflows.js';
import { writtenPasswords } from '../flow/written-secrets.js';
import { compileForKestra, kestraProblems, type KestraOptions } from '../kestra/compile.js';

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
  return markedIfCalled(flow);
}

export async function validate(files: string[], log: Log): Promise<void> {
  const invalid: string[] = [];
  for (const file of files) {
    const own = log.about('');
    try {
      const flow = await loadFlow(file, own);
      for (const problem of [
        ...flow.kestraOnly,
        ...kestraProblems(flow),
        ...airflowProblems(flow),
        ...writtenPasswords(flow),
      ])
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
