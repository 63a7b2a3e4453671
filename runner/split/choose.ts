import type { Dialect, SourceTable, TableName } from '../engines/api/index.js';
import { Failure, quoted } from '../errors.js';
import { type Method, PHYSICAL_METHODS } from '../job/index.js';
import { displayName } from '../sql/index.js';
import { isNumber, isWholeNumber } from '../types/index.js';
import { columnKey, type SplitKey } from './key.js';
import type { KeySplit, Split } from './methods.js';
import type { Period } from './periods.js';

/** Below this many rows, more connections cost more time than they save. */
const FEWEST_ROWS_TO_SPLIT = 200_000;
/** Auto makes more chunks than readers, so that an uneven chunk does not leave the others idle. */
const CHUNKS_PER_READER = 4;

/**
 * The search for the degree times whole chunks, so a larger table gets more of them. The least number is one round of six
 * streams followed by three rounds of eight, which leaves no stream idle at the end.
 */
const SEARCHED_CHUNKS = { rows: 250_000, fewest: 30, most: 254 };

/**
 * When a resumable or sharded run fails, each reader loses its current chunk, so chunks are kept to about this size.
 */
const ROWS_PER_RESUMABLE_CHUNK = 500_000;
/** The condition of each Ntile range repeats the bounds of all earlier ones, so Ntile gets fewer chunks. */
const MOST_RESUMABLE_CHUNKS = { RangeId: 4096, Ntile: 256 };

/** Without a `degree`, this is the number of readers unless a search finds that more would pay. */
export function computeDegree(degree: number | undefined, cores: number): number {
  if (degree === undefined || degree < 0) return Math.max(Math.floor(cores / -(degree ?? -2)), 1);
  return degree || cores;
}

export interface SplitRequest {
  method: Method;
  readers: number;
  /** The user gave a number of readers, not a share of the cores. */
  insists: boolean;
  key?: SplitKey;
  /** This is present for Timepartition. */
  period?: Period;
  valuesQuery?: string;
  /** The query might give other rows each time that it runs. */
  varies: boolean;
  /** This is absent for a query. */
  table?: SourceTable & { name: TableName };
}

function automatic(dialect: Dialect, { readers, insists, key, table }: SplitRequest): Split | string {
  if (!table) return 'a query is split only by a method that you name';
  if (!insists && (table.estimatedRows ?? Infinity) < FEWEST_ROWS_TO_SPLIT) return 'the table is small';
  const count = readers * CHUNKS_PER_READER;
  if (key)
    return isWholeNumber(key.type) ? { method: 'RangeId', count, key } : { method: 'Ntile', count: readers, key };
  if (table.addressable && dialect.physical && !dialect.physical.witness)
    return { method: 'Physical', physical: dialect.physical, count, table: table.name };
  const leading = table.columns.find(({ name }) => name === table.primaryKey[0]);
  if (!leading || !isWholeNumber(leading.type)) return 'the table has no integer primary key';
  return { method: 'RangeId', count, key: columnKey(dialect, leading), balanced: dialect.estimateRows !== undefined };
}

const UNORDERED = ['json', 'geometry'];
const QUERY_HAS_NO_STORAGE = 'a query cannot be split by how a table is stored; --where filters a table that can';
const ENGINE_OF_METHOD: Record<string, string> = {
  Ctid: 'Postgres',
  Physloc: 'SQL Server',
  Rowid: 'Oracle',
  NZDataSlice: 'Netezza',
};

function physical({ physical: own }: Dialect, { method, readers: count, table }: SplitRequest): Split | string {
  if (!own || (method !== 'Physical' && method !== own.name)) {
    const problem =
      method === 'Physical'
        ? 'is not supported for source connection type'
        : `can be used only with ${ENGINE_OF_METHOD[method]} source`;
    throw new Failure('USAGE', `${method} method ${problem}. Use --method Auto or RangeId.`);
  }
  if (!table) return QUERY_HAS_NO_STORAGE;
  if (!table.addressable)
    throw new Failure('CANNOT_SPLIT', `${own.name} needs ${own.needs}. Use --method Auto or Ntile.`, {
      side: 'source',
      table: displayName(table.name),
    });
  return count === 1 ? 'the degree is 1' : { method: 'Physical', physical: own, count, table: table.name };
}

