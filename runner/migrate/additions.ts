import { commitIfTransactional, type Ddl, type Dialect } from '../engines/api/index.js';
import { Failure, isRefusal, ServerRefusal, type Subject } from '../errors.js';
import type { Task } from '../job/index.js';
import { displayName } from '../sql/index.js';
import { noteOn, runDdl } from './ddl.js';
import { activeTables, fail, finish, type Migration } from './migration.js';
import type { Table } from './table.js';
/** A key, index, default, check or sequence that is added to the target after the load. */
export interface Addition {
  /** Names the object in the report. */
  what: string;
  ddl: Ddl;
  /**
   * The DDL holds translated SQL that the target may refuse. A refusal is then reported, and does not fail the table.
   */
  mayBeRefused?: boolean;
}

/** Whether the server would refuse the statement again in another run, whatever rights the account had. */
function isPermanentRefusal({ passingCodes }: Dialect, error: unknown): error is ServerRefusal {
  return (
    error instanceof ServerRefusal &&
    error.code !== 'PERMISSION_DENIED' &&
    error.code !== 'LOCK_TIMEOUT' &&
    !passingCodes.includes(error.serverCode)
  );
}

/** Runs and commits the DDL, or its fallback if the server refuses it with the code that the fallback is for. */
async function commitDdl(migration: Migration, label: string, ddl: Ddl, table?: Table): Promise<void> {
  const { targets, target, spec, notes } = migration;
  const { remaking } = target.schemas;
  try {
    await targets.use(async (session) => {
      if (remaking && table && ddl.clause && !spec.dryRun) {
        await remaking.withConstraints(session, table.name, [ddl.clause]);
        if (ddl.lacks) notes.add(noteOn(label, ddl));
      } else {
        await runDdl(migration, session, label, ddl);
        await commitIfTransactional(session);
      }
    });
  } catch (error) {
    if (!ddl.otherwise || !isRefusal(error, ddl.otherwise.code)) throw error;
    await commitDdl(migration, label, ddl.otherwise.ddl, table);
  }
}

/**
 * Each addition commits on its own, so one that fails does not undo another. `table` is absent for an object that
 * belongs to a schema, such as a sequence.
 */
export async function add(migration: Migration, table: Table | undefined, addition: Addition): Promise<void> {
  const { what, ddl, mayBeRefused } = addition;
  const label = table ? `${what} of ${table.label}` : what;
  try {
    await commitDdl(migration, label, ddl, table);
  } catch (error) {
    if (!(error instanceof ServerRefusal)) throw error;
    const { code, message, subject } = error;
    if (mayBeRefused && isPermanentRefusal(migration.target.dialect, error)) {
      migration.notes.add(`${label}. ${message}`);
      return;
    }
    const about: Subject = { side: 'target', table: table && displayName(table.name), ...subject };
    throw new Failure(code, `Adding ${what} failed. ${message}`, about, { cause: error });
  }
}

/**
 * Some engines add a constraint by copying the whole table, so several such additions share one copy. If the server
 * refuses that, they are left to be tried one by one. Gives the additions that are still to be done.
 */
async function addInOneCopy({ targets, target, spec }: Migration, table: Table, all: Addition[]): Promise<Addition[]> {
  const copying = all.filter(({ ddl }) => ddl.clause && !ddl.lacks);
  const { remaking } = target.schemas;
  if (!remaking || copying.length < 2 || spec.dryRun) return all;
  const clauses = copying.flatMap(({ ddl }) => ddl.clause ?? []);
  try {
    await targets.use((session) => remaking.withConstraints(session, table.name, clauses));
    return all.filter((addition) => !copying.includes(addition));
  } catch (error) {
    if (isPermanentRefusal(target.dialect, error)) return all;
    throw error;
  }
}

/**
 * Runs a task that adds objects to each table. The additions are planned in the tables' order, since the names that
 * they get depend on it. The work then starts with the largest table.
 */
export async function addToEach(
  migration: Migration,
  task: Task,
  plan: (table: Table) => Addition[],
  afterwards?: (table: Table) => Promise<void>,
): Promise<void> {
  const planned = activeTables(migration).flatMap((table) => {
    try {
      return { table, additions: plan(table) };
    } catch (error) {
      fail(migration, table, task, error);
      return [];
    }
  });
  const work = async ({ table, additions }: (typeof planned)[number]): Promise<void> => {
    for (const addition of await addInOneCopy(migration, table, additions)) await add(migration, table, addition);
    await afterwards?.(table);
    finish(migration, table, task);
  };
  planned.sort((a, b) => (b.table.source.estimatedRows ?? 0) - (a.table.source.estimatedRows ?? 0));
  await Promise.all(planned.map((one) => work(one).catch((error: unknown) => fail(migration, one.table, task, error))));
}
