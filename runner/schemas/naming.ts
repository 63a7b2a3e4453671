import type { Catalog, Naming, Schemas, TableName } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import type { SchemaSelection } from '../job/index.js';
import { findSchema, inCase, requireSchema } from '../sql/index.js';

/** Turns the source's names into names that the target accepts. */
export class Namer {
  constructor(
    readonly rules: Naming,
    private readonly nameCase: SchemaSelection['nameCase'],
  ) {}

  /** Applies `--namecase`. */
  fold(name: string): string {
    return inCase(name, this.nameCase);
  }

  /** Cuts a name to the target's limit, never inside a character, and leaves `room` for a suffix. */
  cut(name: string, room = 0): string {
    const { longest, unit } = this.rules;
    const characters = [...name].slice(0, longest - room);
    while (unit === 'bytes' && Buffer.byteLength(characters.join('')) > longest - room) characters.pop();
    return characters.join('');
  }

  name(name: string): string {
    return this.cut(this.fold(name));
  }

  /** The target does not tell apart two names that have the same identity. */
  identity(name: string, of: 'table' | 'column'): string {
    return (of === 'table' ? this.rules.caselessTables : this.rules.caselessColumns) ? name.toLowerCase() : name;
  }
}

interface TargetSchema {
  name: string;
  exists: boolean;
}

/** Gives the target's schema for each schema of the source, by the source's name. */
export type SchemaMap = Map<string, TargetSchema>;

interface SchemaRules {
  targetSchema: string | undefined;
  namer: Namer;
  /** Every schema keeps its name. Otherwise the source's default schema goes into the target's default schema. */
  byName: boolean;
  /**
   * There is only one schema and the target's schemas are databases, so it goes into the database in the target's URL.
   */
  intoDefault: boolean;
}

/** Whether the tables are all in one schema, and the target's schemas are databases. */
export function goesIntoDefault({ schemaIsDatabase }: Schemas, tables: { name: TableName }[]): boolean {
  return schemaIsDatabase && new Set(tables.map(({ name }) => name.schema)).size === 1;
}

/** Decides which schema of the target each schema's tables go into. */
export async function mapSchemas(
  { source, target }: { source: Catalog; target: Catalog },
  names: string[],
  { targetSchema, namer, byName, intoDefault }: SchemaRules,
): Promise<SchemaMap> {
  const schemaMap: SchemaMap = new Map();
  for (const name of names) {
    const isDefault =
      !targetSchema && !byName && (intoDefault || name === source.defaultSchema) && target.defaultSchema;
    const wanted = isDefault ? await requireSchema(target, undefined, 'target') : namer.name(targetSchema ?? name);
    const found = await findSchema(target, wanted);
    schemaMap.set(name, { name: found ?? wanted, exists: found !== undefined });
  }
  return schemaMap;
}

/** Gives the target's name for a table, a sequence or a type. Its schema must be in the map. */
export function nameInTarget(
  { schemaMap, namer }: { schemaMap: SchemaMap; namer: Namer },
  { schema, name }: TableName,
): TableName {
  const mapped = schemaMap.get(schema);
  if (!mapped) throw new Failure('INTERNAL_ERROR', `The schema ${quoted(schema)} has not been mapped to the target.`);
  return { schema: mapped.name, name: namer.name(name) };
}

/**
 * Lists the tables in the target's schemas. It looks each schema up again, since another run may have created it
 * meanwhile.
 */
export async function tablesIn(target: Catalog, schemaMap: SchemaMap): Promise<TableName[]> {
  const tables: TableName[] = [];
  for (const schema of new Set([...schemaMap.values()].map(({ name }) => name))) {
    if (!(await findSchema(target, schema))) continue;
    for (const name of await target.listTables(schema, '')) tables.push({ schema, name });
  }
  return tables;
}

export const existingSchemas = (schemaMap: SchemaMap): string[] =>
  [...schemaMap.values()].filter(({ exists }) => exists).map(({ name }) => name);

/**
 * Makes a function that finds the existing table for a wanted name. A table matches if it has exactly that name. It
 * also matches if only its case differs, provided that it is the only such table and that no other wanted name matches
 * it exactly.
 */
export function tableFinder(existing: TableName[], wanted: TableName[]): (table: TableName) => TableName | undefined {
  const exact = ({ schema, name }: TableName): string => `${schema}\0${name}`;
  const loose = ({ schema, name }: TableName): string => `${schema}\0${name.toLowerCase()}`;
  const claimed = new Set(wanted.map(exact));
  const alike = new Map<string, TableName[]>();
  for (const table of existing) alike.set(loose(table), [...(alike.get(loose(table)) ?? []), table]);
  return (table) => {
    const candidates = alike.get(loose(table)) ?? [];
    const unclaimed = candidates.length === 1 && !claimed.has(exact(candidates[0]));
    return unclaimed ? candidates[0] : candidates.find(({ name }) => name === table.name);
  };
}
