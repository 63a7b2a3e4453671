import type { Endpoint } from '../connection/index.js';
import { type ComparedColumns, type Digest, type DigestReader, formOf, hashOf, mergeDigests } from '../digest/index.js';
import type { Checksum, Log } from '../log/index.js';
import type { Scope } from '../runtime/index.js';
import { type ChunkFeed, startFeed } from './chunk-feed.js';
import type { ColumnPair } from './column-pairs.js';
import type { ChunkedSource } from './readers.js';
import { type SourcePlan, withSelection } from './source-plan.js';

/* Computes digests of the rows that lanes read, so that two tables can be compared. */

/** One table, ready to be read any number of times. */
export interface OpenTable extends ChunkedSource {
  plan: SourcePlan;
  scope: Scope;
  log: Log;
}

export function comparedOf(pairs: ColumnPair[], key: string[]): ComparedColumns {
  const names = pairs.map(({ from }) => from.name);
  return { names, forms: pairs.map(({ from, to }) => formOf(from, to)), key: key.map((name) => names.indexOf(name)) };
}

async function collectDigest(feed: ChunkFeed): Promise<Digest> {
  return mergeDigests(await Promise.all(feed.lanes.map((lane) => lane.digest())));
}

/** Reads the pairs' `from` columns as their `to` columns would hold them, or undecoded in a `raw` format. */
export function sideOf(table: OpenTable, pairs: ColumnPair[], target: Endpoint, raw?: string): DigestReader {
  const { plan, readers, chunks } = table;
  const columns = pairs.map(({ from }) => from);
  const narrowed = withSelection(plan, { columns, raw: raw !== undefined, wholeQuery: undefined });
  return async (digest) => {
    const feed = await startFeed(
      { ...table, log: table.log.quiet() },
      { ...narrowed, primaryKey: digest.key?.map((column) => columns[column].name) ?? [] },
      { readers, chunks },
      {
        targetLabel: plan.label,
        pairs,
        sink: { comparedWith: target, raw },
        digest,
        checkOnly: true,
        batchSize: Infinity,
      },
    );
    await feed.drain();
    return collectDigest(feed);
  };
}

/**
 * Reads the target's side of a comparison. The pairs' `to` columns must be as a reader of the target describes them.
 */
export function targetSide(table: OpenTable, pairs: ColumnPair[], target: Endpoint, raw?: string): DigestReader {
  const own = pairs.map(({ to }): ColumnPair => ({ from: to, to, allowed: [] }));
  return sideOf(table, own, target, raw);
}

export async function matchesChecksum(
  side: DigestReader,
  { forms }: ComparedColumns,
  checksum: Checksum,
): Promise<boolean> {
  const digest = await side({ forms });
  return digest.rows === checksum.rows && hashOf(digest) === checksum.hash;
}

const MOST_TOLD = 6;

export function inOneSentence(differences: string[]): string {
  return `${differences.slice(0, MOST_TOLD).join('. ')}${differences.length > MOST_TOLD ? '. More differs' : ''}.`;
}
