import { Failure } from '../../runner/errors.js';
import type { Log } from '../../runner/log/index.js';
import type { Data } from '../flow/checker.js';
import { isTemplated } from '../flow/expression.js';
import { INPUT_TYPES, readInput, refuseUnknownInputs } from '../flow/inputs.js';
import { type Flow, tasksIn } from '../flow/model.js';
import { withSubflows } from '../flow/subflows.js';
import { type FlowName, KestraClient, type Kinship } from './client.js';
import { compileForKestra, type KestraOptions } from './compile.js';
import { inputText } from './compiler/inputs.js';
import { follow } from './follow.js';

export interface DeployOptions
  extends Omit<KestraOptions, 'kestraVersion'>, Partial<Pick<KestraOptions, 'kestraVersion'>> {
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

/** Kestra would ignore a mistyped name and run with the default, and it takes any word but `true` for false. */
function checkedInputs({ inputs }: Flow, given: Data, log: Log): Data {
  refuseUnknownInputs(inputs, given);
  const entries = inputs
    .filter(({ id }) => Object.hasOwn(given, id))
    .map((input) => {
      const text = inputText(input, given[input.id]);
      if (input.type === 'SECRET') log.redactor.add(text);
      if (Object.hasOwn(INPUT_TYPES, input.type))
        readInput({ ...input, validator: undefined, values: undefined }, given[input.id]);
      return [input.id, text];
    });
  return Object.fromEntries(entries) as Data;
}

async function validate(client: KestraClient, yaml: string, log: Log): Promise<void> {
  for (const { constraints, warnings, infos, deprecationPaths } of await client.validate(yaml)) {
    if (constraints) {
      const advice = /Invalid type: io\.rowferry\./.test(constraints)
        ? " Put rowferry's plugin into the server's plugin folder, or leave out --native."
        : '';
      throw new Failure('CONFIGURATION', `Kestra finds the compiled flow invalid: ${constraints}${advice}`);
    }
    for (const info of new Set(infos)) log.info(info);
    for (const warning of new Set(warnings)) log.warn(warning);
    for (const path of deprecationPaths ?? []) log.warn(`Deprecated in this Kestra: ${path}`);
  }
}

/** Says of each flow that this one calls, at any depth, if the server lacks it. */
async function missingSubflows(client: KestraClient, flow: Flow): Promise<string[]> {
  const messages = new Set<string>();
  for (const caller of withSubflows(flow)) {
    for (const task of tasksIn(caller)) {
      if (!task.type.endsWith('.Subflow') || task.common.disabled) continue;
      const { namespace, flowId } = task.properties as Data;
      const name: FlowName = {
        namespace: String(namespace).replace(/\{\{\s*flow\.namespace\s*\}\}/, caller.namespace),
        id: String(flowId),
      };
      if (isTemplated(name) || (await client.has(name))) continue;
      const file = task.kind === 'subflow' && task.flow?.document.file;
      messages.add(`The subflow ${name.namespace}.${name.id} is not on the server. Deploy ${file || 'it'} too.`);
    }
  }
  return [...messages];
}

function kinshipsIn(flow: Flow, isVersion2: boolean): Kinship[] {
  const has = (types: RegExp): boolean =>
    withSubflows(flow).some((one) => tasksIn(one).some(({ type }) => types.test(type)));
  const kinships: Kinship[] = has(/\.Subflow$/) ? ['subflow'] : [];
  // A subflow that is only on the server may have loops too.
  return isVersion2 && has(/\.(ForEach|Loop|Subflow)$/) ? [...kinships, 'iteration'] : kinships;
}

export async function deploy(flow: Flow, options: DeployOptions, log: Log, stop: AbortSignal): Promise<void> {
  const address = URL.canParse(options.url) ? new URL(options.url) : undefined;
  if (!address?.protocol.startsWith('http') || address.username || address.password) {
    throw new Failure('USAGE', '--url takes http(s)://host:port. Credentials go into KESTRA_USER and KESTRA_PASSWORD.');
  }
  const inputs = checkedInputs(flow, options.inputs, log);
  const client = new KestraClient({ ...options, authorization: authorizationFrom(process.env, log) }, stop);
  const kestraVersion = options.kestraVersion ?? (/^[01]\./.test(await client.version()) ? '1.3' : '2');
  log.info(`Compiling for Kestra ${kestraVersion}`);
  const yaml = compileForKestra(flow, { ...options, kestraVersion });
  await validate(client, yaml, log);
  const { created, revision } = await client.save(flow, yaml);
  log.summary(`${created ? 'Created' : 'Updated'} the flow : revision ${revision}`);

  const missing = await missingSubflows(client, flow);
  if (options.execute && missing.length > 0)
    throw new Failure('CONFIGURATION', `The flow was not started. ${missing.join(' ')}`);
  for (const message of missing) log.warn(message);
  if (!options.execute) return;

  const execution = await client.execute(flow, revision, inputs);
  log.info(`Execution : ${execution}`);
  const state = await follow(client, execution, kinshipsIn(flow, kestraVersion === '2'), log, stop);
  log.summary(`Flow State : ${state}`, { state });
  if (state !== 'SUCCESS' && state !== 'WARNING')
    throw new Failure('TASK_FAILED', `Execution ${execution} ended ${state}.`);
}
