import * as z from 'zod/mini';
import { field, jsonList, typed } from './fields.js';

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
function typeOverrides(example: string): z.ZodMiniType<TypeOverride[]> {
  return typed(
    `entries such as ${example}, whose type has only words and sizes`,
    (list) => {
      const overrides = (jsonList(list) ?? list.split(/,(?![^(]*\))/)).map(readOverride);
      return overrides.every((override) => override !== undefined) ? overrides : undefined;
    },
    { kind: 'list' },
  );
}

/** The settings of every job that creates tables. The aliases are MigratorXpress's. */
export const typeOverrideShape = {
  columnType: field(z._default(typeOverrides('orders.total=numeric(12,2)'), []), {
    aliases: ['column_type'],
    value: 'table.column=type',
    repeatable: true,
    about: 'create a column with this type, as in orders.total=numeric(12,2)',
  }),
  typeMap: field(z._default(typeOverrides('tinyint(1)=boolean'), []), {
    aliases: ['type_map'],
    value: 'type=type',
    repeatable: true,
    about: 'create the columns of one source type with this type, as in tinyint(1)=boolean',
  }),
};
