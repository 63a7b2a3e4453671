import {
  type ChunkedSource,
  type ChunkFeed,
  comparedOf,
  cutChunks,
  type LaneInSnapshot,
  readersFor,
  splitSource,
  type SqlPlan,
  startFeed,
} from '../../read/index.js';
import { displayName } from '../../sql/index.js';
import type { Context, ReadPlan, SqlContext, TargetPlan } from '../model.js';
import { isolationWhileWriting } from '../rejects/bisect.js';

/** Opens the snapshot and cuts the chunks. */
export async function openReading(
  context: SqlContext,
  source: SqlPlan,
  omitted: string[],
): Promise<ReadPlan & ChunkedSource<LaneInSnapshot>> {
  const { spec, scope, log, set } = context;
  const { session, endpoint, dialect } = context.source;
  if (set) {
    const lanes = await set.snapshot.borrow(readersFor([source], 1), scope);
    return {
      source,
      omitted,
      ...(await cutChunks({ dialect, log, pipelines: session.pipelines }, source, {
        lanes,
        snapshot: set.snapshot.guarantee,
      })),
    };
  }
  const needs = {
    automatic:
      spec.read.split.method === 'Auto' && !(typeof source.split === 'object' && source.split.method === 'Ranges'),
    decodes: !source.selection.raw,
    writes: true,
    amongOthers: (spec.run.tablesAtOnce ?? 1) > 1,
  };
  return { source, omitted, ...(await splitSource({ source: session, endpoint, dialect, scope, log }, source, needs)) };
}

/** Has the readers prepare to turn the source's rows into the target's bytes. */
export function startLoadFeed(context: Context, plan: TargetPlan, reading: ReadPlan): Promise<ChunkFeed> {
  const { spec, target } = context;
  const { read, write } = spec;
  const { table, pairs, generated, format } = plan;
  const checkOnly = spec.run.purpose === 'check';
  const holdsRows = isolationWhileWriting({ spec, target: target.session, plan }) !== undefined;
  return startFeed(context, reading.source, reading, {
    ...{ targetLabel: displayName(table), pairs, generated, checkOnly, batchSize: read.batchSize },
    sink: { target: target.endpoint, format },
    digest: write.verify || write.checksum ? { forms: comparedOf(pairs, []).forms } : undefined,
    rejecting: write.rejects && !checkOnly ? { holdsRows } : undefined,
  });
}
