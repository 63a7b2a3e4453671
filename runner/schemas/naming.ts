import type { Catalog, TableName } from '../engines/api/catalog.js';
import type { Naming, Schemas } from '../engines/api/schema.js';
import type { SchemaSelection } from '../job/selection.js';
import { findSchema, inCase, requireSchema } from '../sql/names.js';

/** Turns the source's names into ones that the target takes. */
export class Namer {
  constructor(
    readonly rules: Naming,
    private readonly nameCase: SchemaSelection['nameCase'],
  ) {}

  fold(name: string): string {
    return inCase(name, this.nameCase);
  }

  /** Cuts at a character's end, and leaves `room` for an ending. */
  cut(name: string, room = 0): string {
    const { longest, unit } = this.rules;
    const characters = [...name].slice(0, longest - room);
    while (unit === 'bytes' && Buffer.byteLength(characters.join('')) > longest - room) characters.pop();
    return characters.join('');
  }

  name(name: string): string {
    return this.cut(this.fold(name));
  }

  /** Two names with the same identity are one to the target. */
  identity(name: string, of: 'table' | 'column'): string {
    return (of === 'table' ? this.rules.caselessTables : this.rules.caselessColumns) ? name.toLowerCase() : name;
  }
}

export interface TargetSchema {
  name: string;
  exists: boolean;
}

interface SchemaRules {
  targetSchema: string | undefined;
  namer: Namer;
  /** Even the source's default schema keeps its name. */
  byName: boolean;
  /** One schema is chosen and the target's schemas are databases, so the one in its URL is meant. */
  intoDefault: boolean;
}

/** Whether the tables are all in one schema, and the target's schemas are databases. */
export function goesIntoDefault({ schemaIsDatabase }: Schemas, tables: { name: TableName }[]): boolean {
  return schemaIsDatabase && new Set(tables.map(({ name }) => name.schema)).size === 1;
}

/** Where each schema's tables go. */
export async function mapSchemas(
  { source, target }: { source: Catalog; target: Catalog },
  names: string[],
  { targetSchema, namer, byName, intoDefault }: SchemaRules,
): Promise<Map<string, TargetSchema>> {
  const homes = new Map<string, TargetSchema>();
  for (const name of names) {
    const isDefault =
      !targetSchema && !byName && (intoDefault || name === source.defaultSchema) && target.defaultSchema;
    const wanted = isDefault ? await requireSchema(target, undefined, 'target') : namer.name(targetSchema ?? name);
    const found = await findSchema(target, wanted);
    homes.set(name, { name: found ?? wanted, exists: found !== undefined });
  }
  return homes;
}

/** The name that the target would give to a table or a sequence. Undefined if its schema has no home there. */
export function nameInTarget(
  { homes, namer }: { homes: Map<string, TargetSchema>; namer: Namer },
  { schema, name }: TableName,
): TableName | undefined {
  const home = homes.get(schema);
  return home && { schema: home.name, name: namer.name(name) };
}

/** The tables that the homes hold now. Another run may have made a home since it was chosen. */
export async function tablesIn(target: Catalog, homes: Map<string, TargetSchema>): Promise<TableName[]> {
  const tables: TableName[] = [];
  for (const schema of new Set([...homes.values()].map(({ name }) => name))) {
    if (!(await findSchema(target, schema))) continue;
    for (const name of await target.listTables(schema, '')) tables.push({ schema, name });
  }
  return tables;
}

export const existingHomes = (homes: Map<string, TargetSchema>): string[] =>
  [...homes.values()].filter(({ exists }) => exists).map(({ name }) => name);

/** Gives each wanted name the existing table that bears it: exactly, or alone in another case and wanted by no other. */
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
