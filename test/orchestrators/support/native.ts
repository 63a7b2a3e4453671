import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { MAIN } from '../../support/rowferry.js';
import { type Fields, flowText, scratchFolder } from './flows.js';
import { freshNamespace } from './kestra-engine/index.js';

/* Flows on the native plugin's task types, as a user would write them by hand. */

export const IN_DOCKER = {
  type: 'io.kestra.plugin.scripts.runner.docker.Docker',
  networkMode: 'host',
  pullPolicy: 'NEVER',
};

export const native = (kind: string, id: string, fields: Fields) => ({
  id,
  type: `io.rowferry.${kind}`,
  taskRunner: IN_DOCKER,
  ...fields,
});

/** The properties that make a task start this checkout's runner on the worker, or a script in its place. */
export function onWorker(script = `exec '${process.execPath}' '${MAIN}' "$@"`): Fields {
  const executable = join(scratchFolder({ run: `#!/bin/sh\n${script}\n` }), 'run');
  chmodSync(executable, 0o755);
  return { taskRunner: { type: 'io.kestra.plugin.core.runner.Process' }, executable };
}

/** Kestra does not follow YAML's aliases, so the copy leaves no object that is used twice. */
export const nativeFlow = (tasks: Fields[], fields: Fields = {}) =>
  flowText(JSON.parse(JSON.stringify({ namespace: freshNamespace(), tasks, ...fields })));
