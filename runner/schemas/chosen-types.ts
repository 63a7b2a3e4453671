import { Failure, quoted } from '../errors.js';
import { likePattern, type TypeOverride } from '../job/index.js';
import type { Column } from '../types/index.js';

/* The types that the user has chosen for new columns, with --columntype and --typemap. */

export interface TypeChoices {
  readonly columnType: TypeOverride[];
  readonly typeMap: TypeOverride[];
}

/** What may stand before the dot in `table.column`. An empty name lets the column's name stand alone. */
export type TableNames = readonly string[];

export const choosesTypes = ({ columnType, typeMap }: TypeChoices): boolean => columnType.length + typeMap.length > 0;

const normalized = (native: string): string =>
  native
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/ ?([(),]) ?/g, '$1');

function namesColumn({ subject }: TypeOverride, table: TableNames, column: string): boolean {
  const like = likePattern(subject.replaceAll('_', '\\_'));
  return table.some((name) => like.test(name ? `${name}.${column}` : column));
}

/**
 * The type that was chosen for a source column, if any. An entry for the column wins over one for its type, and one for
 * the full type wins over one without its sizes. Among equal entries, the last wins.
 */
export function chosenType(
  { columnType, typeMap }: TypeChoices,
  table: TableNames,
  { name, native }: Column,
): string | undefined {
  const full = normalized(native.replace(/ (CHARACTER SET|COLLATE|COMMENT) .*/s, ''));
  const byType = (spelling: string): TypeOverride | undefined =>
    typeMap.findLast(({ subject }) => normalized(subject) === spelling);
  const bare = normalized(full.replace(/\(.*\)/s, ' ').trim());
  return (columnType.findLast((entry) => namesColumn(entry, table, name)) ?? byType(full) ?? byType(bare))?.native;
}

/** Fails if an entry names no column. A table whose columns could not be read may have any column. */
export function refuseUnknownColumns(
  { columnType }: TypeChoices,
  tables: { names: TableNames; columns: Column[] | undefined }[],
): void {
  const isKnown = (entry: TypeOverride): boolean =>
    tables.some(({ names, columns }) => columns?.some(({ name }) => namesColumn(entry, names, name)) ?? true);
  const unknown = columnType.find((entry) => !entry.inherited && !isKnown(entry));
  if (!unknown) return;
  throw new Failure(
    'USAGE',
    `--columntype names ${quoted(unknown.subject)}, which is no column of these tables. Write it as table.column.`,
    { side: 'source', column: unknown.subject },
  );
}
