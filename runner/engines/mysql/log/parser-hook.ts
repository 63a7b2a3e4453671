/*
 * The private parts of zongji that we use: its event parsers. Its client gives neither the bytes of a value nor the
 * type of an event that it does not know, and its package exports nothing else, so they are imported by their paths.
 */

// @ts-expect-error It has no types.
import * as events from '../../../../node_modules/@vlasky/zongji/lib/binlog_event.js';
// @ts-expect-error It has no types.
import * as charsets from '../../../../node_modules/@vlasky/zongji/lib/charset_map.js';
// @ts-expect-error It has no types.
import * as codes from '../../../../node_modules/@vlasky/zongji/lib/code_map.js';
// @ts-expect-error It has no types.
import * as common from '../../../../node_modules/@vlasky/zongji/lib/common.js';
// @ts-expect-error It has no types.
import * as reader from '../../../../node_modules/@vlasky/zongji/lib/reader.js';
import { FIELD } from '../types.js';

/** The type codes that only the log uses. */
export const LOGGED = {
  varchar: 15,
  timestamp: 17,
  datetime: 18,
  time: 19,
  compressedBlob: 140,
  compressedVarchar: 141,
  enum: 247,
  set: 248,
  blob: 252,
  string: 254,
} as const;

interface Metadata {
  /** The real type of an ENUM or a SET, which the log declares as a string. */
  type?: number;
  size?: number;
  bits?: number;
  precision?: number;
  decimals?: number;
  max_length?: number;
}

export interface Layout {
  type: number;
  metadata: Metadata;
}

export interface LoggedColumn extends Layout {
  /** The name and the labels are logged only with binlog_row_metadata = FULL. */
  name?: string;
  labels?: Buffer[];
}

export interface TableMap {
  schema: string;
  name: string;
  columns: LoggedColumn[];
}

/** Any string comes as bytes, and they share the event's memory. An integer past 2^53 comes as text. */
export type LoggedValue = Buffer | string | number;
export type LoggedRow = Record<number, LoggedValue | null>;

interface Parser {
  append(bytes: Buffer): void;
}

interface TableMapEvent {
  schemaName: string;
  tableName: string;
  columnTypes?: number[];
  columnsMetadata: (Metadata | undefined)[];
  columnNames?: string[];
  _enumSetValues?: Buffer[][];
  _readColumnMetadata(parser: Parser): void;
}

export interface RowsEvent {
  flags: number;
  /** A bit for each column that the images hold. An update has one set for each of its two. */
  columns_present_bitmap: Buffer;
  columns_present_bitmap2?: Buffer;
  rows: LoggedRow[] | { before: LoggedRow; after: LoggedRow }[];
}

type EventClass<Event> = new (parser: Parser, header: object, client: object) => Event;

const { Parser } = reader as { Parser: new () => Parser };
const { getEventClass } = codes as { getEventClass: (type: number) => EventClass<RowsEvent> };
const { collationToCharset } = charsets as { collationToCharset: (id: number) => string | null };
const { decodeTextColumn, readMysqlValue, uncompressBinlogEventPayload } = common as {
  decodeTextColumn: (bytes: Buffer, charset: string) => string;
  readMysqlValue: (parser: Parser, layout: Layout) => string;
  uncompressBinlogEventPayload: (bytes: Buffer) => Buffer;
};

/** zongji would print a stack trace for these character sets. */
const UNKNOWN_CHARSETS = ['binary', 'dec8', 'geostd8', 'hp8', 'keybcs2', 'swe7'];

function parserOf(bytes: Buffer): Parser {
  const parser = new Parser();
  parser.append(bytes);
  return parser;
}

/** zongji does not know MySQL's VECTOR type, which is laid out like a BLOB. */
class TableMapWithVectors extends (events as { TableMap: EventClass<TableMapEvent> }).TableMap {
  override _readColumnMetadata(parser: Parser): void {
    this.columnTypes = this.columnTypes!.map((type) => (type === FIELD.vector ? LOGGED.blob : type));
    super._readColumnMetadata(parser);
  }
}

/** Parses the columns only if the table is wanted. */
export function parseTableMap(body: Buffer, isWanted: (schema: string, name: string) => boolean): TableMap {
  const client = { tableMap: {}, _skipSchema: (schema: string, name: string) => !isWanted(schema, name) };
  const event = new TableMapWithVectors(parserOf(body), {}, client);
  const columns = (event.columnTypes ?? []).map((type, i) => {
    const metadata = event.columnsMetadata[i] ?? {};
    const labels = event._enumSetValues?.[i];
    return { type: metadata.type ?? type, metadata, name: event.columnNames?.[i], labels };
  });
  return { schema: event.schemaName, name: event.tableName, columns };
}

/** Returns a layout with which zongji gives a fixed-size value as its bytes. */
export function asBytes(size: number): Layout {
  return { type: FIELD.bit, metadata: { bits: size * 8 } };
}

/** Reads the rows of one table, with each column laid out as given. */
export function rowsParser(
  tableId: number,
  layouts: (Layout & { unsigned: boolean })[],
): (type: number, body: Buffer) => RowsEvent {
  const table = {
    columns: layouts.map(({ type, metadata }, name) => ({ name, type, metadata, charset: null })),
    columnSchemas: layouts.map(({ unsigned }) => ({ COLUMN_TYPE: 'varbinary', UNSIGNED: unsigned })),
  };
  const client = { tableMap: { [tableId]: table }, connection: { config: { dateStrings: true } } };
  return (eventType, body) => new (getEventClass(eventType))(parserOf(body), { eventType }, client);
}

export function decimalText(bytes: Buffer, precision: number, decimals: number): string {
  return readMysqlValue(parserOf(bytes), { type: FIELD.decimal, metadata: { precision, decimals } });
}

export const inflateStatement = uncompressBinlogEventPayload;

/** The result is good enough for finding names in a statement, but not exact enough for values. */
export function statementText(bytes: Buffer, collation: number): string {
  const charset = collationToCharset(collation);
  return decodeTextColumn(bytes, charset && !UNKNOWN_CHARSETS.includes(charset) ? charset : 'latin1');
}
