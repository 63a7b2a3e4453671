import { compare, hashOf } from '../../digest/index.js';
import { WHOLE } from '../../engines/api/index.js';
import { Failure } from '../../errors.js';
import type { Checksum } from '../../log/index.js';
import {
  comparedOf,
  inOneSentence,
  LocalSqlLane,
  matchesChecksum,
  type OpenTable,
  sideOf,
  targetSide,
} from '../../read/index.js';
import { openReadable } from '../../runtime/index.js';
import { displayName } from '../../sql/index.js';
import { aboutTarget } from '../failures.js';
import type { Context, Load, ReadPlan } from '../model.js';

export function checksumOf({ progress, plan: { format } }: Load, omitted: string[]): Checksum {
  const { rows, sums } = progress.tally;
  return { rows, hash: hashOf({ rows, sums: sums! }), raw: format.raw ? format.name : undefined, omitted };
}

/** Reads the work table over a connection of its own, and fails unless it holds the rows that were sent. */
export async function verifyWork(context: Context, load: Load, proof: Checksum, reading?: ReadPlan): Promise<void> {
  const { scope, log } = context;
  const { endpoint, dialect, plan } = load;
  const work = plan.destination;
  const { session } = await openReadable(endpoint, scope);
  const { columns } = await session.describeTable(work);
  const label = displayName(plan.table);
  const staged: OpenTable = {
    scope,
    log,
    plan: {
      kind: 'sql',
      dialect,
      label,
      selection: { from: dialect.table(work), columns },
      primaryKey: [],
      readers: 1,
      split: '',
    },
    readers: { lanes: [new LocalSqlLane(session, scope.run)], snapshot: 'single' },
    chunks: [WHOLE],
  };
  const pairs = plan.pairs.map((pair) => ({ ...pair, to: columns.find(({ name }) => name === pair.to.name)! }));
  const loaded = pairs.map(({ from }) => from.name);
  const primaryKey = reading?.source.primaryKey ?? [];
  const compared = comparedOf(plan.pairs, primaryKey.every((name) => loaded.includes(name)) ? primaryKey : []);
  if (await matchesChecksum(targetSide(staged, pairs, endpoint, proof.raw), compared, proof)) {
    log.info(`Verified : ${proof.rows} rows, hash ${proof.hash}`);
    return session.close();
  }

  const verdict = `The rows loaded for ${label} are not those that were read, so nothing was published.`;
  if (!reading || load.progress.rejects?.count) throw new Failure('DIFFERENCES', verdict, aboutTarget(plan.table));
  const source: OpenTable = { ...reading, scope, log, plan: reading.source };
  const { differences } = await compare(
    [sideOf(source, plan.pairs, endpoint), targetSide(staged, pairs, endpoint)],
    compared,
  );
  throw new Failure(
    'DIFFERENCES',
    `${verdict} ${inOneSentence(
      differences.length > 0 ? differences : ['They equal the source as it is now, so it may be changing'],
    )}`,
    aboutTarget(plan.table),
  );
}
