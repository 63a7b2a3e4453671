import type { Digest } from '../digest/index.js';
import type { SnapshotGuarantee, Summary } from '../log/index.js';
import { mergeFindings } from './verdicts.js';

/** The totals of some chunks that were read. */
export interface Tally {
  rows: number;
  allowed: Summary['allowed'];
  /** This is present if the rows were hashed. */
  sums?: Digest['sums'];
  /** The snapshot guarantee of each set of readers that took part, under a random name. */
  moments: Record<string, SnapshotGuarantee>;
}

export const emptyTally = (): Tally => ({ rows: 0, allowed: [], sums: [0, 0], moments: {} });

export function addTo(total: Tally, { rows, allowed, sums, moments }: Tally): void {
  total.rows += rows;
  total.sums = total.sums && sums && [(total.sums[0] + sums[0]) | 0, (total.sums[1] + sums[1]) | 0];
  Object.assign(total.moments, moments);
  total.allowed = mergeFindings([...total.allowed, ...allowed]);
}

export function snapshotOf({ moments }: Tally): SnapshotGuarantee | undefined {
  const guarantees = Object.values(moments);
  return guarantees.length > 1 ? 'several' : guarantees[0];
}
