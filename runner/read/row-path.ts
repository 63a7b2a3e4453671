import { Batch, copyVector, pickRows, rowsFrom, type Vector, type VectorCopy } from '../batch/index.js';
import type { Encoder, Payload } from '../codec/index.js';
import type { Endpoint } from '../connection/index.js';
import { type Digest, Digester, type DigestRequest } from '../digest/index.js';
import type { Engine, ReadBack, RowReader, WireFormat } from '../engines/api/index.js';
import { loadEngine } from '../engines/index.js';
import { loadFormat } from '../formats/index.js';
import type { FileSettings } from '../job/index.js';
import { conversion, haveSameType, inTurn, typeTaking } from '../types/index.js';
import type { ColumnPair } from './column-pairs.js';
import { GeneratedValues } from './generated-values.js';
import { encodeOnServer, needsReadBack, readBack } from './read-back.js';
import type { Reject } from './reject.js';
import { type Finding, type VerdictRules, Verdicts } from './verdicts.js';

/** How to turn the source's rows into the target's bytes. */
export interface RowPathSpec extends VerdictRules {
  /** Rows that are only compared are not encoded. With a `raw` format, they are not decoded either. */
  sink: { target: Endpoint; format: WireFormat } | { file: FileSettings } | { comparedWith: Endpoint; raw?: string };
  batchSize: number;
  digest?: DigestRequest;
}

/** A payload, together with what a load needs in order to reject single rows. */
export interface EncodedBatch extends Payload {
  rejects?: Reject[];
  /** The values that the bytes were encoded from. */
  vectors?: VectorCopy[];
}

/**
 * Reading is a separate step from converting. So if a bad value stops one table, the reader can still finish its chunk
 * and go on to the next table.
 */
export interface RowPath<Read = unknown> {
  read(request: unknown, chunkLabel: string): AsyncIterable<Read>;
  payloadOf(read: Read): EncodedBatch | Promise<EncodedBatch>;
  findings?(): Finding[];
  digest?: Digest;
}

interface Sink {
  /** This is absent if the rows are only checked or compared. */
  encode?: Encoder;
  valueChecks?: Engine['valueChecks'];
  /** This is present if the target has to be asked about some values. */
  server?: ReadBack;
}

type OpenServer = (target: Endpoint) => Promise<ReadBack>;

const NO_BYTES = new Uint8Array();

/**
 * Whether a column's values go through the target's own checks. A comparison needs those only where a loss is allowed,
 * since the target may then have changed the value.
 */
const meetsTarget = ({ sink }: RowPathSpec, { allowed }: ColumnPair): boolean =>
  !('comparedWith' in sink) || allowed.length > 0;

async function openSink(spec: RowPathSpec, openServer: OpenServer): Promise<Sink> {
  const { sink, pairs, checkOnly } = spec;
  const columns = pairs.map(({ to }) => to);
  if ('file' in sink)
    return checkOnly ? {} : { encode: await (await loadFormat(sink.file)).encoder(sink.file, columns) };
  const target = 'target' in sink ? sink.target : sink.comparedWith;
  const engine = await loadEngine(target.engine);
  const asks =
    spec.generated !== undefined ||
    pairs.some((pair) => meetsTarget(spec, pair) && (needsReadBack(pair) || pair.to.serverEncoded));
  return {
    encode: 'target' in sink && !checkOnly ? engine.encoder(sink.format, columns) : undefined,
    valueChecks: engine.valueChecks?.bind(engine),
    server: asks ? await openServer(target) : undefined,
  };
}

