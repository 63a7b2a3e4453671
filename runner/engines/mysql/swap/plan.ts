import { createHash } from 'node:crypto';
import type { ShadowTable, TableName } from '../../api/index.js';
import type { MysqlSession } from '../session.js';
import { qualified } from '../sql.js';
import { definitionOf, itemIn, withoutTexts } from './definition.js';
import { attachedObstacle, obstacleIn } from './obstacles.js';
import { statisticsFor } from './statistics.js';

const dropping = (key: string): string => `DROP KEY ${/`(?:[^`]|``)+`/.exec(key)![0]}`;

/** MariaDB turns a unique hash of short columns into a B-tree, in a copy and at each ALTER. So it is made again last. */
function restoringHashes(lines: string[]): string[] {
  const hashes = lines.filter((line) => /^ {2}UNIQUE KEY .*\) USING HASH\b/.test(withoutTexts(line))).map(itemIn);
  return hashes.flatMap((key) => [dropping(key), `ADD ${key}`]);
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
  const obstacle = await attachedObstacle(session, table, transactional);
  if (obstacle) return obstacle;
  const definition = await definitionOf(session, table);
  if (!definition) return 'the account cannot read its definition';
  const unfit = obstacleIn(definition, table, session.isMariaDb);
  if (unfit) return unfit;

  const lines = definition.split('\n');
  const counted = /^ {2}(`(?:[^`]|``)+`).* AUTO_INCREMENT\b/m.exec(withoutTexts(definition))?.[1];
  const plainKeys = lines.filter((line) => line.startsWith('  KEY '));
  // Secondary indexes are built after the load, with two exceptions. An AUTO_INCREMENT column must stay indexed, and a
  // spatial index would change places with the indexes that are added later.
  const defer =
    !plainKeys.some((line) => counted && line.includes(`(${counted}`)) && !definition.includes('\n  SPATIAL KEY ');
  const deferred = defer ? plainKeys.map(itemIn) : [];
  const lastChanges = [...deferred.map((key) => `ADD ${key}`), ...(session.isMariaDb ? restoringHashes(lines) : [])];
  const nextId = /\n\) ENGINE=\w+ AUTO_INCREMENT=(\d+)/.exec(definition)?.[1];
  const alter = (changes: string[]): string[] =>
    changes.length > 0 ? [`ALTER TABLE ${qualified(work)} ${changes.join(', ')}`] : [];
  // The old table ends up under a work table's name, and is dropped as one.
  const retired = qualified({ schema: work.schema, name: `${work.name}_old` });
  return {
    create: [
      // A digest of the definition goes into the plan as an SQL comment, so that DDL during the load changes the plan.
      `CREATE TABLE ${qualified(work)} LIKE ${qualified(table)} /* ${createHash('sha256').update(definition).digest('hex')} */`,
      ...alter([...deferred.map(dropping), ...(nextId ? [`AUTO_INCREMENT = ${nextId}`] : [])]),
    ],
    finish: [...alter(lastChanges), ...(await statisticsFor(session, table, work))],
    install: [`RENAME TABLE ${qualified(table)} TO ${retired}, ${qualified(work)} TO ${qualified(table)}`],
  };
}
