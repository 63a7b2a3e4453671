import type { Vector } from '../../batch/index.js';
import type { Part } from './format.js';

/** Where a column's values come from: a field's position in each row, or one value for all rows. */
export type Origin = number | { constant: string | null };

/** `places` has the position in the file of each of the part's names. */
export function originsOf(part: Part, places: number[], names: string[]): Origin[] {
  const placed = new Map(places.map((place, i) => [part.names[i], place]));
  const constants = new Map(part.constants);
  return names.map((name) => placed.get(name) ?? { constant: constants.get(name) ?? null });
}

export function fillConstant({ valid, offsets, data }: Vector, rows: number, constant: string | null): void {
  const bytes = Buffer.from(constant ?? '');
  valid.fill(constant === null ? 0 : 1, 0, rows);
  for (let row = 0; row < rows; row++) {
    data.append(bytes);
    offsets[row + 1] = data.length;
  }
}
