import { gzipSync } from 'node:zlib';
import { ByteSink, type Vector } from '../../batch/index.js';
import type { Encoder } from '../../codec/index.js';
import type { FileSettings } from '../../job/index.js';
import type { Column } from '../../types/index.js';
import { parquetType } from './columns.js';
import { putStruct, putVarint } from './thrift.js';

/* A batch becomes one finished page for each column, so that the lanes do the compressing. */

export const PLAIN = 0;
export const RLE = 3;
/** Before each page, a payload has its size as stored, its size uncompressed, and its count of NULLs. */
export const PAGE_PREFIX = 12;

const DATA_PAGE = 0;
/** No value of fixed size, and no length prefix of another value, takes more bytes than this. */
const VALUE_BYTES = 16;

type Compress = (bytes: Uint8Array) => Uint8Array;

export const CODECS: Record<FileSettings['compression'], { id: number; load(): Compress | Promise<Compress> }> = {
  None: { id: 0, load: () => (bytes) => bytes },
  Snappy: { id: 1, load: async () => (await import('hysnappy')).snappyCompressor() },
  Gzip: { id: 2, load: () => (bytes) => gzipSync(bytes) },
  Zstd: {
    id: 6,
    async load() {
      const zstd = await (await import('@hpcc-js/wasm-zstd')).Zstd.load();
      return (bytes) => zstd.compress(bytes, 1);
    },
  },
};

/**
 * Writes the definition levels, which say which rows have a value: as one run if all do, and otherwise as a bit for
 * each row. Returns the number of NULLs.
 */
function putLevels({ valid }: Vector, rows: number, sink: ByteSink): number {
  let nulls = 0;
  sink.length = 4;
  if (valid.subarray(0, rows).includes(0)) {
    putVarint(sink, ((rows + 7) >> 3) * 2 + 1);
    for (let row = 0; row < rows; row++) {
      if (row % 8 === 0) sink.byte(0);
      sink.bytes[sink.length - 1] |= valid[row] << (row % 8);
      nulls += 1 - valid[row];
    }
  } else {
    putVarint(sink, rows * 2);
    sink.byte(1);
  }
  sink.view.setUint32(0, sink.length - 4, true);
  return nulls;
}

export async function pageEncoder({ compression }: FileSettings, columns: Column[]): Promise<Encoder> {
  const compress = await CODECS[compression].load();
  const types = columns.map(({ type }) => parquetType(type));
  const page = new ByteSink();
  const sink = new ByteSink();
  return (vectors, rows) => {
    sink.length = 0;
    vectors.forEach((vector, column) => {
      const nulls = putLevels(vector, rows, page);
      page.reserve(vector.data.length + rows * VALUE_BYTES);
      types[column].encode(vector, rows, page);
      const stored = compress(page.written());
      sink.reserve(PAGE_PREFIX);
      const start = (sink.length += PAGE_PREFIX);
      putStruct(sink, { 1: DATA_PAGE, 2: page.length, 3: stored.length, 5: { 1: rows, 2: PLAIN, 3: RLE, 4: RLE } });
      const header = sink.length - start;
      sink.append(stored);
      [header + stored.length, header + page.length, nulls].forEach((value, i) =>
        sink.view.setUint32(start - PAGE_PREFIX + i * 4, value, true),
      );
    });
    return sink.written();
  };
}
