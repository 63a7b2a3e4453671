import { Batch } from '../../batch/batch.js';
import type { Endpoint } from '../../connection/endpoint.js';
import { Failure, quoted } from '../../errors.js';
import { type FileReading, idleFlag } from '../../job/files.js';
import { looseName } from '../../sql/names.js';
import type { StorageReader, StoredFile } from '../../storage/reader.js';
import { hasWildcard } from '../../storage/wildcards.js';
import type { Column } from '../../types/column.js';
import type { Engine } from '../api/engine.js';
import type { FileSet, FileTable } from '../api/file-set.js';
import type { Arrival, Source } from '../api/source.js';
import { delimited } from './csv.js';
import { emptyFailure, type FormatReader, type OpenFile, type Part, textColumn, type Tools } from './format.js';
import { jsonLines } from './json-lines.js';
import { parquet } from './parquet.js';
import { Parser } from './parser.js';
import { folderValues, type Format, formatOf, tableNameOf } from './pattern.js';
import { Profile } from './profile.js';
import { Speller } from './spelling.js';

const READERS: Record<Format, FormatReader> = { csv: delimited(','), tsv: delimited('\t'), jsonl: jsonLines, parquet };
/** A rough figure, for the estimate that decides on threads. */
const GZIP_RATIO = 4;

/** `from` is a part as JSON. So is the request, with the condition added. */
export function requestOf(from: string, where: string | undefined): string {
  return JSON.stringify({ ...(JSON.parse(from) as Part), where });
}

/** The columns under the names that the files give them. */
function inFile({ renamed }: Part, columns: Column[]): Column[] {
  const headings = new Map(renamed);
  return columns.map((column) => ({ ...column, name: headings.get(column.name) ?? column.name }));
}

function noCatalog(): never {
  throw new Failure('USAGE', 'The source is files, which have no tables or queries. Name them with --source alone.');
}

export class FileSource implements Source, FileSet {
  readonly version = 'files';
  readonly database = '';
  readonly tag = '0';
  readonly defaultSchema = undefined;
  readonly files = this;
  readonly label: string;
  readonly name: string | undefined;
  readonly #reading: FileReading;
  /** The second looks ahead while the first is in the middle of a file. */
  readonly #parsers: [Parser, Parser];

  constructor(
    location: string,
    private readonly storage: StorageReader,
    endpoint: Endpoint,
    run: AbortController,
    duckdb: Engine,
  ) {
    this.label = location;
    this.name = tableNameOf(location);
    this.#reading = endpoint.reading!;
    this.#parsers = [new Parser(duckdb, endpoint, run), new Parser(duckdb, endpoint, run)];
  }

  #tools(parser = this.#parsers[0]): Tools {
    return { storage: this.storage, parser, reading: this.#reading };
  }

