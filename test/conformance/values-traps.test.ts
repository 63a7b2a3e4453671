import { describe, expect, test } from 'vitest';
import {
  type Cell,
  type Engine,
  EVERY_LOSS,
  expectStop,
  freshDatabase,
  load,
  mysql,
  mysqlWithoutLoadData,
  postgres,
  refusal,
  transfer,
} from '../support/index.js';

/** A value that the target server would change, or take for another, without an error. */
type Trap = [
  from: Engine[],
  sourceType: string,
  value: string,
  targetType: string,
  /** Absent when no flag lets the value in. */
  allowed?: [kind: string, result: Cell, read?: string],
];

const [PG, MY, BOTH] = [[postgres], [mysql], [postgres, mysql]];

const INTO_POSTGRES: Trap[] = [
  [PG, 'numeric', '1.2345', 'numeric(10,2)', ['round', '1.23']],
  [BOTH, 'DECIMAL(10,3)', '1.005', 'money', ['round', '1.01', 'payload::numeric']],
  [PG, 'timestamptz', "'2024-05-05 10:00:00.25+00'", 'timestamptz(1)', ['round', '2024-05-05 10:00:00.3+00']],
  [PG, 'interval', "'1.25 s'", 'interval(1)', ['coerce', '00:00:01.3']],
  [PG, 'numeric[]', "'{1.25}'", 'numeric(3,1)[]', ['coerce', '{1.3}']],
  [BOTH, 'VARCHAR(40)', "'2024-05-05 10:00:00.1234567'", 'timestamp', ['round', '2024-05-05 10:00:00.123457']],
  [MY, 'INT', '16777219', 'real', ['round', '16777220', 'payload::float8']],
  [PG, 'timestamptz', "'2024-05-05 10:00:00+02'", 'timestamp', ['timezone', '2024-05-05 08:00:00']],
  [MY, 'TIMESTAMP', "'2024-05-05 08:00:00'", 'timestamp', ['timezone', '2024-05-05 08:00:00']],
  [BOTH, 'VARCHAR(40)', "'2024-05-05 10:00:00+02'", 'timestamp', ['timezone', '2024-05-05 08:00:00']],
  [BOTH, 'VARCHAR(40)', "'2024-05-05 10:00:00'", 'date', ['timeofday', '2024-05-05']],
  [PG, 'varchar(9)', "'abc   '", 'varchar(3)', ['truncate', 'abc']],
  [BOTH, 'VARCHAR(40)', `'{"a": 1, "a": 2}'`, 'jsonb', ['coerce', '{"a": 2}']],
  [PG, 'json', `'[{"b": {"a": 1, "\\u0061": 2}}]'`, 'jsonb', ['coerce', '[{"b": {"a": 2}}]']],
  [BOTH, 'VARCHAR(40)', "'[2024-05-05 10:00+02,)'", 'tsrange', ['coerce', '["2024-05-05 10:00:00",)']],
  [MY, 'VARCHAR(40)', "'2001:DB8:0::1'", 'inet', ['coerce', '2001:db8::1']],
  [MY, 'VARCHAR(9)', "'a\\0b\\0'", 'text', ['nul', 'ab']],
  [MY, 'DATE', "'0000-00-00'", 'date', ['zerodate', null]],
  [MY, 'DATE', "'2023-02-31'", 'date', ['zerodate', null]],
  [MY, 'DATETIME', "'2024-05-00 10:00:00'", 'timestamp', ['zerodate', null]],
  [MY, 'TIMESTAMP', "'0000-00-00 00:00:00'", 'timestamptz', ['zerodate', null]],
  [MY, 'TIME', "'25:00:00'", 'time', ['outofrange', null]],
  [MY, 'BIGINT UNSIGNED', '9223372036854775808', 'bigint', ['outofrange', null]],
  [BOTH, 'INT', '2', 'boolean'],
  [BOTH, 'VARCHAR(9)', "'Sad'", 'mood'],
  [MY, 'VARCHAR(9)', "'{broken'", 'json'],
  [MY, 'VARCHAR(9)', "'1234'", 'uuid'],
  [MY, 'VARBINARY(9)', "x'c328'", 'text'],
];

