import { notNull } from '../../codec/index.js';
import { together } from '../../connection/index.js';
import { Failure, isRefusal, unlessRefused } from '../../errors.js';
import { codeOf, displayName, isSameTable } from '../../sql/index.js';
import type { Catalog, Deletion, ForeignKey, KeyAction, TableName } from '../api/index.js';
import { ACCESS_DENIED, type MysqlSession } from './session.js';
import { dialect, isTable, literal, qualified, quote } from './sql.js';

/*
 * The catalog shows a foreign key only to an account with a right on the referring table. Without the TRIGGER right,
 * MySQL hides a trigger altogether, and MariaDB hides its body. This file finds such hidden keys and triggers in other
 * ways.
 */

/** What is known of the keys that refer to a table and that the catalog does not show. */
export type HiddenKeysVerdict = 'none' | 'none that cascade' | 'unknown';

type Change = 'DELETE' | 'UPDATE';

/** The bits of a key's type in InnoDB's list, for CASCADE and for SET NULL. */
const ACTION_BITS = { DELETE: [1, 2], UPDATE: [4, 8] };
const UNNAMED = '(hidden without PROCESS)';

const WRITING_STATEMENTS = [
  'insert',
  'insert_select',
  'replace',
  'replace_select',
  'update',
  'update_multi',
  'delete',
  'delete_multi',
].map((name) => `Com_${name}`);

export const grantToSee = ({ account }: MysqlSession): string => `GRANT PROCESS ON *.* TO ${account}`;

export function referredFailure(table: TableName, by: string): Failure {
  return new Failure(
    'AFFECTS_OTHER_TABLES',
    `Cannot replace the rows of ${displayName(table)}, since foreign keys in ${by} refer to them. Drop the keys for the load, or append.`,
    { side: 'target', table: displayName(table) },
  );
}

/**
 * Reads from InnoDB's own list the foreign keys to a table, except those in the `known` tables. Returns undefined if
 * the account may not read that list.
 */
async function listedKeys(
  session: MysqlSession,
  parent: TableName,
  known: TableName[],
): Promise<ForeignKey[] | undefined> {
  // MariaDB lists a table under the names of its folder and its file.
  const spelled = (name: string): string =>
    `CAST(${session.isMariaDb ? `CONVERT(${literal(name)} USING filename)` : literal(name)} AS BINARY)`;
  const is = (column: string, { schema, name }: TableName): string => {
    const path = `CONCAT(${spelled(schema)}, '/', ${spelled(name)})`;
    return `IF(@@lower_case_table_names > 0, LOWER(${column}) = LOWER(CONVERT(${path} USING utf8mb4)), CAST(${column} AS BINARY) = ${path})`;
  };
  const list = `information_schema.${session.isMariaDb ? 'INNODB_SYS_FOREIGN' : 'INNODB_FOREIGN'}`;
  const found = await session.queryIfAllowed(`SELECT ID, FOR_NAME, TYPE FROM ${list}
    WHERE ${[is('REF_NAME', parent), ...known.map((table) => `NOT ${is('FOR_NAME', table)}`)].join(' AND ')}`);
  if (!found) return undefined;
  const keys: ForeignKey[] = [];
  for (const [id, path, type] of notNull(found)) {
    const pairs = notNull(
      await session.query(`SELECT FOR_COL_NAME, REF_COL_NAME FROM ${list}_COLS WHERE ID = ${literal(id)} ORDER BY POS`),
    );
    const actionOn = (change: Change): KeyAction => {
      const [cascades, setsNull] = ACTION_BITS[change].map((bit) => Number(type) & bit);
      return cascades ? 'CASCADE' : setsNull ? 'SET NULL' : 'NO ACTION';
    };
    const [schema, ...name] = path.split('/');
    keys.push({
      name: id.slice(id.indexOf('/') + 1),
      table: { schema, name: name.join('/') },
      columns: pairs.map(([column]) => column),
      parent,
      parentColumns: pairs.map(([, column]) => column),
      onDelete: actionOn('DELETE'),
      onUpdate: actionOn('UPDATE'),
      mode: 'trusted',
    });
  }
  return keys;
}

