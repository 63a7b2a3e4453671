import * as z from 'zod/mini';
import { parseStored } from '../codec/index.js';
import { beginIfTransactional, commitIfTransactional } from '../engines/api/index.js';
import { displayName } from '../sql/index.js';
import { type MarkState, markStateSchema } from './mark-schema.js';
import { asciiJson, type StateTables } from './state-tables.js';

/** In format 1, the column `mark` holds the value alone, and `source_name` may hold the start of a query. */
const FORMAT = 2;

export const A_QUERY = '(query)';

/** How far one job has read. */
export interface Mark {
  jobKey: string;
  target: string;
  /** The address, and then the table or `A_QUERY`. A query's text may hold secrets, and is never stored. */
  source: string;
  column: string;
  state: MarkState;
  /** Where rows are told apart by all their values: the columns that even the oldest were loaded with. */
  compared: string[];
  runId: string;
  publishedMs: number;
}

/** Format 1 does not say whether its text is a table's name, so anything but a plain one is taken for a query. */
const withoutQuery = (source: string): string =>
  source.replace(/ (?![\p{L}\p{N}_$-]+\.[\p{L}\p{N}_$-]+$)[^]*/u, ` ${A_QUERY}`);

export async function readMarks(tables: StateTables): Promise<Mark[]> {
  if (!(await tables.has('marks'))) return [];
  const columns =
    'job_key, target_table, source_name, column_name, mark, compared, run_id, published_ms, format_version AS mark_format';
  const rows = (await tables.select('marks', columns, 'ORDER BY published_ms', FORMAT)) as string[][];
  return rows.map(([jobKey, target, source, column, mark, compared, runId, time, format]) => {
    const what = `The watermark of ${target} in ${displayName(tables.nameOf('marks'))}`;
    const wayOut = `Delete the row whose job_key is ${jobKey}, and its job will read all rows once.`;
    const stored = parseStored<MarkState | string>(
      Number(format) < FORMAT ? z.string() : markStateSchema,
      mark,
      what,
      wayOut,
    );
    return {
      ...{ jobKey, target, column, runId },
      ...(typeof stored === 'string'
        ? { source: withoutQuery(source), state: { value: stored } }
        : { source, state: stored }),
      compared: parseStored(z.array(z.string()), compared, what, wayOut),
      publishedMs: Number(time),
    };
  });
}

export function deleteMark(tables: StateTables, jobKey: string): Promise<void> {
  return tables.delete('marks', `job_key = ${tables.dialect.literal(jobKey)}`);
}

/** Call it in the publishing transaction. */
export async function writeMark(tables: StateTables, mark: Mark): Promise<void> {
  const { jobKey, target, source, column, state, compared, runId, publishedMs } = mark;
  // As JSON, so that a target without the source's character set keeps them too.
  const texts = [state, compared].map(asciiJson);
  await deleteMark(tables, jobKey);
  await tables.insert('marks', [jobKey, target, source, column, ...texts, runId, publishedMs], FORMAT);
}

/**
 * A mark of format 1 may hold the text of a query, and with it a secret. A mark whose job has changed is never written
 * again, so this takes the text out of all of them, and commits.
 */
export async function scrubMarks(tables: StateTables): Promise<void> {
  const { session, dialect } = tables;
  const rows = (await tables.select('marks', 'job_key, source_name', 'WHERE format_version = 1')) as string[][];
  const telling = rows.filter(([, source]) => source !== withoutQuery(source));
  if (telling.length === 0 || (await tables.missingGrant('marks', ['UPDATE']))) return;
  for (const [jobKey, source] of telling) {
    await beginIfTransactional(session);
    await session.query(`UPDATE ${tables.sqlOf('marks')} SET source_name = ${dialect.literal(withoutQuery(source))}
      WHERE job_key = ${dialect.literal(jobKey)} AND format_version = 1`);
    await commitIfTransactional(session);
  }
}
