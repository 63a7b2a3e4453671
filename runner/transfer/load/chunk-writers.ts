import type { TableName } from '../../engines/api/catalog.js';
import type { Chunk } from '../../engines/api/chunk.js';
import type { Target } from '../../engines/api/target.js';
import type { Lane } from '../../read/lane.js';
import type { Reject } from '../../read/reject.js';
import { addTo, type ChunkNote } from '../../read/tally.js';
import { retrying } from '../../runtime/retry.js';
import { type Held, hold, openTarget } from '../../runtime/session-pool.js';
import { writeNote } from '../../state/notes.js';
import type { ActiveLoad } from '../model.js';
import { writeRows } from './write.js';

/** One lane's writer. Its connection has a life of its own, so that losing it costs one chunk and not the run. */
class ChunkWriter {
  #held: Held<Target> | undefined;

  constructor(
    private readonly load: ActiveLoad,
    private readonly table: TableName,
    private readonly lane: Lane,
  ) {}

  async #session(): Promise<Target> {
    const { scope, endpoint } = this.load;
    this.#held ??= await hold(scope.run.signal, (run) => openTarget(endpoint, run));
    scope.adopt(this.#held.life);
    return this.#held.session;
  }

  async close(reason?: unknown): Promise<void> {
    if (reason) this.#held?.life.run.abort(reason);
    await this.#held?.life.close();
    this.#held = undefined;
  }

  /** All but the commit. */
  async #write(session: Target, chunk: Chunk, number: number): Promise<ChunkNote> {
    const { load, table, lane } = this;
    const { feed, ledger, routing, rejects: file } = load;
    const rejects: Reject[] = [];
    const setAside = (more: Reject[]): void => {
      rejects.push(...more);
      if (!file!.hasRoomFor(rejects.length)) file!.add(rejects);
    };
    await session.begin();
    const rows = await writeRows(load, { session, table, fresh: false, setAside }, feed.read(lane, chunk, number));
    const note = { ...(await feed.tallyOf([lane], rows)), rejects };
    if (routing.work) await ledger.on(session).recordChunk(table, number, rows);
    if (load.kept) await writeNote(ledger.on(session).tables!, table, number, note);
    return note;
  }

  /** The ledger says whether a commit whose reply was lost took place. Without one, nothing is tried again. */
  async commit(chunk: Chunk, number: number): Promise<void> {
    const { load, table, lane } = this;
    const { feed, ledger, job, log, scope } = load;
    let note: ChunkNote | undefined;
    const isSafe = async (error: Error): Promise<boolean> => {
      await this.close(error);
      // A work table in the likeness of one without transactions keeps what the lost writer sent.
      const undone = (await ledger.recordsRuns()) && load.plan.existing?.transactional !== false;
      return load.routing.work !== undefined && undone && lane.recover(true).catch(() => false);
    };
    const patience = { retries: job.retries, dialects: () => [load.dialect], stop: scope.run.signal, log, isSafe };
    await retrying({ ...patience, what: `the chunk ${chunk.label}` }, async (again) => {
      const session = await this.#session();
      if (again && note && (await ledger.on(session).chunksOf(table)).has(number)) return;
      await feed.restart(lane);
      note = await this.#write(session, chunk, number);
      await session.commit();
    });
    addTo(load.tally, note!);
    load.rejects?.add(note!.rejects);
  }
}

/** Each lane gets a writer, which commits chunk by chunk. */
export async function loadInParallel(load: ActiveLoad, table: TableName): Promise<void> {
  const work = async (lane: Lane): Promise<void> => {
    const writer = new ChunkWriter(load, table, lane);
    for (const [chunk, number] of load.feed.take()) await writer.commit(chunk, number);
    await writer.close();
  };
  await Promise.all(load.feed.lanes.map(work));
}
