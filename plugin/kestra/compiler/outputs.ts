import { CATALOG } from '../../catalog/index.js';
import type { JobTask, Task } from '../../flow/model.js';
import { isSharded } from '../../flow/shards.js';
import { stepIds } from './shards.js';
import { loopValuesAt, type Site } from './site.js';
import { constant, either, joined, lookedUp, piped, textOf, type Value } from './values.js';

const CORE_TYPES: Record<string, Value['type']> = {
  exitCode: 'number',
  code: 'number',
  evaluationResult: 'boolean',
  uri: 'text',
  executionId: 'text',
  state: 'text',
};
const JOB_TYPES = { wholeNumber: 'number', text: 'text', enum: 'text', list: 'any', mapping: 'any' } as const;

/** Where the outputs of the task with an id are, in the iteration that the expression names. */
type OutputsOf = (id: string) => string;

/** Refuses to read outputs that this version of Kestra does not keep within reach of the site. */
export function checkReach(producer: string, isOwnIteration: boolean, { compilation, path, loops }: Site): void {
  const around = compilation.loopsAround(producer);
  if (around.length > 1) {
    const message = `Kestra does not keep the outputs of ${producer} by the values of both loops around it. Move the inner loop into a subflow.`;
    compilation.refuse(path, message);
  }
  if (around.length === 1 && compilation.isVersion2 && !(isOwnIteration && loops.at(-1) === around[0])) {
    const message = `Kestra 2 keeps the outputs of ${producer} inside each iteration of ${around[0].id}. Use them there, or add --kestra-version 1.3.`;
    compilation.refuse(path, message);
  }
}

function jobOutput(task: JobTask, outputsOf: OutputsOf, keys: Value[], { compilation }: Site): Value {
  const at = (id: string, path = keys): string => lookedUp(outputsOf(id), path).code;
  const [, name, column] = keys;
  if (name?.constant === 'row' && keys.length === 3) {
    // Kestra 1.3 drops nulls from outputs, and a mistyped column has to stay an error.
    const nulls = joined('??', at(task.id, [keys[0], constant('nullColumns')]), '[]');
    const isNull = joined('contains', nulls, textOf(column));
    return {
      code: compilation.isVersion2 ? at(task.id) : either(isNull, 'null', at(task.id)),
      type: 'text',
      nullable: true,
    };
  }
  const { outputs } = CATALOG.find(({ command }) => command === task.job.command)!;
  const known = keys.length === 2 && outputs.find((output) => output.name === name.constant);
  if (!known) return lookedUp(outputsOf(task.id), keys);
  // A sharded task has the cause of whichever step failed.
  const ids = known.name === 'error' && isSharded(task) ? stepIds(task) : [task.id];
  return { code: joined('??', ...ids.map((id) => at(id))), type: JOB_TYPES[known.type.kind] };
}

function taskOutput(task: Task, outputsOf: OutputsOf, keys: Value[], site: Site): Value {
  const own = outputsOf(task.id);
  const name = String(keys[0]?.constant);
  if (task.kind === 'job' && name === 'vars') return jobOutput(task, outputsOf, keys, site);
  // `flow run` has the names of headers in lower case, and empty text for a response without a body. Reading the code
  // keeps the body missing where there was no response.
  if (task.kind === 'http' && name === 'headers')
    return lookedUp(
      `(${piped(`${own}.headers`, "jq('with_entries(.key |= ascii_downcase)')", 'first')})`,
      keys.slice(1),
    );
  if (task.kind === 'http' && name === 'body' && keys.length === 1)
    return { code: `${own}.body ?? ([${own}.code, ''] | last)`, type: 'text' };
  const value = lookedUp(own, keys);
  const isKnown = task.kind !== 'foreign' && keys.length === 1 && Object.hasOwn(CORE_TYPES, name);
  return isKnown ? { code: value.code, type: CORE_TYPES[name] } : value;
}

export function outputValue(keys: Value[], site: Site): Value {
  const { compilation } = site;
  const [id, ...rest] = keys;
  const task = compilation.tasks.get(String(id?.constant));
  if (!task) return lookedUp('outputs', keys);
  checkReach(task.id, rest[0]?.code === loopValuesAt(site).at(-1), site);
  const iteration = rest.splice(0, compilation.loopsAround(task.id).length);
  // On Kestra 2, an iteration is an execution of its own, and has only its own outputs.
  const outputsOf: OutputsOf = (other) =>
    lookedUp('outputs', [constant(other), ...(compilation.isVersion2 ? [] : iteration)]).code;
  return taskOutput(task, outputsOf, rest, site);
}
