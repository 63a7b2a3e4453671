import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { clientVariables } from '../../runner/job/index.js';
import { type Executor, exitCodeOf } from './executor.js';

const RUNNER = fileURLToPath(new URL('../../bin/rowferry.js', import.meta.url));

/**
 * A runner inherits only these variables. The others hold other tasks' secrets, or defaults that a container would
 * lack. The provider for Airflow gets these patterns too, so they have to be valid in Python.
 */
export const INHERITED =
  /^(PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|TEMP|SYSTEMROOT|NODE_OPTIONS|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|LD_LIBRARY_PATH|AZURE_\w+|IDENTITY_\w+)$/i;
export const AWS = /^(AWS_\w+|S3_ENDPOINT)$/;
/** A task with its own key inherits only these, since our profile or session token would override or spoil that key. */
export const AWS_PLACE = /^(AWS_(\w*REGION|ENDPOINT_URL\w*)|S3_ENDPOINT)$/;

export const processExecutor: Executor = {
  run({ args, env, folder }, onLine, stop) {
    const aws = 'AWS_ACCESS_KEY_ID' in env ? AWS_PLACE : AWS;
    const inherited = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => INHERITED.test(name) || aws.test(name)),
    );
    const child = spawn(process.execPath, [RUNNER, ...args], {
      cwd: folder,
      env: { ...inherited, ...clientVariables(), ...env },
      // The runner stops when this IPC channel closes, so it does not outlive a flow that was killed.
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
    });
    return exitCodeOf(child, (signal) => child.kill(signal), onLine, stop);
  },
};
