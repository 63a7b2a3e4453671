import { describe } from 'vitest';
import { InvalidFlow } from '../../plugin/flow/read-flow.js';
import { type Result, type Submission, testMeaningOn } from '../flows/meaning/suite.js';
import { DOCKER_HOST } from './support/docker.js';
import { kestraEngine, kestraWithPlugin, NO_KESTRA } from './support/kestra-engine/index.js';
import { compileFor } from './support/on-kestra.js';

async function run({ file, subflows, inputs, secrets }: Submission, native = false): Promise<Result> {
  const kestra = await (native ? kestraWithPlugin() : kestraEngine());
  try {
    for (const subflow of subflows) await kestra.save(await compileFor(kestra, subflow, { native }));
    const { state, tasks, log } = await kestra.run(await compileFor(kestra, file, { native }), { inputs, secrets });
    return { state, log, tasks: Object.fromEntries(tasks.map((task) => [task.taskId, task.state])) };
  } catch (error) {
    if (error instanceof InvalidFlow) return { refusal: error.message, log: '' };
    throw error;
  }
}

describe.skipIf(NO_KESTRA || !DOCKER_HOST)("on Kestra's engine, which needs Docker,", () => {
  testMeaningOn({ name: 'kestra', sideBySide: true, run });

  describe("with the plugin's tasks,", () => {
    const engine = { name: 'kestra', sideBySide: true, run: (flow: Submission) => run(flow, true) } as const;
    testMeaningOn(engine, ({ database }) => database !== undefined);
  });
});
