import { expect, test } from 'vitest';
import { toPlace } from '../../runner/engines/mysql/log/position.js';
import { parseBaseline } from '../../runner/engines/postgres/log/stored-baseline.js';

const table = { name: { schema: 'public', name: 'items' }, columns: [], allColumns: [], key: [], since: '0/0' };

test("a table's damaged baseline is refused, and the field is named", () => {
  const mark = JSON.stringify({
    oid: 1,
    published: null,
    key: [],
    columns: [],
    parts: { 1: { link: '', used: true } },
  });
  expect(() => parseBaseline({ ...table, mark })).toThrow(/public\.items is damaged, as its field parts\.1\.file/);
});

test('a damaged position in the binary log is refused', () => {
  expect(() => toPlace('3:/1700000000-1')).toThrow(/position is damaged/);
});
