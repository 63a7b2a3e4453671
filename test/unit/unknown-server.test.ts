import { expect, test } from 'vitest';
import type { GenericSession } from '../../runner/engines/generic-sql/session.js';
import { refuseEmptyText, traitsOf } from '../../runner/engines/generic-sql/unknown-server.js';
import type { Column } from '../../runner/types/column.js';

test('a server that needs FROM DUAL and takes an empty string for NULL is recognized', async () => {
  const session = {
    query: (sql: string) => (sql.endsWith('FROM DUAL') ? Promise.resolve([['1']]) : Promise.reject(new Error(sql))),
    unless: (_: string, attempt: Promise<unknown>) => attempt.catch(() => undefined),
  };
  expect(await traitsOf(session as unknown as GenericSession)).toEqual({
    listsTriggers: false,
    storesEmptyAsNull: true,
  });
});

test('an empty string for such a server is refused by its column', () => {
  const columns = [{ name: 'id' }, { name: 'note' }] as Column[];
  expect(() =>
    refuseEmptyText(columns, [
      ['1', null],
      ['2', ' '],
    ]),
  ).not.toThrow();
  expect(() =>
    refuseEmptyText(columns, [
      ['1', 'a'],
      ['2', ''],
    ]),
  ).toThrow(/"note" has an empty string.*NULLIF/);
});
