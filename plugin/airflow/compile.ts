import { readFileSync } from 'node:fs';
import { CLIENT_PATH_VARIABLE, CLIENT_VARIABLE } from '../../runner/job/index.js';
import type { Problem } from '../flow/document.js';
import { readInput, resolveInputs } from '../flow/inputs.js';
import type { Flow, Input } from '../flow/model.js';
import { InvalidFlow, refuseKestraOnly } from '../flow/read-flow.js';
import { Graph, type Node } from './graph.js';
import type { AirflowOptions } from './operators.js';
import { Code, construct, python } from './python.js';

const PARAM_TYPES: Record<string, string> = {
  INT: 'integer',
  FLOAT: 'number',
  BOOL: 'boolean',
  BOOLEAN: 'boolean',
  ARRAY: 'array',
  MULTISELECT: 'array',
};
const PARAM_FORMATS: Record<string, string> = { DATE: 'date', DATETIME: 'date-time' };

const runtime = (name: string): string =>
  readFileSync(new URL(`../../../plugin/airflow/${name}.py`, import.meta.url), 'utf8');

function param(input: Input): Code {
  const { type, defaults, required, values, min, max, validator } = input;
  const own = PARAM_TYPES[type] ?? 'string';
  const schema = {
    type: type === 'JSON' ? undefined : required === false ? [own, 'null'] : own,
    format: PARAM_FORMATS[type],
    ...(values &&
      (own === 'array' ? { items: { enum: values } } : { enum: required === false ? [...values, null] : values })),
    minimum: min,
    maximum: max,
    pattern: validator && `^(?:${validator})$`,
  };
  const value =
    defaults === undefined ? (required === false ? 'None, ' : '') : `${python(readInput(input, defaults))}, `;
  return new Code(`Param(${value}**${python(schema)})`);
}

function taskCode({ id, name, args, mapped }: Node, indent: string): string {
  if (!mapped) return construct(name, { task_id: id, ...args }, indent);
  const operator = construct('per_shard', { base: new Code(name), ...args }, indent);
  const partial = construct('partial', { task_id: id, ...mapped.scheduling }, indent);
  return `${operator}.${partial}.expand(shard=${mapped.shards.source})`;
}

/** Finds the settings of the whole flow that a DAG cannot express. */
function obstacles({ inputs, schedules, concurrency }: Flow): Problem[] {
  const active = schedules.filter(({ disabled }) => !disabled);
  const found: (Problem | false)[] = [
    ...inputs.map(
      ({ type }, i) => type === 'SECRET' && { path: ['inputs', i], message: 'a SECRET input; use secret()' },
    ),
    ...active.flatMap(({ path, withSeconds, inputs: own, timezone, recoverMissedSchedules }) => [
      withSeconds === true && { path, message: 'a schedule with seconds' },
      own !== undefined && { path, message: "a trigger's own inputs; use defaults" },
      timezone !== active[0].timezone && { path, message: 'schedules in different time zones' },
      recoverMissedSchedules === 'ALL' && { path, message: 'recovering all missed runs; use a backfill' },
    ]),
    (concurrency?.behavior ?? 'QUEUE') !== 'QUEUE' && {
      path: ['concurrency'],
      message: 'a concurrency behavior other than QUEUE',
    },
  ];
  return found.flatMap((problem) =>
    problem ? { ...problem, message: `Airflow has no equal of ${problem.message}.` } : [],
  );
}

/** Writes a DAG file for Airflow 3. Of rowferry, the file needs only the runner. */
export function compileForAirflow(flow: Flow, options: AirflowOptions): string {
  refuseKestraOnly(flow);
  const { nodes, problems, mostAtOnce } = new Graph(flow, options);
  problems.push(...obstacles(flow));
  if (problems.length > 0) throw new InvalidFlow(flow.document, problems);

  const schedules = flow.schedules.filter(({ disabled }) => !disabled);
  // A scheduled run gets only the inputs' defaults, so this checks that they are enough.
  if (schedules.length > 0) resolveInputs(flow.inputs, {});
  const crons = schedules.map(({ cron }) => python(cron)).join(', ');
  const dag = {
    dag_id: flow.id,
    description: flow.fields.description,
    tags: [flow.namespace],
    schedule:
      schedules.length > 0
        ? new Code(`MultipleCronTriggerTimetable(${crons}, timezone=${python(schedules[0].timezone ?? 'UTC')})`)
        : null,
    start_date: new Code('datetime(2020, 1, 1)'),
    catchup: false,
    is_paused_upon_creation: flow.fields.disabled || undefined,
    max_active_runs: flow.concurrency?.limit,
    max_active_tasks: Number.isFinite(mostAtOnce) ? mostAtOnce : undefined,
    params: Object.fromEntries(flow.inputs.map((input) => [input.id, param(input)])),
    default_args: { trigger_rule: 'none_failed', retries: 0 },
  };
  const tasks = nodes.flatMap((node) => [
    `    ${taskCode(node, '    ')}`,
    ...node.after.map((earlier) => `    dag.set_dependency(${python(earlier)}, ${python(node.id)})`),
  ]);
  return [
    `# Compiled by rowferry from the flow ${flow.namespace}.${flow.id}. Change the flow, and compile it again.`,
    runtime('runtime'),
    ...(nodes.some(({ name }) => name === 'Container') ? ['', runtime('runtime_docker')] : []),
    '',
    `CLIENT_VARIABLE = re.compile(${python(CLIENT_VARIABLE.source, '')})`,
    `CLIENT_PATH_VARIABLE = re.compile(${python(CLIENT_PATH_VARIABLE.source, '')})`,
    `VARIABLES = ${python(flow.variables, '')}\n`,
    `with ${construct('DAG', dag, '')} as dag:`,
    ...(tasks.length > 0 ? tasks : ['    pass']),
    '',
  ].join('\n');
}
