import * as z from 'zod/mini';
import { parseStored } from '../codec/index.js';
import type { StateLabel } from '../engines/api/index.js';
import type { PipelineDefinition } from './pipeline.js';
import { storedColumn } from './stored-column.js';

/*
 * A pipeline's definition as a target stores it. Users keep it across releases, so its schema is declared apart from
 * the runner's types. The two meet only in `readDefinition` and `storedForm`, which stop compiling when they differ.
 */

const names = z.array(z.string());

export const storedTableName = z.object({ schema: z.string(), name: z.string() });

const storedAllowance = z.object({
  kind: z.enum([
    ...(['round', 'truncate', 'pad', 'nul', 'zerodate', 'outofrange', 'timeofday', 'timezone', 'offset'] as const),
    ...(['empty', 'coerce', 'rowsecurity', 'hiddencolumns'] as const),
  ]),
  column: z.optional(z.string()),
});

const storedOverride = z.object({ subject: z.string(), native: z.string(), inherited: z.optional(z.boolean()) });

const storedSettings = z.object({
  sourceSchema: z.optional(names),
  targetSchema: z.optional(z.string()),
  nameCase: z.optional(z.enum(['keep', 'lower', 'upper'])),
  excludeColumns: z.optional(names),
  allow: z.array(storedAllowance),
  columnType: z.array(storedOverride),
  typeMap: z.array(storedOverride),
  ignoreCascades: z.boolean(),
});

/** Each kind of sink has its own schema for `home`, the field that stores a table's destination. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- the stored type is inferred from this
function storedDefinition<Destination>(home: z.ZodMiniType<Destination>) {
  const table = z.object({
    name: storedTableName,
    columns: z.array(storedColumn),
    allColumns: names,
    key: names,
    since: z.string(),
    mark: z.string(),
    home,
    stale: z.optional(z.string()),
  });
  return z.object({
    origin: z.string(),
    settings: storedSettings,
    tables: z.array(table),
    pending: z.array(storedTableName),
  });
}

type StoredDefinition<Destination> = z.infer<ReturnType<typeof storedDefinition<Destination>>>;

type StoredTable = StoredDefinition<string>['tables'][number];

/** The same type, with every optional field at any depth made required. */
type AllFields<T> = T extends object ? { [Field in keyof T]-?: AllFields<T[Field]> } : T;

/** TypeScript accepts an object with a surplus optional field, which the schema would then drop without an error. */
type Lossless<T> =
  AllFields<
    Omit<StoredDefinition<string>, 'tables'> & { tables: (StoredTable & { destination: string })[] }
  > extends AllFields<PipelineDefinition<string>>
    ? T
    : 'The stored schema lacks a field of the definition or of Column';

export function readDefinition<Destination>(
  json: string,
  destination: z.ZodMiniType<Destination>,
  { what, wayOut }: StateLabel,
): PipelineDefinition<Destination> {
  const stored = parseStored(storedDefinition(destination), json, what, wayOut);
  return { ...stored, tables: stored.tables.map(({ home, ...table }) => ({ ...table, destination: home })) };
}

/** The definition passes through its schema, so that nothing is stored which a later run could not read. */
export function storedForm<Destination>(
  definition: PipelineDefinition<Destination>,
  destination: z.ZodMiniType<Destination>,
): Lossless<StoredDefinition<Destination>> {
  const tables = definition.tables.map(({ destination: home, ...table }) => ({ ...table, home }));
  const stored: StoredDefinition<Destination> = { ...definition, tables };
  return z.parse(storedDefinition(destination), stored);
}
