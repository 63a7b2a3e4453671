import { beginIfTransactional, type Chunk, commitIfTransactional, type Target } from '../../engines/api/index.js';
import { addTo, type Lane, type Reject } from '../../read/index.js';
import { type Held, hold, openTarget, retrying } from '../../runtime/index.js';
import { type ChunkNote, noteOnChunk, recorderOf, type TableLedger, writeNote } from '../../state/index.js';
import type { ActiveLoad } from '../model.js';
import { canRollBack } from '../work-table.js';
import { writeRows } from './write.js';

/** One lane's writer. Its connection has a scope of its own, so that losing it costs one chunk and not the run. */
class ChunkWriter {
  #held: Held<Target> | undefined;

  constructor(
    private readonly load: ActiveLoad,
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

  /** Chunks are recorded only if they go into a work table. */
  async #recorder(): Promise<TableLedger | undefined> {
    return this.load.plan.work && (await recorderOf(this.load.ledger));
  }

  /** Writes the chunk and its record, and leaves the transaction open. */
  async #write(session: Target, chunk: Chunk, number: number): Promise<ChunkNote> {
    const { load, lane } = this;
    const { feed, plan } = load;
    const file = load.progress.rejects;
    const rejects: Reject[] = [];
    const setAside = (more: Reject[]): void => {
      rejects.push(...more);
      if (file && !file.hasRoomFor(rejects.length)) file.add(rejects);
    };
    await beginIfTransactional(session);
    const rows = await writeRows(load, { session, isFresh: false, setAside }, feed.read(lane, chunk, number));
    const note = { ...(await feed.tallyOf([lane], rows)), rejects };
    const ledger = (await this.#recorder())?.on(session);
    await ledger?.recordChunk(plan.destination, number, rows);
    if (ledger && plan.storedRun) await writeNote(ledger.tables, plan.destination, noteOnChunk(number), note);
    return note;
  }

  /**
   * Loads one chunk. If a commit's reply is lost, the ledger says whether it took place. Without a ledger, nothing is
   * tried again.
   */
  async commit(chunk: Chunk, number: number): Promise<void> {
    const { load, lane } = this;
    const { feed, plan, spec, progress, log, scope } = load;
    let note: ChunkNote | undefined;
    const isSafe = async (error: Error): Promise<boolean> => {
      await this.close(error);
      // A work table in the likeness of one without transactions keeps what the lost writer sent.
      const isUndone = (await this.#recorder()) !== undefined && canRollBack(load);
      return isUndone && lane.recover(true).catch(() => false);
    };
    const policy = { retries: spec.run.retries, dialects: () => [load.dialect], stop: scope.run.signal, log, isSafe };
    const committed = await retrying({ ...policy, what: `the chunk ${chunk.label}` }, async () => {
      const session = await this.#session();
      if (note && (await (await this.#recorder())?.on(session).chunksOf(plan.destination))?.has(number)) return note;
      await feed.restart(lane);
      note = await this.#write(session, chunk, number);
      await commitIfTransactional(session);
      return note;
    });
    addTo(progress.tally, committed);
    progress.rejects?.add(committed.rejects);
  }
}

/** Each lane gets a writer, which commits chunk by chunk. */
export async function writeChunks(load: ActiveLoad): Promise<void> {
  const work = async (lane: Lane): Promise<void> => {
    const writer = new ChunkWriter(load, lane);
    for (const [chunk, number] of load.feed.take()) await writer.commit(chunk, number);
    await writer.close();
  };
  await Promise.all(load.feed.lanes.map(work));
}
