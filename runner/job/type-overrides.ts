import type * as z from 'zod/mini';
import { jsonList, typed } from './fields.js';

export interface TypeOverride {
  /** A column, or a type of the source. */
  subject: string;
  native: string;
  /** The entry comes from an earlier run, so its column may no longer exist. */
  inherited?: boolean;
}

/** A type becomes part of a statement, so it may hold only words and sizes. */
const TYPE = /^[a-z_][\w .]*(\([\w ,]*\)[\w ]*)?(\[\])*$/i;

function readOverride(entry: unknown): TypeOverride | undefined {
  const [, subject, native] = /^([^]+)=([^=]+)$/.exec(String(entry))?.map((part) => part.trim()) ?? [];
  return subject && TYPE.test(native) ? { subject, native } : undefined;
}

/**
 * The schema of entries of the form `SUBJECT=TYPE`. They are a JSON list, or are separated by commas outside
 * parentheses.
 */
export function typeOverrides(example: string): z.ZodMiniType<TypeOverride[]> {
  return typed(`entries such as ${example}, whose type has only words and sizes`, (list) => {
    const overrides = (jsonList(list) ?? list.split(/,(?![^(]*\))/)).map(readOverride);
    return overrides.every((override) => override !== undefined) ? overrides : undefined;
  });
}
