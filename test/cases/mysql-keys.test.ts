import { expect, test } from 'vitest';
import { freshDatabase, migrate, mysql, postgres } from '../support/index.js';

test('a migration names all that MySQL leaves out of a key', async () => {
  const source = await freshDatabase(
    postgres,
    `CREATE TABLE parent (a INT, b INT, c INT, PRIMARY KEY (a, b), CONSTRAINT once UNIQUE NULLS NOT DISTINCT (c) DEFERRABLE);
    CREATE TABLE child (a INT, b INT, CONSTRAINT whole FOREIGN KEY (a, b) REFERENCES parent MATCH FULL ON DELETE CASCADE)`,
  );
  const target = await freshDatabase(mysql);
  const { messages } = (await migrate(source, target)).expectExit(0);

  expect(messages).toContainEqual(expect.stringMatching(/whole.*it has no MATCH FULL/));
  expect(messages).toContainEqual(expect.stringMatching(/once.*it cannot be deferred, and it lets NULL repeat/));
  expect(
    await target.column(
      'SELECT delete_rule FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()',
    ),
  ).toEqual(['CASCADE']);
});
