import { askEach } from '../../../connection/index.js';
import { shorten } from '../../../errors.js';
import type { TableName } from '../../api/index.js';
import type { MysqlSession } from '../session.js';
import { qualified, quote } from '../sql.js';

/* A table's definition, as SHOW CREATE TABLE prints it. Each column, index and constraint has a line of its own. */

export async function definitionOf(session: MysqlSession, table: TableName): Promise<string | undefined> {
  return (await session.queryIfAllowed(`SHOW CREATE TABLE ${qualified(table)}`))?.[0][1] ?? undefined;
}

/** Empties the comments, defaults and labels, which may hold any words. */
export const withoutTexts = (definition: string): string =>
  definition.replace(/(`(?:[^`]|``)*`)|'(?:[^'\\]|\\.|'')*'/g, (_, name?: string) => name ?? "''");

/** A column, an index or a constraint without the indent and the comma of its line. */
export const itemIn = (line: string): string => line.trim().replace(/,$/, '');

/** Leaves out what a copy is meant to have otherwise: its name, the names made from that, and its counter. */
function comparableLines(definition: string, table: TableName): string[] {
  return definition
    .replace(`CREATE TABLE ${quote(table.name)}`, '')
    .replaceAll(`CONSTRAINT ${quote(table.name).slice(0, -1)}_chk_`, 'CONSTRAINT `chk_')
    .replace(/(\n\) .*?ENGINE=\w+) AUTO_INCREMENT=\d+/, '$1')
    .split('\n')
    .map(itemIn);
}

/** A rename cannot be rolled back, so the finished shadow table is compared with the table beforehand. */
export async function differenceOfCopy(
  session: MysqlSession,
  table: TableName,
  shadow: TableName,
): Promise<string | undefined> {
  const [own, copy] = await askEach(session, [table, shadow], async (one) =>
    comparableLines((await definitionOf(session, one)) ?? '', one),
  );
  const line = own.find((one) => !copy.includes(one)) ?? copy.find((one) => !own.includes(one));
  return line === undefined ? undefined : `its copy differs from it in ${shorten(line, 120)}`;
}
