import { expect, test } from 'vitest';
import { Graph } from '../../../plugin/airflow/graph.js';
import { python } from '../../../plugin/airflow/python.js';
import { flowOf, forKestra } from '../support/compilers.js';
import { transfer } from '../support/flows.js';
import { IMAGE } from '../support/images.js';

const SERVER = "{{ secret('URL') }}";
const rejectingTo = (rejects: string) =>
  flowOf({ tasks: [transfer('load', { source: SERVER, target: SERVER, tables: ['*'], maxErrors: 1, rejects })] });

test.for(['out/{{ flow.id }}.csv', '/var/sample.csv'])('Kestra stores the folder of the rejects %s', (rejects) => {
  const [task] = forKestra(rejectingTo(rejects)).tasks;
  expect(task).toMatchObject({ outputFiles: ['output/**'], user: '0' });
  expect(task.env.ROWFERRY_REJECTS).toBe(rejects.replace(/^.*\//, 'output/'));
});

test.for(['docker', 'bash'] as const)("the folder of the rejects is kept on Airflow's worker, with %s", (operator) => {
  const [, { args }] = new Graph(rejectingTo('out/{{ flow.id }}/rows.csv'), { image: IMAGE, operator }).nodes;
  expect(args.writes).toEqual(['/flows/out']);
  expect(python(args.env)).toContain(
    '"ROWFERRY_REJECTS": lambda c: rf.text("/flows/out/", c.get("flow", "id"), "/rows.csv")',
  );
});

test('rejects that might be anywhere are refused', () => {
  const flow = rejectingTo('{{ flow.id }}.csv');
  expect(() => forKestra(flow)).toThrow('"rejects" starts with an expression');
  expect(() => new Graph(flow, { image: IMAGE, operator: 'docker' })).toThrow('"rejects" starts with an expression');
});
