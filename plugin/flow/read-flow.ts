import { Cron } from 'croner';
import { IANAZone } from 'luxon';
import { Failure, messageOf, quoted } from '../../runner/errors.js';
import { didYouMean } from '../../runner/job/index.js';
import { Checker, type Data, isData } from './checker.js';
import type { FlowDocument, Problem } from './document.js';
import { isTemplated, stringsIn } from './expression.js';
import { INPUT_TYPES, readInput } from './inputs.js';
import { jobShape } from './job-settings.js';
import { type Flow, type Input, type Retry, type Schedule, tasksIn } from './model.js';
import { type PluginDefault, TaskReader } from './read-tasks.js';
import { checkReferences, unknownZone } from './references.js';
import { FLOW, JOB_TASKS, SCHEDULE, SCHEDULE_TYPE, TASK } from './shapes.js';

const MOST_PROBLEMS_SHOWN = 100;

/** Each problem is one line, with its place in the file. */
export class InvalidFlow extends Failure {
  readonly lines: string[];

  constructor(document: FlowDocument, problems: Problem[], advice = '') {
    const lines = [...new Set(problems.slice(0, MOST_PROBLEMS_SHOWN).map((problem) => document.describe(problem)))];
    super('CONFIGURATION', `${lines[0]}${lines.length > 1 ? ` (and ${lines.length - 1} more)` : ''} ${advice}`.trim());
    this.lines = lines;
  }
}

export function cronOf({ cron, timezone = 'UTC', withSeconds }: Schedule, onTime?: () => void): Cron {
  return new Cron(cron, { timezone, mode: withSeconds ? '6-part' : '5-part' }, onTime);
}

function readSchedules(checker: Checker, triggers: unknown): Schedule[] {
  if (!Array.isArray(triggers)) return checker.error(['triggers'], '"triggers" takes a list.') ?? [];
  return triggers.flatMap((trigger: unknown, i) => {
    const path = ['triggers', i];
    if (isData(trigger) && typeof trigger.type === 'string' && trigger.type !== SCHEDULE_TYPE) {
      const hint = didYouMean(trigger.type, [SCHEDULE_TYPE]);
      checker.onlyKestra([...path, 'type'], `The trigger type ${trigger.type}`, hint);
      return [];
    }
    const schedule = { ...checker.shape(trigger, SCHEDULE, path), path } as Schedule;
    if (isTemplated(schedule.inputs)) checker.onlyKestra([...path, 'inputs'], "An expression in a trigger's inputs");
    if (schedule.timezone && !IANAZone.isValidZone(schedule.timezone)) {
      checker.error([...path, 'timezone'], unknownZone(schedule.timezone));
    } else if (schedule.cron) {
      try {
        if (schedule.cron.includes(':') || !cronOf(schedule).nextRun())
          checker.error([...path, 'cron'], 'Bad cron expression: it names no recurring time, as 30 2 * * * does.');
      } catch (error) {
        checker.error([...path, 'cron'], messageOf(error).replace(/^CronPattern: /, 'Bad cron expression: '));
      }
    }
    return schedule;
  });
}

