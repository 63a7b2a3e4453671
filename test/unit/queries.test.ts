import { expect, test } from 'vitest';
import { loadEngine } from '../../runner/engines/registry.js';
import { resolveEndpoint } from '../../runner/engines/resolve-endpoint.js';
import { parseQueryJob } from '../../runner/job/query.js';
import { mayVary } from '../../runner/split/selection.js';
import { embeddable } from '../../runner/sql/embedding.js';
import { addressOf } from '../../runner/connection/endpoint.js';

const dialectOf = async (engine: string) => (await loadEngine(engine)).dialect;
const endpoint = (flags: object) => resolveEndpoint(parseQueryJob({ sql: 'x', ...flags }), 'target', { add() {} });

test.each([
  ['mssql', 'WITH c AS (SELECT TOP 1000 * FROM t) SELECT * FROM c', true],
  ['mssql', 'SELECT * FROM (SELECT TOP (1) PERCENT * FROM t) c', true],
  ['mssql', 'SELECT TOP 1 * FROM t', true],
  ['mssql', 'SELECT a, (SELECT TOP (1) b FROM u ORDER BY b) FROM t', false],
  ['postgres', 'SELECT * FROM (SELECT * FROM t LIMIT 10) c', true],
  ['postgres', 'SELECT a, (SELECT b FROM u ORDER BY b LIMIT 1) FROM t', false],
  ['postgres', 'SELECT rownum, top FROM t', false],
  ['mysql', 'SELECT * FROM (SELECT * FROM t LIMIT 1, 10) c', true],
  ['oracle', 'SELECT * FROM t WHERE ROWNUM < 10', true],
  ['oracle', 'SELECT * FROM (SELECT * FROM t FETCH FIRST 5 ROWS ONLY)', true],
])('on %s, that %s may give each chunk other rows is %s', async (engine, query, varies) => {
  expect(mayVary(await dialectOf(engine), query)).toBe(varies);
});

test('only definitions can open a T-SQL query', async () => {
  const dialect = await dialectOf('mssql');
  const opening = "WITH [a b](x) AS (SELECT 1), c AS (SELECT ')')\n";
  expect(dialect.subquery(embeddable(dialect, `;${opening}SELECT * FROM c;`, '')).opening).toBe(opening);
  expect(() => dialect.subquery('WITH c AS (SELECT 1 x) DELETE FROM victim\nSELECT 1')).toThrow('not one SELECT');
  expect(() => dialect.subquery('WITH c AS (SELECT 1 x) INSERT INTO victim (a) SELECT x FROM c')).toThrow(
    'not one SELECT',
  );
});

test.each(['SELECT TOP 1 a FROM t UNION SELECT a FROM u ORDER BY a', 'SELECT offset FROM t ORDER BY offset'])(
  'a derived table takes %s with an OFFSET',
  async (query) => expect((await dialectOf('mssql')).subquery(query).from).toContain('OFFSET 0 ROWS'),
);

test('Encrypt does not weaken the TLS of engines that lack that setting', async () => {
  const targetConnectString = 'Server=db.example;Encrypt=false';
  expect((await endpoint({ targetConnectionType: 'mysql', targetConnectString })).tls.mode).toBe('verify');
  expect((await endpoint({ targetConnectionType: 'msbulk', targetConnectString })).tls.mode).toBe('offered');
});

test('a URL may name an instance, and messages then name it too', async () => {
  const named = await endpoint({ target: 'sqlserver://db%5Cone/shop' });
  expect([named.host, addressOf(named)]).toEqual(['db', 'db\\one']);
});
