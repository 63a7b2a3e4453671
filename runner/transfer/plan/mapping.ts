import { Failure, quoted } from '../../errors.js';
import { allowedKinds, type AllowedLosses, type ColumnPair, hasHeadings, type SourcePlan } from '../../read/index.js';
import { looseName, matchHeading, matchName } from '../../sql/index.js';
import { canConvert, type Column } from '../../types/index.js';
import type { WriteSpec } from '../spec.js';
import { refuseDoubtfulPositions } from './positions.js';

type Pair = Omit<ColumnPair, 'allowed'>;

const namesOf = (columns: Column[]): string => columns.map(({ name }) => name).join(', ');

function byName(source: Column[], target: Column[], isHeader: boolean, renamed?: ReadonlyMap<string, string>): Pair[] {
  const pairs = source.map((from) => {
    const to = (isHeader ? matchHeading : matchName)(renamed?.get(from.name) ?? from.name, target, ({ name }) => name);
    if (to) return { from, to };
    const further = isHeader
      ? ' If that is no name, see --noheader and --skiprows; to ignore the names, --mapmethod Position.'
      : '';
    throw new Failure(
      'COLUMN_MISMATCH',
      `Source column ${quoted(from.name)} is not in the target, which has: ${namesOf(target)}. Add it there, or use --excludecolumns.${further}`,
      { side: 'source', column: from.name },
    );
  });
  const twice = pairs.find(({ to }, i) => pairs.findIndex((pair) => pair.to === to) < i);
  if (twice)
    throw new Failure(
      'COLUMN_MISMATCH',
      `Two source columns match target column ${quoted(twice.to.name)}. Leave one out with --excludecolumns.`,
      { side: 'target', column: twice.to.name },
    );
  return pairs;
}

/**
 * The target's columns that line up with the source's. Generated columns are left out if that makes the counts equal.
 */
function linedUp(source: Column[], all: Column[]): Column[] {
  const sourceNames = new Set(source.map(({ name }) => looseName(name)));
  const isInSource = ({ name }: Column): boolean => sourceNames.has(looseName(name));
  const stored = all.filter(({ generated }) => !generated);
  const target = [all, stored, all.filter((column) => !column.generated || isInSource(column))].find(
    ({ length }) => length === source.length,
  );
  if (target) return target;
  const missing = all.some(isInSource) ? stored.filter((column) => !isInSource(column)) : [];
  throw new Failure(
    'COLUMN_MISMATCH',
    `The source has ${source.length} columns (${namesOf(source)}) and the target ${all.length} (${namesOf(all)}). ` +
      (missing.length > 0 ? `Of the target's, these are missing from the source: ${namesOf(missing)}. ` : '') +
      'Use --mapmethod Name, or choose columns with --columns or --excludecolumns.',
    { side: 'target' },
  );
}

function byPosition(plan: SourcePlan, all: Column[], { mapMethod }: WriteSpec): Pair[] {
  const source = plan.selection.columns;
  const target = linedUp(source, all);
  const pairs = source.map((from, i) => ({ from, to: target[i] }));
  if (mapMethod === 'Position') return pairs;
  const dropped = pairs.find(
    ({ from, to }) => to.generated && !from.generated && looseName(from.name) !== looseName(to.name),
  );
  if (dropped) {
    throw new Failure(
      'COLUMN_MISMATCH',
      `Source column ${quoted(dropped.from.name)} lines up with ${quoted(dropped.to.name)}, which the target generates, and would not be loaded. ` +
        'Use --mapmethod Name, or --mapmethod Position if that is what you mean.',
      { side: 'target', column: dropped.to.name },
    );
  }
  refuseDoubtfulPositions(plan, target, all);
  return pairs;
}

export function pairColumns(source: SourcePlan, target: Column[], write: WriteSpec): Pair[] {
  return write.mapMethod === 'Name'
    ? byName(source.selection.columns, target, hasHeadings(source), write.renamed)
    : byPosition(source, target, write);
}

export function withAllowances(pairs: Pair[], losses: AllowedLosses): ColumnPair[] {
  const allowed = allowedKinds(
    pairs.map(({ from, to }) => [from.name, to.name]),
    losses,
  );
  return pairs.map((pair, i) => ({ ...pair, allowed: allowed[i] }));
}

/** Leaves generated columns to the target, and checks that each other pair has a conversion. */
export function loadablePairs(pairs: ColumnPair[]): ColumnPair[] {
  const loaded = pairs.filter(({ to }) => !to.generated);
  if (loaded.length === 0)
    throw new Failure(
      'NOTHING_SELECTED',
      'The target generates every one of these columns, so there is nothing to load.',
      { side: 'target' },
    );
  for (const { from, to } of loaded) {
    if (canConvert(from.type, to.type)) continue;
    throw new Failure(
      'UNSUPPORTED_TYPE',
      `Column ${quoted(from.name)} (${from.native}) cannot go into ${quoted(to.name)} (${to.native}). ` +
        'Check the mapping, change the target column, or convert it in --query.',
      { side: 'target', column: to.name },
    );
  }
  return loaded;
}
