import { Batch, type Vector } from '../batch/batch.js';
import { copyVector, pickRows, rowsFrom, type VectorCopy } from '../batch/pick.js';
import type { Encoder, Payload } from '../codec/payload.js';
import type { Endpoint } from '../connection/endpoint.js';
import type { Digest, DigestRequest } from '../digest/digest.js';
import { Digester, RawDigester } from '../digest/digester.js';
import type { Engine } from '../engines/api/engine.js';
import type { ReadBack } from '../engines/api/read-back.js';
import type { Reader } from '../engines/api/source.js';
import type { WireFormat } from '../engines/api/target.js';
import { loadEngine } from '../engines/registry.js';
import { loadFormat } from '../formats/registry.js';
import { type FileSettings, isDefaultCsv } from '../job/export.js';
import { haveSameType, typeTaking } from '../types/column.js';
import { conversion } from '../types/conversion.js';
import { inTurn } from '../types/steps.js';
import type { ColumnPair } from './column-pairs.js';
import { GeneratedValues } from './generated-values.js';
import { encodeOnServer, needsReadBack, readBack } from './read-back.js';
import type { Reject } from './reject.js';
import { type Finding, type VerdictRules, Verdicts } from './verdicts.js';

/** How to turn the source's rows into the target's bytes. */
export interface RowPathSpec extends VerdictRules {
  /** Rows that are only compared go nowhere. Given a `raw` format, they are not even decoded. */
  sink: { target: Endpoint; format: WireFormat } | { file: FileSettings } | { comparedWith: Endpoint; raw?: string };
  batchSize: number;
  digest?: DigestRequest;
}

/** A payload, with what a load that sets rows aside needs beside it. */
export interface EncodedBatch extends Payload {
  rejects?: Reject[];
  /** The values that the bytes were encoded from. */
  vectors?: VectorCopy[];
}

/** Reading is apart from what follows it, so that a value which stops one table leaves the reader fit for the next. */
export interface RowPath<Read = unknown> {
  read(select: string, chunkLabel: string): AsyncIterable<Read>;
  payloadOf(read: Read): EncodedBatch | Promise<EncodedBatch>;
  findings?(): Finding[];
  digest?: Digest;
}

interface Sink {
  /** Absent if the rows go nowhere. */
  encode?: Encoder;
  fit?: Engine['valueChecks'];
  /** Present if the target has to be asked about some values. */
  server?: ReadBack;
}

type RowSource = Pick<Reader, 'read' | 'readRaw' | 'csvReader'>;

type OpenServer = (target: Endpoint) => Promise<ReadBack>;

const NO_BYTES = new Uint8Array();

/** Where the source can write the sink's bytes itself. */
function passThrough(reader: RowSource, { sink, pairs, checkOnly, digest }: RowPathSpec): RowPath<Payload> | undefined {
  if ('file' in sink) {
    const columns = pairs.map(({ from }) => from);
    const read = !checkOnly && isDefaultCsv(sink.file) && reader.csvReader?.(columns, sink.file.delimiter);
    return read ? { read, payloadOf: (payload) => payload } : undefined;
  }
  const format = 'target' in sink ? sink.format.raw && !checkOnly && sink.format.name : sink.raw;
  if (!format) return undefined;
  const digester = digest && new RawDigester(!('target' in sink));
  return {
    read: (select) => reader.readRaw!(select, format, digester),
    payloadOf: (payload) => payload,
    digest: digester?.digest,
  };
}

/** A comparison has to foresee what the target does to a value only where that is allowed. */
const meetsTarget = ({ sink }: RowPathSpec, { allowed }: ColumnPair): boolean =>
  !('comparedWith' in sink) || allowed.length > 0;

async function openSink(pipeline: RowPathSpec, openServer: OpenServer): Promise<Sink> {
  const { sink, pairs, checkOnly } = pipeline;
  const columns = pairs.map(({ to }) => to);
  if ('file' in sink)
    return checkOnly ? {} : { encode: await (await loadFormat(sink.file)).encoder(sink.file, columns) };
  const target = 'target' in sink ? sink.target : sink.comparedWith;
  const engine = await loadEngine(target.engine);
  const asks =
    pipeline.generated !== undefined ||
    pairs.some((pair) => meetsTarget(pipeline, pair) && (needsReadBack(pair) || pair.to.serverEncoded));
  return {
    encode: 'target' in sink && !checkOnly ? engine.encoder(sink.format, columns) : undefined,
    fit: engine.valueChecks?.bind(engine),
    server: asks ? await openServer(target) : undefined,
  };
}