/** Returns how much the sum of some session status counters grows during the work, which is one command. */
async function counting(session: MysqlSession, counters: string[], work: () => Promise<unknown>): Promise<number> {
  const total = async (): Promise<number> => {
    const rows = await session.query(
      `SHOW SESSION STATUS WHERE Variable_name IN (${counters.map(literal).join(', ')})`,
    );
    return rows.reduce((sum, [, value]) => sum + Number(value), 0);
  };
  const [before, , after] = await together(session, total, work, total);
  return after - before;
}

/**
 * Counts the other tables that a statement could change. To prepare it, MariaDB opens every table that its cascades and
 * triggers could reach, even those that the account cannot see.
 */
async function othersOpenedBy(session: MysqlSession, statement: string): Promise<number> {
  const prepare = (): Promise<void> =>
    session.prepare(statement).then(
      (prepared) => prepared.close(),
      // A missing right is ignored here. The code that needs the right reports it with its GRANT.
      (error: Error) => (isRefusal(error, ...ACCESS_DENIED) ? undefined : Promise.reject(error)),
    );
  const count = async (): Promise<number> =>
    (await counting(session, ['Table_open_cache_hits', 'Table_open_cache_misses'], prepare)) - 1;
  // The first use of a table also opens the statistics tables, so a count above zero is taken again.
  return (await count()) === 0 ? 0 : count();
}

/** The tables that the keys in the catalog would carry a change to, which may include the table itself. */
async function visibleCascades(session: MysqlSession, table: TableName, change: Change): Promise<TableName[]> {
  const keys =
    (await session.query(`SELECT CONSTRAINT_SCHEMA, TABLE_NAME, UNIQUE_CONSTRAINT_SCHEMA, REFERENCED_TABLE_NAME
    FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE ${change}_RULE NOT IN ('RESTRICT', 'NO ACTION')`)) as string[][];
  const reached: TableName[] = [];
  const follow = (parent: TableName): void => {
    for (const [schema, name, parentSchema, parentName] of keys) {
      const child = { schema, name };
      if (!isSameTable({ schema: parentSchema, name: parentName }, parent)) continue;
      if (reached.some((other) => isSameTable(other, child))) continue;
      reached.push(child);
      follow(child);
    }
  };
  follow(table);
  return reached;
}

/** Overestimates the number of tables that triggers open. A procedure call or a hidden body may open any number. */
function tablesUsedBy(bodies: string[]): number {
  const code = bodies.map((body) => codeOf(dialect, body)).join(' ');
  if (bodies.includes('') || /\bCALL\b/i.test(code)) return Infinity;
  return code.match(/\b(INSERT|REPLACE|UPDATE|FROM|JOIN)\b/gi)?.length ?? 0;
}

/**
 * Tells whether a statement could change more tables than the catalog accounts for. Returns undefined if that is
 * unknown.
 */
async function reachesHiddenTables(
  session: MysqlSession,
  table: TableName,
  change: Change,
  statement = `DELETE FROM ${qualified(table)}`,
): Promise<boolean | undefined> {
  if (!session.isMariaDb) return undefined;
  const opened = await othersOpenedBy(session, statement);
  // A proxy may have asked another server for the counters, which then miss even the table itself.
  if (opened <= 0) return opened === 0 ? false : undefined;
  const visible = await visibleCascades(session, table, change);
  if (opened <= visible.length) return false;
  const bodies: string[] = [];
  for (const reached of [table, ...visible]) {
    const found = await session.values(`SELECT COALESCE(ACTION_STATEMENT, '') FROM information_schema.TRIGGERS
      WHERE EVENT_MANIPULATION = '${change}' AND ${isTable(reached, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')}`);
    bodies.push(...found);
  }
  return opened > visible.length + tablesUsedBy(bodies) ? true : undefined;
}

