import { type Default, none } from '../engines/api/index.js';
import { displayName } from '../sql/index.js';
import { type Addition, addToEach } from './additions.js';
import { checkAdditions } from './checks.js';
import { advanceCounters, becomesIdentity, copySequences, counterAdditions, sequenceFor } from './counters.js';
import { needsNoTranslation, translateDefault } from './expressions.js';
import type { Migration } from './migration.js';
import { designOf, nameIn, type Table } from './table.js';
import type { TargetCatalog } from './target-catalog.js';
function defaultAdditions(
  migration: Migration,
  table: Table,
  { column, sql, sequence, onUpdate }: Default,
): Addition[] {
  const what = `the default of ${column}`;
  const set = (value: Omit<Default, 'column'>): Addition => ({
    what,
    ddl: migration.target.ddl.setDefault(designOf(table), { column: nameIn(table, column), ...value }),
    mayBeRefused: true,
  });
  if (sequence) {
    const migrated = sequenceFor(migration, table, column);
    if (migrated) return [set({ sequence: migrated.name })];
    const instead = becomesIdentity(migration, table, column) ? ', so the column counts by itself in steps of 1' : '';
    return [{ what, ddl: none(`sequence ${displayName(sequence)} is not migrated${instead}`) }];
  }
  const translated = sql && translateDefault(migration, table, column, sql);
  const keptOnUpdate = needsNoTranslation(migration, table) ? onUpdate : undefined;
  const additions: Addition[] = [];
  if (translated || keptOnUpdate) additions.push(set({ sql: translated, onUpdate: keptOnUpdate }));
  if (sql && !translated) additions.push({ what, ddl: none(`it does not translate: ${sql}`) });
  if (onUpdate && !keptOnUpdate)
    additions.push({ what: `ON UPDATE ${onUpdate} on ${column}`, ddl: none('the target would need a trigger') });
  return additions;
}

/** A default that the target already has is left alone, but whatever cannot be migrated is reported in every run. */
function missingDefaults(migration: Migration, catalog: TargetCatalog, table: Table): Addition[] {
  const defaulted = catalog.of(table).defaults.map(({ column }) => column);
  return table.facts.defaults.flatMap((original) =>
    defaultAdditions(migration, table, original).filter(
      ({ ddl }) => !defaulted.includes(nameIn(table, original.column)) || ddl.statements.length === 0,
    ),
  );
}

/** The copy_default task adds sequences, counters, defaults and checks. */
export async function copyDefaults(migration: Migration, catalog: TargetCatalog): Promise<void> {
  await copySequences(migration, catalog);
  const plan = (table: Table): Addition[] => [
    ...counterAdditions(migration, catalog, table),
    ...missingDefaults(migration, catalog, table),
    ...checkAdditions(migration, catalog, table),
  ];
  await addToEach(migration, 'copy_default', plan, (table) => advanceCounters(migration, table));
}
