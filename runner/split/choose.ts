import type { Dialect, SourceTable } from '../engines/engine.js';
import { Failure, quoted } from '../errors.js';
import type { Method } from '../job/transfer.js';
import { isNumber, isWholeNumber } from '../types/column.js';
import { type SplitKey, columnKey } from './key.js';
import type { Split } from './methods.js';

/** Below this, more connections cost more than they gain. */
const FEWEST_ROWS_TO_SPLIT = 200_000;
/** Auto makes more chunks than readers, so that an uneven chunk does not leave the others idle. */
const CHUNKS_PER_READER = 4;

export function computeDegree(degree: number, cores: number): number {
  if (degree < 0) return Math.max(Math.floor(cores / -degree), 1);
  return degree === 0 || degree > 2 * cores ? cores : degree;
}

export interface SplitRequest {
  method: Method;
  readers: number;
  /** The user gave a number of readers, not a share of the cores. */
  insists: boolean;
  key?: SplitKey;
  valuesQuery?: string;
  /** The query might give other rows each time that it runs. */
  varies: boolean;
  /** Absent for a query. */
  table?: SourceTable;
}

function automatic(dialect: Dialect, { readers, insists, key, table }: SplitRequest): Split | string {
  if (!table) return 'a query is split only by a method that you name';
  if (!insists && (table.estimatedRows ?? Infinity) < FEWEST_ROWS_TO_SPLIT) return 'the table is small';
  const count = readers * CHUNKS_PER_READER;
  if (key)
    return isWholeNumber(key.type) ? { method: 'RangeId', count, key } : { method: 'Ntile', count: readers, key };
  if (table.pages !== undefined) return { method: 'Ctid', count, pages: table.pages };
  const leading = table.columns.find(({ name }) => name === table.primaryKey[0]);
  if (!leading || !isWholeNumber(leading.type)) return 'the table has no integer primary key';
  return { method: 'RangeId', count, key: columnKey(dialect, leading) };
}

/** The split to use, or the reason for a single reader. */
export function chooseSplit(dialect: Dialect, request: SplitRequest): Split | string {
  const { method, readers: count, key, valuesQuery, table } = request;
  if (method === 'None') return 'as asked';
  if (method === 'Ctid' && !dialect.pageAddress) {
    throw new Failure('Ctid method can be used only with Postgres source. Use --method Auto or RangeId.', 'usage');
  }
  if (method === 'Ctid' && table?.pages === undefined) {
    throw new Failure(
      'Ctid needs a stored table, SELECT on all of it, and PostgreSQL 14 or later. Use --method Auto or Ntile.',
    );
  }
  if ((method === 'Random' || method === 'RangeId') && !isNumber(key!.type)) {
    throw new Failure(`${method} needs a numeric key, and ${quoted(key!.label)} is not one. Use --method Ntile.`);
  }
  if (key && ['json', 'geometry'].includes(key.type.kind)) {
    throw new Failure(`The key ${quoted(key.label)} has no dependable order. Split on another column.`);
  }
  if (method === 'DataDriven') return { method, key: key!, valuesQuery };
  if (request.varies) return 'the query has a LIMIT or picks rows at random, so its chunks might not add up';
  if (count === 1) return 'the degree is 1';
  if (method === 'Auto') return automatic(dialect, request);
  return method === 'Ctid' ? { method, count, pages: table!.pages! } : { method, count, key: key! };
}