const INTO_MYSQL: Trap[] = [
  [PG, 'timestamp', "'2024-05-05 10:00:00.9'", 'DATETIME', ['round', '2024-05-05 10:00:01']],
  [PG, 'text', "'ab  '", 'CHAR(5)', ['pad', 'ab']],
  [PG, 'bytea', "'\\x01'", 'BINARY(3)', ['pad', '010000', 'HEX(payload)']],
  [MY, 'BINARY(1)', "x'01'", 'BINARY(3)', ['pad', '010000', 'HEX(payload)']],
  [PG, 'bytea', "'\\x01020304'", 'VARBINARY(3)', ['truncate', '010203', 'HEX(payload)']],
  [PG, 'varbit', "B'000'", 'BIT(8)', ['pad', '0', 'HEX(payload)']],
  [BOTH, 'TEXT', "REPEAT('é', 128)", 'TINYTEXT', ['truncate', 'é'.repeat(127)]],
  [PG, 'numeric', '1.5', 'INT', ['round', '2']],
  [PG, 'numeric', '1.005', 'DECIMAL(5,2)', ['round', '1.01']],
  [BOTH, 'DOUBLE PRECISION', '1.125', 'DOUBLE(5,1)', ['round', '1.1']],
  [BOTH, 'INT', '69', 'YEAR', ['outofrange', null]],
  [PG, 'int', '-1', 'INT UNSIGNED', ['outofrange', null]],
  [PG, 'int', '8388608', 'MEDIUMINT', ['outofrange', null]],
  [PG, 'float8', "'NaN'", 'DOUBLE', ['outofrange', null]],
  [PG, 'numeric', "'Infinity'", 'DECIMAL(9,2)', ['outofrange', null]],
  [PG, 'date', "'10000-01-01'", 'DATE', ['outofrange', null]],
  [PG, 'timestamptz', "'1969-12-31 23:59:59+00'", 'TIMESTAMP NULL', ['outofrange', null]],
  [PG, 'interval', "'839 hours'", 'TIME', ['outofrange', null]],
  [BOTH, 'VARCHAR(9)', "'é日'", 'VARCHAR(9) CHARACTER SET latin1', ['coerce', 'é?']],
  [PG, 'text', "'a😀'", 'VARCHAR(9) CHARACTER SET utf8mb3', ['coerce', 'a?']],
  [BOTH, 'VARCHAR(9)', "'2'", "ENUM('low','high')"],
  [PG, 'int', '2', "ENUM('low','high')"],
  [PG, 'text', "'HIGH'", "ENUM('low','high')"],
  [PG, 'text', "'low,mid'", "SET('low','high')"],
  [PG, 'text', "'3'", "SET('low','high')"],
  [BOTH, 'TIMESTAMP', 'NULL', 'TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP'],
  [PG, 'int', 'NULL', 'INT AUTO_INCREMENT UNIQUE'],
];

const SETUP: Record<string, string> = {
  postgres: "CREATE TYPE mood AS ENUM ('sad', 'glad')",
  mysql: "SET sql_mode = 'ALLOW_INVALID_DATES'",
};

