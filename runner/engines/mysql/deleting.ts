import { together } from '../../connection/index.js';
import { Failure, isRefusal, messageOf } from '../../errors.js';
import { displayName, isSameTable } from '../../sql/index.js';
import type { Deletion, TableName } from '../api/index.js';
import { foreignKeysOf, type KeyColumns, withoutKeyChecks } from './foreign-keys.js';
import {
  deleteUnlessTriggered,
  findHiddenKeys,
  grantToSee,
  type HiddenKeysVerdict,
  referredFailure,
} from './hidden-keys.js';
import { ACCESS_DENIED, type MysqlSession } from './session.js';
import { qualified, quote } from './sql.js';

/*
 * Deletes all rows of some tables. With foreign key checks off, a table that the account cannot see could be left with
 * orphans. With them on, the server could cascade into that table, and keys between the deleted rows can fail the
 * DELETE.
 */

export const ROW_IS_REFERENCED = ['1451', '1217'];
/** MariaDB and MySQL give these errors for a cascade that is more than 15 rows deep. */
const CASCADE_TOO_DEEP = ['1030', '1296', '3008'];
/** Each pass scans all remaining rows, so the passes are limited in case of a long chain of rows in random order. */
const MOST_PASSES = 20;

/** A table of a cycle, with its keys to the tables of that cycle. */
interface Member {
  table: TableName;
  keys: KeyColumns[];
}

async function deleteUnchecked(session: MysqlSession, tables: TableName[], firesTriggers: boolean): Promise<void> {
  const deleteFrom = (table: TableName): Promise<unknown> =>
    firesTriggers ? session.run(`DELETE FROM ${qualified(table)}`) : deleteUnlessTriggered(session, table);
  // A deadlock ends the transaction, so a DELETE that was sent behind another could commit by itself.
  if (!session.pipelines || tables.length > 1)
    return withoutKeyChecks(session, async () => {
      for (const table of tables) await deleteFrom(table);
    });
  await together(
    session,
    () => session.run('SET foreign_key_checks = 0'),
    () => deleteFrom(tables[0]),
    () => session.run('SET foreign_key_checks = 1'),
  );
}

async function deleteChecked(session: MysqlSession, table: TableName): Promise<void> {
  await session.run(`DELETE FROM ${qualified(table)}`).catch((error: unknown) => {
    if (!isRefusal(error, ...ROW_IS_REFERENCED)) throw error;
    const child = /fails \((`.*?`\.`.*?`),/.exec(messageOf(error))?.[1].replaceAll('`', '');
    throw referredFailure(table, child ?? 'a table that the account cannot see');
  });
}

/** Runs a deletion so that the server checks it, and then rolls it back together with its cascades. */
async function rehearse(session: MysqlSession, name: string, deletion: () => Promise<void>): Promise<void> {
  await session.run(`SAVEPOINT ${name}`);
  await deletion();
  await session.run(`ROLLBACK TO ${name}`);
}

/**
 * Repeatedly deletes the rows that nothing refers to, and returns true if no row is left. A child usually has a higher
 * id than its parent, so the first pass goes in descending order.
 */
async function deleteLeaves(session: MysqlSession, members: Member[]): Promise<boolean> {
  const deleteFrom = async ({ table, keys }: Member, direction: string): Promise<number> => {
    const own = keys.find(({ parent }) => isSameTable(parent, table));
    const order = own ? ` ORDER BY ${own.pairs.map(([, id]) => `${quote(id)} ${direction}`).join(', ')}` : '';
    return (await session.run(`DELETE IGNORE FROM ${qualified(table)}${order}`)).count;
  };
  try {
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      let deleted = 0;
      for (const member of members) deleted += await deleteFrom(member, pass % 2 === 0 ? 'DESC' : 'ASC');
      if (deleted === 0) break;
    }
    for (const { table } of members) await session.run(`DELETE FROM ${qualified(table)}`);
    return true;
  } catch (error) {
    if (isRefusal(error, ...ROW_IS_REFERENCED, ...CASCADE_TOO_DEEP, ...ACCESS_DENIED)) return false;
    throw error;
  }
}

