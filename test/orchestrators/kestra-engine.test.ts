import { describe, expect, test } from 'vitest';
import { DOCKER_HOST } from './support/docker.js';
import { DOCKER_RUN, flowText } from './support/flows.js';
import { BASE_IMAGE } from './support/images.js';
import { freshNamespace, kestraEngine, NO_KESTRA } from './support/kestra-engine/index.js';

describe.skipIf(NO_KESTRA || !DOCKER_HOST)("the harness of Kestra's engine, which needs Docker,", () => {
  test("runs containers on the tests' own daemon, with the secrets of their namespace alone", async () => {
    const kestra = await kestraEngine();
    const task = {
      id: 'box',
      type: DOCKER_RUN,
      // Only the tests' daemon has this image.
      containerImage: BASE_IMAGE,
      pullPolicy: 'NEVER',
      networkMode: 'host',
      env: { WORD: "{{ secret('WORD') }}" },
      commands: ['node', '-p', '`::${JSON.stringify({ outputs: { length: process.env.WORD.length } })}::`'],
    };
    const run = (secrets = {}) => kestra.run(flowText({ namespace: freshNamespace(), tasks: [task] }), { secrets });

    const given = await run({ WORD: 'seven é' });
    expect(given.task('box').outputs, given.log).toMatchObject({ exitCode: 0, vars: { length: 7 } });
    const withheld = await run();
    expect(withheld.state).toBe('FAILED');
    expect(withheld.log).toContain("Cannot find secret for key 'WORD'");
  });
});
