import { Failure, quoted } from '../errors.js';
import type { ReadingJob } from '../job/reading.js';
import { matchName } from '../sql/names.js';
import type { Column } from '../types/column.js';
import type { LossKind } from '../types/loss.js';

export interface ColumnPair {
  from: Column;
  to: Column;
  allowed: LossKind[];
}

/** The kinds of loss allowed for each of some columns, which go by their source and their target names. */
export function allowedKinds(
  names: [from: string, to: string][],
  { allow, oneOfMany }: Pick<ReadingJob, 'allow' | 'oneOfMany'>,
): LossKind[][] {
  const allowed = names.map((): LossKind[] => []);
  for (const { kind, column } of allow) {
    const named = column && (matchName(column, names, ([from]) => from) ?? matchName(column, names, ([, to]) => to));
    if (column && !named && !oneOfMany)
      throw new Failure('NOT_FOUND', `--allow ${kind} names column ${quoted(column)}, which is not being loaded.`);
    names.forEach((pair, i) => void ((!column || pair === named) && allowed[i].push(kind)));
  }
  return allowed;
}
