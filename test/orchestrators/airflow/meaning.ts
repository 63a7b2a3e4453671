import { compileForAirflow } from '../../../plugin/airflow/compile.js';
import { readInput } from '../../../plugin/flow/inputs.js';
import { InvalidFlow } from '../../../plugin/flow/read-flow.js';
import { readFlowFile } from '../../../plugin/flow/subflows.js';
import type { FlowEngine } from '../../flows/meaning/suite.js';
import type { Airflow } from '../support/airflow/server.js';
import { IMAGE } from '../support/images.js';

/** Runs the table of flows that all engines share. Its secrets are Variables. */
export function asFlowEngine(airflow: Airflow): FlowEngine {
  const variables = new Map<string, Promise<unknown>>();
  return {
    name: 'airflow',
    lacksWarning: true,
    sideBySide: true,
    async run({ file, inputs, secrets }) {
      const flow = await readFlowFile(file);
      let source: string;
      try {
        source = compileForAirflow(flow, { image: IMAGE, operator: 'process' });
      } catch (error) {
        if (error instanceof InvalidFlow) return { refusal: error.lines.join('\n'), log: '' };
        throw error;
      }
      for (const [key, value] of Object.entries(secrets)) {
        if (!variables.has(key)) variables.set(key, airflow.api('POST', 'variables', { key, value }));
        await variables.get(key);
      }
      const given = flow.inputs.filter(({ id }) => id in inputs);
      const conf = Object.fromEntries(given.map((input) => [input.id, readInput(input, inputs[input.id])]));
      const { state, states, everything } = await airflow.run(`${flow.namespace}.${flow.id}`, source, conf);
      const named = (own: string) => own.replace('upstream_failed', 'skipped').toUpperCase();
      const tasks = Object.fromEntries(Object.entries(states).map(([id, own]) => [id, named(own)]));
      return { state: named(state), tasks, log: everything };
    },
  };
}
