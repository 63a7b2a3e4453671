import { describe, expect, test } from 'vitest';
import { type Engine, engines, freshDatabase, load, mysql, postgres, refusal } from '../support/index.js';
import { ANY_KEY, expectEveryRowOnce, NUMERIC_KEY } from '../support/splits.js';

function keyed(engine: Engine, type: string, values: string[], setup?: string) {
  const rows = [...values, 'NULL', ...values].map((value, id) => `(${id}, ${value})`);
  const table = `CREATE TABLE keyed (id INT PRIMARY KEY, k ${type} NULL); INSERT INTO keyed VALUES ${rows}`;
  return freshDatabase(engine, setup ? `${setup}; ${table}` : table);
}

const quoted = (...texts: string[]) => texts.map((text) => `'${text}'`);
const WORDS = quoted('a', 'A', 'á', 'a ', 'b', 'B', 'ss', 'ß', 'Z', 'z', '_');

const KEYS: [Engine, type: string, values: string[], methods: string[], setup?: string][] = [
  [postgres, 'text COLLATE "und-x-icu"', WORDS, ANY_KEY],
  [
    postgres,
    'text COLLATE blind',
    WORDS,
    ANY_KEY,
    "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
  ],
  [
    postgres,
    'size',
    quoted('small', 'medium', 'large'),
    ANY_KEY,
    "CREATE TYPE size AS ENUM ('small', 'medium', 'large')",
  ],
  [postgres, 'float8', quoted('NaN', 'Infinity', '-Infinity', '-0', '0', '1.5'), NUMERIC_KEY],
  [postgres, 'numeric', quoted('NaN', 'Infinity', '1.0', '1.00', '-1e40'), NUMERIC_KEY],
  [postgres, 'date', quoted('infinity', '-infinity', '0044-03-15 BC', '0044-03-15', '12024-01-01'), ANY_KEY],
  [postgres, 'interval', quoted('1 day', '24 hours', '1 mon', '30 days', '-1 s'), ANY_KEY],
  [postgres, 'char(3)', quoted('a', 'ab', 'abc', 'b'), ANY_KEY],
  [mysql, 'VARCHAR(5) COLLATE utf8mb4_unicode_ci', WORDS, ANY_KEY],
  [mysql, 'VARCHAR(5) COLLATE latin1_swedish_ci', [...WORDS, ...quoted('å', 'ö', 'ü', 'y')], ANY_KEY],
  [mysql, 'VARCHAR(5) COLLATE utf8mb4_bin', WORDS, ANY_KEY],
  // The server sorts by only the first 1024 bytes.
  [mysql, 'TEXT', ['d', 'c', 'b', 'a'].map((last) => `CONCAT(REPEAT('x', 1100), '${last}')`), ANY_KEY],
  // These sort by position and compare by label.
  [mysql, "ENUM('small','medium','large','2','1')", quoted('small', 'medium', 'large', '2', '1'), ANY_KEY],
  [mysql, "SET('z','m','a')", quoted('', 'z', 'm', 'a', 'z,a'), ANY_KEY],
  [
    mysql,
    'DATE',
    quoted('0000-00-00', '2024-00-00', '2023-02-31', '2024-01-01'),
    ANY_KEY,
    "SET sql_mode = 'ALLOW_INVALID_DATES'",
  ],
  [mysql, 'TIME(6)', quoted('-100:00:00', '-00:00:00.5', '09:00:00', '100:00:00'), ANY_KEY],
  [mysql, 'BIT(9)', ['0', '39', '49', '92', '511'], ANY_KEY],
  [mysql, 'YEAR', ['0', '1901', '2000', '2155'], NUMERIC_KEY],
];

// https://github.com/dimitri/pgcopydb/issues/756
test.for(engines)('$name: NULL and both ends of bigint are read by every method', async (engine) => {
  const source = await keyed(engine, 'BIGINT', quoted('-9223372036854775808', '9223372036854775807'));
  await expectEveryRowOnce(source, 'k', ['Auto', ...NUMERIC_KEY]);
  await expectEveryRowOnce(source, 'k', ['RangeId', 'Random'], { degree: 3 });
  await expectEveryRowOnce(source, 'k', NUMERIC_KEY, { degree: 1 });
});