function converting(
  reader: Pick<RowReader, 'read'>,
  spec: RowPathSpec,
  { encode, valueChecks, server }: Sink,
): RowPath<Batch> {
  const { generated } = spec;
  const loaded = spec.pairs.length;
  const pairs = [...spec.pairs, ...(generated?.pairs ?? [])];
  const compares = 'comparedWith' in spec.sink;
  const batch = new Batch(pairs.length, spec.batchSize);
  const digester = spec.digest && new Digester(spec.digest, batch.capacity, (row) => verdicts.placeOf(row));
  const verdicts: Verdicts = new Verdicts(
    { ...spec, pairs },
    batch,
    compares ? digester?.misfit.bind(digester) : undefined,
  );
  const judges = pairs.map((_, column) => verdicts.judgeOf(column));
  const positions = (test: (pair: ColumnPair) => unknown): number[] =>
    spec.pairs.flatMap((pair, column) => (meetsTarget(spec, pair) && test(pair) ? column : []));
  // A server may hold values that its own type rules out. Two such values are still equal, so a comparison does not
  // convert between equal types.
  const conversions = pairs.map(({ from, to }, column) =>
    compares && haveSameType(from, to) ? inTurn([]) : conversion(from.type, typeTaking(from, to), judges[column]),
  );
  const checks = spec.pairs.map((pair, column) =>
    inTurn((meetsTarget(spec, pair) && valueChecks?.(pair.to, judges[column])) || []),
  );
  const required = compares ? [] : positions(({ to }) => !to.nullable);
  const doubted = positions(needsReadBack);
  const opaque = positions(({ to }) => to.serverEncoded);
  const generatedValues = generated && server && new GeneratedValues(generated, server.evaluator, judges.slice(loaded));
  const inputs = generated?.inputs.map(({ name }) => pairs.findIndex(({ to }) => to.name === name)) ?? [];

  const refuseNulls = (column: number): void => {
    const vector = batch.vectors[column];
    for (let row = vector.firstNull(batch.rows); row < batch.rows; row++)
      if (vector.valid[row] === 0) judges[column].refuse(row, 'cannot go into a NOT NULL column');
  };
  return {
    read(request, chunkLabel) {
      verdicts.chunk = chunkLabel;
      verdicts.rowsBefore = 0;
      const arrivals = pairs.map(({ to }, column) => ({ to, judge: judges[column] }));
      return reader.read(
        request,
        pairs.map(({ from }) => from),
        batch,
        arrivals,
      );
    },
    async payloadOf({ vectors, rows }) {
      required.forEach(refuseNulls);
      const converted = vectors.map((vector, column): Vector => conversions[column](vector, rows));
      const neutral = converted.slice(0, loaded);
      const checked = neutral.map((vector, column) => checks[column](vector, rows));
      if (server)
        for (const column of doubted) await readBack(server, pairs[column], checked[column], rows, judges[column]);
      await generatedValues?.judge(
        [...inputs.map((column) => neutral[column]), ...converted.slice(loaded)],
        rowsFrom(0, rows).filter((row) => !verdicts.isRejected(row)),
      );
      // Encoding on the server replaces a vector's values, so the digest is taken from a copy.
      const hashed = neutral.map((vector, column) =>
        digester && opaque.includes(column) ? pickRows(vector, rowsFrom(0, rows)) : vector,
      );
      if (server)
        for (const column of opaque)
          await encodeOnServer(server, pairs[column].to, checked[column], rows, judges[column]);
      const rejected = verdicts.endBatch();
      const kept = rejected.size > 0 ? rowsFrom(0, rows).filter((row) => !rejected.has(row)) : undefined;
      const count = kept?.length ?? rows;
      const sound = (all: Vector[]): Vector[] => (kept ? all.map((vector) => pickRows(vector, kept)) : all);
      if (digester) {
        // An engine's check may return a new vector, with the same values in the engine's own bytes. It may also have
        // turned some values into NULL, so its NULLs are copied to the vector that is hashed.
        hashed.forEach(
          (vector, column) => vector === checked[column] || vector.valid.set(checked[column].valid.subarray(0, rows)),
        );
        digester.add(sound(hashed), count);
      }
      verdicts.rowsBefore += rows;
      const sent = sound(checked);
      return {
        bytes: (count > 0 && encode?.(sent, count)) || NO_BYTES,
        rows: count,
        rejects: kept && [...rejected.values()],
        vectors: spec.rejecting?.holdsRows ? sent.map((vector) => copyVector(vector, count)) : undefined,
      };
    },
    findings: () => verdicts.findings,
    digest: digester?.digest,
  };
}

/** Decodes the source's rows, converts and checks each value, and encodes the rows for the sink. */
export async function rowPath(
  reader: Pick<RowReader, 'read'>,
  spec: RowPathSpec,
  openServer: OpenServer,
): Promise<RowPath> {
  return converting(reader, spec, await openSink(spec, openServer));
}
