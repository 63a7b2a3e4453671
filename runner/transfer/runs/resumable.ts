import { digest } from '../../digest/text-digest.js';
import type { Chunk } from '../../engines/api/chunk.js';
import type { Storage } from '../../engines/api/origins.js';
import { Failure, quoted } from '../../errors.js';
import type { SourcePlan } from '../../read/source-plan.js';
import { addTo, type ChunkNote } from '../../read/tally.js';
import { keptRanges } from '../../split/choose.js';
import { chunksBetween, findRanges, type KeyRanges } from '../../split/methods.js';
import { askIn } from '../../sql/asking.js';
import { displayName } from '../../sql/names.js';
import type { StoredRun } from '../../state/ledger.js';
import { hasNote, INSTALL_NOTE, PLAN_NOTE, readNote, writeNote } from '../../state/notes.js';
import { areDifferent, hasNewStorage, serverOf, storageOf } from '../../state/origin.js';
import { dropWork } from '../../state/work-tables.js';
import { openWork, runOf } from '../load/direct.js';
import type { Load, TargetClaim } from '../model.js';
import type { Routing } from '../plan/decide.js';
import { type Context, planLoad, type TablePlan } from '../plan/table-plan.js';
import { changeInTarget } from '../watermark/target-evidence.js';
import { type MarkMove, openMark, pastMark } from '../watermark/watermark.js';
import { aside, ensureState, stateOf } from './housekeeping.js';

/* A resumable or sharded run. Its processes share the job's flags, a run id, and what is stored in the target. */

/** What only the first process can decide. Its form is part of the state's format. */
interface KeptPlan {
  ranges: KeyRanges;
  shards: number;
  marks?: MarkMove;
  /** The source's server and stored table. A plan of release 0.1.0 has neither. */
  server?: string;
  storage?: Storage;
  /** A digest of the shadow table that the work table was made as. */
  twin?: string;
  numbered?: boolean;
}

export interface KeptRun {
  load: Load;
  source: SourcePlan;
  shards: number;
  chunks: Chunk[];
  /** The numbers of the chunks that are committed. */
  done: Set<number>;
}

/** A sharded run leaves a receipt under this key, by which a step that is repeated afterwards knows. */
export const shardedKey = ({ log }: TargetClaim): string => JSON.stringify(['sharded', log.runId]);

export function findRun({ openRuns, log }: TargetClaim): StoredRun | undefined {
  return openRuns.find(({ runKey }) => runKey === digest(log.runId));
}

export async function hasWork({ target }: TargetClaim, { work }: StoredRun): Promise<boolean> {
  return (await target.findTables(work.name, work.schema)).length > 0;
}

/** Why a stored run cannot go on. */
export async function obstacleTo(
  run: StoredRun,
  { source, target }: Context,
  premises: TargetClaim,
  plan: TablePlan,
): Promise<string | undefined> {
  const { dialect, ledger, job } = premises;
  const { work } = run;
  if (run.fingerprint !== plan.fingerprint || (run.state === 'sharded') !== (job.step !== undefined))
    return 'it was planned with other flags, or for other tables or columns';
  const { server, storage, marks } = await readNote<KeptPlan>(ledger.tables!, work, PLAN_NOTE);
  if (areDifferent(server, await serverOf(source))) return 'it was planned for another source server';
  if (hasNewStorage(storage, await storageOf(source, plan.source.table)))
    return 'its source table has been truncated or made again';
  if (!(await hasWork(premises, run))) return 'its work table is gone';
  if (job.step === 'load') return undefined;
  const change = marks?.from && (await changeInTarget(target, plan.target, plan.increment!, marks.state?.target));
  if (change) return `it has read only the rows past a watermark, and now ${change}`;
  // One statement, as shards may be committing meanwhile, and in a session that lets go of the table at once.
  const own = `work_table = ${dialect.literal(work.name)}`;
  const [[held, recorded]] = await aside(premises, (session) =>
    session.query(`SELECT (SELECT ${dialect.countAll} FROM ${dialect.table(work)}),
    COALESCE(SUM(row_count), 0) FROM ${ledger.tables!.sqlOf('chunks')} WHERE ${own}`),
  );
  return held === recorded ? undefined : 'its work table has lost rows, as a crash of the server can make it';
}

/** The work table is what it was made as. Unless that is still the target's shadow table, its rows are copied and not swapped in. */
function asPlanned(routing: Routing, stored: KeptPlan, job: Context['job'], indexed: boolean): Routing {
  const { numbered } = stored;
  const { shadow } = routing;
  // An earlier try at publishing may have committed some of the statements that finish the shadow table.
  const halfFinished = indexed && shadow !== undefined && shadow.finish.length > 0;
  // A plain work table was made for a reader of the server's log, and cannot become the new table once that reader is gone.
  if (routing.route === 'create' && !stored.twin) return { ...routing, numbered, shadow: undefined };
  if (routing.route !== 'swap')
    return { ...routing, numbered, shadow: halfFinished ? { ...shadow, finish: [] } : shadow };
  if (!halfFinished && digest(shadow) === stored.twin) return { ...routing, numbered };
  const route = job.loadMode === 'Append' ? 'append' : 'delete';
  const routeReason = halfFinished ? 'an earlier swap stopped part way' : 'the table has changed since the plan';
  return { ...routing, numbered, shadow: undefined, route, routeReason };
}

