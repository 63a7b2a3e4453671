import { createHash } from 'node:crypto';
import type { Column } from '../../types/index.js';
import type { ShadowTable, TableName } from '../api/index.js';
import type { MysqlSession } from './session.js';
import { isTable, literal, qualified, quote } from './sql.js';

/** InnoDB's list of foreign keys encodes any other characters in a name, so only such plain names can be looked up. */
const PLAIN_NAME = /^\w+$/;

async function keyObstacle(session: MysqlSession, table: TableName): Promise<string | undefined> {
  if (!PLAIN_NAME.test(table.schema + table.name)) return 'foreign keys to a name like this cannot be looked up';
  const keys = await session.query(`
    SELECT SUBSTRING_INDEX(ID, '/', -1) FROM information_schema.${session.isMariaDb ? 'INNODB_SYS_FOREIGN' : 'INNODB_FOREIGN'}
    WHERE ${literal(`${table.schema}/${table.name}`.toLowerCase())} IN (LOWER(FOR_NAME), LOWER(REF_NAME)) ORDER BY 1`);
  return keys.length > 0 ? `it takes part in the foreign key ${keys[0][0]}` : undefined;
}

/** The catalog hides triggers, and foreign keys in other databases, from an account without the rights to see them. */
async function hiddenObstacle(
  session: MysqlSession,
  table: TableName,
  takesKeys: boolean,
): Promise<string | undefined> {
  const needed = takesKeys ? ['PROCESS', 'TRIGGER'] : ['TRIGGER'];
  const granted = `GRANTEE = ${literal(session.account)} AND PRIVILEGE_TYPE IN (${needed.map(literal).join(', ')})`;
  const rights = await session.query(`SELECT PRIVILEGE_TYPE FROM information_schema.USER_PRIVILEGES WHERE ${granted}
    UNION SELECT PRIVILEGE_TYPE FROM information_schema.SCHEMA_PRIVILEGES WHERE ${granted} AND ${literal(table.schema)} LIKE TABLE_SCHEMA`);
  if (rights.length < needed.length)
    return `without ${needed.join(' and ')} the account cannot see all that is attached to it`;
  const keys = takesKeys && (await keyObstacle(session, table));
  if (keys) return keys;
  const triggers = await session.query(`SELECT TRIGGER_NAME FROM information_schema.TRIGGERS
    WHERE ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')} ORDER BY 1`);
  return triggers.length > 0 ? `it has the trigger ${triggers[0][0]}` : undefined;
}

/**
 * Grants and views refer to a table by name, so they survive a swap. The shadow table copies the table's own
 * definition.
 */
export async function planSwap(
  session: MysqlSession,
  table: TableName,
  work: TableName,
  transactional: boolean,
): Promise<ShadowTable | string> {
  // A table without transactions takes no part in foreign keys.
  const obstacle = await hiddenObstacle(session, table, transactional);
  if (obstacle) return obstacle;
  const definition = (await session.queryIfAllowed(`SHOW CREATE TABLE ${qualified(table)}`))?.[0][1];
  if (!definition) return 'the account cannot read its definition';
  if (/\n\) [^]*(SYSTEM VERSIONING|DIRECTORY)|ENGINE=(?!InnoDB|MyISAM|Aria|MEMORY)/.test(definition))
    return 'it has storage settings';
  // In MySQL the name of a check constraint is unique in its database, so a copy of the table cannot keep it.
  if (!session.isMariaDb && /\n {2}CONSTRAINT /.test(definition)) return 'it has named check constraints';

  const lines = definition.split('\n');
  const counted = lines.find((line) => /^ {2}`.* AUTO_INCREMENT\b/.test(line))?.match(/`(?:[^`]|``)+`/)?.[0];
  const plainKeys = lines.filter((line) => line.startsWith('  KEY '));
  // Secondary indexes are built after the load, with two exceptions. An AUTO_INCREMENT column must stay indexed, and a
  // spatial index would change places with the indexes that are added later.
  const defer =
    !plainKeys.some((line) => counted && line.includes(`(${counted}`)) && !definition.includes('\n  SPATIAL KEY ');
  const deferred = defer ? plainKeys.map((line) => line.trim().replace(/,$/, '')) : [];
  const nextId = /\n\) ENGINE=\w+ AUTO_INCREMENT=(\d+)/.exec(definition)?.[1];
  const alter = (changes: string[]): string[] =>
    changes.length > 0 ? [`ALTER TABLE ${qualified(work)} ${changes.join(', ')}`] : [];
  // The old table ends up under a work table's name, and is dropped as one.
  const retired = qualified({ schema: work.schema, name: `${work.name}_old` });
  return {
    create: [
      // A digest of the definition goes into the plan as an SQL comment, so that DDL during the load changes the plan.
      `CREATE TABLE ${qualified(work)} LIKE ${qualified(table)} /* ${createHash('sha256').update(definition).digest('hex')} */`,
      ...alter([
        ...deferred.map((key) => `DROP KEY ${/`(?:[^`]|``)+`/.exec(key)![0]}`),
        ...(nextId ? [`AUTO_INCREMENT = ${nextId}`] : []),
      ]),
    ],
    finish: alter(deferred.map((key) => `ADD ${key}`)),
    install: [`RENAME TABLE ${qualified(table)} TO ${retired}, ${qualified(work)} TO ${qualified(table)}`],
  };
}

export function planNewTable(table: TableName, work: TableName, columns: Column[], primaryKey: string[]): ShadowTable {
  // A table has at most one AUTO_INCREMENT column, which must be an integer and the first column of an index.
  const counted = columns.find(({ counter, native }) => counter !== undefined && /^\w*int\b/.test(native));
  const definitions = columns.map((column) => {
    const { name, native, nullable } = column;

    return `${quote(name)} ${native} ${nullable ? 'NULL' : 'NOT NULL'}${column === counted ? ' AUTO_INCREMENT' : ''}`;
  });
  if (primaryKey.length > 0) definitions.push(`PRIMARY KEY (${primaryKey.map(quote).join(', ')})`);
  if (counted && primaryKey[0] !== counted.name) definitions.push(`KEY (${quote(counted.name)})`);
  const counter = counted?.counter && BigInt(counted.counter) > 1n ? ` AUTO_INCREMENT = ${counted.counter}` : '';
  return {
    create: [`CREATE TABLE ${qualified(work)} (${definitions.join(', ')}) ENGINE = InnoDB${counter}`],
    finish: [],
    install: [`RENAME TABLE ${qualified(work)} TO ${qualified(table)}`],
  };
}
