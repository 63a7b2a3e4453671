import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readLines } from '../../plugin/executors/executor.js';

test('a program that prints without a pause leaves turns for timers and signals', async () => {
  const lines: string[] = [];
  const readByThen = new Promise<number>((resolve) => setImmediate(() => resolve(lines.length)));
  const flood = Readable.from(Array.from({ length: 100 }, () => Buffer.from('y\n')));
  await readLines(flood, Readable.from([]), (line) => lines.push(line));
  expect(lines).toHaveLength(100);
  expect(await readByThen).toBeLessThan(3);
});
