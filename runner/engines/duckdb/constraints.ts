import { notNull } from '../../codec/index.js';
import { Failure, ServerRefusal } from '../../errors.js';
import {
  foreignKeyClause,
  isSameTable,
  orphanFailure,
  orphansOf,
  parentsFirst,
  refersToItself,
  undeferred,
  withActions,
  withDescendants,
} from '../../sql/index.js';
import {
  commitIfTransactional,
  ddl,
  type Ddl,
  type ForeignKey,
  none,
  REMAKING,
  type TableName,
  type Target,
} from '../api/index.js';
import { about } from './catalog.js';
import { foreignKeys } from './describe.js';
import { rebuild } from './rebuild.js';
import { byLevel } from './self-references.js';
import { dialect, qualified } from './sql.js';
import type { DuckdbTarget } from './target.js';

const CHECK = 'CHECK ';

export function constraint(table: TableName, clause: string): Ddl {
  return { ...ddl(`ALTER TABLE ${qualified(table)} ADD ${clause}`), clause };
}

export function addForeignKey(key: ForeignKey): Ddl {
  if (key.mode === 'disabled') return none('DuckDB has no disabled keys');
  if (key.table.schema !== key.parent.schema) return none('DuckDB has no keys between schemas');
  return withActions(key, { onDelete: [], onUpdate: [] }, (plain) =>
    undeferred(plain, (immediate) => constraint(key.table, foreignKeyClause(dialect, immediate))),
  );
}

/**
 * DuckDB does not keep a check's name, so checks are compared by expression. It prints a check in the same way as it
 * names a result column that has that expression.
 */
async function hasCheck(target: Target, table: TableName, clause: string): Promise<boolean> {
  const found = await target.query(`SELECT 1 FROM duckdb_constraints() WHERE ${about(table)} AND expression IN
    (SELECT column_name FROM (DESCRIBE SELECT ${clause.slice(CHECK.length)} FROM ${qualified(table)}))`);
  return found.length > 0;
}

export async function rebuildWithConstraints(target: Target, table: TableName, wanted: string[]): Promise<void> {
  await target.lock(REMAKING, true);
  const clauses: string[] = [];
  for (const clause of wanted)
    if (!clause.startsWith(CHECK) || !(await hasCheck(target, table, clause))) clauses.push(clause);
  if (clauses.length > 0)
    await rebuild(target as DuckdbTarget, [{ table, clauses }], await foreignKeys(target, table.schema));
  await commitIfTransactional(target);
}

/** DuckDB finds the parent's key only if the columns are listed in that key's order, so they are reordered to match. */
async function inParentsOrder(target: Target, key: ForeignKey): Promise<ForeignKey> {
  if (key.columns.length === 1) return key;
  const found = notNull(
    await target.query(`SELECT to_json(constraint_column_names) FROM duckdb_constraints()
    WHERE ${about(key.parent)} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')`),
  );
  const parentColumns = found
    .map(([json]) => JSON.parse(json) as string[])
    .find((names) => names.length === key.columns.length && names.every((name) => key.parentColumns.includes(name)));
  if (!parentColumns) return key;
  return { ...key, parentColumns, columns: parentColumns.map((name) => key.columns[key.parentColumns.indexOf(name)]) };
}

/** Decides whether the key can be added, given the keys in `accepted`, which exist or have already been accepted. */
async function planKey(target: DuckdbTarget, key: ForeignKey, accepted: ForeignKey[]): Promise<Ddl | Failure> {
  const made = addForeignKey(await inParentsOrder(target, key));
  if (!made.clause) return made;
  const { table, parent } = key;
  if (!refersToItself(key) && withDescendants([table], accepted).some((found) => isSameTable(found, parent)))
    return none('it would close a cycle, which DuckDB cannot have');
  const [orphan] = await target.query(dialect.limit(orphansOf(dialect, key, table), 1));
  if (orphan && key.mode === 'trusted') return orphanFailure(key, orphan);
  if (orphan) return none('some rows break it, and DuckDB checks them all');
  if (!refersToItself(key)) return made;
  const own = accepted.filter((other) => isSameTable(other.table, table) && refersToItself(other));
  const obstacle = await byLevel(target, qualified(table), [...own, key]);
  return obstacle ? none(obstacle) : made;
}

/**
 * Adds foreign keys by rebuilding their tables. Parents are rebuilt first, so that no table is copied a second time
 * because of its parent. Each table is committed separately.
 */
export async function rebuildWithKeys(session: Target, wanted: ForeignKey[]): Promise<Map<ForeignKey, Ddl | Failure>> {
  const target = session as DuckdbTarget;
  const present: ForeignKey[] = [];
  for (const schema of new Set(wanted.map(({ table }) => table.schema)))
    present.push(...(await foreignKeys(target, schema)));
  const outcomes = new Map<ForeignKey, Ddl | Failure>();
  const accepted = [...present];
  const gains = new Map<string, { table: TableName; keys: ForeignKey[]; clauses: string[] }>();
  for (const key of wanted) {
    const outcome = await planKey(target, key, accepted).catch(asOutcome);
    outcomes.set(key, outcome);
    if (outcome instanceof Failure || !outcome.clause) continue;
    accepted.push(key);
    const { keys = [], clauses = [] } = gains.get(qualified(key.table)) ?? {};
    gains.set(qualified(key.table), { table: key.table, keys: [...keys, key], clauses: [...clauses, outcome.clause] });
  }
  for (const { table, keys, clauses } of parentsFirst([...gains.values()], (gain) => gain.table, accepted)!) {
    try {
      await rebuild(target, [{ table, clauses }], [...present, ...keys]);
      await target.commit();
      present.push(...keys);
    } catch (error) {
      for (const key of keys) outcomes.set(key, asOutcome(error));
      await target.rollBack();
    }
  }
  return outcomes;
}

function asOutcome(error: unknown): Failure {
  if (error instanceof ServerRefusal)
    return new Failure('SERVER_REFUSED', `Adding its foreign keys failed. ${error.message}`, error.subject, {
      cause: error,
    });
  throw error;
}
