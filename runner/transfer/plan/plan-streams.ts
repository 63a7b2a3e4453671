import { type Endpoint, isLocal } from '../../connection/index.js';
import { type DegreeRange, isLarge, MOST_STREAMS } from '../../read/index.js';
import { speaksSql } from '../../runtime/index.js';
import type { Context, TablePlan, TargetPlan } from '../model.js';
import { Standby } from '../standby.js';
import { assignsIds, hasKeyToItself } from './gather-facts.js';

/*
 * The way of loading is chosen before any row flows. So a large table first has its connections timed, which tells
 * whether more streams than the cores suggest are worth planning for.
 */

/** A connection is slow if it cannot move this many bytes in this time. One stream's rows come faster than that. */
const FILLER = { bytes: 512 * 1024, ms: 20 };
/** A busy machine can slow one try down. So a verdict of slow takes this many tries, or tries that last this long. */
const DOUBT = { tries: 4, ms: 250 };

/** The first round of chunks is a good part of a short load, so over a slow link it starts close to the limit. */
const FIRST_STREAMS = { slow: 6, remote: 2 };

async function isSlow(moveFiller: ((bytes: number) => Promise<unknown>) | undefined): Promise<boolean> {
  if (!moveFiller) return false;
  let waited = 0;
  for (let tries = 0; tries < DOUBT.tries && waited < DOUBT.ms; tries++) {
    const before = performance.eventLoopUtilization();
    await moveFiller(FILLER.bytes);
    // Only waiting counts, since the time that this thread spends on other tables says nothing of the link.
    const { idle } = performance.eventLoopUtilization(before);
    if (idle < FILLER.ms) return false;
    waited += idle;
  }
  return true;
}

/** Several streams shuffle the rows. Where the target would show that, the link's speed must not decide on them. */
async function dependsOnOrder(context: Context, target: TargetPlan): Promise<boolean> {
  if (!target.existing) return false;
  if (assignsIds(target) || target.existing.onInsert.length > 0) return true;
  // A chunk that commits by itself cannot refer to rows that a later commit brings.
  return context.spec.write.commitsChunks === true && hasKeyToItself(context, target.table);
}

/** Gives the range to search, or nothing if the usual number of readers stands. */
function degreeRangeFor(usual: number, tablesAtOnce: number, link: 'slow' | 'remote'): DegreeRange | undefined {
  const most = Math.floor(MOST_STREAMS / tablesAtOnce);
  return most > usual ? { first: Math.min(Math.max(usual, FIRST_STREAMS[link]), most), most } : undefined;
}

/** Adds to a plan what its connections allow: a search for the degree, and whether one writer would be the limit. */
export async function planStreams(context: Context, plan: TablePlan): Promise<TablePlan> {
  const { spec, source, target, set, scope, log } = context;
  const { split } = spec.read;
  const isNightly = plan.watermark?.stored !== undefined && split.degree === undefined;
  const isAlone = split.method === 'None' || split.degree === 1;
  if (!isLarge(plan.source) || isNightly || isAlone || spec.run.lifetime === 'sharded') return plan;
  const read = plan.source;
  const canWiden = read.kind === 'rows' ? read.chunks.length > 1 : (read.wideSplit ?? read.rangeKey) !== undefined;
  const searches = split.degree === undefined && canWiden && !set && !(await dependsOnOrder(context, plan.target));
  const sql = searches && speaksSql(source) ? source.session : undefined;
  const [hasSlowSource, hasSlowTarget] = await Promise.all([
    isSlow(sql?.readFiller?.bind(sql)),
    isSlow(target.session.writeFiller?.bind(target.session)),
  ]);
  const slow = [hasSlowSource && 'source', hasSlowTarget && 'target'].filter(Boolean).join(' and the ');
  // Where both servers share this machine, its cores are the limit. Chunks cut on a key may each cost a scan, so more
  // of those are cut only for a slow link.
  const isAway = (endpoint: Endpoint): boolean => endpoint.location === undefined && !isLocal(endpoint.host);
  const isRemote =
    sql?.readFiller && split.method === 'Auto' && !split.key && [source.endpoint, target.endpoint].some(isAway);
  const link = searches && (slow ? 'slow' : isRemote && 'remote');
  const streams = link ? degreeRangeFor(read.readers, spec.run.tablesAtOnce ?? 1, link) : undefined;
  if (streams) {
    const why = slow ? `one connection to the ${slow} is slow` : 'a server is on another machine';
    log.info(`Streams : ${streams.first} (and up to ${streams.most} while throughput rises, as ${why})`);
  }
  const standby = streams || hasSlowTarget ? new Standby(target.endpoint, scope) : undefined;
  return { ...plan, source: { ...read, streams }, hasSlowTarget, standby };
}
