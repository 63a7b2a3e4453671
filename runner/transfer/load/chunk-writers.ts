import type { Chunk } from '../../engines/api/index.js';
import { addTo, type Lane, type Reject, type Stream } from '../../read/index.js';
import { type Held, hold, holdSpare, retrying } from '../../runtime/index.js';
import { type ChunkNote, recorderOf } from '../../state/index.js';
import type { ActiveLoad } from '../model.js';
import { canRollBack } from '../work-table.js';
import { type LaneWriter, openLaneWriter, type WriterNote, type WriterSetup } from './lane-writer.js';
import { inUsersNames, writePlanOf } from './write.js';

/** A lane and its writer. The writer has a scope of its own, so that losing it costs one chunk and not the run. */
class ChunkStream implements Stream {
  #held: Held<LaneWriter> | undefined;
  #rejects: Reject[] = [];

  constructor(
    private readonly load: ActiveLoad,
    private readonly lane: Lane,
    private readonly setup: WriterSetup,
  ) {}

  readonly #hear = (note: WriterNote): void => {
    const { feed, progress } = this.load;
    if ('rows' in note) return feed.count(note.rows);
    for (const reject of inUsersNames(note.rejects, this.load)) this.#rejects.push(reject);
    if (progress.rejects?.hasRoomFor(this.#rejects.length) === false) progress.rejects.add(this.#rejects);
  };

  readonly #open = async (run: AbortController): Promise<LaneWriter> => {
    const { lane, setup } = this;
    // A server that takes one writer at a time may be a file, which only one thread can have open.
    const opening = this.load.target.parallelWriters !== 'no faster' && lane.openWriter?.(setup, run, this.#hear);
    if (!opening) return openLaneWriter(lane, setup, run, this.#hear);
    const remote = await opening;
    return {
      write: (...args) => remote.call('write', ...args),
      commit: (...args) => remote.call('commit', ...args),
      hasCommitted: (number) => remote.call('hasCommitted', number),
      close: () => remote.close(),
    };
  };

  /** Connects before the first chunk is taken, so that a refusal costs only this stream. */
  async connectAsSpare(): Promise<void> {
    this.#held = await holdSpare(this.load.scope, this.#open);
  }

  async #writer(): Promise<LaneWriter> {
    const { scope } = this.load;
    if (!this.#held) {
      this.#held = await hold(scope.run.signal, this.#open);
      scope.adopt(this.#held.life);
    }
    return this.#held.session;
  }

  async close(reason?: unknown): Promise<void> {
    if (reason) this.#held?.life.run.abort(reason);
    await this.#held?.life.close();
    this.#held = undefined;
  }

  async #write(writer: LaneWriter, chunk: Chunk, number: number): Promise<ChunkNote> {
    const { feed } = this.load;
    await feed.restart(this.lane);
    const rejects = (this.#rejects = []);
    const { request, label, end } = feed.begin(this.lane, chunk, number);
    const { read, written } = await writer.write(request, label);
    end(read);
    return { ...(await feed.tallyOf([this.lane], written)), rejects };
  }

  /**
   * Loads one chunk. If a commit's reply is lost, the ledger says whether it took place. Without a ledger, nothing is
   * tried again.
   */
  async move(chunk: Chunk, number: number): Promise<void> {
    const { load, lane } = this;
    const { spec, progress, log, scope } = load;
    let note: ChunkNote | undefined;
    const isSafe = async (error: Error): Promise<boolean> => {
      await this.close(error);
      // A work table in the likeness of one without transactions keeps what the lost writer sent.
      const isUndone = this.setup.ledgerSchema !== undefined && canRollBack(load);
      return isUndone && lane.recover(true).catch(() => false);
    };
    const policy = { retries: spec.run.retries, dialects: () => [load.dialect], stop: scope.run.signal, log, isSafe };
    const committed = await retrying({ ...policy, what: `the chunk ${chunk.label}` }, async () => {
      const writer = await this.#writer();
      if (note && (await writer.hasCommitted(number))) return note;
      note = await this.#write(writer, chunk, number);
      await writer.commit(number, note);
      return note;
    });
    addTo(progress.tally, committed);
    progress.rejects?.add(committed.rejects);
  }
}

/** Each lane gets a writer, which commits chunk by chunk. None begins before the table is `ready`. */
export async function writeChunks(load: ActiveLoad, ready?: Promise<void>): Promise<void> {
  const { plan, feed } = load;
  await plan.standby?.close();
  // Chunks are recorded only if they go into a work table.
  const recorder = plan.work && (await recorderOf(load.ledger));
  const setup = { plan: writePlanOf(load), ledgerSchema: recorder?.schema, keepsNotes: plan.storedRun !== undefined };
  await feed.runStreams(async (lane, isSpare) => {
    const stream = new ChunkStream(load, lane, setup);
    if (isSpare) await stream.connectAsSpare();
    await ready;
    return stream;
  });
}