/**
 * Clears the columns by which the rows refer to each other. With IGNORE, a NOT NULL column gets its type's zero value.
 */
async function detach(session: MysqlSession, members: Member[]): Promise<void> {
  for (const { table, keys } of members) {
    const toTable = members.flatMap((member) => member.keys.filter(({ parent }) => isSameTable(parent, table)));
    const referred = toTable.flatMap(({ pairs }) => pairs.map(([, parentColumn]) => parentColumn));
    const referring = new Set(keys.flatMap(({ pairs }) => pairs.map(([column]) => column)));
    const cleared = [...referring]
      .filter((column) => !referred.includes(column))
      .map((name) => `${quote(name)} = NULL`);
    if (cleared.length === 0) continue;
    if (await session.queryIfAllowed(`UPDATE IGNORE ${qualified(table)} SET ${cleared.join(', ')}`)) continue;
    throw new Failure(
      'AFFECTS_OTHER_TABLES',
      `Cannot replace the rows of ${displayName(table)}: some of them stay referred to, and the account cannot see whether ` +
        `by another table. Run: GRANT UPDATE ON ${qualified(table)} TO ${session.account}, or ${grantToSee(session)}`,
      { side: 'target', table: displayName(table) },
    );
  }
}

/** Empties one table, or the tables of a cycle, so that the server checks every key that refers to them from outside. */
async function deleteWithKeys(session: MysqlSession, layer: TableName[]): Promise<void> {
  const members: Member[] = [];
  for (const table of layer) {
    const keys = await foreignKeysOf(session, table);
    members.push({ table, keys: keys.filter(({ parent }) => layer.some((other) => isSameTable(other, parent))) });
  }
  const deleteAll = async (): Promise<void> => {
    for (const table of layer) await deleteChecked(session, table);
  };
  if (members.every(({ keys }) => keys.length === 0)) return deleteAll();
  if (await deleteLeaves(session, members)) return;
  await rehearse(session, 'cycle', async () => {
    await withoutKeyChecks(session, () => detach(session, members));
    await deleteAll();
  });
  await deleteUnchecked(session, layer, true);
}

/** Empties one table, or the tables of a cycle. The `verdicts` are those on their hidden keys. */
export async function deleteLayer(
  session: MysqlSession,
  layer: TableName[],
  { firesTriggers }: Deletion,
  verdicts: HiddenKeysVerdict[],
): Promise<void> {
  if (verdicts.includes('unknown')) await rehearse(session, 'rehearsal', () => deleteWithKeys(session, layer));
  if (verdicts.includes('none that cascade') && !verdicts.includes('unknown')) await deleteWithKeys(session, layer);
  else await deleteUnchecked(session, layer, firesTriggers);
}

/** `layers` has children first, and the tables of a cycle together. */
export async function deleteRows(session: MysqlSession, layers: TableName[][], deletion: Deletion): Promise<void> {
  for (const layer of layers) {
    const verdicts: HiddenKeysVerdict[] = [];
    for (const table of layer) verdicts.push(await findHiddenKeys(session, table, deletion));
    await deleteLayer(session, layer, deletion, verdicts);
  }
}

/** Deletes some rows of a table that refers to itself, children before their parents, as far as that is possible. */
export async function deleteUnreferred(
  session: MysqlSession,
  table: TableName,
  where: string,
  key: string[],
): Promise<number> {
  let deleted = 0;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const order = key.map((name) => `${quote(name)} ${pass % 2 === 0 ? 'DESC' : 'ASC'}`).join(', ');
    const { count } = await session.run(`DELETE IGNORE FROM ${qualified(table)} WHERE ${where} ORDER BY ${order}`);
    if (count === 0) break;
    deleted += count;
  }
  return deleted;
}
