import { describe, expect, test } from 'vitest';
import { parseExpression } from '../../runner/sql/expressions/parse.js';
import { type Destination, printCondition, printDefault } from '../../runner/sql/expressions/print.js';
import { loadEngine } from '../../runner/engines/registry.js';
import { type Column, type ColumnType, integerOfBits } from '../../runner/types/column.js';

const DAYS = { minDay: -1e6, maxDay: 1e6 };
const TYPES: Record<string, ColumnType> = {
  n: integerOfBits(32),
  t: { kind: 'text' },
  b: { kind: 'boolean' },
  u: { kind: 'uuid' },
  clock: { kind: 'timestamp', fractionDigits: 3, zone: 'none', ...DAYS },
  instant: { kind: 'timestamp', fractionDigits: 3, zone: 'utc', ...DAYS },
  bytes: { kind: 'binary' },
};

async function translate(from: string, to: string, sql: string, defaultOf?: string) {
  const [source, target] = [await loadEngine(from), await loadEngine(to)];
  const destination: Destination = {
    syntax: target.dialect,
    spelling: (await target.schemas!()).spelling,
    column(typed) {
      const name = typed.toLowerCase();
      const column = { name, type: TYPES[name] } as Column;
      return column.type && { from: column, to: column };
    },
  };
  const parsed = parseExpression(sql, (await source.schemas!()).spelling);
  return parsed && (defaultOf ? printDefault(parsed, defaultOf, destination) : printCondition(parsed, destination));
}

describe('conditions', () => {
  test.for([
    [
      'postgres',
      'mssql',
      `((t)::text = ANY ((ARRAY['a'::character varying, 'it''s'::character varying])::text[]))`,
      `[t] IN (N'a', N'it''s')`,
    ],
    ['postgres', 'mssql', '((NOT b) AND (n IS NOT NULL))', '([b] = 0) AND ([n] IS NOT NULL)'],
    ['postgres', 'duckdb', `(n <> ALL (ARRAY[1, '-2'::integer]))`, 'NOT ("n" IN (1, -2))'],
    ['mssql', 'postgres', '([n]>(-1) OR [n]<(2) AND [b]=(1))', '("n" > -1) OR (("n" < 2) AND ("b" = TRUE))'],
    ['mysql', 'postgres', '`n` - -1 * 2 between 1 and 5', '(("n" - (-1 * 2)) >= 1) AND (("n" - (-1 * 2)) <= 5)'],
    ['mysql', 'duckdb', String.raw`${'`t`'} <> 'a\'); --\\'`, String.raw`"t" <> 'a''); --\'`],
    ['duckdb', 'mysql', `((length(t) > 0) AND (t != 'x'))`, "(CHAR_LENGTH(`t`) > 0) AND (`t` <> 'x')"],
    [
      'oracle',
      'duckdb',
      `CLOCK >= DATE '2020-01-02' and "T" = upper(t)`,
      `("clock" >= '2020-01-02') AND ("t" = upper("t"))`,
    ],
    [
      'duckdb',
      'oracle',
      `(clock < CAST('2020-01-02 03:04:05' AS TIMESTAMP))`,
      `"clock" < TIMESTAMP '2020-01-02 03:04:05'`,
    ],
  ])('%s to %s: %s', async ([from, to, sql, expected]) => {
    expect(await translate(from, to, sql)).toBe(expected);
  });

  test.for([
    ['the order of text', 'postgres', 'mysql', `(t > 'a'::text)`],
    ['division', 'postgres', 'mysql', '((n / 2) > 1)'],
    ['a cast that cuts', 'postgres', 'duckdb', `((t)::character varying(2) = 'ab'::text)`],
    ['a length in bytes', 'mysql', 'postgres', 'octet_length(`t`) < 5'],
    ['a length without trailing spaces', 'mssql', 'postgres', '(len([t])>(0))'],
    ['an instant as text', 'postgres', 'duckdb', `(instant > '2020-01-02 03:04:05'::timestamp with time zone)`],
    ['an empty string that would be NULL', 'postgres', 'oracle', `(t <> ''::text)`],
    ['a comment', 'oracle', 'postgres', 'n > 0 --1'],
    ['an unknown column', 'oracle', 'postgres', `t = USER`],
    ['a second statement', 'duckdb', 'postgres', 'n > 0; DROP TABLE t'],
    ['an open string', 'duckdb', 'postgres', `t = 'a`],
    ['endless nesting', 'duckdb', 'postgres', `${'('.repeat(2000)}n > 0${')'.repeat(2000)}`],
  ])('%s does not translate', async ([, from, to, sql]) => {
    expect(await translate(from, to, sql)).toBeUndefined();
  });
});

test.for([
  ['mssql', 'postgres', 'b', '((0))', 'FALSE'],
  ['mssql', 'duckdb', 'b', '(CONVERT([bit],(1)))', 'TRUE'],
  ['mssql', 'postgres', 't', `(N'it''s')`, `'it''s'`],
  ['mssql', 'duckdb', 'clock', '(getutcdate())', `timezone('UTC', CURRENT_TIMESTAMP)`],
  ['postgres', 'mssql', 'b', 'true', '1'],
  ['postgres', 'mssql', 'instant', 'now()', 'SYSDATETIMEOFFSET()'],
  ['postgres', 'mssql', 'u', 'gen_random_uuid()', 'NEWID()'],
  ['postgres', 'oracle', 't', `'é'::text`, String.raw`UNISTR('\00e9')`],
  ['mysql', 'duckdb', 'clock', 'current_timestamp(3)', 'CURRENT_TIMESTAMP'],
  ['oracle', 'mysql', 'clock', 'SYSDATE', 'CURRENT_TIMESTAMP(3)'],
  ['oracle', 'postgres', 't', `''`, 'NULL'],
  ['postgres', 'oracle', 'u', 'gen_random_uuid()', undefined],
  ['postgres', 'mssql', 'bytes', String.raw`'\x00'::bytea`, undefined],
  ['mysql', 'postgres', 'clock', `'0000-00-00 00:00:00'`, undefined],
  ['mysql', 'postgres', 'n', `'1; DROP TABLE t'`, undefined],
])('from %s to %s, the default of %s: %s', async ([from, to, column, sql, expected]) => {
  expect(await translate(from!, to!, sql!, column)).toBe(expected);
});
