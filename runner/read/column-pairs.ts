import { Failure, quoted } from '../errors.js';
import { matchName } from '../sql/index.js';
import type { Column, LossKind } from '../types/index.js';
import type { AllowedLosses } from './spec.js';

export interface ColumnPair {
  from: Column;
  to: Column;
  allowed: LossKind[];
}

/**
 * Gives the kinds of loss that are allowed for each column. The user may name a column by its source or its target
 * name.
 */
export function allowedKinds(
  names: [from: string, to: string][],
  { allowances, isShared }: AllowedLosses,
): LossKind[][] {
  const allowed = names.map((): LossKind[] => []);
  for (const { kind, column } of allowances) {
    const named = column && (matchName(column, names, ([from]) => from) ?? matchName(column, names, ([, to]) => to));
    if (column && !named && !isShared)
      throw new Failure('NOT_FOUND', `--allow ${kind} names column ${quoted(column)}, which is not being loaded.`, {
        column,
      });
    names.forEach((pair, i) => void ((!column || pair === named) && allowed[i].push(kind)));
  }
  return allowed;
}
