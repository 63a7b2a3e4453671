import type { Dialect } from '../engines/api/dialect.js';
import type { ForeignKey } from '../engines/api/foreign-key.js';
import { bareTable, type Ddl, type SchemaFacts, type TableDesign, type TableSchema } from '../engines/api/schema.js';
import { commitIfTransactional } from '../engines/api/target.js';
import { Failure, isRefusal, quoted, ServerRefusal } from '../errors.js';
import type { Task } from '../job/migration-tasks.js';
import { describeAll } from '../schemas/select.js';
import { parseExpression } from '../sql/expressions/parse.js';
import { type Destination, printCondition } from '../sql/expressions/print.js';
import { idOf, matchName } from '../sql/names.js';
import { isBornWith, targetKeys } from './create.js';
import { alive, apply, fail, finish, type Migration, noteOn, type Table } from './migration.js';
import { ObjectNames } from './object-names.js';

/* The tasks that add keys, indexes and defaults compare the two catalogs, so they never do anything twice. */

/** What the target has before any of them. */
export interface Present extends SchemaFacts {
  keys: ForeignKey[];
  of(table: Table): TableSchema;
  names: ObjectNames;
}

export interface Addition {
  /** For the report. */
  what: string;
  ddl: Ddl;
  /** It is translated SQL. If the target refuses it, it is reported, and the table has not failed. */
  mayBeRefused?: boolean;
}

export async function lookAtTarget(migration: Migration): Promise<Present> {
  const { targets, target, homes, namer, spec, tables } = migration;
  const schemas = [...homes.values()].filter(({ exists }) => exists || !spec.dryRun).map(({ name }) => name);
  const facts = await targets.use((session) => describeAll(session, target.schemas, schemas));
  const unmade = new Set(tables.filter(({ isNew }) => isNew && spec.dryRun).map(({ name }) => idOf(name)));
  const keys = (await targetKeys(migration, tables)).filter(
    ({ table, parent }) => !unmade.has(idOf(table)) && !unmade.has(idOf(parent)),
  );
  const kept = facts.tables.filter(({ name }) => !unmade.has(idOf(name)));
  const byName = new Map(kept.map((table) => [idOf(table.name), table]));
  const of = (table: Table): TableSchema => {
    const found = byName.get(idOf(table.name)) ?? bareTable(table.name);
    return table.isNew && isBornWith(migration, 'key') ? { primaryKey: table.facts.primaryKey, ...found } : found;
  };
  const all = { ...facts, tables: kept, keys };
  return {
    ...all,
    of,
    names: new ObjectNames(
      namer,
      all,
      tables.map(({ name }) => name),
    ),
  };
}

export const designOf = ({ name, columns }: Table): TableDesign => ({ name, columns: [...columns.values()] });

export function nameIn(table: Table, column: string): string {
  const found = table.columns.get(column);
  if (found) return found.name;
  throw new Failure(
    'COLUMN_MISMATCH',
    `The target table has no column for ${quoted(column)}. Add it, or use --droptablesifexists.`,
  );
}

export function destinationOf({ target }: Migration, table: Table): Destination {
  return {
    syntax: target.dialect,
    spelling: target.schemas.spelling,
    column(name) {
      const from = matchName(name, table.source.selection.columns, (column) => column.name);
      const to = from && table.columns.get(from.name);
      return to && { from, to };
    },
  };
}

/** The source's SQL about the table holds for the target as it is. */
export function speaksAlike({ source, target }: Migration, { columns }: Table): boolean {
  return source.endpoint.engine === target.endpoint.engine && [...columns].every(([from, { name }]) => from === name);
}

export function translateCondition(migration: Migration, table: Table, sql: string): string | undefined {
  if (speaksAlike(migration, table)) return sql;
  const parsed = parseExpression(sql, migration.source.schemas.spelling);
  return parsed && printCondition(parsed, destinationOf(migration, table));
}

/** Whether the server would say the same in another run, with any rights. */
function isFinal({ passingCodes }: Dialect, error: unknown): error is ServerRefusal {
  return (
    error instanceof ServerRefusal &&
    error.code !== 'PERMISSION_DENIED' &&
    error.code !== 'LOCK_TIMEOUT' &&
    !passingCodes.includes(error.serverCode)
  );
}

async function commitDdl(migration: Migration, label: string, ddl: Ddl, table?: Table): Promise<void> {
  const { targets, target, spec, notes } = migration;
  const { remaking } = target.schemas;
  try {
    await targets.use(async (session) => {
      if (!remaking || !table || !ddl.clause || spec.dryRun)
        return apply(migration, session, label, ddl).then(() => commitIfTransactional(session));
      await remaking.withConstraints(session, table.name, [ddl.clause]);
      if (ddl.lacks) notes.add(noteOn(label, ddl));
    });
  } catch (error) {
    if (!ddl.otherwise || !isRefusal(error, ddl.otherwise.code)) throw error;
    await commitDdl(migration, label, ddl.otherwise.ddl, table);
  }
}

/** Each addition commits by itself, so one that fails costs no other. Without a table, it is to a schema. */
export async function add(migration: Migration, table: Table | undefined, addition: Addition): Promise<void> {
  const { what, ddl, mayBeRefused } = addition;
  const label = table ? `${what} of ${table.label}` : what;
  try {
    await commitDdl(migration, label, ddl, table);
  } catch (error) {
    if (mayBeRefused && isFinal(migration.target.dialect, error)) migration.notes.add(`${label}. ${error.message}`);
    else
      throw error instanceof ServerRefusal
        ? new Failure(error.code, `Adding ${what} failed. ${error.message}`, error.subject, { cause: error })
        : error;
  }
}

/** Those that copy the table share one copy, unless it is refused. Gives the ones that are left to do. */
async function remakeOnce({ targets, target, spec }: Migration, table: Table, all: Addition[]): Promise<Addition[]> {
  const copying = all.filter(({ ddl }) => ddl.clause && !ddl.lacks);
  const { remaking } = target.schemas;
  if (!remaking || copying.length < 2 || spec.dryRun) return all;
  const clauses = copying.flatMap(({ ddl }) => ddl.clause ?? []);
  try {
    await targets.use((session) => remaking.withConstraints(session, table.name, clauses));
    return all.filter((addition) => !copying.includes(addition));
  } catch (error) {
    if (isFinal(target.dialect, error)) return all;
    throw error;
  }
}

/** Plans in the tables' order, which the names depend on, and then works on the largest first. */
export async function addToEach(
  migration: Migration,
  task: Task,
  plan: (table: Table) => Addition[],
  afterwards?: (table: Table) => Promise<void>,
): Promise<void> {
  const planned = alive(migration).flatMap((table) => {
    try {
      return { table, additions: plan(table) };
    } catch (error) {
      fail(migration, table, task, error);
      return [];
    }
  });
  const work = async ({ table, additions }: (typeof planned)[number]): Promise<void> => {
    for (const addition of await remakeOnce(migration, table, additions)) await add(migration, table, addition);
    await afterwards?.(table);
    finish(migration, table, task);
  };
  planned.sort((a, b) => (b.table.source.estimatedRows ?? 0) - (a.table.source.estimatedRows ?? 0));
  await Promise.all(planned.map((one) => work(one).catch((error: unknown) => fail(migration, one.table, task, error))));
}
