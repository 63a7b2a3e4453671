import { beginIfTransactional, commitIfTransactional } from '../../engines/api/index.js';
import { loadEngine } from '../../engines/index.js';
import type { EncodedBatch, Lane, Reject } from '../../read/index.js';
import { type Closable, openTarget } from '../../runtime/index.js';
import { type ChunkNote, noteOnChunk, StateTables, TableLedger, writeNote } from '../../state/index.js';
import { type WritePlan, writeRows } from './write.js';

/*
 * The target's end of a stream. It runs on its lane's thread, so that no row passes through the main one, and takes and
 * gives only plain data.
 */

/** Each note wakes the main thread, so rows are counted only this often. */
const COUNT_EVERY_MS = 250;

export interface WriterSetup {
  plan: WritePlan;
  /** The schema of the ledger, if the chunks are recorded in one. */
  ledgerSchema?: string;
  /** A later process may need to know what was found in each chunk. */
  keepsNotes: boolean;
}

/** The rows that were read or rejected since the last note. */
export type WriterNote = { rows: number } | { rejects: Reject[] };

export interface LaneWriter extends Closable {
  /** Writes a chunk, and leaves the transaction open. `read` includes the rows that were rejected. */
  write(request: unknown, chunkLabel: string): Promise<{ read: number; written: number }>;
  /** Commits the chunk together with its record. */
  commit(number: number, note: ChunkNote): Promise<void>;
  hasCommitted(number: number): Promise<boolean>;
}

export async function openLaneWriter(
  lane: Lane,
  { plan, ledgerSchema, keepsNotes }: WriterSetup,
  run: AbortController,
  tell: (note: WriterNote) => void,
): Promise<LaneWriter> {
  const { dialect } = await loadEngine(plan.endpoint.engine);
  const session = await openTarget(plan.endpoint, run);
  const ledger =
    ledgerSchema === undefined
      ? undefined
      : new TableLedger(new StateTables(session, dialect, ledgerSchema), { answer: true });
  const { table } = plan.destination;
  return {
    async write(request, chunkLabel) {
      let read = 0;
      await lane.start(request, chunkLabel);
      // The source starts on the chunk while the target begins its transaction.
      const first = lane.next();
      const hasAnswered = first.catch(() => {});
      async function* batches(): AsyncIterable<EncodedBatch> {
        let [rows, toldAt] = [0, performance.now()];
        for (let batch = await first; batch; batch = await lane.next()) {
          read += batch.rows + (batch.rejects?.length ?? 0);
          rows += batch.rows;
          if (performance.now() - toldAt > COUNT_EVERY_MS) {
            tell({ rows });
            [rows, toldAt] = [0, performance.now()];
          }
          yield batch;
        }
        tell({ rows });
      }
      try {
        await beginIfTransactional(session);
        const setAside = (rejects: Reject[]): void => tell({ rejects });
        const written = await writeRows(plan, { session, isFresh: false, setAside }, batches());
        return { read, written };
      } catch (error) {
        // The lane has to be idle before it can recover.
        await hasAnswered;
        throw error;
      }
    },
    async commit(number, note) {
      await ledger?.recordChunk(table, number, note.rows);
      if (ledger && keepsNotes) await writeNote(ledger.tables, table, noteOnChunk(number), note);
      await commitIfTransactional(session);
    },
    hasCommitted: async (number) => (await ledger?.chunksOf(table))?.has(number) ?? false,
    close: () => session.close(),
  };
}
