import { none, type Sequence } from '../engines/api/index.js';
import { nameInTarget } from '../schemas/index.js';
import { displayName, idOf } from '../sql/index.js';
import { add, type Addition } from './additions.js';
import { isCreatedWith } from './ddl.js';
import type { Migration } from './migration.js';
import { designOf, type Table } from './table.js';
import type { TargetCatalog } from './target-catalog.js';
/* Migrates sequences and identity columns. */

/** Gives the target's form of the sequence that a column's default draws from, if the target can have that sequence. */
export function sequenceFor(migration: Migration, { facts }: Table, column: string): Sequence | undefined {
  const name = facts.defaults.find((entry) => entry.column === column)?.sequence;
  const original = name && migration.source.facts.sequences.find((sequence) => idOf(sequence.name) === idOf(name));
  const sequence = original && { ...original, name: nameInTarget(migration, original.name) };
  return sequence && migration.target.ddl.putSequence(sequence, false).statements.length > 0 ? sequence : undefined;
}

/** A column with a counter becomes an identity column, unless it may be NULL or keeps drawing from a sequence. */
export function becomesIdentity(migration: Migration, table: Table, column: string): boolean {
  const from = table.source.selection.columns.find(({ name }) => name === column);
  return from?.counter !== undefined && !from.nullable && !sequenceFor(migration, table, column);
}

/** Plans the identity columns that the table still lacks. */
export function counterAdditions(migration: Migration, catalog: TargetCatalog, table: Table): Addition[] {
  const isOurDesign = !table.isAdopted;
  if (isOurDesign && isCreatedWith(migration, 'counter')) {
    // CREATE TABLE has declared every counter that it could, so the others are only reported.
    const why = migration.target.schemas.isBare
      ? 'this engine is given none'
      : 'a table has only one, on whole numbers';
    return [...table.columns]
      .filter(([from, { counter }]) => counter === undefined && becomesIdentity(migration, table, from))
      .map(([from]) => ({ what: `the counter of ${from}`, ddl: none(why) }));
  }
  const design = designOf(table);
  const { defaults } = catalog.of(table);
  const columns = isOurDesign ? design.columns.map((column) => ({ ...column, counter: undefined })) : design.columns;
  return [...table.columns].flatMap(([from, to], i) => {
    const lacksOne = columns[i].counter === undefined && !defaults.some(({ column }) => column === to.name);
    if (!lacksOne || !becomesIdentity(migration, table, from)) return [];
    return { what: `the counter of ${from}`, ddl: migration.target.ddl.addCounter({ ...design, columns }, to) };
  });
}

/** Loading explicit values does not move a counter on every server, so each is moved to where the source's stands. */
export async function advanceCounters(migration: Migration, table: Table): Promise<void> {
  const counted = table.source.selection.columns.flatMap(({ name, counter }) => {
    const to = table.columns.get(name);
    return to && counter !== undefined ? { ...to, counter } : [];
  });
  if (counted.length === 0 || migration.spec.dryRun) return;
  await migration.targets.use(async (target) => {
    if (!target.hasTransactions) return;
    if (target.transactionalDdl) await target.begin();
    for (const warning of await target.advanceCounters(table.name, counted)) table.log.warn(warning);
    await target.commit();
  });
}

/** Creates the missing sequences, and moves on those that are behind the source's. A sequence is never moved back. */
export async function copySequences(migration: Migration, catalog: TargetCatalog): Promise<void> {
  const existing = new Map(catalog.sequences.map((sequence) => [idOf(sequence.name), sequence]));
  for (const original of migration.source.facts.sequences) {
    const sequence = { ...original, name: nameInTarget(migration, original.name) };
    const current = existing.get(idOf(sequence.name));
    if (current && (BigInt(sequence.next) - BigInt(current.next)) * BigInt(sequence.increment) <= 0n) continue;
    const ddl = migration.target.ddl.putSequence(sequence, current !== undefined);
    const what = `sequence ${displayName(original.name)}`;
    existing.set(idOf(sequence.name), sequence);
    await add(migration, undefined, { what, ddl, mayBeRefused: true });
  }
}
