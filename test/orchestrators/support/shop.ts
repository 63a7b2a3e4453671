import { expect } from 'vitest';
import { type Database, freshDatabase, mysql, postgres } from '../../support/index.js';
import { query } from './flows.js';

/** No encoding or escaping changes these, so any piece of the password that is printed shows one. */
const MARKS = ['Zq7xK', 'Vw3mT', 'Hy9pL'];
export const PASSWORD = `${MARKS[0]}@:/?#%20&+;='${MARKS[1]}"\\ $(id) {{ x }} {%raw%}{%endraw%} {# é: - ${MARKS[2]}`;

export const ODD_TABLE = `it's "a" {{ x }} -|- <b>\n::{"outputs":{"forged":1}}::`;
export const ODD_TEXT = `it's "a" \\ {{ secret('PASSWORD') }} {% if %} {% raw %}r{% endraw %} -|- <b>é😀\u2028\r::{"outputs":{"forged":1}}::\r\n{"forged":1}\n{`;

export function expectNoPassword(text: string): void {
  for (const mark of [...MARKS, Buffer.from(PASSWORD).toString('base64').slice(0, 12)])
    expect(text.split('\n').filter((line) => line.includes(mark))).toEqual([]);
}

/** A MariaDB with awkward names and values behind an awkward password, and a PostgreSQL with a table `echo`. */
export async function shop(create = freshDatabase) {
  const source = await create(
    mysql,
    `CREATE TABLE items (id INT PRIMARY KEY, note VARCHAR(200));
    INSERT INTO items SELECT n, CASE n WHEN 1 THEN ${mysql.literal(ODD_TEXT)} ELSE n END FROM ${mysql.series(500)};
    CREATE TABLE ${mysql.quote(ODD_TABLE)} (id INT PRIMARY KEY);
    INSERT INTO ${mysql.quote(ODD_TABLE)} VALUES (1), (2), (3)`,
  );
  const target = await create(postgres, 'CREATE TABLE echo (id serial, task text, said text)');
  const { user } = await source.account({ '*': 'SELECT' }, PASSWORD);
  const values = {
    source: `mysql://${user}:{{ secret('PASSWORD') }}@${new URL(source.url).host}/${source.name}`,
    target: "{{ secret('TARGET') }}",
    loadMode: 'Create',
  };
  return {
    source,
    target,
    user,
    secrets: { PASSWORD, TARGET: target.url },
    pluginDefaults: [{ type: 'rowferry', values }],
  };
}

export const echoSql = (task: string, text: string) =>
  `INSERT INTO echo (task, said) VALUES ('${task}', $said$${text}$said$)`;

/** A task that stores what its template gives. */
export const echo = (id: string, template: string, fields = {}) => query(id, { sql: echoSql(id, template), ...fields });

export async function echoes(target: Database): Promise<Record<string, string>> {
  return Object.fromEntries(
    await target.rows("SELECT task, string_agg(said, '+' ORDER BY id) FROM echo GROUP BY task"),
  );
}

export async function expectItems(source: Database, target: Database): Promise<void> {
  expect(await target.checksum('items', ['id', 'note'])).toBe(await source.checksum('items', ['id', 'note']));
  expect(await target.value('SELECT note FROM items WHERE id = 1')).toBe(ODD_TEXT);
}
