import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Database, freshDatabase, mysql } from './index.js';

export async function sakila(): Promise<Database> {
  const database = await freshDatabase(mysql);
  for (const file of ['schema', 'data']) {
    const script = readFileSync(join(process.env.ROWFERRY_TEST_DATA!, `sakila/sakila-mv-${file}.sql`), 'utf8');
    // The server does not know the client's DELIMITER lines.
    const [first, ...rest] = script
      .replace(/^(DROP SCHEMA|CREATE SCHEMA|USE) .*$/gm, '')
      .split(/^DELIMITER (\S+)\s*$/m);
    const statements = rest.flatMap((section, i) =>
      i % 2 === 0 ? [] : rest[i - 1] === ';' ? section : section.split(rest[i - 1]),
    );
    for (const sql of [first, ...statements]) {
      if (sql.replace(/^--.*$/gm, '').trim()) await database.run(sql.replaceAll('sakila.', ''));
    }
  }
  // The script turns this off, and an open snapshot on the server makes each swap wait for it.
  await database.run('SET autocommit = 1');
  return database;
}
