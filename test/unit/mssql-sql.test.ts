import { describe, expect, test } from 'vitest';
import { dialect } from '../../runner/engines/mssql/sql.js';
import { mssqlColumn } from '../../runner/engines/mssql/types.js';
import { fc } from './support.js';

describe('a query as a derived table', () => {
  const wrapped = (query: string, names?: string[]) => {
    const { opening, from, closing } = dialect.subquery(query, names);
    return `${opening}SELECT * FROM ${from} ${closing}`.replace(/\s+/g, ' ').trim();
  };

  test.each([
    'SELECT a FROM t',
    'SELECT TOP 5 a FROM t ORDER BY a',
    'SELECT a FROM t ORDER BY a OFFSET 5 ROWS',
    'SELECT ROW_NUMBER() OVER (ORDER BY a) n FROM t WITH (NOLOCK)',
    "SELECT 'order by', [order by], [a]] order by] FROM t /* a /* nested */ order by */",
  ])('needs no change: %s', (query) => {
    expect(wrapped(query)).toBe(`SELECT * FROM ( ${query} ) AS q`);
  });

  test.each([
    ['SELECT a FROM t ORDER BY a', 'SELECT * FROM ( SELECT a FROM t ORDER BY a OFFSET 0 ROWS) AS q'],
    ['SELECT [top] FROM t ORDER BY 1', 'SELECT * FROM ( SELECT [top] FROM t ORDER BY 1 OFFSET 0 ROWS) AS q'],
    ['SELECT a FROM t OPTION (MAXDOP 1)', 'SELECT * FROM ( SELECT a FROM t ) AS q OPTION (MAXDOP 1)'],
    [
      '/* c */ WITH c AS (SELECT TOP 1 a FROM t) SELECT a FROM c ORDER BY a OPTION (MAXRECURSION 0)',
      '/* c */ WITH c AS (SELECT TOP 1 a FROM t) SELECT * FROM ( SELECT a FROM c ORDER BY a OFFSET 0 ROWS) AS q OPTION (MAXRECURSION 0)',
    ],
  ])('is rearranged: %s', (query, statement) => expect(wrapped(query)).toBe(statement));

  test('names its columns', () => {
    expect(wrapped('SELECT 1, 2', ['a', 'b]'])).toBe('SELECT * FROM ( SELECT 1, 2 ) AS q([a], [b]]])');
  });

  test('is not swallowed by its last comment', () => {
    expect(dialect.subquery('SELECT a FROM t ORDER BY a -- last').from).toContain('-- last\nOFFSET 0 ROWS)');
  });
});

test('a literal reads back as its text, though T-SQL drops a backslash before a line break', () => {
  const STRING = /N'((?:[^']|'')*)'/g;
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."a'\\\r\nN語") }), (text) => {
    const sql = dialect.literal(text);
    const pieces = [...sql.matchAll(STRING)].map(([, inner]) =>
      inner.replace(/\\(\r\n?|\n)/g, '').replaceAll("''", "'"),
    );
    expect(pieces.join('')).toBe(text);
    expect(sql.replace(STRING, 's')).toMatch(/^(s|\(CAST\(s AS nvarchar\(max\)\)( \+ s)+\))$/);
  });
  fc.assert(property);
});

test.each([
  ['bigint', '-9223372036854775808', '-9223372036854775808'],
  ['decimal(38,10)', '1234567890123456789012345678.0123456789', '1234567890123456789012345678.0123456789'],
  ['int', '1 OR 1=1', "N'1 OR 1=1'"],
  ['real', '0.1', 'CAST(1e-1 AS real)'],
  ['float', '1.7976931348623157e+308', 'CAST(1.7976931348623157e+308 AS float)'],
  ['bit', 'true', '1'],
  ['bit', 'false', '0'],
  ['varbinary(4)', '00ff', '0x00ff'],
  ['datetime', '2024-02-01 10:00:00.003', "N'2024-02-01T10:00:00.003'"],
  ['datetimeoffset(7)', '2024-02-01 10:00:00+05:45', "CAST(N'2024-02-01 10:00:00+05:45' AS datetimeoffset(7))"],
  ['nvarchar(9)', "l'été", "N'l''été'"],
  ['varchar(9)', 'a-b', "CAST(N'a-b' COLLATE Polish_CI_AS AS varchar(8000))"],
])('a %s key of %s is written %s', (type, text, sql) => {
  expect(dialect.keyLiteral(text, mssqlColumn('k', { type, collationName: 'Polish_CI_AS' }).type)).toBe(sql);
});
