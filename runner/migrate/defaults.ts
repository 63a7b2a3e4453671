import { type Check, type Default, none, type Sequence } from '../engines/api/schema.js';
import { nameInTarget } from '../schemas/naming.js';
import { parseExpression } from '../sql/expressions/parse.js';
import { printCondition, printDefault } from '../sql/expressions/print.js';
import { displayName, idOf } from '../sql/names.js';
import {
  add,
  type Addition,
  addToEach,
  designOf,
  destinationOf,
  nameIn,
  type Present,
  speaksAlike,
  translateCondition,
} from './additions.js';
import { isBornWith } from './create.js';
import type { Migration, Table } from './migration.js';

/** The target's form of the sequence that a column draws from, if it can have one. */
function sequenceFor(migration: Migration, { facts }: Table, column: string): Sequence | undefined {
  const drawn = facts.defaults.find((fallback) => fallback.column === column)?.sequence;
  const found = drawn && migration.source.facts.sequences.find(({ name }) => idOf(name) === idOf(drawn));
  const own = found && { ...found, name: nameInTarget(migration, found.name)! };
  return own && migration.target.ddl.putSequence(own, false).statements.length > 0 ? own : undefined;
}

/** Whether the column is to be an identity column. */
export function countsByItself(migration: Migration, table: Table, column: string): boolean {
  const from = table.source.selection.columns.find(({ name }) => name === column)!;
  return from.counter !== undefined && !from.nullable && !sequenceFor(migration, table, column);
}

function translateDefault(migration: Migration, table: Table, column: string, sql: string): string | undefined {
  const parsed = parseExpression(sql, migration.source.schemas.spelling);
  const printed = parsed && printDefault(parsed, column, destinationOf(migration, table));
  if (!speaksAlike(migration, table)) return printed;
  // A constant may be cast to a type whose schema is another in the target.
  return (parsed?.kind === 'text' && printed) || sql;
}

function defaultAdditions(
  migration: Migration,
  table: Table,
  { column, sql, sequence, onUpdate }: Default,
): Addition[] {
  const what = `the default of ${column}`;
  const set = (fallback: Omit<Default, 'column'>): Addition => ({
    what,
    ddl: migration.target.ddl.setDefault(designOf(table), { column: nameIn(table, column), ...fallback }),
    mayBeRefused: true,
  });
  if (sequence) {
    const own = sequenceFor(migration, table, column);
    if (own) return [set({ sequence: own.name })];
    const instead = countsByItself(migration, table, column) ? ', so the column counts by itself in steps of 1' : '';
    return [{ what, ddl: none(`sequence ${displayName(sequence)} is not migrated${instead}`) }];
  }
  const translated = sql && translateDefault(migration, table, column, sql);
  const kept = speaksAlike(migration, table) ? onUpdate : undefined;
  return [
    ...(translated || kept ? [set({ sql: translated, onUpdate: kept })] : []),
    ...(sql && !translated ? [{ what, ddl: none(`it does not translate: ${sql}`) }] : []),
    ...(onUpdate && !kept
      ? [{ what: `ON UPDATE ${onUpdate} on ${column}`, ddl: none('the target would need a trigger') }]
      : []),
  ];
}

/** An ENUM that has become plain text keeps its list as a check. */
function labelChecks(migration: Migration, table: Table): Check[] {
  return table.source.selection.columns.flatMap(({ name, type, labelsInDoubt }) => {
    const to = table.columns.get(name);
    if (
      labelsInDoubt ||
      type.kind !== 'text' ||
      !type.labels ||
      type.set ||
      to?.type.kind !== 'text' ||
      to.type.labels ||
      to.definition === 'chosen'
    )
      return [];
    const list = type.labels.map((text) => ({ kind: 'text', text }) as const);
    const sql = printCondition({ kind: 'in', of: { kind: 'column', name }, list }, destinationOf(migration, table));
    return sql ? { name: `${table.facts.name.name}_${name}_check`, sql } : [];
  });
}

function checkAdditions(migration: Migration, present: Present, table: Table): Addition[] {
  const translated = table.facts.checks.map(({ name, sql }) => ({
    name,
    sql: translateCondition(migration, table, sql),
    original: sql,
  }));
  const existing = present.of(table).checks.map(({ name }) => name.toLowerCase());
  return [...translated, ...labelChecks(migration, table).map((check) => ({ ...check, original: '' }))].flatMap(
    (check) => {
      const what = `check ${check.name}`;
      const name = present.names.choose(table.name, 'constraint', check.name);
      if (existing.includes(name.toLowerCase())) return [];
      if (!check.sql) return { what, ddl: none(`it does not translate: ${check.original}`) };
      return {
        what,
        ddl: migration.target.ddl.addCheck(designOf(table), { name, sql: check.sql }),
        mayBeRefused: true,
      };
    },
  );
}

function counterAdditions(migration: Migration, present: Present, table: Table): Addition[] {
  const made = !table.isAdopted;
  if (made && isBornWith(migration, 'counter')) {
    const why = migration.target.schemas.isBare
      ? 'this engine is given none'
      : 'a table has only one, on whole numbers';
    return [...table.columns]
      .filter(([from, { counter }]) => counter === undefined && countsByItself(migration, table, from))
      .map(([from]) => ({ what: `the counter of ${from}`, ddl: none(why) }));
  }
  const design = designOf(table);
  const { defaults } = present.of(table);
  const columns = made ? design.columns.map((column) => ({ ...column, counter: undefined })) : design.columns;
  return [...table.columns].flatMap(([from, to], i) => {
    const lacksOne = columns[i].counter === undefined && !defaults.some(({ column }) => column === to.name);
    if (!lacksOne || !countsByItself(migration, table, from)) return [];
    return { what: `the counter of ${from}`, ddl: migration.target.ddl.addCounter({ ...design, columns }, to) };
  });
}

async function advanceCounters(migration: Migration, table: Table): Promise<void> {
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

async function putSequences(migration: Migration, present: Present): Promise<void> {
  const existing = new Map(present.sequences.map((sequence) => [idOf(sequence.name), sequence]));
  for (const original of migration.source.facts.sequences) {
    const sequence = { ...original, name: nameInTarget(migration, original.name)! };
    const there = existing.get(idOf(sequence.name));
    if (there && (BigInt(sequence.next) - BigInt(there.next)) * BigInt(sequence.increment) <= 0n) continue;
    const ddl = migration.target.ddl.putSequence(sequence, there !== undefined);
    const what = `sequence ${displayName(original.name)}`;
    existing.set(idOf(sequence.name), sequence);
    await add(migration, undefined, { what, ddl, mayBeRefused: true });
  }
}

/** Sequences, counters, defaults and checks. */
export async function copyDefaults(migration: Migration, present: Present): Promise<void> {
  await putSequences(migration, present);
  const plan = (table: Table): Addition[] => {
    const defaulted = present.of(table).defaults.map(({ column }) => column);
    const isSet = ({ column }: Default): boolean => defaulted.includes(nameIn(table, column));
    return [
      ...counterAdditions(migration, present, table),
      // What could not be set is reported in every run.
      ...table.facts.defaults.flatMap((fallback) =>
        defaultAdditions(migration, table, fallback).filter(
          ({ ddl }) => !isSet(fallback) || ddl.statements.length === 0,
        ),
      ),
      ...checkAdditions(migration, present, table),
    ];
  };
  await addToEach(migration, 'copy_default', plan, (table) => advanceCounters(migration, table));
}
