import type { Closable } from '../runtime/index.js';
import type { DegreeRange } from './degree-search.js';
import type { Lane } from './lane.js';

/** The lanes that a table may yet be given, all in its snapshot. */
export class Reserve<L extends Lane = Lane> implements DegreeRange, Closable {
  readonly first: number;
  readonly most: number;

  /** `idle` lanes are open already. `openLate` is for a source whose snapshot can be joined at any time. */
  constructor(
    { first, most }: DegreeRange,
    private readonly idle: L[],
    private readonly openLate?: () => Promise<L>,
  ) {
    this.most = openLate ? most : Math.min(most, idle.length + 1);
    this.first = Math.min(first, this.most);
  }

  async take(): Promise<L | undefined> {
    return this.idle.shift() ?? this.openLate?.();
  }

  /** Closes the lanes that nobody has taken. */
  async close(): Promise<void> {
    await Promise.all(this.idle.splice(0).map((lane) => lane.close()));
  }
}
