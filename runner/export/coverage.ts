import { addressOf, type Endpoint } from '../connection/endpoint.js';
import { digest } from '../digest/text-digest.js';
import type { Dialect } from '../engines/api/dialect.js';
import { type ExportJob, mergesParts } from '../job/export.js';
import type { SourcePlan } from '../read/source-plan.js';
import { codeOf } from '../sql/lexing.js';
import type { Coverage } from './earlier-parts.js';

/** The words by which a query can leave out rows of the tables that it names. */
const FILTERS =
  /(?<![.\w$#@])(((pre)?where|having|qualify|join|except|minus|intersect|limit|fetch|tablesample|using\s+sample)(?![\w$#])|(top|offset|sample(\s+block)?)(\s+[\d.@]|\s*\()|partition\s*\()/i;

const short = (...facts: unknown[]): string => digest(...facts).slice(0, 16);

/** A filter counts even when its text is the same as last time, since `day > current_date - 7` moves on by itself. */
export function coverageOf(
  job: ExportJob,
  endpoint: Endpoint,
  dialect: Dialect,
  { table, isView }: SourcePlan,
): Coverage {
  const { method, where, query, dataDrivenQuery, distributeKeyColumn: key } = job;
  const byValue = !mergesParts(job) && (method === 'DataDriven' || method === 'Timepartition');
  const code = codeOf(dialect, query ?? '');
  // A query whose list of columns was edited still reads the same rows.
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