/**
 * Fails if a hidden key is known to refer to the table, or if DELETE is known to reach a hidden table. It changes
 * nothing.
 */
export async function findHiddenKeys(
  session: MysqlSession,
  table: TableName,
  { tables }: Deletion,
): Promise<HiddenKeysVerdict> {
  const keys = await listedKeys(session, table, tables);
  if (keys?.length) throw referredFailure(table, [...new Set(keys.map((key) => displayName(key.table)))].join(', '));
  if (keys) return 'none';
  const reaches = await reachesHiddenTables(session, table, 'DELETE');
  if (!reaches) return reaches === false ? 'none that cascade' : 'unknown';
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `Cannot replace the rows of ${displayName(table)}: DELETE would set off a foreign key or a trigger that the account ` +
      `cannot see. Drop it for the load, or append. To learn which it is, run: ${grantToSee(session)}`,
    { side: 'target', table: displayName(table) },
  );
}

/**
 * Lists the hidden keys to a table. If InnoDB's list cannot be read, a key shows only by its action, and is assumed to
 * refer to any of the table's indexed columns.
 */
export async function hiddenKeysTo(
  session: MysqlSession,
  parent: TableName,
  known: TableName[],
): Promise<ForeignKey[]> {
  const listed = await listedKeys(session, parent, known);
  if (listed) return listed;
  const indexed = await session.values(
    `SELECT DISTINCT COLUMN_NAME FROM information_schema.STATISTICS WHERE ${isTable(parent)}`,
  );
  const update = indexed[0] && `UPDATE ${qualified(parent)} SET ${quote(indexed[0])} = ?`;
  const onDelete = (await reachesHiddenTables(session, parent, 'DELETE')) ? 'CASCADE' : 'NO ACTION';
  const onUpdate = update && (await reachesHiddenTables(session, parent, 'UPDATE', update)) ? 'CASCADE' : 'NO ACTION';
  if (onDelete === 'NO ACTION' && onUpdate === 'NO ACTION') return [];
  const table = { schema: '?', name: UNNAMED };
  return [
    { name: UNNAMED, table, columns: indexed, parent, parentColumns: indexed, onDelete, onUpdate, mode: 'trusted' },
  ];
}

/** Whether hidden keys might cascade from the table, although `hiddenKeysTo` cannot tell that they do. */
export async function mayHideCascades(session: MysqlSession, table: TableName, column: string): Promise<boolean> {
  if (!(await mayHideKeys(session)) || (await listedKeys(session, table, []))) return false;
  const update = `UPDATE ${qualified(table)} SET ${quote(column)} = ?`;
  if ((await reachesHiddenTables(session, table, 'DELETE')) === undefined) return true;
  const mayUpdate = await unlessRefused(session.check(update).then(() => true));
  return mayUpdate === true && (await reachesHiddenTables(session, table, 'UPDATE', update)) === undefined;
}

/** Runs a DELETE, and fails if a trigger wrote something meanwhile. The session's counters include a trigger's statements. */
export async function deleteUnlessTriggered(session: MysqlSession, table: TableName): Promise<void> {
  const writes = await counting(session, WRITING_STATEMENTS, () => session.run(`DELETE FROM ${qualified(table)}`));
  if (writes <= 1) return;
  throw new Failure(
    'AFFECTS_OTHER_TABLES',
    `Cannot replace the rows of ${displayName(table)}: DELETE fires a trigger that the account cannot see. Add --publish delete to accept that.`,
    { side: 'target', table: displayName(table) },
  );
}

/** The catalog shows only the tables on which the account has some right. */
export async function mayHideKeys(catalog: Pick<Catalog, 'query'>): Promise<boolean> {
  const rights = await catalog.query(`SELECT 1 FROM information_schema.USER_PRIVILEGES
    WHERE REPLACE(GRANTEE, '''', '') = CURRENT_USER() AND PRIVILEGE_TYPE IN ('INSERT', 'UPDATE', 'DELETE', 'REFERENCES')`);
  return rights.length === 0;
}
