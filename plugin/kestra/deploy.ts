import { setTimeout as sleep } from 'node:timers/promises';
import { Failure, messageOf } from '../../runner/errors.js';
import { levelFromKestra, type Log } from '../../runner/log/index.js';
import type { ContainerOptions } from '../executors/container-options.js';
import type { Data } from '../flow/checker.js';
import { refuseUnknownInputs } from '../flow/inputs.js';
import type { Flow } from '../flow/model.js';
import { KestraClient } from './client.js';
import { compileForKestra, type KestraOptions } from './compile.js';

const POLL_MS = 1000;
/** Following a long execution has to outlast a restart of Kestra's web server. */
const MOST_FAILED_POLLS = 30;
const ENDED = ['SUCCESS', 'WARNING', 'FAILED', 'KILLED', 'CANCELLED', 'RETRIED', 'SKIPPED', 'RESUBMITTED'];

export interface DeployOptions extends ContainerOptions, Partial<Pick<KestraOptions, 'kestraVersion'>> {
  url: string;
  tenant: string;
  execute?: boolean;
  inputs: Data;
}

function authorizationFrom(
  { KESTRA_API_TOKEN: token, KESTRA_USER: user, KESTRA_PASSWORD: password = '' }: NodeJS.ProcessEnv,
  log: Log,
): string | undefined {
  const basic = user && Buffer.from(`${user}:${password}`).toString('base64');
  for (const secret of [token, password, basic]) log.redactor.add(secret);
  return token ? `Bearer ${token}` : basic && `Basic ${basic}`;
}

/**
 * This polls, since Kestra's stream of logs has no end. Kestra stores lines after a delay, so the last poll comes after
 * the execution has ended.
 */
async function follow(client: KestraClient, execution: string, log: Log, stop: AbortSignal): Promise<string> {
  const shown = new Map<string, number>();
  let failures = 0;
  for (let ended: string | undefined; ; await sleep(POLL_MS)) {
    try {
      const seen = new Map<string, number>();
      for (const entry of await client.logs(execution)) {
        const key = JSON.stringify(entry);
        seen.set(key, (seen.get(key) ?? 0) + 1);
        if (seen.get(key)! <= (shown.get(key) ?? 0)) continue;
        shown.set(key, seen.get(key)!);
        log.about(entry.taskId ?? log.target).write(levelFromKestra(entry.level), entry.message ?? '');
      }
      if (ended) return ended;
      ended = [await client.state(execution)].find((state) => ENDED.includes(state));
      failures = 0;
    } catch (error) {
      if (stop.aborted || ++failures >= MOST_FAILED_POLLS)
        throw new Failure(
          'STOPPED',
          `${messageOf(error)} Execution ${execution} may still be running in Kestra.`,
          {},
          { cause: error },
        );
    }
  }
}

export async function deploy(flow: Flow, options: DeployOptions, log: Log, stop: AbortSignal): Promise<void> {
  const address = URL.canParse(options.url) ? new URL(options.url) : undefined;
  if (!address?.protocol.startsWith('http') || address.username || address.password) {
    throw new Failure('USAGE', '--url takes http(s)://host:port. Credentials go into KESTRA_USER and KESTRA_PASSWORD.');
  }
  // Kestra would ignore a mistyped name, and run with the default.
  refuseUnknownInputs(flow.inputs, options.inputs);
  const client = new KestraClient({ ...options, authorization: authorizationFrom(process.env, log) }, stop);
  const kestraVersion = options.kestraVersion ?? (/^[01]\./.test(await client.version()) ? '1.3' : '2');
  log.info(`Compiling for Kestra ${kestraVersion}`);
  const yaml = compileForKestra(flow, { ...options, kestraVersion });

  for (const { constraints, warnings, deprecationPaths } of await client.validate(yaml)) {
    if (constraints) throw new Failure('CONFIGURATION', `Kestra finds the compiled flow invalid: ${constraints}`);
    for (const warning of warnings ?? []) log.warn(warning);
    for (const path of deprecationPaths ?? []) log.warn(`Deprecated in this Kestra: ${path}`);
  }
  const { created, revision } = await client.save(flow, yaml);
  log.summary(`${created ? 'Created' : 'Updated'} the flow : revision ${revision}`);
  if (!options.execute) return;

  for (const { id, type } of flow.inputs)
    if (type === 'SECRET') log.redactor.add(options.inputs[id] as string | undefined);
  const execution = await client.execute(flow, revision, options.inputs);
  log.info(`Execution : ${execution}`);
  const state = await follow(client, execution, log, stop);
  log.summary(`Flow State : ${state}`, { state });
  if (state !== 'SUCCESS' && state !== 'WARNING')
    throw new Failure('TASK_FAILED', `Execution ${execution} ended ${state}.`);
}
