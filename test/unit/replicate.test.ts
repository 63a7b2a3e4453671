import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Change, Image } from '../../runner/engines/api/changes.js';
import { NetChanges, identityIn } from '../../runner/replicate/net-changes.js';
import { Transaction } from '../../runner/replicate/transaction.js';

const SEEDED = { seed: 8, numRuns: 300 };
const key = fc.constantFrom('1', '2', '3', '4');
const step = fc.record({
  kind: fc.constantFrom('put', 'put', 'touch', 'move', 'delete', 'truncate'),
  id: key,
  to: key,
});

test('the net effect of changes leaves the table that the changes leave', () => {
  fc.assert(
    fc.property(fc.array(step, { maxLength: 20 }), (steps) => {
      const source = new Map<string, Image>(['1', '2'].map((id) => [id, [id, 'small', `long ${id}`]]));
      const target = new Map(source);
      let net = new NetChanges([0]);
      const flush = () => {
        if (net.truncated) target.clear();
        for (const { keyed, row, isNew } of net.byKey.values()) {
          const id = keyed[0] as string;
          expect(target.has(id)).toBe(!isNew);
          if (row)
            target.set(
              id,
              row.map((cell, i) => cell ?? target.get(id)![i]),
            );
          else target.delete(id);
        }
        net = new NetChanges([0]);
      };
      steps.forEach(({ kind, id, to }, n) => {
        const old = source.get(id);
        if (kind === 'truncate') {
          source.clear();
          net.add({ kind, table: 0 });
        } else if (kind === 'put' || !old) {
          source.set(id, [id, `small ${n}`, `long ${n}`]);
          net.add({ kind: old ? 'update' : 'insert', table: 0, after: source.get(id)! });
        } else if (kind === 'delete') {
          source.delete(id);
          net.add({ kind, table: 0, before: [id, null, null] });
        } else {
          const moved = kind === 'move' && !source.has(to) ? to : id;
          source.delete(id);
          source.set(moved, [moved, `small ${n}`, old[2]]);
          if (net.add({ kind: 'update', table: 0, before: [id, null, null], after: [moved, `small ${n}`, undefined] }))
            return;
          flush();
          target.set(moved, [moved, `small ${n}`, target.get(id)![2]]);
          target.delete(id);
        }
      });
      flush();
      expect(target).toEqual(source);
    }),
    SEEDED,
  );
});

test('rows that differ have different identities', () => {
  const rows: Image[] = [
    ['a', 'b'],
    ['a,b', ''],
    ['a","b', ''],
    [null, 'null'],
    ['null', null],
    [0, ''],
    [-0, ''],
    [Buffer.of(0xfe), ''],
    [Buffer.of(0xff), ''],
  ];
  expect(new Set(rows.map((row) => identityIn(row, [0, 1]))).size).toBe(rows.length);
  expect(identityIn([null], [0])).not.toBe(identityIn(['[null]'], [0]));
});

test('a transaction gives back what it was given, whatever it spills and rolls back', () => {
  const cell = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.double(),
    fc.constantFrom(null, undefined, true),
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  );
  const action = fc.oneof(
    { weight: 6, arbitrary: fc.array(cell, { maxLength: 3 }) },
    { weight: 1, arbitrary: fc.nat(30) },
  );
  fc.assert(
    fc.property(fc.array(action, { maxLength: 30, size: 'max' }), fc.nat(1500), (actions, maxTxnMemoryBytes) => {
      const transaction = new Transaction({ maxTxnMemoryBytes, spillDir: undefined });
      let wanted: Change[] = [];
      for (const action of actions) {
        if (typeof action === 'number') {
          wanted = wanted.slice(0, action);
          transaction.rollBack(wanted.length);
        } else {
          wanted.push({ kind: 'insert', table: 0, after: action });
          transaction.add(wanted.at(-1)!);
          expect(transaction.bytes).toBeLessThanOrEqual(maxTxnMemoryBytes);
        }
      }
      expect([...transaction.groups()].flat()).toEqual(wanted);
      transaction.clear();
    }),
    SEEDED,
  );
});
