import * as z from 'zod/mini';
import { Failure } from '../errors.js';
import { enumOf, type ValueType, withType } from './value-types.js';

/** What the command line, flows and the manual need to know about a property, beyond its type. */
export interface FieldInfo {
  /** The help text. */
  about: string;
  /** The placeholder for the value in the help text. A field without one is a switch. */
  value?: string;
  /** The heading under which the help text lists the flag. */
  group?: string;
  /**
   * The name that users see, if it is not the property's. Migrations store their settings by property, and released
   * flows use the properties too, so a property cannot be renamed.
   */
  name?: string;
  /** The flag, if it is not the name in lower case. */
  flag?: string;
  /** Other tools' one-letter flags for this setting. They are accepted, and the help text does not show them. */
  short?: string;
  /** Other tools' long flags for this setting, without the leading dashes. The help text does not show them either. */
  aliases?: string[];
  /** Another command's name for the flag. It has no variable here, since one that is set is meant for that command. */
  borrowed?: string;
  /** The flag takes all the arguments up to the next flag. */
  variadic?: boolean;
  /** The flag may be given several times. */
  repeatable?: boolean;
  /** The value is a password, or may hold one. */
  secret?: boolean;
  /** The value names a local file that the job reads or writes. */
  path?: 'input' | 'output';
  /** The file holds passwords, so it is never copied into a compiled flow. */
  holdsSecrets?: boolean;
  /** The value may be PEM text in place of a path. */
  orPem?: boolean;
  /**
   * An empty value or a second value is an error. Otherwise an unset shell variable could widen a filter, pick another
   * table or turn off a safeguard.
   */
  neverBlank?: boolean;
  /**
   * Fields with the same text here are alternative answers to one question. If one of them is on the command line, the
   * environment variables of all of them are ignored.
   */
  answers?: string;
  /** A valid value, which stands in for an expression when a flow is checked. */
  sample?: string;
  /** The flag is accepted only so that another tool's command line works. Help and flows do not offer it. */
  inert?: boolean;
}

export type JobSchema = z.ZodMiniObject<Record<string, z.ZodMiniType>>;

export type JobField = [property: string, info: FieldInfo];

const infos = new WeakMap<object, FieldInfo>();

export function field<Schema extends z.ZodMiniType>(schema: Schema, info: FieldInfo): Schema {
  infos.set(schema, info);
  return schema;
}

function infoOf(schema: z.ZodMiniType): FieldInfo {
  const info = infos.get(schema);
  if (!info) throw new Error('Every property of a job has to be declared with field().');
  return info;
}

/**
 * Copies fields for another command. Each tool has its own one-letter flags, so a copy has only those that are given
 * here. The given aliases are added to the field's own.
 */
export function respelled<Shape extends Record<string, z.ZodMiniType>>(
  shape: Shape,
  spellings: { [Key in keyof Shape]?: Pick<FieldInfo, 'short' | 'aliases' | 'borrowed'> } = {},
): Shape {
  const copies = Object.entries(shape).map(([property, schema]) => {
    const info = infoOf(schema);
    const { short, borrowed, aliases = [] } = spellings[property] ?? {};
    return [
      property,
      field(schema.clone(), { ...info, short, borrowed, aliases: [...(info.aliases ?? []), ...aliases] }),
    ];
  });
  return Object.fromEntries(copies) as Shape;
}

export function grouped<Shape extends Record<string, z.ZodMiniType>>(group: string, shape: Shape): Shape {
  for (const schema of Object.values(shape)) field(schema, { ...infoOf(schema), group });
  return shape;
}

export function fieldsOf(schema: JobSchema): JobField[] {
  return Object.entries(schema.shape).map(([property, type]) => [property, infoOf(type)]);
}

export const flagOf = (property: string): string => `--${property.toLowerCase()}`;

/** The name under which the manual lists a setting. Its flag and its variable are made from this name. */
export const shownName = (property: string, { name }: FieldInfo): string => name ?? property;

/** The one spelling of the flag that help, the manual and messages use. */
export const shownFlag = (property: string, info: FieldInfo): string => info.flag ?? flagOf(shownName(property, info));

export const withoutSeparators = (name: string): string => name.replace(/[-_]/g, '');

/** Every name that the flag and its variable are accepted under. */
export const namesOf = (property: string, { name, aliases = [] }: FieldInfo): string[] =>
  [property, name ?? [], aliases].flat().map(withoutSeparators);

export const variableOf = (property: string): string => `ROWFERRY_${property.toUpperCase()}`;

/** The field that a flag such as `--sourceUser`, `--dry-run` or `-u` stands for. */
export function findFlag(schema: JobSchema, typed: string): JobField | undefined {
  const long = typed.length > 2 && flagOf(withoutSeparators(typed));
  return fieldsOf(schema).find(([property, info]) =>
    long
      ? [namesOf(property, info), info.borrowed ?? []].flat().some((name) => flagOf(name) === long)
      : info.short?.includes(typed.slice(1)),
  );
}

/** Splits an argument into a flag and the value that is joined to it by `=`. */
export function splitFlag(argument: string): { typed?: string; attached?: string } {
  const [, typed, attached] = /^(--[\w-]+|-\w|-m(?:in|ax))(?:=([^]*))?$/.exec(argument) ?? [];
  return { typed, attached };
}

