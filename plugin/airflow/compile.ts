import { createRequire } from 'node:module';
import { DEFAULT_IMAGE } from '../executors/container-options.js';
import type { Data } from '../flow/checker.js';
import type { Problem } from '../flow/document.js';
import { readInput, resolveInputs } from '../flow/inputs.js';
import type { Flow, Input } from '../flow/model.js';
import { InvalidFlow, refuseKestraOnly } from '../flow/read-flow.js';
import { withSubflows } from '../flow/subflows.js';
import { writtenPasswords } from '../flow/written-secrets.js';
import { Graph } from './graph.js';
import type { Group, Node } from './nodes.js';
import type { AirflowOptions } from './options.js';
import { call, Code, construct, python } from './python.js';

const PARAM_TYPES: Record<string, string> = {
  INT: 'integer',
  FLOAT: 'number',
  BOOL: 'boolean',
  BOOLEAN: 'boolean',
  ARRAY: 'array',
  MULTISELECT: 'array',
};
const PARAM_FORMATS: Record<string, string> = { DATE: 'date', DATETIME: 'date-time' };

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
      (recoverMissedSchedules === 'LAST') !== (active[0].recoverMissedSchedules === 'LAST') && {
        path,
        message: 'schedules that differ in recoverMissedSchedules',
      },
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

/** What `validate` warns of: whatever the flow has that no `--operator` could compile. */
export function airflowProblems(flow: Flow): Problem[] {
  if (flow.kestraOnly.length > 0) return [];
  try {
    return [...new Graph(flow, { image: DEFAULT_IMAGE, operator: 'process' }).problems, ...obstacles(flow)];
  } catch (error) {
    // Whether a file can go along depends on the machine that compiles.
    if (error instanceof InvalidFlow) return [];
    throw error;
  }
}

/** The sources and the bundle lie at different depths below package.json, which the package's own name finds. */
function version(): string {
  return (createRequire(import.meta.url)('rowferry/package.json') as { version: string }).version;
}

function dagArgs(flow: Flow, { pool, queue, owner, onFailure, onSuccess }: AirflowOptions): Data {
  const schedules = flow.schedules.filter(({ disabled }) => !disabled);
  // A scheduled run gets only the inputs' defaults, so this checks that they are enough.
  if (schedules.length > 0) resolveInputs(flow.inputs, {});
  const crons = schedules.map(({ cron }) => python(cron)).join(', ');
  return {
    dag_id: `${flow.namespace}.${flow.id}`,
    description: flow.fields.description,
    tags: [flow.namespace],
    // With a start date, a new DAG would run at once for the last scheduled time.
    schedule:
      schedules.length > 0
        ? new Code(`MultipleCronTriggerTimetable(${crons}, timezone=${python(schedules[0].timezone ?? 'UTC')})`)
        : null,
    catchup: false,
    is_paused_upon_creation: flow.fields.disabled || undefined,
    max_active_runs: flow.concurrency?.limit,
    params: Object.fromEntries(flow.inputs.map((input) => [input.id, param(input)])),
    on_failure_callback: onFailure && call('resolve_name', onFailure),
    on_success_callback: onSuccess && call('resolve_name', onSuccess),
    default_args: { trigger_rule: 'none_failed', retries: 0, pool, queue, owner },
  };
}

function taskLines(nodes: Node[]): string[] {
  const lines: string[] = [];
  const variables = new Map<Group, Code>();
  /** Declares a group before its first use. Without a parent it lies in the DAG, or in the mapping around it. */
  function variableOf(group: Group | undefined, indent: string): Code | undefined {
    if (group && !variables.has(group)) {
      const made = call('rf.group', group.id, variableOf(group.parent, indent));
      variables.set(group, new Code(`group_${variables.size}`));
      lines.push(`${indent}${variables.get(group)!.source} = ${made.source}`);
    }
    return group && variables.get(group);
  }
  for (const [i, { id, name, args, after, mapping, group }] of nodes.entries()) {
    if (mapping && mapping !== nodes[i - 1].mapping) {
      const decorator = call(
        'rf.mapped',
        new Code('dag'),
        mapping.id,
        mapping.over,
        variableOf(mapping.parent, '    '),
      );
      lines.push(`    @${decorator.source}`, '    def _():');
    }
    const indent = ' '.repeat(mapping ? 8 : 4);
    const task_group = variableOf(group, indent);
    lines.push(indent + construct(`rf.${name}`, { task_id: id, task_group, after, ...args }, indent));
  }
  return lines;
}

/** Writes a DAG file for Airflow 3, which imports the provider. */
export function compileForAirflow(flow: Flow, options: AirflowOptions): string {
  refuseKestraOnly(flow);
  // The text of each subflow goes into the DAG too.
  for (const subflow of withSubflows(flow).slice(1)) {
    const passwords = writtenPasswords(subflow);
    if (passwords.length > 0) throw new InvalidFlow(subflow.document, passwords);
  }
  const { nodes, problems } = new Graph(flow, options);
  problems.push(...obstacles(flow));
  if (problems.length > 0) throw new InvalidFlow(flow.document, problems);
  return [
    `# Compiled by rowferry from the flow ${flow.namespace}.${flow.id}. Change the flow, and compile it again.`,
    'import rowferry_airflow',
    '',
    call('rowferry_airflow.require', version()).source,
    '',
    'from datetime import timedelta',
    'from pkgutil import resolve_name',
    '',
    'from airflow.sdk import DAG, MultipleCronTriggerTimetable, Param',
    'from rowferry_airflow import flow as rf, runners',
    '',
    `with ${construct('DAG', dagArgs(flow, options), '')} as dag:`,
    ...taskLines(nodes),
    '',
  ].join('\n');
}
