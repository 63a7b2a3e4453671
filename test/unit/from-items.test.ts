import { expect, test } from 'vitest';
import { loneFromItems } from '../../runner/sql/from-items.js';
import { dialect } from '../../runner/engines/postgres/sql.js';

test.for<[string, string[]]>([
  ['SELECT * FROM t', ['t']],
  [
    'select a is distinct from b, extract(year from c) /* FROM u */ from "s"."T ""1""" as x where d in (select 1 from v)',
    ['s|T "1"'],
  ],
  ['SELECT * FROM t ORDER BY a, b', ['t']],
  ['SELECT * FROM ONLY t', []],
  ['SELECT * FROM (SELECT * FROM (TABLE t) a) b', ['t']],
  ['(SELECT * FROM t) UNION ALL SELECT * FROM s.u UNION SELECT 1', ['t', 's|u']],
  ['WITH t AS (SELECT * FROM u), v(a) AS (SELECT * FROM w) SELECT * FROM t', ['u']],
  ['SELECT * EXCEPT (a) FROM t', ['t']],
  ['SELECT * FROM u EXCEPT SELECT * FROM t', []],
  ['SELECT * FROM u LEFT JOIN t USING (id)', []],
  ['SELECT * FROM (u JOIN t USING (id))', []],
  ['SELECT * FROM t, u', []],
  ['SELECT * FROM t(1)', []],
  ["SELECT 'FROM t'", []],
])('%s passes on the rows of %j', ([select, names]) => {
  expect(loneFromItems(dialect, select).map((parts) => parts.map(({ text }) => text).join('|'))).toEqual(names);
});

test('a long query is read in linear time', () => {
  const values = '(1), '.repeat(200_000);
  expect(loneFromItems(dialect, `WITH v AS (VALUES ${values}(2)) SELECT * FROM t WHERE id IN (TABLE v)`)).toHaveLength(
    1,
  );
});
