import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Failure } from '../../runner/errors.js';
import { Reserve } from '../../runner/read/reserve.js';
import { Streams } from '../../runner/read/streams.js';

const CHUNKS = 60;

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

/** Moves numbered chunks in simulated time. `msOf` gives a chunk's time while that many streams are moving. */
async function simulate(msOf: (moving: number) => number, admits = (_: boolean, open: number) => open < Infinity) {
  const lanes = Array.from({ length: 8 }, () => ({ close: vi.fn(async () => {}) }));
  const waiting = [...Array(CHUNKS).keys()];
  const work = {
    readers: { lanes: [lanes[0]], reserve: new Reserve({ first: 2, most: 8 }, lanes.slice(1) as never[]) },
    get chunksLeft() {
      return waiting.length;
    },
    *take() {
      while (waiting.length > 0) yield [{}, waiting.shift()];
    },
    rowsOf: () => 100,
    prepare: async () => {},
  };
  const openAt: number[] = [];
  const moved: number[] = [];
  let [open, moving] = [0, 0];
  const openStream = (_: unknown, isSpare: boolean) => {
    if (!admits(isSpare, open)) throw new Failure('CONNECTION_FAILED', 'Too many connections.');
    open++;
    return {
      async move(_: unknown, number: number) {
        moving++;
        await new Promise((resolve) => setTimeout(resolve, 1));
        openAt[number] = open;
        await new Promise((resolve) => setTimeout(resolve, msOf(moving)));
        moving--;
        moved.push(number);
      },
      close: async () => void open--,
    };
  };
  const running = new Streams(work as never, openStream, { info() {} } as never, new AbortController().signal).run();
  await Promise.all([running, vi.runAllTimersAsync()]);
  expect(moved.toSorted((a, b) => a - b)).toEqual([...Array(CHUNKS).keys()]);
  expect(open).toBe(0);
  // A lane is either closed or left to the readers' owner, and the first always is.
  expect(lanes.filter(({ close }) => close.mock.calls.length === 0)).toEqual(work.readers.lanes);
  expect(work.readers.lanes[0]).toBe(lanes[0]);
  return { most: Math.max(...openAt), late: openAt[CHUNKS - 10] };
}

test('streams are added up to the limit while each is as fast as before', async () => {
  expect(await simulate(() => 100)).toEqual({ most: 8, late: 8 });
});

test('streams that gain nothing are closed again', async () => {
  expect(await simulate((moving) => 100 * moving)).toEqual({ most: 4, late: 2 });
});

test('the streams that a server admits carry on', async () => {
  const admitsThree = (_: boolean, open: number) => open < 3;
  expect(await simulate(() => 100, admitsThree)).toEqual({ most: 3, late: 3 });
});

test('if no spare stream opens, one is insisted on, and its failure is the run’s', async () => {
  const insisted = (isSpare: boolean) => !isSpare;
  expect(await simulate(() => 100, insisted)).toEqual({ most: 1, late: 1 });
  const never = () => false;
  await expect(simulate(() => 100, never)).rejects.toThrow('Too many connections');
});
