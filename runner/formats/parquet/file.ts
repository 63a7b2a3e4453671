import { ByteSink } from '../../batch/index.js';
import type { Payload } from '../../codec/index.js';
import type { FileSettings } from '../../job/index.js';
import type { Column } from '../../types/index.js';
import type { FileFormat } from '../format.js';
import { design, parquetType } from './columns.js';
import { CODECS, PAGE_PREFIX, pageEncoder, PLAIN, RLE } from './pages.js';
import { putStruct, type Struct } from './thrift.js';

const MAGIC = Buffer.from('PAR1');
const OPTIONAL = 1;
/**
 * A row group is held in memory until it is complete. The limit applies to its uncompressed size, since that is what a
 * program needs to read it.
 */
const GROUP_BYTES = 32 * 1024 * 1024;

/** The pages of each column, gathered into row groups. */
class RowGroups {
  readonly described: Struct[] = [];
  totalRows = 0;
  #offset = MAGIC.length;
  #rows = 0;
  readonly #chunks: { pages: ByteSink; size: number; nulls: number }[];

  constructor(
    private readonly columns: Column[],
    private readonly codec: number,
  ) {
    this.#chunks = columns.map(() => ({ pages: new ByteSink(), size: 0, nulls: 0 }));
  }

  get size(): number {
    return this.#chunks.reduce((sum, { size }) => sum + size, 0);
  }

  add({ bytes, rows }: Payload): void {
    const view = new DataView(bytes.buffer, bytes.byteOffset);
    let at = 0;
    for (const chunk of this.#chunks) {
      const stored = view.getUint32(at, true);
      chunk.size += view.getUint32(at + 4, true);
      chunk.nulls += view.getUint32(at + 8, true);
      chunk.pages.append(bytes.subarray(at + PAGE_PREFIX, (at += PAGE_PREFIX + stored)));
    }
    this.#rows += rows;
  }

  *flush(): Iterable<Uint8Array> {
    if (this.#rows === 0) return;
    const rows = BigInt(this.#rows);
    const size = BigInt(this.size);
    const described: Struct[] = [];
    for (const [i, chunk] of this.#chunks.entries()) {
      const { name, type } = this.columns[i];
      const sizes = { 5: rows, 6: BigInt(chunk.size), 7: BigInt(chunk.pages.length), 9: BigInt(this.#offset) };
      const metadata = {
        1: parquetType(type).element[1],
        2: [PLAIN, RLE],
        3: [name],
        4: this.codec,
        ...sizes,
        12: { 3: BigInt(chunk.nulls) },
      };
      described.push({ 2: 0n, 3: metadata });
      this.#offset += chunk.pages.length;
      yield chunk.pages.written();
      chunk.pages.length = chunk.size = chunk.nulls = 0;
    }
    this.described.push({ 1: described, 2: size, 3: rows });
    this.totalRows += this.#rows;
    this.#rows = 0;
  }
}

async function* file(
  { compression }: FileSettings,
  columns: Column[],
  payloads: AsyncIterable<Payload>,
): AsyncIterable<Uint8Array> {
  const groups = new RowGroups(columns, CODECS[compression].id);
  yield MAGIC;
  for await (const payload of payloads) {
    groups.add(payload);
    if (groups.size >= GROUP_BYTES) yield* groups.flush();
  }
  yield* groups.flush();

  const elements = columns.map(({ name, type }) => ({ ...parquetType(type).element, 3: OPTIONAL, 4: name }));
  const footer = new ByteSink();
  putStruct(footer, {
    1: 1,
    2: [{ 4: 'schema', 5: columns.length }, ...elements],
    3: BigInt(groups.totalRows),
    4: groups.described,
    6: 'rowferry',
  });
  footer.append(new Uint8Array(Uint32Array.of(footer.length).buffer));
  footer.append(MAGIC);
  yield footer.written();
}

export const format: FileFormat = { design, encoder: pageEncoder, file };
