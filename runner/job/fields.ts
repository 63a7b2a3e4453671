import * as z from 'zod/mini';
import { Failure } from '../errors.js';

/** What the command line, flows and docs need to know about a property, beyond its type. */
export interface FieldInfo {
  about: string;
  /** The placeholder in help text. A field without one is a switch. */
  value?: string;
  /** Its heading in help text. */
  group?: string;
  /** One-letter flags. */
  short?: string;
  aliases?: string[];
  /** How help and messages write the flag, where that is not the property in lower case. */
  spelled?: string;
  /** Takes all the arguments up to the next flag. */
  variadic?: boolean;
  /** May be given several times. */
  repeatable?: boolean;
  /** Is, or may hold, a password. */
  secret?: boolean;
  /** Names a local file that the job reads or writes. */
  path?: 'input' | 'output';
  /** That file holds passwords, so it is never copied into a compiled flow. */
  holdsSecrets?: boolean;
  /** May hold PEM text in place of the path. */
  orPem?: boolean;
  /** An unset variable must not widen a filter, pick another table or turn off a safeguard, so an empty or a second value is an error. */
  neverBlank?: boolean;
  /** Fields that answer one question: any of them on the command line overrides all of them in the environment. */
  answers?: string;
  /** A valid value, which stands in for an expression when a flow is checked. */
  sample?: string;
  /** Accepted for FastTransfer's sake, and otherwise ignored. */
  inert?: boolean;
}

export type JobSchema = z.ZodMiniObject<Record<string, z.ZodMiniType>>;

const infos = new WeakMap<object, FieldInfo>();

export function field<Schema extends z.ZodMiniType>(schema: Schema, info: FieldInfo): Schema {
  infos.set(schema, info);
  return schema;
}

/** Gives fields other short flags, or none, and further names. */
export function respelled<Shape extends Record<string, z.ZodMiniType>>(
  shape: Shape,
  spellings: { [Key in keyof Shape]?: Pick<FieldInfo, 'short' | 'aliases'> },
): Shape {
  for (const [property, schema] of Object.entries(shape)) {
    const info = infos.get(schema)!;
    const { short, aliases = [] } = spellings[property] ?? {};
    field(schema, { ...info, short, aliases: [...(info.aliases ?? []), ...aliases] });
  }
  return shape;
}

export function grouped<Shape extends Record<string, z.ZodMiniType>>(group: string, shape: Shape): Shape {
  for (const schema of Object.values(shape)) field(schema, { ...infos.get(schema)!, group });
  return shape;
}

/** Copies of migrate's fields, for a command that shows them as a transfer does. MigratorXpress's names still work. */
export function asInTransfer<Shape extends Record<string, z.ZodMiniType>>(
  shape: Shape,
  spellings: { [Key in keyof Shape]?: Pick<FieldInfo, 'short' | 'spelled'> },
): Shape {
  const copies = Object.entries(shape).map(([property, schema]) => {
    const info = infos.get(schema)!;
    const { short = info.short, spelled } = spellings[property] ?? {};
    const aliases = namesOf(property, info).filter((name) => flagOf(name) !== flagOf(property) && name !== spelled);
    return [property, field(schema.clone(), { ...info, short, spelled, aliases })];
  });
  return Object.fromEntries(copies) as Shape;
}

export function fieldsOf(schema: JobSchema): [property: string, info: FieldInfo][] {
  return Object.entries(schema.shape).map(([property, type]) => [property, infos.get(type)!]);
}

export const flagOf = (property: string): string => `--${property.toLowerCase()}`;

export const shownFlag = (property: string, { spelled }: FieldInfo): string =>
  spelled ? `--${spelled}` : flagOf(property);

/** The property, and the other names that its flag and its variable go by. */
export const namesOf = (property: string, { aliases = [], spelled }: FieldInfo): string[] => [
  property,
  ...aliases,
  ...(spelled ? [spelled.replace(/[-_]/g, '')] : []),
];

export const variableOf = (property: string): string => `ROWFERRY_${property.toUpperCase()}`;

