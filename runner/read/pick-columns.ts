import type { FindColumn } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { matchName } from '../sql/index.js';
import type { Column } from '../types/index.js';
import type { ReadSpec } from './spec.js';

const byName: FindColumn = (typed, columns) => matchName(typed, columns, ({ name }) => name);

export function namedColumns(all: Column[], names: string[], flag: string, find = byName): Column[] {
  return names.map((name) => {
    const column = find(name, all);
    if (column) return column;
    throw new Failure(
      'NOT_FOUND',
      `${flag} names ${quoted(name)}, which the source lacks. It has: ${all.map((c) => c.name).join(', ')}.`,
      { side: 'source', column: name },
    );
  });
}

/** Applies `--columns` and `--excludecolumns`. */
export function pickColumns(all: Column[], spec: ReadSpec, find = byName): Column[] {
  const named = (names: string[], flag: string): Column[] => namedColumns(all, names, flag, find);
  const excluded = named(spec.excludeColumns ?? [], '--excludecolumns');
  const picked = [...new Set(spec.columns ? named(spec.columns, '--columns') : all)].filter(
    (column) => !excluded.includes(column),
  );
  if (picked.length === 0)
    throw new Failure('NOTHING_SELECTED', 'No source column is left to read. Check --columns and --excludecolumns.', {
      side: 'source',
    });
  return picked;
}
