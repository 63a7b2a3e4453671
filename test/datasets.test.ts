import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { type Cell, type Database, freshDatabase, load, mysql, postgres } from './support/index.js';
import { sakila } from './support/sakila.js';

const DATA = process.env.ROWFERRY_TEST_DATA;
const script = (path: string) => readFileSync(join(DATA!, path), 'utf8');

/** An expression that prints a column of this type alike on both engines. */
function comparable({ engine }: Database, name: string, type: string): string {
  const column = engine.quote(name);
  if (type === 'bytea') return `upper(encode(${column}, 'hex'))`;
  if (type.endsWith('blob')) return `HEX(${column})`;
  if (type === 'geometry') return `HEX(ST_AsWKB(${column}))`;
  if (type.startsWith('character(')) return `${column}::text`;
  if (type.endsWith('with time zone')) return `${column} AT TIME ZONE 'UTC'`;
  if (type === 'datetime(6)') return `TRIM(TRAILING '.000000' FROM ${column})`;
  return column;
}

async function contents(database: Database, table: string): Promise<Record<string, Cell[]>> {
  const columns = await database.columns(table);
  const key = await database.primaryKey(table);
  const reads = columns.map(({ name, type }) => comparable(database, name, type));
  const rows = await database.rows(`SELECT ${reads.join(', ')} FROM ${table} ORDER BY ${key.join(', ')}`);
  return Object.fromEntries(columns.map(({ name }, index) => [name, rows.map((row) => row[index])]));
}

/** Gives the number of rows, once each has been seen unchanged in a created table on the way out and on the way back. */
async function roundTrip(source: Database, away: Database): Promise<number> {
  const back = await freshDatabase(source.engine);
  let total = 0;
  for (const table of await source.tables()) {
    const original = await contents(source, table);
    await load(source, away, { sourcetable: table, loadmode: 'Create', degree: 2 });
    expect(await contents(away, table), table).toEqual(original);
    await load(away, back, { sourcetable: table, loadmode: 'Create' });
    expect(await contents(back, table), table).toEqual(original);
    total += await back.count(table);
  }
  return total;
}

describe.skipIf(!DATA)('sample databases under ROWFERRY_TEST_DATA', () => {
  test('Sakila goes from MySQL to PostgreSQL and back with every value equal', async () => {
    expect(await roundTrip(await sakila(), await freshDatabase(postgres))).toBe(47_273);
  });

  test('Chinook goes from PostgreSQL to MySQL and back with every value equal', async () => {
    const [, afterConnecting] = script('chinook/Chinook_PostgreSql.sql').split('\\c chinook;');
    const source = await freshDatabase(postgres, afterConnecting);
    expect(await roundTrip(source, await freshDatabase(mysql))).toBe(15_607);
  });
});
