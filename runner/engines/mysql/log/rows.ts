import { quoted } from '../../../errors.js';
import type { Captured, Change, Image } from '../../api/index.js';
import { cellMaker, type CellMaker, layoutOf } from './cells.js';
import { charsetOf, decodeUtf8, type TextDecoder } from './charsets.js';
import { type LoggedColumn, type LoggedRow, rowsParser } from './parser-hook.js';

/** Returns the changes in a rows event, or the reason why they cannot be read. */
export type RowsReader = (type: number, body: Buffer) => Change[] | string;

/**
 * Maps an event type to its kind of change. The types are those of versions 1 and 2, and MariaDB's compressed form of
 * each.
 */
export const ROW_EVENTS = new Map(
  [23, 30, 166, 169].flatMap((first) => (['insert', 'update', 'delete'] as const).map((kind, i) => [first + i, kind])),
);

const NO_FOREIGN_KEY_CHECKS = 2;
/**
 * The server adds these columns for long unique keys, indexed expressions and a missing primary key, and hides them in
 * its catalog.
 */
const HIDDEN = /^(DB_ROW_HASH_\d+|!hidden!.*|my_row_id)$/s;

/**
 * Makes a reader for the columns that a table map describes. If they differ from the table that was copied, returns the
 * reason.
 */
export function rowsReader(
  table: number,
  { columns, allColumns }: Captured,
  tableId: number,
  logged: LoggedColumn[],
  decoders: Map<string, TextDecoder>,
): RowsReader | string {
  const names = logged.flatMap(({ name }) => name ?? []);
  if (names.length < logged.length) return 'was written while binlog_row_metadata was not FULL';

  const listed = names.filter((name) => allColumns.includes(name) || !HIDDEN.test(name));
  if (listed.join('\0') !== allColumns.join('\0')) return 'has other columns in the log';

  const places = columns.map(({ name }) => names.indexOf(name));
  const layouts = [];
  for (const [place, column] of logged.entries()) {
    const layout = layoutOf(column);
    if (!layout) return `has column ${quoted(names[place])} in a format that cannot be read`;
    layouts.push({ ...layout, unsigned: / unsigned/.test(columns[places.indexOf(place)]?.native ?? '') });
  }
  const makers: CellMaker[] = [];
  for (const [i, column] of columns.entries()) {
    const maker = cellMaker(column, logged[places[i]], decoders.get(charsetOf(column) ?? '') ?? decodeUtf8);
    if (!maker) return `has another type in the log for column ${quoted(column.name)}`;
    makers.push(maker);
  }

  const parse = rowsParser(tableId, layouts);
  const isWhole = (present: Buffer): boolean => places.every((place) => (present[place >> 3] >> (place & 7)) & 1);
  const image = (row: LoggedRow): Image =>
    places.map((place, i) => {
      const value = row[place];
      return value === null ? null : makers[i](value);
    });
  return (type, body) => {
    const { flags, rows, columns_present_bitmap: first, columns_present_bitmap2: second = first } = parse(type, body);
    if (!isWhole(first) || !isWhole(second)) return 'was written by a session whose binlog_row_image is not FULL';
    const unchecked = (flags & NO_FOREIGN_KEY_CHECKS) !== 0;
    const kind = ROW_EVENTS.get(type);
    return rows.map((row): Change => {
      if ('after' in row)
        return { kind: 'update', table, before: image(row.before), after: image(row.after), unchecked };
      return kind === 'insert'
        ? { kind, table, after: image(row), unchecked }
        : { kind: 'delete', table, before: image(row), unchecked };
    });
  };
}
