import type { TableName } from '../../api/index.js';
import { whyUnseen } from '../attached.js';
import type { MysqlSession } from '../session.js';
import { isTable, literal } from '../sql.js';
import { withoutTexts } from './definition.js';

/** InnoDB's list of foreign keys encodes any other characters in a name, so only such plain names can be looked up. */
const PLAIN_NAME = /^\w+$/;

async function keyObstacle(session: MysqlSession, table: TableName): Promise<string | undefined> {
  if (!PLAIN_NAME.test(table.schema + table.name)) return 'foreign keys to a name like this cannot be looked up';
  const keys = await session.query(`
    SELECT SUBSTRING_INDEX(ID, '/', -1) FROM information_schema.${session.isMariaDb ? 'INNODB_SYS_FOREIGN' : 'INNODB_FOREIGN'}
    WHERE ${literal(`${table.schema}/${table.name}`.toLowerCase())} IN (LOWER(FOR_NAME), LOWER(REF_NAME)) ORDER BY 1`);
  return keys.length > 0 ? `it takes part in the foreign key ${keys[0][0]}` : undefined;
}

/** A rename would leave triggers and foreign keys with the old table, and neither can be moved in the same step. */
export async function attachedObstacle(
  session: MysqlSession,
  table: TableName,
  takesKeys: boolean,
): Promise<string | undefined> {
  const unseen = await whyUnseen(session, table, takesKeys ? ['PROCESS', 'TRIGGER'] : ['TRIGGER']);
  if (unseen) return unseen;
  const keys = takesKeys && (await keyObstacle(session, table));
  if (keys) return keys;
  const triggers = await session.query(`SELECT TRIGGER_NAME FROM information_schema.TRIGGERS
    WHERE ${isTable(table, 'EVENT_OBJECT_SCHEMA', 'EVENT_OBJECT_TABLE')} ORDER BY 1`);
  return triggers.length > 0 ? `it has the trigger ${triggers[0][0]}` : undefined;
}

/** What the table's definition has that a copy could not keep. */
export function obstacleIn(definition: string, table: TableName, isMariaDb: boolean): string | undefined {
  const code = withoutTexts(definition);
  const options = code.slice(code.indexOf('\n) '));
  const engine = /ENGINE=(\w+)/.exec(options)?.[1] ?? 'unknown';
  if (!['InnoDB', 'MyISAM', 'Aria', 'MEMORY'].includes(engine)) return `its storage engine is ${engine}`;
  if (options.includes('SYSTEM VERSIONING')) return 'it keeps the history of its rows';
  if (options.includes('DIRECTORY')) return 'its files are in a directory of their own';
  if (isMariaDb) return undefined;
  // In MySQL the name of a check constraint is unique in its database. Only the names that the server has made up follow
  // their table through a copy and a rename.
  const checks = [...definition.matchAll(/\n {2}CONSTRAINT `((?:[^`]|``)+)`/g)].map(([, name]) => name);
  const named = checks.find((name, i) => name !== `${table.name}_chk_${i + 1}`);
  return named && `a copy cannot have the name of its check constraint ${named}`;
}
