import { expect, test } from 'vitest';
import { expectStop, freshDatabase, load, postgres, transfer } from '../support/index.js';

test.for([
  ['a composite', 'CREATE TYPE amount AS (n numeric(10,SCALE))', 'amount', '(1.2345)'],
  ['an array of a domain', 'CREATE DOMAIN amount AS numeric(10,SCALE)', 'amount[]', '{1.2345}'],
])('%s of the same name but a smaller scale does not round unnoticed', async ([, definition, type, value]) => {
  const schema = (scale: number) =>
    `${definition.replace('SCALE', String(scale))}; CREATE TABLE bills (id int PRIMARY KEY, due ${type})`;
  const source = await freshDatabase(postgres, `${schema(4)}; INSERT INTO bills VALUES (4711, '${value}')`);
  const [narrow, same] = [await freshDatabase(postgres, schema(2)), await freshDatabase(postgres, schema(4))];

  const stopped = await transfer(source, narrow, { sourcetable: 'bills' });
  expectStop(stopped, { table: 'bills', column: 'due', row: 4711, allow: 'coerce' });
  await load(source, same, { sourcetable: 'bills' });
  expect(await same.column('SELECT due FROM bills')).toEqual([value]);
});