const TARGETS = [
  { to: postgres, traps: INTO_POSTGRES },
  { to: mysql, traps: INTO_MYSQL },
  // Only the writer differs here, which matters where the server has a say in what it stores.
  {
    to: mysqlWithoutLoadData,
    traps: INTO_MYSQL.filter(([, , , type]) => /BINARY|BIT|SET|ENUM|DOUBLE\(/.test(type)).map(
      ([[from], ...rest]): Trap => [[from], ...rest],
    ),
  },
];

describe.for(TARGETS)('into $to.name', ({ to, traps }) => {
  for (const [sources, sourceType, value, targetType, allowed] of traps) {
    for (const from of sources) {
      const outcome = allowed ? `needs --allow ${allowed[0]}` : 'is refused';
      test(`${value} from ${from.name} ${sourceType} to ${targetType} ${outcome}`, async () => {
        const source = await freshDatabase(
          from,
          `${SETUP[from.dialect]}; CREATE TABLE trapped (id INT PRIMARY KEY, payload ${sourceType} NULL);
           INSERT INTO trapped VALUES (4711, ${value})`,
        );
        const target = await freshDatabase(
          to,
          `${SETUP[to.dialect]}; CREATE TABLE trapped (id INT PRIMARY KEY, payload ${targetType})`,
        );
        const [kind, result, read = 'payload'] = allowed ?? [];

        // Coercion is left out, since it takes whatever the server stores.
        const others = EVERY_LOSS.filter((other) => other !== kind && other !== 'coerce');
        const stopped = await transfer(source, target, { sourcetable: 'trapped', allow: kind ? undefined : others });
        expectStop(stopped, { table: 'trapped', column: 'payload', row: 4711, allow: kind });
        expect(await target.count('trapped')).toBe(0);
        if (!kind) return;

        const run = await load(source, target, { sourcetable: 'trapped', allow: kind });
        expect(await target.column(`SELECT ${read} FROM trapped`)).toEqual([result]);
        expect(run.allowed).toEqual({ [`${kind}:payload`]: 1 });
      });
    }
  }
});

describe.for([mysql, mysqlWithoutLoadData])('into $name', (to) => {
  test('zero stays zero in an AUTO_INCREMENT column, and NULL stays NULL in a TIMESTAMP', async () => {
    const source = await freshDatabase(
      postgres,
      'CREATE TABLE t (id int, seen timestamptz); INSERT INTO t VALUES (5, NULL), (0, NULL)',
    );
    const target = await freshDatabase(
      to,
      'CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, seen TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP)',
    );
    await load(source, target, { sourcetable: 't' });
    expect(await target.rows('SELECT id, seen FROM t ORDER BY id')).toEqual([
      ['0', null],
      ['5', null],
    ]);
  });

  test('a number reaches the ENUM label that spells it, not the one at its position', async () => {
    const source = await freshDatabase(postgres, 'CREATE TABLE t (stars int); INSERT INTO t VALUES (1)');
    const target = await freshDatabase(to, "CREATE TABLE t (stars ENUM('3','2','1'))");
    await load(source, target, { sourcetable: 't' });
    expect(await target.column('SELECT stars FROM t')).toEqual(['1']);
  });
});

test("a float's negative zero reaches MySQL with its sign, or needs --allow round", async () => {
  const source = await freshDatabase(
    postgres,
    "CREATE TABLE zeros (id int PRIMARY KEY, payload float8); INSERT INTO zeros VALUES (4711, '-0')",
  );
  const target = await freshDatabase(mysql, 'CREATE TABLE zeros (id INT, payload DOUBLE)');
  const run = await transfer(source, target, { sourcetable: 'zeros' });
  if (run.code === 0) expect(await target.column('SELECT payload FROM zeros')).toEqual(['-0']);
  else expectStop(run, { table: 'zeros', column: 'payload', row: 4711, allow: 'round' });
});

test('a MySQL query whose result the server cuts with only a warning fails', async () => {
  const [source, target] = [await freshDatabase(mysql), await freshDatabase(postgres, 'CREATE TABLE t (joined text)')];
  const query = "SELECT REPEAT('x', @@max_allowed_packet + 1) AS joined";
  expect(await refusal(source, target, { query, targettable: 't' })).toMatch(/max_allowed_packet/);
  expect(await target.count('t')).toBe(0);
});

test.for([postgres, mysql])('a FLOAT keeps all its digits on the way to $name, also from a query', async (to) => {
  const source = await freshDatabase(mysql, 'CREATE TABLE t (f FLOAT); INSERT INTO t VALUES (16777215)');
  const target = await freshDatabase(to, 'CREATE TABLE t (f DOUBLE PRECISION)');
  await load(source, target, { sourcetable: 't' });
  await load(source, target, { query: 'SELECT MAX(f) AS f FROM t', targettable: 't' });
  expect(await target.column('SELECT f FROM t')).toEqual(['16777215', '16777215']);
});
