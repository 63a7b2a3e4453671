import { Failure, shorten } from '../../errors.js';
import type { SourcePlan } from '../../read/index.js';
import { looseName } from '../../sql/index.js';
import type { Column } from '../../types/index.js';

/*
 * Columns are paired by position unless the user chooses. Their names are the only evidence that a position has come to
 * mean another column, as it does after one is dropped, added or moved.
 */

const MOST_SHOWN = 8;

/** `target` has one column for each of the source's, out of `all` that the table has. */
export function refuseDoubtfulPositions(source: SourcePlan, target: Column[], all: Column[]): void {
  const pairs = source.selection.columns.map(({ name }, i) => ({ from: name, to: target[i].name }));
  const exact = new Set(all.map(({ name }) => name));
  const loose = new Set(all.map(({ name }) => looseName(name)));
  const differing = pairs.filter(({ from, to }) => (exact.has(from) ? from !== to : looseName(from) !== looseName(to)));
  const moved = differing.filter(({ from }) => loose.has(looseName(from)));
  const isPartlyShared =
    differing.length < pairs.length &&
    differing.some(
      ({ from }) => source.kind === 'sql' && (source.table !== undefined || source.starred?.includes(from)),
    );
  const isReordered = moved.length > 0 && moved.length === differing.length;
  // A file's names may be made up or be of no account, so only the same names in another order tell.
  if (source.kind === 'rows' ? !isReordered : moved.length === 0 && !isPartlyShared) return;

  const evidence = isReordered
    ? 'have the same columns in another order'
    : moved.length > 0
      ? `have ${shorten(moved.map(({ from }) => from).join(', '), 200)} at different positions`
      : 'share some column names and not others';
  const shown = differing.slice(0, MOST_SHOWN).map(({ from, to }) => `${from} -> ${to}`);
  const more = differing.length > MOST_SHOWN ? `, and ${differing.length - MOST_SHOWN} more` : '';
  throw new Failure(
    'COLUMN_MISMATCH',
    `The source and the target ${evidence}. By position, values would go to columns of other names: ${shown.join(', ')}${more}. ` +
      'Use --mapmethod Name, or --mapmethod Position if that is what you mean.',
    { side: 'target' },
  );
}
