import { shortDigest } from '../digest/index.js';
import type { Dialect } from '../engines/api/index.js';
import type { ExportJob } from '../job/index.js';
import { outerCodeOf } from '../sql/index.js';

/**
 * Matches clock functions and subqueries, by which the same filter selects other rows on another day. It errs towards
 * matching, since a false match only costs an extra count.
 */
const MOVES =
  /\b(select|now(64)?|today|yesterday|age|cur(date|time)|get(utc)?date|sys(utc)?(date|time)\w*|localtime(stamp)?|(current|utc)_?(date|time|utc)\w*|(clock|statement|transaction|unix)_timestamp)\b/i;
const AFTER_WHERE = /\b(group\s+by|order\s+by|having|window|qualify|limit|fetch|union|except|intersect|minus)\b|$/i;

/** The conditions of an export that can be removed, in order to count the rows that they leave out. */
export interface RowFilter {
  digest: string;
  moves: boolean;
  /** The same export without those conditions. */
  unfiltered: ExportJob;
}

/**
 * Separates a query's outermost WHERE clause from the rest. If FROM lists several tables, the clause may join them, so
 * it stays.
 */
function splitWhere(dialect: Dialect, query: string): { clause?: string; rest: string } {
  const code = outerCodeOf(dialect, query);
  const start = code.search(/\bwhere\b/i);
  if (start < 0 || /\bfrom\b[^]*,/i.test(code.slice(0, start))) return { rest: query };
  const end = start + code.slice(start).search(AFTER_WHERE);
  return { clause: query.slice(start, end), rest: query.slice(0, start) + query.slice(end) };
}

export function rowFilterOf(job: ExportJob, dialect: Dialect): RowFilter | undefined {
  const { clause, rest } = job.query === undefined ? {} : splitWhere(dialect, job.query);
  const text = [job.where, clause].filter(Boolean).join(' ').replace(/\s+/g, ' ').trim();
  if (!text) return undefined;
  return { digest: shortDigest(text), moves: MOVES.test(text), unfiltered: { ...job, where: undefined, query: rest } };
}
