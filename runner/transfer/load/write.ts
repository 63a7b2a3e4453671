import { pickRows, rowsFrom } from '../../batch/index.js';
import type { Encoder, Payload } from '../../codec/index.js';
import type { Endpoint } from '../../connection/index.js';
import type { Column } from '../../types/index.js';
import type { Destination, RowIsolation, TableName, Target } from '../../engines/api/index.js';
import { loadEngine } from '../../engines/index.js';
import { type EncodedBatch, type Reject, rowAt } from '../../read/index.js';
import { requireCount, withoutWorkNames } from '../failures.js';
import type { Load } from '../model.js';
import { bisectFailed, type Bisection, isolationWhileWriting, rowFaultIn } from '../rejects/bisect.js';

/** The bytes in one statement while bad rows are isolated. Finding a bad row sends them about twice more. */
const GROUP_BYTES = 1024 * 1024;

export interface Writing {
  session: Target;
  /** This transaction created or truncated the table. */
  isFresh: boolean;
  /** Takes the rows that are rejected. */
  setAside: (rejects: Reject[]) => void;
}

/** What a writer needs to know of its load. It is plain data, so it can go to another thread. */
export interface WritePlan {
  endpoint: Endpoint;
  /** The target, which messages name in place of a work table. */
  table: TableName;
  destination: Destination;
  /** Present if the rows that the server refuses are found while they are written. These are a reject's columns. */
  isolating?: Column[];
}

export function writePlanOf(load: Load): WritePlan {
  const { endpoint, plan, spec } = load;
  const { table, work, columns, format, pairs } = plan;
  return {
    endpoint,
    table,
    destination: {
      table: plan.destination,
      isWork: work !== undefined,
      columns,
      format,
      batchSize: spec.read.batchSize,
    },
    isolating: isolationWhileWriting(load) && pairs.map(({ from, to }) => ({ ...to, name: from.name })),
  };
}

export const inUsersNames = (rejects: Reject[], load: Load): Reject[] =>
  rejects.map(({ reason, row }) => ({ reason: withoutWorkNames(reason, [load]), row }));

export function intoRejectsFile(load: Load): Writing['setAside'] {
  return (rejects) => load.progress.rejects?.add(inUsersNames(rejects, load));
}

/** The batches that hold a group's rows from `first` to just before `end`, each with its own part of that span. */
function* spans(
  group: EncodedBatch[],
  first: number,
  end: number,
): Iterable<[batch: EncodedBatch, first: number, end: number]> {
  let start = 0;
  for (const batch of group) {
    if (start < end && start + batch.rows > first)
      yield [batch, Math.max(first - start, 0), Math.min(end - start, batch.rows)];
    start += batch.rows;
  }
}

// eslint-disable-next-line @typescript-eslint/require-await -- a writer takes no other kind of iterable
async function* partOf(group: EncodedBatch[], first: number, end: number, encode: Encoder): AsyncIterable<Payload> {
  for (const [batch, from, to] of spans(group, first, end)) {
    const vectors = to - from < batch.rows && batch.vectors!.map((vector) => pickRows(vector, rowsFrom(from, to)));
    yield vectors ? { bytes: encode(vectors, to - from), rows: to - from } : batch;
  }
}

/** Sends the rows group by group, and holds each group until the server has taken it. Gives the rows that it took. */
async function writeIsolating(
  { endpoint, table, destination, isolating: named }: Required<WritePlan>,
  { session, setAside }: Writing,
  rowIsolation: RowIsolation,
  batches: AsyncIterator<EncodedBatch>,
): Promise<number> {
  const encode = (await loadEngine(endpoint.engine)).encoder(destination.format, destination.columns);
  let written = 0;
  let ended = false;
  while (!ended) {
    const group: EncodedBatch[] = [];
    let rows = 0;
    // A failure on our side must wait until the statement has ended. A session that is left in the middle of one cannot
    // return to its savepoint, and would report a lost connection in place of the cause.
    let ownFailure: Error | undefined;
    async function* fill(): AsyncIterable<Payload> {
      for (let bytes = 0; bytes < GROUP_BYTES;) {
        const next = await batches.next().catch((error: Error) => void (ownFailure = error));
        if (!next || next.done) return void (ended = true);
        // The lane will reuse its buffer.
        group.push({ ...next.value, bytes: new Uint8Array(next.value.bytes) });
        bytes += next.value.bytes.length;
        rows += next.value.rows;
        yield next.value;
      }
    }
    const attempt = async (payloads: AsyncIterable<Payload>, count: () => number): Promise<void> => {
      requireCount(
        table,
        await rowIsolation.attempt(() => session.write(destination, payloads, false)),
        count(),
        'the target acknowledged',
      );
      written += count();
    };
    const bisection: Bisection = {
      rowIsolation,
      attempt: (first, end) => attempt(partOf(group, first, end, encode), () => end - first),
      refused(row, { message }) {
        const [[batch, at]] = spans(group, row, row + 1);
        const vectors = batch.vectors!.map((vector) => pickRows(vector, [at]));
        setAside([{ reason: message, row: rowAt(named, vectors, 0) }]);
      },
    };
    const error = await rowFaultIn(
      rowIsolation,
      attempt(fill(), () => rows),
    );
    if (ownFailure) throw ownFailure;
    if (error && rows === 0) throw error;
    if (error) await bisectFailed(bisection, 0, rows, error);
  }
  return written;
}

/** Writes in the session's transaction, and gives the number of rows that are now in the table. */
export async function writeRows(
  plan: WritePlan,
  writing: Writing,
  batches: AsyncIterable<EncodedBatch>,
): Promise<number> {
  const { destination, isolating } = plan;
  const { session, isFresh, setAside } = writing;
  let sent = 0;
  async function* accepted(): AsyncGenerator<EncodedBatch> {
    for await (const batch of batches) {
      if (batch.rejects) setAside(batch.rejects);
      sent += batch.rows;
      if (batch.rows > 0) yield batch;
    }
  }
  if (isolating && session.rowIsolation)
    return writeIsolating({ ...plan, isolating }, writing, session.rowIsolation, accepted());
  requireCount(plan.table, await session.write(destination, accepted(), isFresh), sent, 'the target acknowledged');
  return sent;
}