function isRegularExpression(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

function checkInputs(checker: Checker, inputs: Input[]): void {
  const ids = new Set<string>();
  inputs.forEach((input, i) => {
    input.type = input.type?.toUpperCase() ?? 'STRING';
    if (input.id !== undefined && ids.size === ids.add(input.id).size)
      checker.error(['inputs', i, 'id'], `Two inputs have the id ${quoted(input.id)}.`);
    if (!isRegularExpression(input.validator ?? '')) {
      checker.onlyKestra(['inputs', i, 'validator'], 'A validator that is no JavaScript regular expression');
    } else if (!Object.hasOwn(INPUT_TYPES, input.type)) {
      const hint = didYouMean(input.type, Object.keys(INPUT_TYPES));
      checker.onlyKestra(['inputs', i, 'type'], `The input type ${input.type}`, hint);
    } else if (isTemplated(input.defaults)) {
      checker.onlyKestra(['inputs', i, 'defaults'], "An expression in an input's defaults");
    } else if (input.defaults !== undefined) {
      try {
        readInput(input, input.defaults);
      } catch (error) {
        checker.error(['inputs', i, 'defaults'], messageOf(error));
      }
    }
  });
}

/**
 * A default for all of rowferry's types is dropped where it does not apply. That would hide a mistyped name, so names
 * are checked here.
 */
function checkDefaults(checker: Checker, defaults: PluginDefault[]): void {
  defaults.forEach(({ type, values }, i) => {
    const path = ['pluginDefaults', i];
    if (/\.trigger\b/.test(type))
      checker.error([...path, 'type'], 'Plugin defaults reach only tasks. Write these values in the trigger.');
    if (!/^rowferry/i.test(type)) return;
    const kinds = [...JOB_TASKS].filter(([name]) => name.startsWith(type)).map(([, kind]) => kind);
    const known = [TASK, ...kinds.map(jobShape)].flatMap((shape) => Object.keys(shape));
    if (kinds.length === 0)
      checker.error([...path, 'type'], `Unknown task type ${quoted(type)}.${didYouMean(type, [...JOB_TASKS.keys()])}`);
    for (const name of Object.keys(values).filter((property) => kinds.length > 0 && !known.includes(property))) {
      checker.error([...path, 'values', name], `Unknown property ${quoted(name)}.${didYouMean(name, known)}`);
    }
  });
}

export function readFlow(document: FlowDocument): Flow {
  const checker = new Checker();
  const fields = checker.shape(document.data, FLOW, []);
  const stopOnErrors = (): void => {
    if (checker.errors.length > 0) throw new InvalidFlow(document, checker.errors);
  };
  const listOf = <Item>(name: string): Item[] => (Array.isArray(fields[name]) ? (fields[name] as Item[]) : []);
  const defaults = listOf<PluginDefault>('pluginDefaults').filter(({ type, values }) => type && isData(values));
  const before = checker.errors.length;
  checkDefaults(checker, defaults);
  if (checker.errors.length > before) stopOnErrors();

  const reader = new TaskReader(checker, defaults);
  const retry = fields.retry as Retry | undefined;
  if (retry) reader.checkRetry(retry, ['retry']);
  const flow = {
    ...reader.block(fields, [], retry),
    document,
    fields,
    id: fields.id as string,
    namespace: fields.namespace as string,
    inputs: listOf<Input>('inputs'),
    variables: (fields.variables ?? {}) as Data,
    schedules: readSchedules(checker, fields.triggers ?? []),
    concurrency: fields.concurrency as Flow['concurrency'],
  };
  checkInputs(checker, flow.inputs);
  for (const [, path] of stringsIn(fields.afterExecution, ['afterExecution']).filter(([text]) => JOB_TASKS.has(text))) {
    checker.error(path, `rowferry's tasks cannot stand in "afterExecution". Move it to "finally".`);
  }
  if (Array.isArray(fields.tasks) && flow.tasks.length === 0) checker.error(['tasks'], '"tasks" is empty.');
  if (flow.concurrency?.limit === 0) checker.error(['concurrency', 'limit'], '"limit" is at least 1.');
  const ids = new Set<string>();
  for (const { id, path } of tasksIn(flow)) {
    if (id !== undefined && ids.size === ids.add(id).size)
      checker.error([...path, 'id'], `Two tasks have the id ${quoted(id)}.`);
  }
  stopOnErrors();
  checkReferences(checker, flow);
  stopOnErrors();
  return { ...flow, kestraOnly: checker.kestraOnly };
}

/** Refuses a flow that has features which only Kestra can run. */
export function refuseKestraOnly({ document, kestraOnly }: Flow): void {
  if (kestraOnly.length > 0)
    throw new InvalidFlow(document, kestraOnly, 'Change that, or use flow compile --to kestra.');
}
