import { testMeaningOn } from './meaning/suite.js';
import { runFlow, secrets, states } from './support.js';

testMeaningOn({
  name: 'flow run',
  async run({ file, inputs, secrets: values }) {
    const args = Object.entries(inputs).flatMap(([name, text]) => ['--input', `${name}=${text}`]);
    const run = await runFlow(file, args, secrets(values));
    const state = /Flow State : (\w+)/.exec(run.stdout)?.[1];
    return { state, tasks: states(run), log: run.stdout + run.stderr };
  },
});