function chunksOf({ source: { dialect } }: Context, source: SourcePlan, { ranges }: KeptPlan): Chunk[] {
  return chunksBetween(dialect, source.rangeKey!, ranges).map((chunk, number) => ({ ...chunk, number }));
}

export async function joinRun(
  context: Context,
  premises: TargetClaim,
  plan: TablePlan,
  run: StoredRun,
): Promise<KeptRun> {
  const { ledger, job } = premises;
  const stored = await readNote<KeptPlan>(ledger.tables!, run.work, PLAN_NOTE);
  const source = pastMark(context, plan.source, stored.marks?.from);
  const watermark = plan.watermark && { ...plan.watermark, ...stored.marks };
  const wasTried = await hasNote(ledger.tables!, run.work, INSTALL_NOTE);
  const indexed = wasTried && (await premises.target.describeTable(run.work)).indexed;
  const adjust = (routing: Routing): Routing => asPlanned(routing, stored, job, indexed);
  const chunks = chunksOf(context, source, stored);
  const load = await planLoad(
    context,
    premises,
    { ...plan, watermark },
    { chunks, readers: 2, work: run.work, adjust },
  );
  const done = new Set((await ledger.chunksOf(run.work)).keys());
  return { load: { ...load, kept: run }, source, shards: stored.shards, chunks, done };
}

/** Cuts the chunks, and unless it is a dry run makes the work table. Call it with the run's lock held. */
async function startRun(context: Context, premises: TargetClaim, plan: TablePlan): Promise<KeptRun> {
  const { job, source: end } = context;
  const { ledger } = premises;
  const { shards = 1 } = job;
  const mark = plan.watermark && (await openMark(context, plan));
  const source = pastMark(context, plan.source, mark?.from);
  const ask = askIn(end.session);
  const marks = await mark?.settle(source, ask);
  const origin = { server: await serverOf(end), storage: await storageOf(end, source.table) };
  const ranges = await findRanges(keptRanges(source, job), { dialect: end.dialect, selection: source.selection, ask });
  const chunks = chunksOf(context, source, { ranges, shards });
  const watermark = plan.watermark && { ...plan.watermark, ...marks };
  const load = await planLoad(context, premises, { ...plan, watermark }, { chunks, readers: 2 });
  const { shadow, numbered } = load.routing;
  load.kept = runOf(load, job.step ? 'sharded' : 'resumable');
  if (!job.dryRun) {
    await ensureState(load, ['notes', ...stateOf(load)]);
    await openWork(load, load.kept, async (session) => {
      const stored: KeptPlan = { ranges, shards, marks, ...origin, twin: shadow && digest(shadow), numbered };
      await writeNote(ledger.on(session).tables!, load.routing.work!, PLAN_NOTE, stored);
      if (job.step) await ledger.on(session).forgetReceipt(plan.target.table, shardedKey(premises));
    });
  }
  return { load, source, shards, chunks, done: new Set() };
}

/** Goes on with the run of this id if there is one that can, and otherwise starts it. */
export async function startOrJoin(context: Context, premises: TargetClaim, plan: TablePlan): Promise<KeptRun> {
  const { dialect, ledger, job, log } = premises;
  if (!ledger.tables || plan.target.existing?.transactional === false) {
    throw new Failure(
      'UNSUPPORTED',
      `A ${job.step ? 'sharded' : 'resumable'} run needs transactions, which ${displayName(plan.target.table)} lacks. Load it in one run.`,
    );
  }
  const run = findRun(premises);
  if (!run) return startRun(context, premises, plan);
  const { shards } = await readNote<KeptPlan>(ledger.tables, run.work, PLAN_NOTE);
  const obstacle =
    shards === (job.shards ?? 1) ? await obstacleTo(run, context, premises, plan) : 'it has another number of shards';
  if (!obstacle) return joinRun(context, premises, plan, run);
  log.warn(`Run ${quoted(run.runId)} starts afresh, as ${obstacle}`);
  if (!job.dryRun) await aside(premises, (session) => dropWork(session, dialect, ledger.on(session), [run.work]));
  return startRun(context, premises, plan);
}

/** Adds what earlier processes found in their chunks. */
export async function restoreTally({ load, done }: KeptRun): Promise<void> {
  for (const number of [...done].sort((a, b) => a - b)) {
    const note = await readNote<ChunkNote>(load.ledger.tables!, load.routing.work!, number);
    addTo(load.tally, note);
    load.rejects?.add(note.rejects);
  }
}