function converting(reader: RowSource, pipeline: RowPathSpec, { encode, fit, server }: Sink): RowPath<Batch> {
  const { generated } = pipeline;
  const loaded = pipeline.pairs.length;
  const pairs = [...pipeline.pairs, ...(generated?.pairs ?? [])];
  const compares = 'comparedWith' in pipeline.sink;
  const batch = new Batch(pairs.length, pipeline.batchSize);
  const digester = pipeline.digest && new Digester(pipeline.digest, batch.capacity, (row) => verdicts.placeOf(row));
  const verdicts: Verdicts = new Verdicts(
    { ...pipeline, pairs },
    batch,
    compares ? digester?.misfit.bind(digester) : undefined,
  );
  const judges = pairs.map((_, column) => verdicts.judgeOf(column));
  const positions = (test: (pair: ColumnPair) => unknown): number[] =>
    pipeline.pairs.flatMap((pair, column) => (meetsTarget(pipeline, pair) && test(pair) ? column : []));
  // A server may hold values that its own type rules out, and two such are still equal.
  const conversions = pairs.map(({ from, to }, column) =>
    compares && haveSameType(from, to) ? inTurn([]) : conversion(from.type, typeTaking(from, to), judges[column]),
  );
  const fits = pipeline.pairs.map((pair, column) =>
    inTurn((meetsTarget(pipeline, pair) && fit?.(pair.to, judges[column])) || []),
  );
  const required = compares ? [] : positions(({ to }) => !to.nullable);
  const doubted = positions(needsReadBack);
  const opaque = positions(({ to }) => to.serverEncoded);
  const generatedValues = generated && new GeneratedValues(generated, server!.evaluator, judges.slice(loaded));
  const inputs = generated?.inputs.map(({ name }) => pairs.findIndex(({ to }) => to.name === name)) ?? [];

  const refuseNulls = (column: number): void => {
    const valid = batch.vectors[column].valid.subarray(0, batch.rows);
    for (let row = valid.indexOf(0); row >= 0; row = valid.indexOf(0, row + 1))
      judges[column].refuse(row, 'cannot go into a NOT NULL column');
  };
  return {
    read(select, chunkLabel) {
      verdicts.chunk = chunkLabel;
      verdicts.rowsBefore = 0;
      const arrivals = pairs.map(({ to }, column) => ({ to, judge: judges[column] }));
      return reader.read(
        select,
        pairs.map(({ from }) => from),
        batch,
        arrivals,
      );
    },
    async payloadOf({ vectors, rows }) {
      required.forEach(refuseNulls);
      const converted = vectors.map((vector, column): Vector => conversions[column](vector, rows));
      const neutral = converted.slice(0, loaded);
      const fitted = neutral.map((vector, column) => fits[column](vector, rows));
      for (const column of doubted) await readBack(server!, pairs[column], fitted[column], rows, judges[column]);
      await generatedValues?.judge(
        [...inputs.map((column) => neutral[column]), ...converted.slice(loaded)],
        rowsFrom(0, rows).filter((row) => !verdicts.isRejected(row)),
      );
      // Of a column that the server encodes, the hash and the bytes are taken from different vectors.
      const hashed = neutral.map((vector, column) =>
        digester && opaque.includes(column) ? pickRows(vector, rowsFrom(0, rows)) : vector,
      );
      for (const column of opaque)
        await encodeOnServer(server!, pairs[column].to, fitted[column], rows, judges[column]);
      const rejected = verdicts.endBatch();
      const kept = rejected.size > 0 ? rowsFrom(0, rows).filter((row) => !rejected.has(row)) : undefined;
      const count = kept?.length ?? rows;
      const sound = (all: Vector[]): Vector[] => (kept ? all.map((vector) => pickRows(vector, kept)) : all);
      if (digester) {
        // An engine's step that gives a vector of its own has put the same values, or NULLs, into its own bytes.
        hashed.forEach(
          (vector, column) => vector === fitted[column] || vector.valid.set(fitted[column].valid.subarray(0, rows)),
        );
        digester.add(sound(hashed), count);
      }
      verdicts.rowsBefore += rows;
      const sent = sound(fitted);
      return {
        bytes: (count > 0 && encode?.(sent, count)) || NO_BYTES,
        rows: count,
        rejects: kept && [...rejected.values()],
        vectors: pipeline.rejecting?.holdsRows ? sent.map((vector) => copyVector(vector, count)) : undefined,
      };
    },
    findings: () => verdicts.findings,
    digest: digester?.digest,
  };
}

export async function rowPath(reader: RowSource, pipeline: RowPathSpec, openServer: OpenServer): Promise<RowPath> {
  return passThrough(reader, pipeline) ?? converting(reader, pipeline, await openSink(pipeline, openServer));
}
