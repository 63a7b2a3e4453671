import * as z from 'zod/mini';
import { Failure } from '../errors.js';

/** What the command line, flows and docs need to know about a property, beyond its type. */
export interface FieldInfo {
  about: string;
  /** The placeholder in help text. A field without one is a switch. */
  value?: string;
  /** One-letter flags. */
  short?: string;
  aliases?: string[];
  /** May be given several times. */
  repeatable?: boolean;
  /** Is, or may hold, a password. */
  secret?: boolean;
  /** Names a local file that the job reads or writes. */
  path?: 'input' | 'output';
  /** Fields that answer one question: any of them on the command line overrides all of them in the environment. */
  answers?: string;
  /** Accepted for FastTransfer's sake, and otherwise ignored. */
  inert?: boolean;
}

export type JobSchema = z.ZodMiniObject<Record<string, z.ZodMiniType>>;

const infos = new WeakMap<object, FieldInfo>();

export function field<Schema extends z.ZodMiniType>(schema: Schema, info: FieldInfo): Schema {
  infos.set(schema, info);
  return schema;
}

export function fieldsOf(schema: JobSchema): [property: string, info: FieldInfo][] {
  return Object.entries(schema.shape).map(([property, type]) => [property, infos.get(type)!]);
}

export const flagOf = (property: string): string => `--${property.toLowerCase()}`;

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

export function toggle(info: FieldInfo): z.ZodMiniType<boolean> {
  const read = (word: string): boolean | undefined =>
    /^(true|yes|1)$/i.test(word) ? true : /^(false|no|0)$/i.test(word) ? false : undefined;
  return field(z._default(typed('true or false', read), false), info);
}

/** One of some words, in any letter case. */
export function choice<const Word extends string>(
  words: readonly Word[],
  synonyms: Record<string, Word> = {},
): z.ZodMiniType<Word> {
  const spellings = new Map([...words.map((word) => [word.toLowerCase(), word] as const), ...Object.entries(synonyms)]);
  return typed(`one of ${words.join(', ')}`, (word) => spellings.get(word.toLowerCase()));
}

export function wholeNumber(least = -Infinity): z.ZodMiniType<number> {
  return typed(least === -Infinity ? 'a whole number' : `a whole number of at least ${least}`, (digits) =>
    /^[+-]?\d{1,15}$/.test(digits) && Number(digits) >= least ? Number(digits) : undefined,
  );
}

/** The ceiling is the most milliseconds that a timer or a server setting takes. */
export function seconds(): z.ZodMiniType<number> {
  return typed('seconds, from 0.1 to 2000000', (digits) => {
    const value = Number(digits.replace(/s$/, ''));
    return value >= 0.1 && value <= 2_000_000 ? value : undefined;
  });
}

/** Splits at commas outside double quotes, and takes the quotes off. */
export function splitList(list: string): string[] {
  return (list.match(/(?:"[^"]*"|[^,])+/g) ?? [])
    .map((item) => item.trim().replace(/"((?:[^"]|"")*)"$/, (_, inner: string) => inner.replaceAll('""', '"')))
    .filter((item) => item !== '');
}

export function names(): z.ZodMiniType<string[]> {
  return typed('names separated by commas', (list) => (splitList(list).length > 0 ? splitList(list) : undefined));
}

export function parseJob<Schema extends JobSchema>(schema: Schema, input: Record<string, unknown>): z.output<Schema> {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.map((issue) => `${flagOf(String(issue.path[0]))} ${issue.message}.`);
  throw new Failure(problems.join(' '), 'usage');
}
