import { addressOf, type Endpoint } from '../connection/index.js';
import { digest } from '../digest/index.js';
import { type ExportJob, mergesParts } from '../job/index.js';
import { type SourcePlan, sqlPlanOf } from '../read/index.js';
import { codeOf } from '../sql/index.js';
import type { Origin } from './manifest.js';

/** The words by which a query can leave out rows of the tables that it names. */
const FILTERS =
  /(?<![.\w$#@])(((pre)?where|having|qualify|join|except|minus|intersect|limit|fetch|tablesample|using\s+sample)(?![\w$#])|(top|offset|sample(\s+block)?)(\s+[\d.@]|\s*\()|partition\s*\()/i;

const short = (...facts: unknown[]): string => digest(...facts).slice(0, 16);

/**
 * A run counts as filtered even if the filter's text is unchanged, since a filter such as `day > current_date - 7`
 * selects other rows each day.
 */
export function coverageOf(job: ExportJob, endpoint: Endpoint, plan: SourcePlan): Coverage {
  const { method, where, query, dataDrivenQuery, distributeKeyColumn: key } = job;
  const byValue = !mergesParts(job) && (method === 'DataDriven' || method === 'Timepartition');
  const { table, isView } = sqlPlanOf(plan) ?? {};
  const code = plan.kind === 'sql' ? codeOf(plan.dialect, query ?? '') : '';
  // A query whose column list was edited still reads the same rows, so only the text from FROM onwards identifies it.
  const tables =
    table ??
    query
      ?.slice(code.search(/\bfrom\b|$/i))
      .replace(/\s+/g, ' ')
      .trim();
  return {
    split: byValue ? short(method, key?.toLowerCase().replace(/[\s()"`]/g, '')) : undefined,
    source: short(endpoint.engine, addressOf(endpoint), endpoint.database, tables),
    filtered: Boolean(where ?? dataDrivenQuery) || FILTERS.test(code) || endpoint.visibleRowsOnly === true,
    isView,
    rule: job.earlierParts,
  };
}

/** Describes which rows one run reads. Its `split` is absent unless the parts are named after values. */
export interface Coverage extends Origin {
  /** The run may have left out some of the source's rows. */
  filtered: boolean;
  /** The source is a view, whose own filter may have changed or moved on. */
  isView?: boolean;
  /** The value of `--earlierparts`, which overrides the other facts. */
  rule: ExportJob['earlierParts'];
}