function refuseUnfitKey(method: Method, { label, type }: SplitKey, table: SplitRequest['table']): void {
  const refuse = (message: string): never => {
    throw new Failure('CANNOT_SPLIT', message, {
      side: 'source',
      table: table && displayName(table.name),
      column: label,
    });
  };
  if (method === 'Timepartition' && type.kind !== 'date' && type.kind !== 'timestamp')
    refuse(`Timepartition needs a date or a timestamp, and ${quoted(label)} is neither. Use --method Ntile.`);
  if ((method === 'Random' || method === 'RangeId') && !isNumber(type))
    refuse(`${method} needs a numeric key, and ${quoted(label)} is not one. Use --method Ntile.`);
  if (UNORDERED.includes(type.kind))
    refuse(`The key ${quoted(label)} has no dependable order. Split on another column.`);
}

/** Gives the split to use, or the reason for using a single reader. */
export function chooseSplit(dialect: Dialect, request: SplitRequest): Split | string {
  const { method, readers: count, key, period, valuesQuery, table } = request;
  if (method === 'None') return 'as asked';
  if (PHYSICAL_METHODS.includes(method)) return physical(dialect, request);
  if (method === 'DBPartition') return table ? { method, table: table.name } : QUERY_HAS_NO_STORAGE;
  if (key) refuseUnfitKey(method, key, table);
  if (key && method === 'DataDriven') return { method, key, valuesQuery };
  if (request.varies) return 'the query has a LIMIT or picks rows at random, so its chunks might not add up';
  if (key && period) return { method: 'Timepartition', key, period };
  if (count === 1) return 'the degree is 1';
  if (key && (method === 'Random' || method === 'RangeId' || method === 'Ntile')) return { method, count, key };
  return automatic(dialect, request);
}

/** Gives a split that keeps up to `readers` readers busy, or nothing if the source cannot be split. */
export function chooseWideSplit(dialect: Dialect, request: SplitRequest, readers: number): Split | undefined {
  const split = chooseSplit(dialect, { ...request, readers, insists: true });
  if (typeof split === 'string') return undefined;
  if (request.method !== 'Auto' || request.key || !('count' in split)) return split;
  const bySize = Math.ceil((request.table?.estimatedRows ?? 0) / SEARCHED_CHUNKS.rows);
  return { ...split, count: Math.max(SEARCHED_CHUNKS.fewest, Math.min(bySize, SEARCHED_CHUNKS.most)) };
}

/**
 * Chooses the key of a resumable or sharded run. Such a run reads its chunks from several snapshots, between which a
 * row may move on disk, so it has to split on the row's values.
 */
export function chooseRangeKey(dialect: Dialect, { key, table, varies }: SplitRequest): SplitKey {
  const leading = table?.columns.find(({ name }) => name === table.primaryKey[0]);
  const chosen = key ?? (leading && columnKey(dialect, leading));
  if (varies)
    throw new Failure(
      'CANNOT_SPLIT',
      'The query has a LIMIT or picks rows at random, so its chunks might not add up. Load it in one run.',
      { side: 'source' },
    );
  if (chosen && !UNORDERED.includes(chosen.type.kind)) return chosen;
  throw new Failure(
    'CANNOT_SPLIT',
    'A resumable or sharded run splits on key ranges, and the source has no primary key. Add --distributekeycolumn with a column that can be sorted and never changes.',
    { side: 'source', table: table && displayName(table.name) },
  );
}

/** Chooses the method and the number of chunks for a resumable or sharded run. Each shard gets the same number. */
export function resumableRanges(
  key: SplitKey,
  { readers, estimatedRows = 0 }: { readers: number; estimatedRows?: number },
  { method: asked, shards = 1 }: { method: Method; shards?: number },
): KeySplit {
  const method = asked !== 'Ntile' && (asked === 'RangeId' ? isNumber : isWholeNumber)(key.type) ? 'RangeId' : 'Ntile';
  const wanted = Math.max(estimatedRows / ROWS_PER_RESUMABLE_CHUNK, shards * readers * CHUNKS_PER_READER, 8);
  return { method, key, count: shards * Math.ceil(Math.min(wanted, MOST_RESUMABLE_CHUNKS[method]) / shards) };
}
