import { together } from '../../connection/index.js';
import { unlessRefused } from '../../errors.js';
import type { Column } from '../../types/index.js';
import type { TableName } from '../api/index.js';
import type { MysqlSession } from './session.js';
import { qualified, quote } from './sql.js';

/*
 * The catalog, and SHOW CREATE TABLE too, print "?" for each character past U+FFFF in the labels of an ENUM or a SET.
 * Only a value of the type shows such a label as it is.
 */

const ESCAPES: Record<string, string> = { '\0': '\\0', '\n': '\\n', '\r': '\\r', '\\': '\\\\', "'": "''" };
const QUOTED_LABEL = /'(?:[^'\\]|''|\\[^])*'/g;

/** The number by which the server stores a label. */
const numberOf = (place: number, isSet: boolean): string => String(isSet ? 1n << BigInt(place) : place + 1);

/** MariaDB lets a variable take a column's type, so no row has to hold the label. */
async function fromVariable(
  session: MysqlSession,
  table: TableName,
  name: string,
  numbers: string[],
): Promise<(string | undefined)[]> {
  const variables = numbers.map((_, i) => `label${i}`);
  const declared = numbers.map(
    (number, i) => `DECLARE ${variables[i]} TYPE OF ${qualified(table)}.${quote(name)} DEFAULT ${number};`,
  );
  const texts = variables.map((variable) => `CONVERT(${variable} USING utf8mb4)`);
  // Other tables may be described at the same time, so nothing must come between setting the variable and reading it.
  const [, labels] = await together(
    session,
    () => session.run(`BEGIN NOT ATOMIC ${declared.join(' ')} SET @rowferry_labels = JSON_ARRAY(${texts.join()}); END`),
    () => session.value('SELECT @rowferry_labels'),
  );
  return JSON.parse(labels!) as string[];
}

/** A SET's value lists its members in the order of their bits. */
async function fromRow(
  session: MysqlSession,
  table: TableName,
  name: string,
  number: string,
  isSet: boolean,
): Promise<string | undefined> {
  const column = quote(name);
  const member = `SUBSTRING_INDEX(SUBSTRING_INDEX(${column}, ',', BIT_COUNT((${column} + 0) & (${number} - 1)) + 1), ',', -1)`;
  const [label, condition] = isSet ? [member, `(${column} + 0) & ${number}`] : [column, `${column} = ${number}`];
  const rows = await session.queryIfAllowed(`SELECT ${label} FROM ${qualified(table)} WHERE ${condition} LIMIT 1`);
  return rows?.[0]?.[0] ?? undefined;
}

/** Returns the column with its exact labels. `labelsInDoubt` is set if some could not be found. */
export async function withTrueLabels(session: MysqlSession, table: TableName, column: Column): Promise<Column> {
  const { name, type, native } = column;
  if (type.kind !== 'text' || !type.labels || !/ CHARACTER SET (utf8mb4|utf16\w*|utf32|gb18030) /.test(native))
    return column;
  const places = type.labels.flatMap((label, place) => (label.includes('?') ? place : []));
  if (places.length === 0) return column;

  const isSet = type.set === true;
  const numbers = places.map((place) => numberOf(place, isSet));
  // The account may lack SELECT, and a proxy or the server's `sql_mode` may not take a compound statement.
  const found = (session.isMariaDb && (await unlessRefused(fromVariable(session, table, name, numbers)))) || [];
  for (const [i, number] of numbers.entries()) found[i] ??= await fromRow(session, table, name, number, isSet);

  const labels = type.labels.map((printed, place) => found[places.indexOf(place)] ?? printed);
  const spelled = labels.map((label) => `'${[...label].map((character) => ESCAPES[character] ?? character).join('')}'`);
  return {
    ...column,
    type: { ...type, labels },
    native: native.replace(QUOTED_LABEL, () => spelled.shift()!),
    labelsInDoubt: found.includes(undefined),
  };
}
