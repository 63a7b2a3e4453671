import { digest } from '../digest/text-digest.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import type { Ddl } from '../engines/api/schema.js';
import { commitIfTransactional, type Target } from '../engines/api/target.js';
import { Failure, quoted } from '../errors.js';
import { keysAround } from '../schemas/keys.js';
import { layersOf, linksAmong } from '../schemas/links.js';
import { existingHomes, nameInTarget } from '../schemas/naming.js';
import { describeAll } from '../schemas/select.js';
import { displayName, idOf } from '../sql/names.js';
import { countsByItself } from './defaults.js';
import { alive, apply, fail, finish, inTurns, type Migration, type Table } from './migration.js';
import { adoptColumns, isDesigned } from './translate.js';

export function targetKeys({ targets, target }: Migration, tables: Table[]): Promise<ForeignKey[]> {
  return targets.use((session) =>
    keysAround(
      { ...target, session },
      tables.map(({ name }) => name),
    ),
  );
}

/** What the table is made with. Its key and counter come later, unless the engine does better to have them now. */
export function isBornWith({ spec, target }: Migration, what: 'key' | 'counter'): boolean {
  return target.schemas.bornWith.includes(what) && spec.tasks.includes(what === 'key' ? 'copy_pk' : 'copy_default');
}

function definitionOf(migration: Migration, table: Table): Ddl {
  const key = isBornWith(migration, 'key') ? table.facts.primaryKey : undefined;
  const columns = [...table.columns].map(([from, column]) => ({
    ...column,
    counter: isBornWith(migration, 'counter') && countsByItself(migration, table, from) ? column.counter : undefined,
  }));
  const named = key && {
    name: migration.namer.cut(`${table.name.name}_pkey`),
    columns: key.columns.map((name) => table.columns.get(name)!.name),
  };
  return migration.target.ddl.createTable({ name: table.name, columns }, named);
}

async function createSurroundings(migration: Migration, target: Target): Promise<void> {
  const { source, homes } = migration;
  const { ddl, schemas } = migration.target;
  const present = existingHomes(homes);
  for (const name of new Set([...homes.values()].filter(({ exists }) => !exists).map((home) => home.name))) {
    const making = ddl.createSchema(name);
    if (making.statements.length === 0)
      throw new Failure(
        'NOT_FOUND',
        `The target has no schema ${quoted(name)}. Create it, or name another with --targetschema.`,
      );
    await apply(migration, target, `schema ${name}`, making);
  }
  if (ddl.createEnum && source.facts.enums.length > 0) {
    const existing = new Set((await describeAll(target, schemas, present)).enums.map(({ name }) => idOf(name)));
    for (const { name, labels } of source.facts.enums) {
      const own = nameInTarget(migration, name)!;
      if (!existing.has(idOf(own))) await apply(migration, target, `type ${name.name}`, ddl.createEnum(own, labels));
      existing.add(idOf(own));
    }
  }
  await commitIfTransactional(target);
}

/**
 * Makes the missing tables. One that this run made and never filled is made again if its design has changed, as it
 * does when the run is resumed with another type or `--allow`.
 */
export async function create(migration: Migration): Promise<void> {
  const { targets, spec, notes } = migration;
  const { ddl } = migration.target;
  await targets.use((target) => createSurroundings(migration, target));
  const fingerprintOf = (table: Table): string =>
    digest([...table.columns.values()].map(({ name, native, nullable }) => [name, native, nullable]));
  const designed = alive(migration).filter((table) => isDesigned(migration, table));
  const due = designed.filter((table) => !table.exists || table.done.get('create') !== fingerprintOf(table));
  const dropped = due.filter(({ exists }) => exists);
  const keys = new Set(dropped.length > 0 ? await targetKeys(migration, dropped) : []);
  const touching = ({ name }: Table): ForeignKey[] =>
    [...keys].filter(({ table, parent }) => idOf(table) === idOf(name) || idOf(parent) === idOf(name));
  const migrated = new Set(migration.tables.map(({ name }) => idOf(name)));

  const make = async (table: Table, target: Target): Promise<void> => {
    const own = touching(table);
    if (table.exists) {
      if (table.done.has('create') && !(await target.hazards(table.name)).isEmpty)
        return adoptColumns(migration, table, target);
      for (const key of own.filter((key) => idOf(key.table) !== idOf(table.name))) {
        const { statements } = ddl.dropForeignKey(key);
        await apply(migration, target, '', { statements });
        if (statements.length > 0 && !migrated.has(idOf(key.table)))
          notes.add(
            `foreign key ${key.name} of ${displayName(key.table)} in the target, as it was dropped with ${table.name.name}`,
          );
      }
      await apply(migration, target, table.label, ddl.dropTable(table.name));
    }
    await apply(migration, target, table.label, definitionOf(migration, table));
    await commitIfTransactional(target);
    for (const key of own) keys.delete(key);
    finish(migration, table, 'create', fingerprintOf(table));
    table.isNew = true;
    table.exists = !spec.dryRun;
    if (table.exists && [...table.columns.values()].some(({ definition }) => definition === 'chosen'))
      await adoptColumns(migration, table, target);
  };
  const childrenFirst = layersOf(
    due,
    linksAmong(due, ({ name }) => name, [...keys]),
  )
    .flat()
    .reverse();
  await inTurns(
    childrenFirst,
    (table) => touching(table).flatMap((key) => [idOf(key.table), idOf(key.parent)]),
    (table) =>
      targets.use((target) => make(table, target)).catch((error: unknown) => fail(migration, table, 'create', error)),
  );
  for (const table of alive(migration)) if (!table.done.has('create')) finish(migration, table, 'create');
}
