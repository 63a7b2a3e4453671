import { expect, test } from 'vitest';
import { Vector } from '../../runner/batch/batch.js';
import { hana } from '../../runner/engines/hana/product.js';
import { bindWriter } from '../../runner/engines/hana/values.js';
import { columnOf } from '../../runner/engines/generic-sql/types.js';
import { inTurn } from '../../runner/types/steps.js';

/** What HANA's own checks leave of a value, and the losses that they report. */
function fitted(native: string, value: string): string[] {
  const vector = new Vector(1);
  vector.data.utf8(value);
  vector.offsets[1] = vector.data.length;
  vector.valid[0] = 1;
  const losses: string[] = [];
  const judge = { loss: (kind: string) => void losses.push(kind), refuse: () => void losses.push('refused') };
  const result = inTurn(hana.valueChecks!(columnOf(hana, { name: 'c', native }, ''), judge))(vector, 1);
  return [result.bytesAt(0).toString(), ...losses];
}

test.for([
  ['DECIMAL', `-0.000${'7'.repeat(34)}`, `-0.000${'7'.repeat(34)}`],
  ['DECIMAL', `1${'0'.repeat(50)}`, `1${'0'.repeat(50)}`],
  ['DECIMAL', `-0.000${'7'.repeat(35)}`, `-0.000${'7'.repeat(33)}8`, 'round'],
  ['SMALLDECIMAL', '123456789012345678', '123456789012345700', 'round'],
  ['NVARCHAR(3)', 'a😀', 'a😀'],
  ['NVARCHAR(3)', '😀😀', '😀', 'truncate'],
])('%s takes %s', ([native, value, ...outcome]) => {
  expect(fitted(native, value)).toEqual(outcome);
});

test('digits that the older forms of the protocol would cut are refused', () => {
  const writer = (dataType: number) => bindWriter({ dataType, columnDisplayName: '', length: 38, fraction: 0 });
  const [decimal128, oldTimestamp] = [writer(5), writer(16)];
  expect(decimal128('9'.repeat(34))).toBe('9'.repeat(34));
  expect(() => decimal128('9'.repeat(35))).toThrow(/no room/);
  expect(oldTimestamp('2024-01-01 00:00:00.123000')).toBe('2024-01-01 00:00:00.123000');
  expect(() => oldTimestamp('2024-01-01 00:00:00.123001')).toThrow(/no room/);
});
