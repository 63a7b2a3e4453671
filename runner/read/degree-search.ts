/** The most streams that a table gets unless `--degree` asks for more. A production server has other work to do. */
export const MOST_STREAMS = 8;

/** Twice the streams have to move this many times the rows to be worth their connections. */
const LEAST_GAIN = 1.1;

/** How many streams a table starts with, and how many it may come to. */
export interface DegreeRange {
  readonly first: number;
  readonly most: number;
}

/** A chunk that a stream has finished. */
export interface Lap {
  rows: number;
  ms: number;
  /** The streams that were wanted when the chunk began, and those that were running when it ended. */
  wanted: number;
  running: number;
}

/**
 * Finds the number of streams. It doubles them for as long as that raises the throughput, and takes back the step that
 * did not. Whole chunks are timed, because socket buffers swallow megabytes at once and would spoil a shorter sample.
 */
export class DegreeSearch {
  wanted: number;
  #most: number;
  #laps: Lap[] = [];
  #before: { streams: number; rate: number } | undefined;

  constructor({ first, most }: DegreeRange) {
    this.wanted = first;
    this.#most = most;
  }

  /** No further stream will ever be wanted. */
  get isAtTop(): boolean {
    return this.wanted >= this.#most;
  }

  /** How many streams should be connected. The first doubling is always tried, so its streams connect in advance. */
  get toConnect(): number {
    return this.#before ? this.wanted : Math.min(2 * this.wanted, this.#most);
  }

  /** Lowers the limit to the streams that remain after a server has refused one. */
  limitTo(streams: number): void {
    this.#most = Math.max(Math.min(this.#most, streams), 1);
    if (this.wanted <= this.#most) return;
    this.wanted = this.#most;
    this.#laps = [];
    if (this.#before && this.#before.streams >= this.wanted) this.#settle(this.wanted);
  }

  /** Takes the time of a chunk. If that ends a trial, it gives the trial's rows a second. */
  record(lap: Lap): number | undefined {
    const streams = this.wanted;
    const isTrial = this.#before !== undefined || !this.isAtTop;
    // An empty chunk times only its statements.
    if (!isTrial || lap.wanted !== streams || lap.running !== streams || lap.rows === 0) return undefined;
    if (this.#laps.push(lap) < streams) return undefined;
    const laps = this.#laps.splice(0);
    const sumOf = (figure: 'rows' | 'ms'): number => laps.reduce((sum, one) => sum + one[figure], 0);
    const rate = (1000 * streams * sumOf('rows')) / sumOf('ms');
    if (this.#before && rate < this.#before.rate * LEAST_GAIN) this.#settle(this.#before.streams);
    else if (this.isAtTop) this.#settle(streams);
    else [this.#before, this.wanted] = [{ streams, rate }, Math.min(2 * streams, this.#most)];
    return rate;
  }

  #settle(streams: number): void {
    this.wanted = this.#most = streams;
    this.#before = undefined;
  }
}
