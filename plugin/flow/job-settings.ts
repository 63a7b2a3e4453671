import { asTyped, fieldsOf, type JobField, type JobKind, variableOf } from '../../runner/job/index.js';
import { AWS_PROPERTIES, WITH_OWN_KEY } from './aws-settings.js';
import type { Data } from './checker.js';
import type { JobTask, Task } from './model.js';
import { NOT_PROPERTIES, type Shape } from './shapes.js';
import { needsRunId } from './shards.js';

const SECRET = String.raw`(?<password>\{\{\s*(?:secret\([^)]*\)|(?:inputs|vars)(?:\.\w+|\[[^\]]+\]))\s*\}\})`;
export const PASSWORD_IN_URL = new RegExp(
  String.raw`^(?<before>[\w+]+://(?:[^:/@{]|\{\{[^}]*\}\})*):${SECRET}(?<after>@[^]*)$`,
);
export const PASSWORD_IN_STRING = new RegExp(
  String.raw`^(?<before>|[^]*?[;?&])\s*(?:password|pwd)\s*=\s*(?<quote>['"]?)${SECRET}\k<quote>\s*(?:[;&]|$)(?<after>[^]*)$`,
  'i',
);

/** The properties that a task may have. A setting that users know by another name is accepted under both names. */
export function propertiesOf({ schema }: JobKind): JobField[] {
  const own = fieldsOf(schema)
    .filter(([property, { inert }]) => !inert && !NOT_PROPERTIES.includes(property))
    .flatMap(([property, info]) => [info.name ?? [], property].flat().map((name): JobField => [name, info]));
  return 's3Endpoint' in schema.shape ? [...own, ...Object.entries(AWS_PROPERTIES)] : own;
}

export function jobShape(kind: JobKind): Shape {
  // On a task, `logLevel` is Kestra's own property, and is checked with the fields that every task has.
  return Object.fromEntries(
    propertiesOf(kind).flatMap(([name]) => (name === 'logLevel' ? [] : [[name, { type: 'any' }]])),
  );
}

/** A secret spliced into an address would have to be encoded for it, so it is passed apart instead. */
export function withPasswordsApart(settings: Data): Data {
  const apart = { ...settings };
  for (const [name, value] of Object.entries(settings)) {
    const side = /^(source|target)(ConnectString)?$/.exec(name)?.[1];
    if (!side || typeof value !== 'string') continue;
    const parts = (PASSWORD_IN_URL.exec(value) ?? PASSWORD_IN_STRING.exec(value))?.groups;
    if (parts) Object.assign(apart, { [name]: parts.before + parts.after, [`${side}Password`]: parts.password });
  }
  return apart;
}

/**
 * Kestra's `logLevel` only decides which lines it stores. So the runner's level changes only if that one asks for more
 * lines.
 */
export function settingsOf({ properties, common }: JobTask): Data {
  const verbose = /^(debug|trace|verbose)$/i.test(String(common.logLevel));
  return withPasswordsApart({ ...properties, ...(verbose && { logLevel: 'debug' }) });
}

/** Whether the task loads a list of tables, of which `--only` can choose some. Other jobs have `tables` too. */
export function fansOut(task: Task): boolean {
  return task.kind === 'job' && 'tables' in task.properties && 'onlyTables' in task.job.schema.shape;
}

/**
 * If only the reply to its commit was lost, a retried Append would load its rows twice. An idempotency key prevents
 * that.
 */
export function needsIdempotencyKey({ job, properties, retry }: JobTask): boolean {
  if (!retry || !job.repeatableWith || 'idempotencyKey' in properties) return false;
  const matches = ([name, pattern]: [string, RegExp]): boolean => pattern.test(asTyped(properties[name] ?? ''));
  return !job.repeatableWith.some((patterns) => Object.entries(patterns).every(matches));
}

/**
 * The settings that get `key`, which is the same for each attempt and step of this task and differs for all other
 * tasks.
 */
export function keyedSettings<Key>(task: JobTask, key: Key): Record<string, Key> {
  return { ...(needsIdempotencyKey(task) && { idempotencyKey: key }), ...(needsRunId(task) && { runId: key }) };
}

export const variableFor = (property: string): string => AWS_PROPERTIES[property]?.variable ?? variableOf(property);

/** Settings reach a runner through its environment, so they do not show in a list of processes and need no quoting. */
export function asVariables<Value>(settings: Record<string, Value>): Record<string, Value | string> {
  const variables = Object.entries(settings).map(([name, value]) => [variableFor(name), value] as const);
  return { ...Object.fromEntries(variables), ...('awsAccessKeyId' in settings && WITH_OWN_KEY) };
}

/** The settings that name a local file. A value that holds PEM text, or is a secret, names none. */
export function pathsIn(
  kind: JobKind,
  settings: Data,
): { name: string; value: string; direction: 'input' | 'output' }[] {
  return fieldsOf(kind.schema).flatMap(([name, { path: direction, orPem }]) => {
    const value = name in settings ? asTyped(settings[name]) : '';
    const isText = orPem && (value.includes('-----BEGIN') || value.includes('secret(') || value === 'system');
    return direction && value && !isText ? { name, value, direction } : [];
  });
}
