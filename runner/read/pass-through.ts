import type { Payload } from '../codec/index.js';
import { RawDigester } from '../digest/index.js';
import type { Reader } from '../engines/api/index.js';
import { Failure } from '../errors.js';
import { isDefaultCsv } from '../job/index.js';
import type { RowPath, RowPathSpec } from './row-path.js';

/** Gives a path that skips decoding, if the source can write the sink's bytes itself. */
export function passThrough(
  reader: Reader,
  { sink, pairs, checkOnly, digest }: RowPathSpec,
): RowPath<Payload> | undefined {
  if ('file' in sink) {
    const columns = pairs.map(({ from }) => from);
    const read = !checkOnly && isDefaultCsv(sink.file) && reader.passThrough?.csvReader(columns, sink.file.delimiter);
    return read ? { read, payloadOf: (payload) => payload } : undefined;
  }
  const format = 'target' in sink ? sink.format.raw && !checkOnly && sink.format.name : sink.raw;
  if (!format) return undefined;
  const { passThrough } = reader;
  if (!passThrough) throw new Failure('INTERNAL_ERROR', `The source cannot give its rows in the format ${format}.`);
  const digester = digest && new RawDigester(!('target' in sink));
  return {
    read: (select: string) => passThrough.read(select, format, digester),
    payloadOf: (payload) => payload,
    digest: digester?.digest,
  };
}
