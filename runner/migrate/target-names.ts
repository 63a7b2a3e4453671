import type { Schemas, TableSchema, Target } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { goesIntoDefault, mapSchemas, Namer, tableFinder, tablesIn } from '../schemas/index.js';
import { displayName, fullName, idOf, isSameTable } from '../sql/index.js';
import { activeTables, allTables, fail, type Migration } from './migration.js';
import type { MigrationSpec } from './spec.js';
import type { Table } from './table.js';
/* Decides where each of a migration's tables goes in the target, and finds those that exist there. */

/** Maps the schemas that hold the selected tables, or any sequence or enum type, to schemas of the target. */
export async function mapToTarget(
  spec: MigrationSpec,
  source: Migration['source'],
  target: { session: Target; schemas: Schemas },
  selected: TableSchema[],
): Promise<Pick<Migration, 'namer' | 'schemaMap'>> {
  const { facts } = source;
  const { session, schemas } = target;
  const rules = await schemas.naming(session);
  const namer = new Namer(rules, spec.nameCase ?? (spec.namesLikeMigratorXpress ? rules.customaryCase : undefined));
  const used = new Set([...selected, ...facts.sequences, ...facts.enums].map(({ name }) => name.schema));
  const schemaMap = await mapSchemas({ source: source.session, target: session }, [...used], {
    targetSchema: spec.targetSchema,
    namer,
    byName: spec.namesLikeMigratorXpress === true && !schemas.schemaIsDatabase && !source.schemas.schemaIsDatabase,
    intoDefault: goesIntoDefault(schemas, facts.tables),
  });
  return { namer, schemaMap };
}

/**
 * Where schemas are databases, a migration writes to others than the one in the target's URL only if it is asked to.
 */
export function refuseOtherDatabases({ spec, target, schemaMap }: Migration): void {
  if (!target.schemas.schemaIsDatabase || spec.sourceSchema || spec.targetSchema) return;
  const others = [...schemaMap.values()]
    .map(({ name }) => name)
    .filter((name) => name !== target.session.defaultSchema);
  if (others.length === 0) return;
  throw new Failure(
    'AMBIGUOUS_NAME',
    `The source has several schemas, which would go to the target's databases ${others.join(', ')}. ` +
      'If you mean that, name them with --sourceschema. --targetschema gathers them in one.',
    { side: 'target' },
  );
}

/**
 * Names alone do not show that both sides are one database, so the target is asked whether it sees the source's
 * session.
 */
async function refuseCopyOntoSource(migration: Migration, target: Target): Promise<void> {
  const { source } = migration;
  const sourceTables = new Set(source.facts.tables.map(({ name }) => idOf(name)));
  const table = allTables(migration).find(({ name }) => sourceTables.has(idOf(name)));
  if (!table || !(await target.sees(source.session.tag))) return;
  const onto = isSameTable(table.name, table.facts.name)
    ? 'itself'
    : `${displayName(table.name)}, which is also a source`;
  throw new Failure(
    'SAME_SOURCE_AND_TARGET',
    `${table.label} would be copied onto ${onto}. Check --target, or add --targetschema.`,
    { table: table.label },
  );
}

/** Finds the tables that exist in the target, and takes their names as the target spells them. */
export function findInTarget(migration: Migration): Promise<void> {
  const tables = allTables(migration);
  return migration.targets.use(async (target) => {
    const wanted = tables.map(({ name }) => name);
    const find = tableFinder(await tablesIn(target, migration.schemaMap), wanted);
    for (const table of tables) {
      const found = find(table.name);
      table.name = found ?? table.name;
      table.exists = found !== undefined;
      table.log.target = fullName(target, table.name);
    }
    await refuseCopyOntoSource(migration, target);
  });
}

/** Fails both tables wherever two would get names that the target does not tell apart. */
export function failNameClashes(migration: Migration): void {
  const byName = new Map<string, Table>();
  for (const table of activeTables(migration)) {
    const id = idOf({ ...table.name, name: migration.namer.identity(table.name.name, 'table') });
    const other = byName.get(id);
    byName.set(id, table);
    if (!other) continue;
    const clash = new Failure(
      'INVALID_NAME',
      `${other.label} and ${table.label} would both be named ${displayName(table.name)}. Use --excludetables, or another --namecase or --targetschema.`,
      { side: 'target', table: displayName(table.name) },
    );
    for (const one of [other, table]) fail(migration, one, 'translate', clash);
  }
}
