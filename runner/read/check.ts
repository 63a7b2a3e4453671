import { Failure } from '../errors.js';
import type { Log } from '../log/index.js';
import type { ChunkFeed } from './chunk-feed.js';
import { findingsOf } from './lane.js';
import { allowFlag } from './verdicts.js';

/** Reads every value, and fails if the load would. */
export async function checkValues(feed: ChunkFeed, log: Log): Promise<void> {
  await feed.drain();
  const findings = await findingsOf(feed.lanes);
  for (const { kind, column, allowed, count, example } of findings) {
    if (allowed) log.info(`Allowed ${kind}:${column} : ${count} values`);
    else
      log.warn(`${kind ? `Needs ${allowFlag(kind, column)}` : `Refused in ${column}`} : ${count} values. ${example}`, {
        code: 'VALUE_DOES_NOT_FIT',
        column,
      });
  }
  const needed = findings.flatMap(({ kind, column, allowed }) => (kind && !allowed ? allowFlag(kind, column) : []));
  const refused = findings.filter(({ kind }) => !kind).map(({ column }) => column);
  const problems = [
    refused.length > 0 && `No flag allows some values of ${refused.join(', ')}.`,
    needed.length > 0 && `The load needs: ${needed.join(' ')}`,
  ].filter(Boolean);
  if (problems.length > 0)
    throw new Failure('VALUE_DOES_NOT_FIT', `Checked ${feed.rows} rows. ${problems.join(' ')}`, {
      side: 'source',
      table: feed.sourceLabel,
    });
  log.summary(`Completed Check : ${feed.rows} rows, and nothing further to allow`, { totalRows: feed.rows });
}