/**
 * Whether the next argument is the flag's value. A switch takes a yes or a no, since some wrappers give every flag a
 * value.
 */
export function takesValue({ value }: FieldInfo, next = ''): boolean {
  return value !== undefined || yesOrNo(next) !== undefined;
}

/** The schema of a value that is typed as text. `read` returns undefined for text that is not valid. */
export function typed<Value>(
  expected: string,
  read: (text: string) => Value | undefined,
  type: ValueType = { kind: 'text' },
): z.ZodMiniType<Value> {
  const choices = type.kind === 'enum' ? type.words : [];
  const schema = z.transform((input: unknown, context) => {
    const text = Array.isArray(input) ? input.join(',') : String(input);
    const value = read(text.trim());
    if (value === undefined)
      context.issues.push({ code: 'custom', message: `takes ${expected}`, input, params: { choices } });
    return value as Value;
  });
  return withType(schema, type);
}

/** The words that the setting takes, if the issue is about a setting that takes only some. */
export function choicesIn(issue: z.core.$ZodIssue): readonly string[] {
  return (issue.code === 'custom' && (issue.params?.choices as string[] | undefined)) || [];
}

export function text(info: FieldInfo): z.ZodMiniOptional<z.ZodMiniString> {
  return field(z.optional(z.string()), info);
}

export function yesOrNo(word: string): boolean | undefined {
  return /^(true|yes|1)$/i.test(word) ? true : /^(false|no|0)$/i.test(word) ? false : undefined;
}

export const trueOrFalse = (): z.ZodMiniType<boolean> => typed('true or false', yesOrNo, { kind: 'switch' });

export function toggle(info: FieldInfo): z.ZodMiniType<boolean> {
  return field(z._default(trueOrFalse(), false), info);
}

/** The schema of one of some words, in any letter case. */
export function choice<const Word extends string>(
  words: readonly Word[],
  synonyms: Record<string, Word> = {},
): z.ZodMiniType<Word> {
  const spellings = new Map([...words.map((word) => [word.toLowerCase(), word] as const), ...Object.entries(synonyms)]);
  return typed(
    `one of ${words.join(', ')}`,
    (word) => spellings.get(word.toLowerCase()),
    enumOf(words, Object.keys(synonyms)),
  );
}

export function wholeNumber(least = -Infinity, most = Infinity): z.ZodMiniType<number> {
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? ` of at least ${least}` : '';
  const read = (digits: string): number | undefined =>
    /^[+-]?\d{1,15}$/.test(digits) && Number(digits) >= least && Number(digits) <= most ? Number(digits) : undefined;
  const limits = { ...(least > -Infinity && { least }), ...(most < Infinity && { most }) };
  return typed(`a whole number${range}`, read, { kind: 'wholeNumber', ...limits });
}

export const SECONDS_IN: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** The upper limit keeps the milliseconds within what a timer or a server setting takes. */
function readSeconds(span: string): number | undefined {
  const [, digits = span, unit = 's'] = /^(.*?) ?([smh])$/is.exec(span) ?? [];
  const value = Number(digits) * SECONDS_IN[unit.toLowerCase()];
  return value >= 0.1 && value <= 2_000_000 ? value : undefined;
}

export function seconds(): z.ZodMiniType<number> {
  return typed('seconds, from 0.1 to 2000000, or a time such as 90s, 15m or 2h', readSeconds, { kind: 'quantity' });
}

export function jsonList(text: string): unknown[] | undefined {
  try {
    return text.startsWith('[') ? (JSON.parse(text) as unknown[]) : undefined;
  } catch {
    return undefined;
  }
}

/** Splits a JSON array, or else items between commas. A comma inside double quotes separates nothing. */
export function splitList(list: string): string[] {
  const items = jsonList(list);
  if (items) return items.map(String);
  return (list.match(/(?:"[^"]*"|[^,])+/g) ?? [])
    .map((item) => item.trim().replace(/"((?:[^"]|"")*)"$/, (_, inner: string) => inner.replaceAll('""', '"')))
    .filter((item) => item !== '');
}

export function names(): z.ZodMiniType<string[]> {
  return typed('names separated by commas', (list) => (splitList(list).length > 0 ? splitList(list) : undefined), {
    kind: 'list',
  });
}

/** Writes a value from YAML or JSON as it would be typed on the command line. */
export function asTyped(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/**
 * Checks each setting against the schema. `contradiction` then says what is wrong with their combination, if anything.
 */
export function parseJob<Schema extends JobSchema>(
  schema: Schema,
  input: Record<string, unknown>,
  contradiction?: (job: z.output<Schema>) => string | undefined,
): z.output<Schema> {
  const blank = fieldsOf(schema).find(
    ([property, { neverBlank }]) => neverBlank && String(input[property]).trim() === '',
  );
  if (blank) throw new Failure('USAGE', `${shownFlag(...blank)} is empty. Give it a value or leave it out.`);
  const result = schema.safeParse(input);
  if (result.success) {
    const problem = contradiction?.(result.data);
    if (problem) throw new Failure('USAGE', problem);
    return result.data;
  }
  const problems = result.error.issues.map(({ path, message }) => {
    const property = String(path[0]);
    return `${shownFlag(property, infoOf(schema.shape[property]))} ${message}.`;
  });
  throw new Failure('USAGE', problems.join(' '));
}
