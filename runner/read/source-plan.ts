import type { Endpoint } from '../connection/index.js';
import {
  type Chunk,
  type Dialect,
  type FromItem,
  type RowTable,
  type Source,
  type TableName,
  WHOLE,
} from '../engines/api/index.js';
import { type Selection, selectRows, type Split, type SplitKey } from '../split/index.js';
import type { DegreeRange } from './degree-search.js';

/** What is known of any source before its rows are read. */
interface PlanOfAnySource {
  /** Names the source in messages. */
  label: string;
  /** This is empty unless all of the key's columns are selected. */
  primaryKey: string[];
  estimatedRows?: number;
  estimatedBytes?: number;
  readers: number;
  /** Present if the number of readers is to be found while the rows flow. `readers` is then what to fall back on. */
  streams?: DegreeRange;
}

/** The plan for a table or a query of a SQL source. */
export interface SqlPlan extends PlanOfAnySource {
  kind: 'sql';
  dialect: Dialect;
  /** This is absent for a query. */
  table?: TableName;
  isView?: boolean;
  selection: Selection;
  /** The columns of a query that have a table's names, since the query does not name them itself. */
  starred?: string[];
  /** The table has columns that the account cannot see, and the user has accepted that. */
  hidesColumns?: boolean;
  /** A string is the reason for using a single reader. */
  split: Split | string;
  /** The split to use with `streams`. */
  wideSplit?: Split;
  /** The key by which a resumable or sharded run is split. */
  rangeKey?: SplitKey;
  watermark?: SplitKey;
}

/** The plan for a source without SQL, which has cut its own chunks. */
export interface RowSourcePlan
  extends PlanOfAnySource, Pick<RowTable, 'hasHeadings' | 'chunks' | 'method' | 'identity' | 'paths'> {
  kind: 'rows';
  /** The table's name, if the source suggests one. */
  name?: string;
  selection: Pick<Selection, 'columns' | 'where'>;
}

export type SourcePlan = SqlPlan | RowSourcePlan;

/** From this size on, it pays to time the connections, and building indexes afterwards gains more than a swap costs. */
const LARGE = { rows: 100_000, bytes: 32 * 2 ** 20 };

export const isLarge = ({ estimatedRows = 0, estimatedBytes = 0 }: SourcePlan): boolean =>
  estimatedRows >= LARGE.rows || estimatedBytes >= LARGE.bytes;

export const sqlPlanOf = (plan: SourcePlan): SqlPlan | undefined => (plan.kind === 'sql' ? plan : undefined);

export const hasHeadings = (plan: SourcePlan): boolean => plan.kind === 'rows' && plan.hasHeadings;

export const pathsOf = (plan: SourcePlan): string[] => (plan.kind === 'rows' && plan.paths) || [];

export function withSelection<Plan extends SourcePlan>(
  plan: Plan,
  changes: Pick<Selection, 'columns' | 'raw' | 'wholeQuery'>,
): Plan {
  return { ...plan, selection: { ...plan.selection, ...changes } };
}

/** Gives what the source's reader takes in order to read a chunk. */
export function requestFor(plan: SourcePlan, chunk: Chunk): unknown {
  if (plan.kind === 'sql') return selectRows(plan.dialect, plan.selection, chunk);
  return (chunk === WHOLE ? plan.chunks[0] : chunk).request;
}

/**
 * Gives everything that decides which rows a plan reads, except for the server's address. The names in a query are
 * looked up by the session's settings, so those count too. Stored digests include this list, so its form must not
 * change.
 */
export function identityOf(
  endpoint: Endpoint,
  session: Pick<Source, 'database'> & Partial<Pick<Source, 'defaultSchema'>>,
  plan: SourcePlan,
): unknown[] {
  const { from, opening, closing }: FromItem = plan.kind === 'sql' ? plan.selection : { from: plan.identity };
  const lookup = sqlPlanOf(plan)?.table ? [] : [session.defaultSchema, endpoint.searchPath];
  const viewer = endpoint.visibleRowsOnly && endpoint.user;
  return [endpoint.engine, session.database, lookup, viewer, from, opening, closing, plan.selection.where];
}
