import { digest } from '../digest/index.js';
import { commitIfTransactional, type Ddl, type ForeignKey, type Target } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { describeAll, existingSchemas, layersOf, linksAmong, nameInTarget } from '../schemas/index.js';
import { displayName, idOf } from '../sql/index.js';
import { becomesIdentity } from './counters.js';
import { isCreatedWith, runDdl, serializeByTable } from './ddl.js';
import { needsDesign } from './design.js';
import { activeTables, allTables, fail, finish, type Migration, pendingTables } from './migration.js';
import { nameIn, type Table } from './table.js';
import { targetKeys } from './target-catalog.js';
import { adoptColumns } from './translate.js';
function definitionOf(migration: Migration, table: Table): Ddl {
  const key = isCreatedWith(migration, 'key') ? table.facts.primaryKey : undefined;
  const columns = [...table.columns].map(([from, column]) => ({
    ...column,
    counter:
      isCreatedWith(migration, 'counter') && becomesIdentity(migration, table, from) ? column.counter : undefined,
  }));
  const named = key && {
    name: migration.namer.cut(`${table.name.name}_pkey`),
    columns: key.columns.map((name) => nameIn(table, name)),
  };
  return migration.target.ddl.createTable({ name: table.name, columns }, named);
}

/** The tracking table stores this digest, from which a resumed run sees whether the table's design has changed. */
const fingerprintOf = ({ columns }: Table): string =>
  digest([...columns.values()].map(({ name, native, nullable }) => [name, native, nullable]));

async function createSchemas(migration: Migration, target: Target): Promise<void> {
  const missing = [...migration.schemaMap.values()].filter(({ exists }) => !exists);
  for (const name of new Set(missing.map((schema) => schema.name))) {
    const ddl = migration.target.ddl.createSchema(name);
    if (ddl.statements.length === 0)
      throw new Failure(
        'NOT_FOUND',
        `The target has no schema ${quoted(name)}. Create it, or name another with --targetschema.`,
        { side: 'target' },
      );
    await runDdl(migration, target, `schema ${name}`, ddl);
  }
}

async function createEnums(migration: Migration, target: Target): Promise<void> {
  const { enums } = migration.source.facts;
  const { ddl, schemas } = migration.target;
  if (!ddl.createEnum || enums.length === 0) return;
  const described = await describeAll(target, schemas, existingSchemas(migration.schemaMap));
  const existing = new Set(described.enums.map(({ name }) => idOf(name)));
  for (const original of enums) {
    const name = nameInTarget(migration, original.name);
    if (existing.has(idOf(name))) continue;
    await runDdl(migration, target, `type ${original.name.name}`, ddl.createEnum(name, original.labels));
    existing.add(idOf(name));
  }
}

const keysTouching = (keys: Set<ForeignKey>, { name }: Table): ForeignKey[] =>
  [...keys].filter(({ table, parent }) => idOf(table) === idOf(name) || idOf(parent) === idOf(name));

/**
 * A table cannot be dropped while another refers to it, so those foreign keys are dropped first. The migration will not
 * add the key of a table that it does not migrate again, so the report lists such keys.
 */
async function dropTable(migration: Migration, table: Table, keys: ForeignKey[], target: Target): Promise<void> {
  const { ddl } = migration.target;
  for (const key of keys.filter((key) => idOf(key.table) !== idOf(table.name))) {
    const { statements } = ddl.dropForeignKey(key);
    await runDdl(migration, target, '', { statements });
    if (statements.length > 0 && !allTables(migration).some(({ name }) => idOf(name) === idOf(key.table)))
      migration.notes.add(
        `foreign key ${key.name} of ${displayName(key.table)} in the target, as it was dropped with ${table.name.name}`,
      );
  }
  await runDdl(migration, target, table.label, ddl.dropTable(table.name));
}

/** `keys` holds the target's foreign keys. Those that are dropped with the table are removed from it. */
async function createTable(migration: Migration, table: Table, keys: Set<ForeignKey>, target: Target): Promise<void> {
  const touching = keysTouching(keys, table);
  if (table.exists) {
    // A table that an earlier attempt created may have been given rows since, and then it stays as it is.
    if (table.done.has('create') && !(await target.hazards(table.name)).isEmpty)
      return adoptColumns(migration, table, target);
    await dropTable(migration, table, touching, target);
  }
  await runDdl(migration, target, table.label, definitionOf(migration, table));
  await commitIfTransactional(target);
  for (const key of touching) keys.delete(key);
  finish(migration, table, 'create', fingerprintOf(table));
  table.isNew = true;
  table.exists = !migration.spec.dryRun;
  // Only the server knows what a type that the user has chosen can hold, so such a table's columns are read back.
  if (table.exists && [...table.columns.values()].some(({ definition }) => definition === 'chosen'))
    await adoptColumns(migration, table, target);
}

/**
 * The create task makes the missing schemas, enum types and tables. A table that this run created and never filled is
 * created again if its design has changed, as it does when the run is resumed with another type or `--allow`.
 */
export async function createTask(migration: Migration): Promise<void> {
  const { targets } = migration;
  await targets.use(async (target) => {
    await createSchemas(migration, target);
    await createEnums(migration, target);
    await commitIfTransactional(target);
  });
  const designed = activeTables(migration).filter((table) => needsDesign(migration, table));
  const due = designed.filter((table) => !table.exists || table.done.get('create') !== fingerprintOf(table));
  const replaced = due.filter(({ exists }) => exists);
  const keys = new Set(replaced.length > 0 ? await targetKeys(migration, replaced) : []);
  const links = linksAmong(due, ({ name }) => name, [...keys]);
  const childrenFirst = layersOf(due, links).flat().reverse();
  await serializeByTable(
    childrenFirst,
    (table) => keysTouching(keys, table).flatMap((key) => [idOf(key.table), idOf(key.parent)]),
    (table) =>
      targets
        .use((target) => createTable(migration, table, keys, target))
        .catch((error: unknown) => fail(migration, table, 'create', error)),
  );
  for (const table of pendingTables(migration, 'create')) finish(migration, table, 'create');
}
