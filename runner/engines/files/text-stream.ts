import { isUtf8 } from 'node:buffer';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { ByteSink } from '../../batch/index.js';
import { Failure, messageOf } from '../../errors.js';
import type { FileReading } from '../../job/index.js';
import { inSourceFile, type StorageReader, type StoredFile } from '../../storage/index.js';

/**
 * The usual size of a window. DuckDB holds up to 2,048 rows at once, however long they are, so it is handed no more
 * text at a time.
 */
export const WINDOW_BYTES = 2 * 1024 * 1024;
export const LONGEST_ROW_BYTES = 256 * 1024 * 1024;

export const BOM = Buffer.from('\ufeff');

/** A stream reads ahead, so it needs pieces that last. */
export async function* copiesOf(pieces: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array> {
  for await (const piece of pieces) yield Buffer.from(piece);
}

async function* utf8Of(
  storage: StorageReader,
  file: StoredFile,
  { encoding = 'utf-8', flags }: FileReading,
): AsyncGenerator<Uint8Array> {
  let bytes = storage.bytes(file);
  if (/\.gz$/i.test(file.path))
    bytes = pipeline(
      Readable.from(copiesOf(bytes), { objectMode: false }),
      createGunzip({ chunkSize: 256 * 1024 }),
      () => {},
    );
  try {
    if (encoding === 'utf-8') return void (yield* bytes);
    const decoder = new TextDecoder(encoding, { fatal: true });
    for await (const piece of bytes) yield Buffer.from(decoder.decode(piece, { stream: true }));
    yield Buffer.from(decoder.decode());
  } catch (error) {
    if (error instanceof Failure) throw error;
    const advice =
      error instanceof TypeError ? `Check ${flags.encoding}.` : 'It may be cut short or damaged: get it again.';
    throw new Failure(
      'FILE_MALFORMED',
      `Cannot read ${file.path}: ${messageOf(error)}. ${advice}`,
      inSourceFile(file.path),
      { cause: error },
    );
  }
}

/** A window that moves over a file's text, as UTF-8. */
export class TextStream {
  /** The bytes are valid until the window moves. */
  bytes: Buffer = Buffer.alloc(0);
  /** The window reaches the end of the file. */
  ended = false;
  hadBom = false;
  /** The memory that holds `bytes`, from its start. */
  readonly window = new ByteSink();
  readonly #pieces: AsyncGenerator<Uint8Array>;

  private constructor(
    readonly path: string,
    private readonly encodingFlag: string,
    pieces: AsyncGenerator<Uint8Array>,
  ) {
    this.#pieces = pieces;
  }

  static async open(storage: StorageReader, file: StoredFile, reading: FileReading): Promise<TextStream> {
    const stream = new TextStream(file.path, reading.flags.encoding, utf8Of(storage, file, reading));
    await stream.advance(0);
    stream.hadBom = stream.bytes.subarray(0, BOM.length).equals(BOM);
    if (stream.hadBom) stream.#drop(BOM.length);
    // A CSV file's layout is found from the first window, so that must hold a whole line.
    const hasLine = (): boolean => stream.bytes.includes('\n') || stream.bytes.includes('\r');
    while (!stream.ended && !hasLine() && stream.bytes.length <= LONGEST_ROW_BYTES) await stream.advance(0);
    return stream;
  }

  #drop(used: number): void {
    this.window.length = this.bytes.copy(this.window.bytes, 0, used);
    this.bytes = this.window.written();
  }

  /**
   * Drops the first `used` bytes and reads on. The new window is at least twice what was left, so a long row is not
   * scanned many times.
   */
  async advance(used: number): Promise<void> {
    const { window } = this;
    this.#drop(used);
    const wanted = Math.max(WINDOW_BYTES, window.length * 2);
    while (window.length < wanted && !this.ended) {
      const next = await this.#pieces.next();
      if (next.done) this.ended = true;
      else window.append(next.value);
    }
    this.bytes = window.written();
  }

  /** Fails unless the bytes are valid UTF-8. `line` is the number of their first line. */
  requireUtf8(bytes: Buffer, line: number): void {
    if (isUtf8(bytes)) return;
    const lines = bytes.toString('latin1').split(/\r\n?|\n/);
    const at = line + lines.findIndex((text) => !isUtf8(Buffer.from(text, 'latin1')));
    throw new Failure(
      'FILE_MALFORMED',
      `In ${this.path}, line ${at} is not UTF-8. Name the file's encoding, as in ${this.encodingFlag} windows-1252 or utf-16.`,
      inSourceFile(this.path, at),
    );
  }

  async close(): Promise<void> {
    await this.#pieces.return(undefined);
  }
}
