import type * as z from 'zod/mini';

/** What a setting takes, for programs that offer settings with types. Every setting also takes its value as text. */
export type ValueType =
  | { kind: 'text' | 'number' | 'switch' }
  | { kind: 'wholeNumber'; least?: number; most?: number }
  /** A number that may have a unit, such as 90, 15m or 64MB. */
  | { kind: 'quantity' }
  /** One of the words. The synonyms are accepted too, but not offered. */
  | { kind: 'enum'; words: readonly string[]; synonyms: readonly string[] }
  /** A list of texts, or one text with commas between them. */
  | { kind: 'list' }
  /** A list whose items are names, or entries with a `name` and settings for that table. */
  | { kind: 'tables' };

/** The key is a schema's definition, since its clones share that. */
const types = new WeakMap<object, ValueType>();

export function withType<Schema extends z.ZodMiniType>(schema: Schema, type: ValueType): Schema {
  types.set(schema.def, type);
  return schema;
}

export const enumOf = (words: readonly string[], synonyms: readonly string[] = []): ValueType => ({
  kind: 'enum',
  words,
  synonyms,
});

export function valueTypeOf({ def }: z.ZodMiniType): ValueType {
  return types.get(def) ?? ('innerType' in def ? valueTypeOf(def.innerType as z.ZodMiniType) : { kind: 'text' });
}

/** The value of a setting that is left out, unless the run decides it or it is an empty list. */
export function defaultOf(schema: z.ZodMiniType): string | number | boolean | undefined {
  const value = schema.parse(undefined);
  return typeof value === 'object' ? undefined : (value as string | number | boolean | undefined);
}