  #readerOf({ path }: StoredFile): FormatReader {
    return READERS[formatOf(path, this.#reading)];
  }

  async #list({ storage }: Tools): Promise<StoredFile[]> {
    const files = (await storage.list(this.label)).sort((a, b) => (a.path < b.path ? -1 : 1));
    if (files.length === 0)
      throw new Failure(
        'NOT_FOUND',
        `${hasWildcard(this.label) ? `No file matches ${this.label}` : `${this.label} does not exist`}. Check --source.`,
      );
    const format = formatOf(files[0].path, this.#reading);
    const other = files.find(({ path }) => formatOf(path, this.#reading) !== format);
    if (other)
      throw new Failure(
        'FILE_AMBIGUOUS',
        `${files[0].path} and ${other.path} have different formats. Narrow the pattern.`,
      );
    const idle = idleFlag(this.#reading, format);
    if (idle) throw new Failure('USAGE', `${idle} does not apply to ${format} files. Leave it out.`);
    const { noQuotes, quotedFields, escape } = this.#reading;
    if (noQuotes && (quotedFields || escape))
      throw new Failure('USAGE', `--noquotes contradicts ${escape ? '--escape' : '--quotedfields'}. Give one of them.`);
    return files;
  }

  async describe(expected: string[] | undefined, fit?: (headings: string[]) => string[]): Promise<FileTable> {
    const tools = this.#tools();
    const files = await this.#list(tools);
    const reader = this.#readerOf(files[0]);
    const empty = files.filter(({ size }) => size === 0).map(({ path }) => path);
    // Without a header, that is how an export writes a part that has no rows.
    if (empty.length > 0 && reader !== jsonLines && !this.#reading.noHeader) throw emptyFailure(empty[0]);
    const found = await reader.describe(tools, files, expected);
    if (!found) throw emptyFailure(this.label);

    const { columns, named, header, model, rowBytes, layout, warning } = found;
    const names = columns.map(({ name }) => name);
    const among = (list: string[], name: string): boolean => list.some((other) => looseName(other) === looseName(name));
    const inFolders = files.map(({ path }) => new Map(folderValues(this.label, path)));
    const further = [...new Set(inFolders.flatMap((values) => [...values.keys()]))].filter(
      (name) => named && !among(names, name) && (!expected || among(expected, name)),
    );
    const all = [...columns, ...further.map(textColumn)];
    const fitted = fit?.(all.map(({ name }) => name)) ?? all.map(({ name }) => name);
    const renamed = all.flatMap(({ name }, i): NonNullable<Part['renamed']> =>
      name === fitted[i] ? [] : [[fitted[i], name]],
    );
    const chunks = files.map((file, i) => {
      const cut = further.find((name) => inFolders[i].has(name) && inFolders[i].get(name) === undefined);
      if (cut)
        throw new Failure(
          'FILE_MALFORMED',
          `The folder of ${file.path} has only the start of a long value of ${quoted(cut)}. Export again, with that column in the files.`,
        );
      const constants = further.map((name): Part['constants'][0] => [name, inFolders[i].get(name) ?? null]);
      return {
        label: file.path,
        from: JSON.stringify({ file, names, model, constants, ...(renamed.length > 0 && { renamed }) } satisfies Part),
      };
    });
    const bytes = files.reduce((sum, { path, size }) => sum + size * (/\.gz$/i.test(path) ? GZIP_RATIO : 1), 0);
    return {
      columns: all.map((column, i) => ({ ...column, name: fitted[i] })),
      named,
      header,
      renamed: all.flatMap(({ name }, i) => {
        const heading = header?.[i] || name;
        return heading === fitted[i] ? [] : { heading, name: fitted[i], repeated: heading !== name };
      }),
      chunks,
      estimatedRows: Math.round(bytes / rowBytes),
      layout,
      warning,
      empty,
    };
  }

  async profile(selects: string[], columns: Column[], warn: (message: string) => void): Promise<Column[]> {
    const parts = selects.map((select) => JSON.parse(select) as Part);
    const reader = this.#readerOf(parts[0].file);
    if (!reader.isText) return columns;
    const profiles = columns.map(() => new Profile(this.#reading, reader === jsonLines));
    const batch = new Batch(columns.length);
    for (const part of parts) {
      for (const profile of profiles) profile.startFile();
      for await (const { vectors, rows } of (
        await reader.open(this.#tools(), part, inFile(part, columns), batch, undefined)
      ).batches) {
        profiles.forEach((profile, i) => profile.add(vectors[i], rows));
      }
      for (const profile of profiles) profile.endFile();
    }
    for (const [i, { oddValue, unevenValue, type }] of profiles.entries()) {
      if (unevenValue !== undefined)
        warn(
          `Column ${quoted(columns[i].name)} is taken for text, since ${quoted(unevenValue)} and another value differ in their ` +
            `decimals as the versions 1.1 and 1.10 do. If they are numbers, give their decimal mark with ${this.#reading.flags.decimalSeparator}`,
        );
      if (oddValue !== undefined && type.kind === 'text')
        warn(
          `Column ${quoted(columns[i].name)} is taken for text, with each value as it is written, since it holds ${quoted(oddValue)}`,
        );
    }
    return columns.map((column, i) => ({ ...column, holds: profiles[i].type }));
  }

  async *read(select: string, columns: Column[], batch: Batch, arrivals: Arrival[] = []): AsyncIterable<Batch> {
    const part = JSON.parse(select) as Part;
    const reader = this.#readerOf(part.file);
    const into = arrivals.map(({ to }) => to);
    const open = async (parser: Parser, filled: Batch): Promise<OpenFile> =>
      reader.open(this.#tools(parser), part, inFile(part, columns), filled, into);
    const [first, second] = this.#parsers;
    const { batches, leansToPoint } = await open(first, batch);
    if (!reader.isText) return void (yield* batches);
    const speller = new Speller(this.#reading, arrivals, leansToPoint, async function* () {
      yield* (await open(second, new Batch(columns.length))).batches;
    });
    for await (const filled of batches) {
      await speller.respell(filled);
      yield filled;
    }
  }

  /** Each reader is held to the versions of the files that were listed. */
  async shareSnapshot(_: string[], join: (token: string) => Promise<void>): Promise<undefined> {
    await join('');
  }

  openSnapshot(): Promise<void> {
    return Promise.resolve();
  }

  query = noCatalog;
  findSchemas = noCatalog;
  findTables = noCatalog;
  listTables = noCatalog;
  describeTable = noCatalog;
  describeQuery = noCatalog;
  grantToRead = noCatalog;

  async close(): Promise<void> {
    await Promise.all(this.#parsers.map((parser) => parser.close()));
    this.storage.close?.();
  }
}