/** The field that a flag such as `--sourceUser`, `--dry-run` or `-u` stands for. */
export function findFlag(schema: JobSchema, typed: string): [property: string, info: FieldInfo] | undefined {
  const long = typed.length > 2 && flagOf(typed.replace(/[-_]/g, ''));
  return fieldsOf(schema).find(([property, info]) =>
    long ? namesOf(property, info).some((name) => flagOf(name) === long) : info.short?.includes(typed.slice(1)),
  );
}

/** One argument as a flag and the value joined to it by `=`. */
export function splitFlag(argument: string): { typed?: string; attached?: string } {
  const [, typed, attached] = /^(--[\w-]+|-\w|-m(?:in|ax))(?:=([^]*))?$/.exec(argument) ?? [];
  return { typed, attached };
}

/** A switch may be followed by a yes or a no, as some wrappers give every flag a value. */
export function takesValue({ value }: FieldInfo, next = ''): boolean {
  return value !== undefined || yesOrNo(next) !== undefined;
}

/** A value typed as text, which `read` turns into a `Value` or, if it is none, into undefined. */
export function typed<Value>(expected: string, read: (text: string) => Value | undefined): z.ZodMiniType<Value> {
  return z.transform((input: unknown, context) => {
    const text = Array.isArray(input) ? input.join(',') : String(input);
    const value = read(text.trim());
    if (value === undefined) context.issues.push({ code: 'custom', message: `takes ${expected}`, input });
    return value as Value;
  });
}

export function text(info: FieldInfo): z.ZodMiniOptional<z.ZodMiniString> {
  return field(z.optional(z.string()), info);
}

export function yesOrNo(word: string): boolean | undefined {
  return /^(true|yes|1)$/i.test(word) ? true : /^(false|no|0)$/i.test(word) ? false : undefined;
}

export function toggle(info: FieldInfo): z.ZodMiniType<boolean> {
  return field(z._default(typed('true or false', yesOrNo), false), info);
}

/** One of some words, in any letter case. */
export function choice<const Word extends string>(
  words: readonly Word[],
  synonyms: Record<string, Word> = {},
): z.ZodMiniType<Word> {
  const spellings = new Map([...words.map((word) => [word.toLowerCase(), word] as const), ...Object.entries(synonyms)]);
  return typed(`one of ${words.join(', ')}`, (word) => spellings.get(word.toLowerCase()));
}

export function wholeNumber(least = -Infinity, most = Infinity): z.ZodMiniType<number> {
  const range = most < Infinity ? ` from ${least} to ${most}` : least > -Infinity ? ` of at least ${least}` : '';
  return typed(`a whole number${range}`, (digits) =>
    /^[+-]?\d{1,15}$/.test(digits) && Number(digits) >= least && Number(digits) <= most ? Number(digits) : undefined,
  );
}

export const SECONDS_IN: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

/** The ceiling is the most milliseconds that a timer or a server setting takes. */
export function seconds(): z.ZodMiniType<number> {
  return typed('seconds, from 0.1 to 2000000, or a time such as 90s, 15m or 2h', (span) => {
    const [, digits, unit] = /^(.*?) ?([smh]?)$/is.exec(span)!;
    const value = Number(digits) * (SECONDS_IN[unit.toLowerCase()] ?? 1);
    return value >= 0.1 && value <= 2_000_000 ? value : undefined;
  });
}

export function jsonList(text: string): unknown[] | undefined {
  try {
    return text.startsWith('[') ? (JSON.parse(text) as unknown[]) : undefined;
  } catch {
    return undefined;
  }
}

/** A JSON array, or else items between commas, which double quotes protect. */
export function splitList(list: string): string[] {
  const items = jsonList(list);
  if (items) return items.map(String);
  return (list.match(/(?:"[^"]*"|[^,])+/g) ?? [])
    .map((item) => item.trim().replace(/"((?:[^"]|"")*)"$/, (_, inner: string) => inner.replaceAll('""', '"')))
    .filter((item) => item !== '');
}

export function names(): z.ZodMiniType<string[]> {
  return typed('names separated by commas', (list) => (splitList(list).length > 0 ? splitList(list) : undefined));
}

/** A value from YAML or JSON, as it would be typed. */
export function asTyped(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** `contradiction` says what is wrong with settings that are each valid. */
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
    return `${shownFlag(property, infos.get(schema.shape[property])!)} ${message}.`;
  });
  throw new Failure('USAGE', problems.join(' '));
}
