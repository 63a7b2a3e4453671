import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rowferry } from '../support/rowferry.js';
import { type Fields, flowFile, flowText, group, query, say } from './support/flows.js';
import { freshNamespace, kestraEngine, kestraWithPlugin, NO_KESTRA } from './support/kestra-engine/index.js';

const NO_LOGIN = { KESTRA_USER: '', KESTRA_PASSWORD: '', KESTRA_API_TOKEN: '' };

async function deploy(file: string, ...flags: string[]) {
  const { url } = await kestraEngine();
  return rowferry(['flow', 'deploy', file, '--url', url, ...flags], { env: NO_LOGIN });
}

describe.skipIf(NO_KESTRA)("through a stand-in for the REST layer of Kestra's engine, deploy", () => {
  test('asks for a missing subflow, and then prints each line from inside loops and subflows once', async () => {
    const namespace = freshNamespace();
    const stop = { id: 'stop', type: 'io.kestra.plugin.core.execution.Fail', errorMessage: 'no {{ inputs.name }}' };
    const child = { id: 'child', namespace, inputs: [{ id: 'name', type: 'STRING' }], tasks: [stop] };
    const call: Fields = { id: 'call', type: 'io.kestra.plugin.core.flow.Subflow', namespace, flowId: 'child' };
    const inner = group('ForEach', 'inner', [say('deep', 'at {{ taskrun.value }}')], {
      values: ['{{ taskrun.value }}1'],
    });
    const tasks = [group('ForEach', 'each', [inner], { values: ['a', 'b'] }), { ...call, inputs: { name: 'luck' } }];
    const file = flowFile({ namespace, tasks }, { 'child.yaml': flowText(child) });
    const childFile = join(dirname(file), 'child.yaml');

    const missing = `The subflow ${namespace}.child is not on the server. Deploy ${childFile} too.`;
    expect((await deploy(file)).expectExit(0).messages).toContain(missing);
    expect((await deploy(file, '--execute')).expectExit(10).error).toBe(`The flow was not started. ${missing}`);
    (await deploy(childFile)).expectExit(0);

    const { log, error } = (await deploy(file, '--execute')).expectExit(1);
    const said = (task: string, level: string) =>
      log.filter((line) => line.table === task && line.level === level).map(({ message }) => message);
    expect(said('deep', 'INFORMATION')).toEqual(['at a1', 'at b1']);
    expect(said('child/stop', 'ERROR')).toEqual(['no luck']);
    expect(error).toMatch(/^Execution \w+ ended FAILED\.$/);
  });

  test("shows what Kestra's validator has to say of the stock task, which --native does not use", async () => {
    await kestraWithPlugin();
    const tasks = [query('one', { target: "{{ secret('URL') }}", sql: 'SELECT 1' })];
    const file = flowFile({ namespace: freshNamespace(), tasks });
    expect((await deploy(file)).expectExit(0).output).toContain('io.kestra.plugin.docker.cli.Run');
    const native = (await deploy(file, '--native')).expectExit(0);
    expect(native.output).not.toContain('docker.cli.Run');
    expect(native.messages).toContain('Updated the flow : revision 2');
  });
});