describe('keys whose order or equality is not that of their text', () => {
  for (const [engine, type, values, methods, setup] of KEYS) {
    test(`${engine.name} ${type}`, async () => {
      await expectEveryRowOnce(await keyed(engine, type, values, setup), 'k', methods);
    });
  }

  test('a zero date in a NOT NULL column, which MySQL also finds with IS NULL', async () => {
    const source = await freshDatabase(
      mysql,
      `CREATE TABLE keyed (id INT, k DATE NOT NULL);
       INSERT INTO keyed VALUES (1, '0000-00-00'), (2, '0000-00-00'), (3, '2024-01-01'), (4, '2024-01-02')`,
    );
    await expectEveryRowOnce(source, 'k', ANY_KEY);
  });

  test("--datadrivenquery values that are equal under the key's collation load once", async () => {
    const source = await freshDatabase(
      mysql,
      `CREATE TABLE keyed (id INT, k VARCHAR(5) COLLATE utf8mb4_general_ci); INSERT INTO keyed VALUES (1, 'a'), (2, 'B')`,
    );
    const datadrivenquery = "SELECT 'a' UNION ALL SELECT 'A' UNION ALL SELECT 'b' UNION ALL SELECT 'b '";
    await expectEveryRowOnce(source, 'k', ['DataDriven'], { datadrivenquery });
  });
});

describe('Ctid', () => {
  const FILL = `INSERT INTO keyed SELECT n FROM ${postgres.series(9000)}`;

  // https://github.com/PeerDB-io/peerdb/pull/1569
  test('splits a partitioned table, whose partitions repeat row addresses', async () => {
    const source = await freshDatabase(
      postgres,
      `CREATE TABLE keyed (id int) PARTITION BY RANGE (id);
       CREATE TABLE low PARTITION OF keyed FOR VALUES FROM (0) TO (3000);
       CREATE TABLE vacant PARTITION OF keyed FOR VALUES FROM (-9) TO (0);
       CREATE TABLE rest PARTITION OF keyed DEFAULT PARTITION BY HASH (id);
       CREATE TABLE rest0 PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 0);
       CREATE TABLE rest1 PARTITION OF rest FOR VALUES WITH (MODULUS 2, REMAINDER 1); ${FILL}`,
    );
    const target = await freshDatabase(mysql, 'CREATE TABLE keyed (id INT)');
    const run = await load(source, target, { sourcetable: 'keyed', method: 'Ctid', degree: 4 });
    expect(await target.checksum('keyed', ['id'])).toBe(await source.checksum('keyed', ['id']));
    expect(Math.max(...run.chunks)).toBeLessThan(4500);
  });

  test.for([
    [
      'inheritance children',
      `CREATE TABLE child (extra int) INHERITS (keyed); INSERT INTO child SELECT -n, 0 FROM ${postgres.series(20_000)}`,
    ],
    ['statistics older than its rows', `ANALYZE keyed; ${FILL}; DELETE FROM keyed WHERE id % 3 = 0`],
  ])('reads every row of a table with %s', async ([, change]) => {
    const source = await freshDatabase(postgres, `CREATE TABLE keyed (id int); ${FILL}; ${change}`);
    await expectEveryRowOnce(source, undefined, ['Ctid', 'Auto']);
  });

  test('is refused for a view, which Auto reads whole', async () => {
    const source = await freshDatabase(postgres, `CREATE VIEW keyed AS SELECT 1 AS id UNION ALL SELECT 2`);
    const flags = { sourcetable: 'keyed', targettable: 'copied', loadmode: 'Create', method: 'Ctid', degree: 4 };
    expect(await refusal(source, source, flags)).toMatch(/Ctid/);
    await expectEveryRowOnce(source, undefined, ['Auto']);
  });
});

test('Auto gives even chunks of a mysql primary key that has a few distant values', async () => {
  const table = 'CREATE TABLE skewed (id BIGINT PRIMARY KEY)';
  const ids = `SELECT IF(n % 100 = 0, n * 1000000000, n) FROM ${mysql.series(20_000)}`;
  const source = await freshDatabase(mysql, `${table}; INSERT INTO skewed ${ids}`);
  const target = await freshDatabase(postgres, table);
  const { chunks } = await load(source, target, { sourcetable: 'skewed', degree: 2 });
  expect(Math.max(...chunks)).toBeLessThan(10_000);
  expect(await target.checksum('skewed', ['id'])).toBe(await source.checksum('skewed', ['id']));
});
