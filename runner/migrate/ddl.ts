import type { Ddl, Target } from '../engines/api/index.js';
import type { Migration } from './migration.js';

/**
 * Whether CREATE TABLE itself declares the primary key or the counter. They are usually added after the load, but some
 * engines cannot add them later, or would copy the whole table to do so.
 */
export function isCreatedWith({ spec, target }: Migration, what: 'key' | 'counter'): boolean {
  return target.schemas.bornWith.includes(what) && spec.tasks.includes(what === 'key' ? 'copy_pk' : 'copy_default');
}

/** Writes the report's line for an object that the target gets in another form, or not at all. */
export function noteOn(what: string, { statements, lacks }: Ddl): string {
  return statements.length > 0 ? `${what} differs: ${lacks}` : `${what}, as ${lacks}`;
}

/** Runs DDL in the session's transaction, or prints it in a dry run. `what` names the object in the report. */
export async function runDdl(migration: Migration, target: Target, what: string, ddl: Ddl): Promise<void> {
  const { statements, lacks } = ddl;
  const { spec, log } = migration;
  if (spec.dryRun) for (const statement of statements) log.summary(`DDL : ${log.redactor.mask(statement)};`);
  else await target.execute(statements);
  if (lacks) migration.notes.add(noteOn(what, ddl));
}

/**
 * DDL locks the tables that it touches, so two statements on the same table would block each other or deadlock. This
 * works on the items concurrently, except that those which touch the same table run one after another, in their order.
 */
export async function serializeByTable<T>(
  items: T[],
  touches: (item: T) => string[],
  work: (item: T) => Promise<void>,
): Promise<void> {
  const latest = new Map<string, Promise<void>>();
  const all = items.map((item) => {
    const ids = touches(item);
    const done = Promise.all(ids.flatMap((id) => latest.get(id) ?? [])).then(() => work(item));
    for (const id of ids) latest.set(id, done);
    return done;
  });
  await Promise.all(all);
}
